"""The store's tables as they are today. Every change here needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0002"

metadata = MetaData()

runs = Table(
    "runs",
    metadata,
    Column("id", String(40), primary_key=True),
    Column("flow", String(40), nullable=False),
    Column("status", String(20), nullable=False),
    Column("started_at", DateTime(timezone=True), nullable=False, index=True),
    Column("title", Text, nullable=False),
    Column("access", Text, nullable=False, index=True),
    Column("error", Text),
)

sections = Table(
    "sections",
    metadata,
    Column("run", ForeignKey("runs.id"), primary_key=True),
    Column("name", String(40), primary_key=True),
    Column("body", JSON, nullable=False),
)

queries = Table(
    "queries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", String(40), index=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("caller", Text, nullable=False),
    Column("role", Text),
    Column("sql", Text, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("row_count", Integer),
    Column("cut", Boolean, nullable=False),
    Column("error", Text),
    Column("result", JSON(none_as_null=True)),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", String(40), primary_key=True),
    Column("start", DateTime(timezone=True), nullable=False),
    Column("over_at", DateTime(timezone=True), index=True),
    Column("body", JSON, nullable=False),
    # Apart from the body, so that an inspection under way cannot overwrite what a person has just done.
    Column("handling", JSON(none_as_null=True)),
)

marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", JSON, nullable=False),
)

traces = Table(
    "traces",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", String(80), nullable=False, index=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("body", JSON, nullable=False),
)

results = Table(
    "results",
    metadata,
    Column("run", String(80), primary_key=True),
    Column("id", String(40), primary_key=True),
    Column("body", LargeBinary, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("uuid", String(36), nullable=False),
    Column("message", JSON, nullable=False),
    Column("posted_at", DateTime(timezone=True), nullable=False),
    Column("state", String(20), nullable=False, index=True),
    Column("tried_at", DateTime(timezone=True)),
    Column("refusals", Integer, nullable=False),
    Column("reason", Text),
    UniqueConstraint("key", "channel"),
)

revisions = Table(
    "revisions",
    metadata,
    Column("run", String(40), primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("body", JSON, nullable=False),
)

signoffs = Table(
    "signoffs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", String(40), nullable=False, index=True),
    Column("body", JSON, nullable=False),
)

cases = Table(
    "cases",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", String(40), nullable=False, unique=True),
    Column("last_day", Date, nullable=False),
    Column("length", Integer, nullable=False, index=True),
    Column("body", JSON, nullable=False),
)

postings = Table(
    "postings",
    metadata,
    Column("term", String(40), primary_key=True),
    Column("case_id", Integer, primary_key=True, index=True),
    Column("times", Integer, nullable=False),
    # The case's own, repeated so that ranking needs no join.
    Column("length", Integer, nullable=False),
    sqlite_with_rowid=False,
)

actions = Table(
    "actions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", String(40), nullable=False, index=True),
    Column("owner", Text),
    Column("state", String(20), nullable=False, index=True),
    Column("body", JSON, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", String(40), nullable=False),
    Column("data_role", Text),
    Column("password_hash", Text, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", String(64), primary_key=True),
    Column("user", Text, ForeignKey("users.name"), nullable=False, index=True),
    Column("csrf", Text, nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False),
)

exchanges = Table(
    "exchanges",
    metadata,
    Column("run", String(40), primary_key=True),
    Column("conversation", Text, nullable=False, index=True),
    Column("user", Text, nullable=False),
    Column("at", DateTime(timezone=True), nullable=False, index=True),
    Column("today", String(10), nullable=False),
    Column("question", Text, nullable=False),
    Column("about", Text),
    Column("reply", JSON, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("started", String(40)),
    Column("thumb", String(10)),
    Column("verified_by", Text, index=True),
)

evaluations = Table(
    "evaluations",
    metadata,
    Column("run", String(40), primary_key=True),
    Column("body", JSON, nullable=False),
    # Apart from the body, so that the trend loads no answers.
    Column("attempts", JSON, nullable=False),
)

case_drafts = Table(
    "case_drafts",
    metadata,
    Column("name", String(80), primary_key=True),
    Column("run", String(40), nullable=False),
    Column("state", String(20), nullable=False, index=True),
    Column("rank", Integer, nullable=False),
    Column("body", JSON, nullable=False),
)

grades = Table(
    "grades",
    metadata,
    Column("run", String(40), primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, index=True),
    Column("body", JSON, nullable=False),
)

chat_messages = Table(
    "chat_messages",
    metadata,
    Column("id", String(100), primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, index=True),
    Column("answered", Boolean, nullable=False),
)

posts = Table(
    "posts",
    metadata,
    Column("run", String(40), primary_key=True),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("kind", String(20), nullable=False),
    Column("body", JSON, nullable=False),
)
