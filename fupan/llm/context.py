"""One investigation's memory. Results are kept whole in the store, and a model sees a view of them."""

from collections.abc import Sequence

import pyarrow as pa

from fupan.errors import InputError, suggest
from fupan.llm.history import Entry, History
from fupan.llm.tables import Table
from fupan.llm.tracing import attached_run
from fupan.llm.views import View
from fupan.settings.model import PROMPT_TOKENS
from fupan.store.database import connect
from fupan.store.results import read_result, save_result
from fupan.workspace import Workspace

__all__ = ["Context", "Table", "View"]


class Context:
    def __init__(self, workspace: Workspace, brief: str, constraints: Sequence[str] = ()) -> None:
        self.workspace, self.brief, self.constraints = workspace, brief, list(constraints)
        self.done: list[str] = []
        self.ruled_out: list[str] = []
        self.next: list[str] = []
        self._entries: dict[str, Entry] = {}
        self._unsaved: dict[str, pa.Table] = {}
        self._runs: dict[str, str] = {}

    def add(self, result: Table) -> None:
        """It becomes the latest, in place of any earlier result with its id."""
        rows = result.to_arrow()
        entry = Entry.of(Table.from_arrow(rows))
        self._entries.pop(result.id, None)
        self._entries[result.id], self._unsaved[result.id] = entry, rows
        self._save()

    def read(self, id: str) -> Table:
        """The whole result, with its rows as a pyarrow table. To show it to the model again, add it again."""
        if id not in self._entries:
            raise InputError(f'there is no result "{id}". {suggest(id, self._entries)}')
        if id in self._unsaved:
            return Table.from_arrow(self._unsaved[id])
        with connect(self.workspace) as store:
            return Table.from_arrow(read_result(store, self._runs[id], id))

    def view(self, task: str, most_tokens: int | None = None) -> View:
        self._save()
        model = self.workspace.settings.model
        memory = {"done": tuple(self.done), "ruled_out": tuple(self.ruled_out), "next": tuple(self.next)}
        most = most_tokens or (model.prompt_tokens if model else PROMPT_TOKENS)
        return View(self.brief, tuple(self.constraints), task, History(memory, tuple(self._entries.values())), most)

    def _save(self) -> None:
        """Until the run has an id, results wait in memory."""
        if self._unsaved and (run := attached_run()):
            with connect(self.workspace) as store:
                for id in list(self._unsaved):
                    save_result(store, run, id, self._unsaved[id])
                    self._runs[id] = run
                    del self._unsaved[id]
