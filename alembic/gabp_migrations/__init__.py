"""Alembic migrations of the service database. Revisions are numbered 0001, 0002 and so on."""
