"""Where the rows of dbt's relations are: in data files of their names, or in the warehouse."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from fupan.errors import InputError
from fupan.onboarding.dbt.manifest import Inexact, Manifest, Relation

CONNECTION = "dwh"
SUFFIXES = (".parquet", ".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx")
"""Where a relation has several files, the earlier kind counts."""
FOLDERS = (".", "data", "tables", "seeds")


class Sources:
    def __init__(
        self, manifest: Manifest, path: Path, workspace: Path, data: Sequence[Path], connection: str | None
    ) -> None:
        if missing := [each for each in data if not each.exists()]:
            raise InputError(f"{missing[0]} does not exist. Give data files, or the folder that holds them.")
        self.workspace, self.connection = workspace.resolve(), connection
        self.files = _by_name(file for each in data for file in (each.rglob("*") if each.is_dir() else [each]))
        if not data and not connection:
            roots = (self.workspace, path.resolve().parent, path.resolve().parent.parent)
            self.files = _by_name(file for root in roots for folder in FOLDERS for file in (root / folder).glob("*"))
            # A few seeds among the models do not mean that the project's data is in files.
            found = sum(self._file(model.node_relation) is not None for model in manifest.semantic_models)
            if found <= len(manifest.semantic_models) / 2:
                self.files, self.connection = {}, CONNECTION

    def of(self, relation: Relation) -> Any:
        if file := self._file(relation):
            return (file.relative_to(self.workspace) if file.is_relative_to(self.workspace) else file).as_posix()
        if not self.connection:
            raise Inexact(f"no data file is named {relation.alias}")
        return {"connection": self.connection, "table": ".".join(filter(None, [relation.schema_name, relation.alias]))}

    def _file(self, relation: Relation) -> Path | None:
        names = (f"{relation.schema_name}.{relation.alias}".casefold(), relation.alias.casefold())
        return next((self.files[name] for name in names if name in self.files), None)


def _by_name(files: Iterable[Path]) -> dict[str, Path]:
    known = [file for file in files if file.suffix.lower() in SUFFIXES]
    found: dict[str, Path] = {}
    for file in sorted(known, key=lambda file: SUFFIXES.index(file.suffix.lower())):
        found.setdefault(file.stem.casefold(), file.parent.resolve() / file.name)
    return found
