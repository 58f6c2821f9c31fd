"""The schema. A change to it needs a new `VERSION`, and a migration in `create_or_check`.

Times are seconds since 1970, by the workers' clocks. Keys and users' names are stored as digests.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    inspect,
    select,
)

VERSION = 1

_schema = MetaData()

version = Table("apim_version", _schema, Column("version", Integer, primary_key=True, autoincrement=False))

approvals = Table(
    "apim_approvals",
    _schema,
    Column("key", Text, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    Column("value", LargeBinary, nullable=False),
)

counts = Table(
    "apim_counts",
    _schema,
    Column("call", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("expires", Double, nullable=False, index=True),
    Index("ix_apim_counts_key", "key", "time"),
)

calls = Table(
    "apim_calls",
    _schema,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("call", Text, nullable=False, unique=True),
    Column("time", Double, nullable=False),
    Column("user_digest", Text),
    Column("is_write", Boolean, nullable=False),
    Column("record", Text, nullable=False),  # JSON in ASCII, since PostgreSQL's jsonb refuses "\u0000".
    Index("ix_apim_calls_time", "time", "number"),
    Index("ix_apim_calls_user", "user_digest", "time", "number"),
)

entries = Table(
    "apim_entries",
    _schema,
    Column("id", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("added", Boolean, nullable=False),
    Column("owner", Text),
    Column("time", Double, nullable=False),
    Column("expires", Double, nullable=False, index=True),
    Column("size", BigInteger, nullable=False, default=0),
    Column("footprint", BigInteger, nullable=False, default=0),
    Column("about", LargeBinary),
    Column("link", Text),
    Index("ix_apim_entries_eviction", "state", "added", "time"),
)
PARTIAL = "partial"
WHOLE = "whole"
GONE = "gone"
"""An entry's states: being written, readable, and evicted but remembered."""

chunks = Table(
    "apim_chunks",
    _schema,
    Column("entry", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# One row, with the sums over all entries, so that keeping a reply costs no more as the workspace fills.
usage = Table(
    "apim_usage",
    _schema,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("size", BigInteger, nullable=False),
    Column("footprint", BigInteger, nullable=False),
    Column("gone", BigInteger, nullable=False),
)

logs = Table(
    "apim_logs",
    _schema,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("time", Double, nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
)

log_parts = Table(
    "apim_log_parts",
    _schema,
    Column("log", Text, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


class OtherVersion(Exception):
    """This release can't read the schema."""


def exist(connection: Connection) -> bool:
    """Raises `OtherVersion`."""
    if not inspect(connection).has_table(version.name):
        return False
    found = connection.scalar(select(version.c.version))
    if found != VERSION:
        raise OtherVersion(
            f"its schema has version {found}, and this release reads version {VERSION}. "
            "Upgrade apim-tools, or choose another database"
        )
    return True


def create_or_check(connection: Connection) -> None:
    """The caller holds a lock."""
    if not exist(connection):
        _schema.create_all(connection)
        connection.execute(version.insert().values(version=VERSION))
        connection.execute(usage.insert().values(id=1, size=0, footprint=0, gone=0))
