"""Accepting, editing and rejecting the suggestions of `fupan check`."""

import json
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from fupan.errors import InputError, suggest
from fupan.files import staging, write_whole
from fupan.onboarding.check import EDITING, REJECTED, find_suggestions, rejected_ids, review
from fupan.onboarding.scoring import Suggestion
from fupan.onboarding.yaml_text import remove_item, set_entries
from fupan.settings import Settings
from fupan.warehouse.door import open_warehouse
from fupan.workspace import FILE, Workspace, read_settings
from fupan.yaml_values import Place, load_yaml


def decide(folder: Path, accept: Sequence[str] = (), edit: Sequence[str] = (), reject: Sequence[str] = ()) -> None:
    """All of the decisions or none. An edit is `ID=VALUE`."""
    workspace = Workspace.open(folder)
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / EDITING):
        original = read_settings(path := (workspace.root / FILE).resolve())
        workspace = Workspace.of(workspace.root, original)
        with open_warehouse(workspace) as warehouse:
            offered = {each.id: each for each in find_suggestions(warehouse)}
        typed = dict(_split(text, offered) for text in edit)
        rejected = rejected_ids(workspace)
        for name in (*accept, *typed, *(name for name in reject if name not in rejected)):
            if name not in offered:
                raise InputError(f'there is no suggestion "{name}". {suggest(name, offered)}')
        if twice := set(reject) & {*accept, *typed}:
            raise InputError(f"{min(twice)} is both taken and rejected. Choose one.")
        if accept or typed:
            try:
                text = original.decode()
            except UnicodeDecodeError:
                raise InputError(f"{FILE} is not UTF-8, so it cannot be edited in place. Save it as UTF-8.") from None
            text = _applied(
                workspace, text, [(offered[name], typed.get(name)) for name in dict.fromkeys((*accept, *typed))]
            )
            faults = _faults(Workspace.of(workspace.root, text.encode()))
            if faults and (new := faults - _faults(workspace)):
                raise InputError(f"nothing was changed, because this would follow: {min(new)}")
            _replace(path, original, text.encode())
        if reject:
            ids = json.dumps(sorted({*rejected, *reject}), ensure_ascii=False, indent=2)
            write_whole(workspace.state, {REJECTED: ids.encode()})


def _faults(workspace: Workspace) -> set[str]:
    """Without their lines, which an edit moves."""
    with open_warehouse(workspace) as warehouse:
        return {re.sub(rf"^{FILE}:\d+: ", "", problem.message) for problem in review(warehouse, []).problems}


def _split(text: str, ids: Iterable[str]) -> tuple[str, str]:
    name = max((name for name in ids if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    if not (value := text[len(name) + 1 :].strip()):
        raise InputError(f'--edit "{text}" has no value. Write ID=VALUE.')
    return name, value


def _applied(workspace: Workspace, text: str, decisions: Sequence[tuple[Suggestion, str | None]]) -> str:
    """Each decision is a suggestion, with the user's own value if there is one."""
    before, values = workspace.settings, dict[Place, Any]()
    removed: dict[Place, list[str]] = {}
    for suggestion, typed in decisions:
        if len(place := suggestion.place) != 3:
            raise InputError(f"{suggestion.id} takes more than one setting to mend. Edit {FILE}, or reject it.")
        if typed is None and suggestion.word:
            words = removed.setdefault(place, list(before.metrics[str(place[1])].synonyms))
            text = remove_item(text, place, words.index(suggestion.word))
            words.remove(suggestion.word)
        elif value := suggestion.value if typed is None else _value(str(place[2]), typed):
            values[place] = value
        else:
            raise InputError(f"{suggestion.id} needs your own words. Give them: --edit '{suggestion.id}=VALUE'.")
    text = set_entries(text, values)
    _require_only(before, Workspace.of(workspace.root, text.encode()).settings, [*removed, *values])
    return text


def _require_only(before: Settings, after: Settings, places: Sequence[Place]) -> None:
    """An anchor would carry a change to entries that the user did not mean."""
    old, new = before.model_dump(), after.model_dump()
    for block, name, setting in places:
        old[str(block)][name][setting] = new[str(block)][name][setting]
    if old != new:
        named = ", ".join(dict.fromkeys(f"{block}.{name}" for block, name, _ in places))
        raise InputError(f"{named}: an anchor shares this text with another entry. Edit it by hand.")


def _value(setting: str, typed: str) -> Any:
    if setting == "reference" or (setting in ("synonyms", "key") and typed.startswith("[")):
        try:
            return load_yaml("--edit", typed.encode())[0]
        except InputError:
            raise InputError(f"`{typed}` is not valid YAML. Close its brackets and quotes.") from None
    if setting in ("synonyms", "key"):
        return [word.strip() for word in re.split("[,，、]", typed) if word.strip()]
    return typed


def _replace(path: Path, original: bytes, content: bytes) -> None:
    with staging(path.parent) as scratch:
        (staged := scratch / FILE).write_bytes(content)
        shutil.copymode(path, staged)
        if path.read_bytes() != original:
            raise InputError(f"{FILE} was saved by someone else meanwhile, and stays as it is. Try again.")
        staged.replace(path)
