"""What the tools return, in a size that a model's context can take."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from fupan.ask.direct import within
from fupan.replies import Lack, Reply, Source, Tier
from fupan.report.draft import Draft
from fupan.settings.fields import Value
from fupan.store.exchanges import Exchange
from fupan.workspace import Workspace

MOST_ROW_BYTES = 40_000
MOST_BYTES = 100_000
LONGEST_SQL = 4000


class Rows(BaseModel):
    columns: list[str]
    rows: list[dict[str, Value]]
    cut: bool = Field(description="There are more rows than these. Do not add them up for a total.")
    units: dict[str, str] = Field(description="By column. `percent` marks fractions: 0.05 is 5%.")
    period: str | None = Field(description="The days that a metric query covers, both included.")
    notes: list[str]
    sql: str | None = Field(description="As it ran.")

    @classmethod
    def of(cls, reply: Reply, most: int, **more: Any) -> Self:
        shown = within(reply, most, MOST_ROW_BYTES).model_dump(include={"columns", "rows", "cut", "units", "notes"})
        sql = f"{reply.sql[:LONGEST_SQL]}…" if reply.sql and len(reply.sql) > LONGEST_SQL else reply.sql
        return cls(**shown, sql=sql, period=reply.lookup and reply.lookup.period, **more)


class Answer(Rows):
    tier: Tier = Field(description="`metric` is certified. `model` and `sql` were written by a model.")
    sentence: str = Field(description="The answer, a question back, or what is missing.")
    verified: bool
    confidence: float | None
    lack: Lack | None
    choices: list[str] = Field(description="Whole questions, each of which settles an ambiguity.")
    sources: list[Source]
    conversation: str = Field(description="Pass it with the next question to follow up.")
    started: str | None = Field(description="The run of the retrospective or diagnosis that the question called for.")
    report: Path | None
    link: str | None

    @classmethod
    def to(cls, exchange: Exchange, workspace: Workspace, most: int) -> Self:
        reply = exchange.reply
        said = reply.model_dump(include=cls.model_fields.keys() - Rows.model_fields.keys())
        link = reply.report and workspace.link(reply.report)
        return cls.of(reply, most, **said, conversation=exchange.conversation, started=exchange.started, link=link)


class Retrospective(Draft):
    link: str | None = Field(description="The report on the web site, where that is running.")


class Chart(BaseModel):
    title: str
    page: Path = Field(description="A self-contained HTML file, for a person to open.")
    figure: dict[str, Any] = Field(description="A plotly figure, which holds the values.")
    notes: list[str]
