"""Questions, evaluations and diagnoses."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "exchanges",
        sa.Column("run", sa.String(40), primary_key=True),
        sa.Column("conversation", sa.Text, nullable=False, index=True),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("today", sa.String(10), nullable=False),
        sa.Column("question", sa.Text, nullable=False),
        sa.Column("about", sa.Text),
        sa.Column("reply", sa.JSON, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("started", sa.String(40)),
        sa.Column("thumb", sa.String(10)),
        sa.Column("verified_by", sa.Text, index=True),
    )
    op.create_table(
        "evaluations",
        sa.Column("run", sa.String(40), primary_key=True),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("attempts", sa.JSON, nullable=False),
    )
    op.create_table(
        "case_drafts",
        sa.Column("name", sa.String(80), primary_key=True),
        sa.Column("run", sa.String(40), nullable=False),
        sa.Column("state", sa.String(20), nullable=False, index=True),
        sa.Column("rank", sa.Integer, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
    )
    op.create_table(
        "grades",
        sa.Column("run", sa.String(40), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("body", sa.JSON, nullable=False),
    )
    op.create_table(
        "chat_messages",
        sa.Column("id", sa.String(100), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("answered", sa.Boolean, nullable=False),
    )
    op.create_table(
        "posts",
        sa.Column("run", sa.String(40), primary_key=True),
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
    )
