"""Great Expectations over small frames of observations. The warehouse has already aggregated the rows."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from great_expectations.expectations import Expectation


def start_loading() -> None:
    """Import Great Expectations while the warehouse is busy. It takes two seconds, and an import waits for this one."""
    Thread(target=import_module, args=["great_expectations"]).start()


class Expect:
    """Each method gives the positions that fail. A context mixes up frames between threads, so make one per use."""

    def __init__(self) -> None:
        # Not at the top, since a request with a mistake in it should not have to wait for this.
        import great_expectations as gx
        from great_expectations.data_context.types import base

        self._kinds = gx.expectations
        config = base.DataContextConfig(
            store_backend_defaults=base.InMemoryStoreBackendDefaults(),
            progress_bars=base.ProgressBarsConfig(globally=False),
        )
        source = gx.get_context(mode="ephemeral", project_config=config).data_sources.add_pandas("fupan")
        self._batches = source.add_dataframe_asset("observed").add_batch_definition_whole_dataframe("all")

    def between(self, values: Sequence[float], lowest: float | None = None, highest: float | None = None) -> list[int]:
        """An unknown value passes."""
        expectation = self._kinds.ExpectColumnValuesToBeBetween(column="value", min_value=lowest, max_value=highest)
        return self._failing(pd.DataFrame({"value": values}, dtype=float), expectation)

    def at_most(self, values: Sequence[float | datetime], limits: Sequence[float | datetime]) -> list[int]:
        """An unknown value fails."""
        expectation = self._kinds.ExpectColumnPairValuesAToBeGreaterThanB(
            column_A="limit", column_B="value", or_equal=True
        )
        return self._failing(pd.DataFrame({"value": values, "limit": limits}), expectation)

    def _failing(self, frame: pd.DataFrame, expectation: "Expectation") -> list[int]:
        if frame.empty:
            return []
        result = self._batches.get_batch({"dataframe": frame}).validate(expectation, result_format="COMPLETE")
        # Its list of failures is cut at 200, so a long one is taken in pieces.
        failing: list[int] = result.result["unexpected_index_list"]
        cut = len(failing) < result.result["unexpected_count"]
        return failing + (self._failing(frame.loc[failing[-1] + 1 :], expectation) if cut else [])
