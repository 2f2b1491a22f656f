"""From the schema of release 1.0.0."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # A job's error becomes JSON, so that it can hold a message.
    if op.get_bind().dialect.name == "sqlite":
        op.execute("UPDATE jobs SET error = json_quote(error) WHERE error IS NOT NULL")
    with op.batch_alter_table("jobs", table_kwargs={"sqlite_autoincrement": True}) as jobs:
        jobs.alter_column("error", type_=sa.JSON, postgresql_using="to_json(error)")

    op.add_column("jobs", sa.Column("follows", sa.Text))
    op.add_column(
        "comparisons", sa.Column("cancelled", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE comparisons SET cancelled = true WHERE id IN (SELECT comparison_id FROM jobs WHERE status "
        "= 'cancelled')"
    )
