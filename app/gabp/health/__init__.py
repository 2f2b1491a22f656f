"""How a trained model fares on new rows: its error, and whether its inputs or its error have changed."""
