"""The kinds of file that can be a source."""

from pathlib import Path

_TEXT = {".csv": "CSV", ".tsv": "CSV", ".txt": "CSV", ".jsonl": "JSON", ".ndjson": "JSON", ".json": "JSON"}
KINDS = {
    **_TEXT,
    **{f"{suffix}.gz": kind for suffix, kind in _TEXT.items()},
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "Excel"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
}


def kind_of(file: Path) -> str | None:
    return next((kind for suffix, kind in KINDS.items() if file.name.lower().endswith(suffix)), None)
