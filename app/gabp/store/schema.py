"""The SQL tables. A change here needs a migration in gabp_migrations, and SCHEMA_VERSION raised to it.

Times are seconds since 1970 on the database's clock. JSON is stored as text, since JSONB reorders keys.
"""

from typing import Any, Literal

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
)

from gabp.store.documents import COMPARISON_SPEC, JOB_SPEC, REPORT, SUMMARY, Messages, Versioned

SCHEMA_VERSION = "0002"

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Role = Literal["predict", "read", "write", "admin"]  # Each may do what those before it may.
UNFINISHED = ("queued", "running")

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class UserText(TypeDecorator[str]):
    """PostgreSQL refuses NUL in text, even in a WHERE, and no driver takes a lone surrogate."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


def _resource(name: str, *parts: Any) -> Table:
    """`number` orders a list and is never reused; `id` is what users see."""
    return Table(
        name,
        metadata,
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("id", UserText, nullable=False, unique=True),
        Column("created_at", Double, nullable=False),
        *parts,
        sqlite_autoincrement=True,
    )


def _idempotency() -> list[Column[Any]]:
    return [Column("idempotency_key", UserText, unique=True), Column("request_hash", Text)]


def _listed() -> list[Column[Any]]:
    """What a list is searched and sorted by."""
    return [Column("name", UserText, nullable=False, server_default=""), Column("test_error", Double)]


def _reference(name: str, table: str, on_delete: str, **options: Any) -> Column[str]:
    indexed = not options.get("primary_key")
    return Column(name, UserText, ForeignKey(f"{table}.id", ondelete=on_delete), index=indexed, **options)


datasets = _resource(
    "datasets",
    *_idempotency(),
    Column("ready", Boolean, nullable=False),  # False while its blobs are being written.
    Column("name", UserText, nullable=False),
    Column("filename", UserText, nullable=False),
    Column("targets_filename", UserText),
    Column("size", BigInteger, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("column_count", Integer, nullable=False),
    Column("options", JSON, nullable=False),
    Column("last_actuals", BigInteger),  # For a retraining: the number of the last actuals that it holds.
    Column("summary", Versioned(SUMMARY), nullable=False),
)

comparisons = _resource(
    "comparisons",
    *_idempotency(),
    _reference("dataset_id", "datasets", "SET NULL"),
    Column("spec", Versioned(COMPARISON_SPEC), nullable=False),
    Column("results", Versioned(REPORT)),
    Column("cancelled", Boolean, nullable=False, server_default=false()),
)

models = _resource(
    "models",
    *_idempotency(),
    # Where it came from. These are no foreign keys, because a model outlives them all.
    Column("job_id", UserText),
    Column("dataset_id", UserText),
    Column("comparison_id", UserText),
    *_listed(),
    Column("spec", Versioned(JOB_SPEC)),  # Its job's, to train it again.
    Column("method", UserText, nullable=False),
    Column("task", Text, nullable=False),
    Column("targets", JSON, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("metrics", Versioned(REPORT)),
    Column("summary", Versioned(SUMMARY), nullable=False),
)

jobs = _resource(
    "jobs",
    *_idempotency(),
    Column("status", Text, nullable=False),
    _reference("dataset_id", "datasets", "SET NULL"),
    _reference("test_dataset_id", "datasets", "SET NULL"),
    _reference("comparison_id", "comparisons", "CASCADE"),
    _reference("model_id", "models", "SET NULL"),
    *_listed(),
    Column("rival_id", UserText),  # For a retraining: the live model, with which it is compared.
    Column("arm", UserText),
    Column("repeat", Integer),
    Column("turn", Integer, nullable=False),  # Its place within a comparison, from 1; 0 for a single job.
    Column("follows", UserText),  # The job whose measured work it is given, and which it waits for.
    Column("worker", UserText),
    Column("token", Integer, nullable=False),  # Raised by each claim. Every later write checks it.
    Column("lease_until", Double),
    Column("crashes", Integer, nullable=False),  # Leases lost since the job last got further.
    Column("checkpoint_fraction", Double),
    Column("checkpoint_generations", Integer, nullable=False),
    Column("checkpoint_epochs", Integer, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("seconds", Double, nullable=False),
    Column("progress", JSON(none_as_null=True)),
    Column("error", Messages),
    Column("spec", Versioned(JOB_SPEC), nullable=False),
    Column("notes", Messages, nullable=False),
    Column("metrics", Versioned(REPORT)),
    Column("report", Versioned(REPORT)),
    Index(None, "status", "turn", "number"),
)

traces = Table(
    "traces",
    metadata,
    _reference("job_id", "jobs", "CASCADE", primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("last", Integer, primary_key=True, autoincrement=False),  # The index of the batch's last row.
    Column("rows", JSON, nullable=False),
)

deployments = _resource(
    "deployments",
    _reference("model_id", "models", "RESTRICT", nullable=False),
    Column("version", Integer, nullable=False),
    Column("updated_at", Double, nullable=False),
)

switches = Table(
    "switches",
    metadata,
    _reference("deployment_id", "deployments", "CASCADE", primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("model_id", UserText, nullable=False),
    Column("action", Text, nullable=False),
    Column("previous", Integer),  # The version that a rollback from this one restores.
    Column("key_name", UserText),  # Who made the change.
    Column("created_at", Double, nullable=False),
)

# Labelled rows that were posted to a deployment. The rows themselves are a blob.
actuals = _resource(
    "actuals",
    *_idempotency(),
    _reference("deployment_id", "deployments", "CASCADE", nullable=False),
    Column("model_id", UserText, nullable=False),  # That scored them.
    Column("rows", Integer, nullable=False),
    Column("scores", JSON, nullable=False),  # Of the latest rows: each target's error, and the share missed.
    Column("standing", JSON, nullable=False),  # Of that model, once these rows had come.
)

# What a deployment's model was asked on one day, as counts.
asked = Table(
    "asked",
    metadata,
    _reference("deployment_id", "deployments", "CASCADE", primary_key=True),
    Column("model_id", UserText, primary_key=True),
    Column("day", Integer, primary_key=True, autoincrement=False),  # Since 1970, in UTC.
    Column("rows", BigInteger, nullable=False),
    Column("counts", JSON, nullable=False),
    Column("slices", JSON, nullable=False),  # The counts of the latest rows; empty once a later day has them.
    Column("drifted", JSON(none_as_null=True)),  # The inputs' names; null while the rows are too few.
)

keys = _resource(
    "keys",
    Column("name", UserText, nullable=False),
    Column("role", Text, nullable=False),
    Column("hash", Text, nullable=False, unique=True),
)

sessions = Table(
    "sessions",
    metadata,
    Column("hash", Text, primary_key=True),
    _reference("key_id", "keys", "CASCADE"),  # Null for the server's own token.
    Column("expires_at", Double, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("owner", UserText, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("name", UserText, primary_key=True),
    Column("alive_until", Double, nullable=False),
)
