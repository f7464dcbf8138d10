"""The files of a glob may come from different programs, so that 1.234 means one thing here and another there."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import duckdb

from fupan.settings.sources import Source
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.cells import Cells, present
from fupan.warehouse.files.columns import read_columns

_SETTINGS = ("decimal", "dates")


def alike(accounts: Mapping[Path, Account], source: Source) -> Iterator[tuple[list[Path], Source]]:
    """The files that may settle one another's values, each group with the settings to read it by."""

    def shown(setting: str, among: Iterable[Path]) -> set[str]:
        return {accounts[file].habits[setting] for file in among if setting in accounts[file].habits}

    disputed = [setting for setting in _SETTINGS if len(shown(setting, accounts)) > 1]
    groups = defaultdict(list)
    for file, account in accounts.items():
        groups[account.delimiter, account.habits["times"], *map(account.habits.get, disputed)].append(file)
    for files in groups.values():
        orders = shown("dates", files) or ({source.dates} if source.dates else shown("dates", accounts))
        own = {"dates": orders.pop() if len(orders) == 1 else None}
        # The setting is for the files that leave it open.
        own |= {"decimal": "point"} if shown("decimal", files) == {"point"} else {}
        yield files, source.model_copy(update=own)


def respelled(engine: duckdb.DuckDBPyConnection, cells: Cells, source: Source, account: Account) -> dict[str, str]:
    """SQL that gives columns a decimal point, and dates the year first. A currency stays, so that a mixture shows."""
    own, found = Account(), {}
    for reading in read_columns(engine, cells, source, own):
        column, spelling = reading.column, reading.spelling
        if spelling and spelling.setting == ("decimal", "comma"):
            found[column.name] = f"CASE WHEN {present(column.raw)} THEN translate({column.text}, '.,', ',.') END"
        elif spelling and spelling.is_time:
            found[column.name] = reading.sql(typed=False)
    account.questions |= own.questions
    return found
