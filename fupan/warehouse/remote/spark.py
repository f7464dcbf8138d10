"""Spark, through Spark Connect."""

import warnings
from functools import partial
from threading import Timer
from typing import Any

import pyarrow as pa
from sqlglot import exp

from fupan.errors import FupanError, InputError, Refusal, ServiceError
from fupan.warehouse.remote.forms import COMMON, Grammar
from fupan.warehouse.remote.server import Field, Server

GRAMMAR = Grammar(
    title="Spark",
    dialect="spark",
    time_format="spark",
    types={
        "integer": "BIGINT",
        "float": "DOUBLE",
        "decimal": "DECIMAL{}",
        "text": "STRING",
        "date": "DATE",
        "local": "TIMESTAMP",
    },
    forms=COMMON
    | {
        "matches": "regexp_like(:a, :b)",
        "nearest": "rint(:a)",
        "without_nan": "nanvl(:a, NULL)",
        "quantile_cont": "percentile(:a, :b)",
        "quantile_disc": "percentile_disc(:b) WITHIN GROUP (ORDER BY :a)",
        "offset": "timestampdiff(SECOND, :a, from_utc_timestamp(:a, :b))",
        "local": "from_utc_timestamp(:a, :b)",
        "strptime": "to_timestamp(:a, :b)",
        "strftime": "date_format(:a, :b)",
    },
)
SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.variable.substitute": "false",  # It would fill in ${NAME} even inside a text value.
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.groupByOrdinal": "true",
}
_KINDS = {
    **{name: name.upper() for name in ("boolean", "tinyint", "smallint", "int", "bigint", "double", "date")},
    "string": "VARCHAR",
    "timestamp": "TIMESTAMPTZ",
    "timestamp_ntz": "TIMESTAMP",
}


class Spark(Server):
    grammar = GRAMMAR
    _interrupted = False

    def errors(self) -> tuple[type[Exception], ...]:
        # It warns of pandas 3, which Arrow results do not touch, and of what it is about to raise.
        warnings.filterwarnings("ignore", module="pyspark")
        import grpc
        from pyspark.errors import PySparkException

        return (PySparkException, grpc.RpcError, ValueError)

    def open(self) -> None:
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        self._session = SparkSession(self._url)
        # By default, a server that is down is tried for ten minutes.
        self._session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        try:
            for name, value in SETTINGS.items():
                self._session.conf.set(name, value)
        except self.errors():
            self._session.client.close()
            raise

    def close(self) -> None:
        self._session.stop()

    def describe(self, sql: str) -> list[Field]:
        return [_field(field.name, field.dataType.simpleString()) for field in self._session.sql(sql).schema]

    def fetch(self, sql: str) -> pa.Table:
        """Spark has no time limit that a session can set, so the client calls its query off."""
        self._interrupted = False
        timer = Timer(self.seconds, self._interrupt)
        timer.start()
        try:
            return self._session.sql(sql).toArrow()
        finally:
            timer.cancel()

    def tables(self) -> list[tuple[str, str]]:
        def rows(command: str) -> list[dict[str, Any]]:
            return list(self.fetch(command).to_pylist())

        schemas = [exp.to_identifier(row["namespace"], quoted=True) for row in rows("SHOW NAMESPACES")]
        found = [row for schema in schemas for row in rows(f"SHOW TABLES IN {schema.sql('spark')}")]
        return [(row["namespace"], row["tableName"]) for row in found if not row["isTemporary"]]

    def blame(self, error: Exception) -> type[FupanError]:
        from pyspark import errors

        of_the_query = (errors.AnalysisException, errors.ArithmeticException, errors.DateTimeException)
        if self._interrupted:
            return Refusal
        return InputError if isinstance(error, (*of_the_query, errors.IllegalArgumentException)) else ServiceError

    def _interrupt(self) -> None:
        self._interrupted = True
        self._session.interruptAll()


def _field(name: str, kind: str) -> Field:
    if kind in _KINDS or kind.startswith("decimal"):
        return Field(name, _KINDS.get(kind, kind.upper()))
    if kind == "float":
        return Field(name, "FLOAT", partial(GRAMMAR.cast, family="float"))
    return Field(name, "VARCHAR", partial(GRAMMAR.cast, family="text"))
