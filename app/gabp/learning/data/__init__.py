"""From a table to arrays: the roles of its columns, its splits, features and scaling."""
