"""A job's error becomes JSON, so that it can hold a message."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute("UPDATE jobs SET error = json_quote(error) WHERE error IS NOT NULL")
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.alter_column("error", type_=sa.JSON, postgresql_using="to_json(error)")
