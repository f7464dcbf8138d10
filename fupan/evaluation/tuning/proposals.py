"""A change to the dictionary's words, and making it in the YAML's text, whose comments stay."""

import re
from typing import Any, Literal

from yaml import MappingNode, SequenceNode

from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.onboarding.yaml_text import flow, nodes_of, set_entry
from fupan.settings import Settings
from fupan.settings.questions import Example
from fupan.workspace import Workspace
from fupan.yaml_values import Place

Kind = Literal["synonym", "label", "description", "table", "example"]
"""`label` names a dimension, and `table` describes a table."""
Verdict = Literal["kept", "conflicts", "memorises", "useless", "shared", "rolled_back"]


class Proposal(Frozen):
    kind: Kind
    target: str
    """The metric, dimension or table; or an example's question."""
    text: str
    case: str
    author: Literal["rules", "model"] = "rules"
    verdict: Verdict = "kept"
    cases: list[str] = []
    """Those that it mended, or that it made worse."""

    @property
    def is_word(self) -> bool:
        return self.kind in ("synonym", "label")

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.kind, self.target, self.text.casefold()


def applied(workspace: Workspace, text: str, proposal: Proposal) -> tuple[Workspace, str]:
    """Refused where an anchor would carry the change to entries that are not meant."""
    settings, target = workspace.settings, proposal.target
    match proposal.kind:
        case "synonym":
            synonyms = [*settings.metrics[target].synonyms, proposal.text]
            meant = _with_entry(settings, "metrics", target, synonyms=synonyms)
            text = _append(text, ("metrics", target, "synonyms"), proposal.text, synonyms)
        case "label":
            meant = {"labels": settings.labels | {target: proposal.text}}
            text = _set(text, ("labels", target), proposal.text)
        case "example":
            examples = [*settings.ask.examples, Example(question=target, sql=proposal.text)]
            meant = {"ask": settings.ask.model_copy(update={"examples": examples})}
            text = _append(text, ("ask", "examples"), examples[-1].model_dump(), [e.model_dump() for e in examples])
        case _:
            block = "tables" if proposal.kind == "table" else "metrics"
            # The owner's own words stay.
            description = f"{getattr(settings, block)[target].description} {proposal.text}".strip()
            meant = _with_entry(settings, block, target, description=description)
            text = _set(text, (block, target, "description"), description)
    edited = Workspace.of(workspace.root, text.encode())
    if dict(edited.settings) != dict(settings) | meant:
        raise InputError(f"{target} shares its text with another entry, through an anchor. Edit it by hand.")
    return edited, text


def _with_entry(settings: Settings, block: str, name: str, **changes: object) -> dict[str, Any]:
    entries = getattr(settings, block)
    return {block: entries | {name: entries[name].model_copy(update=changes)}}


def _set(text: str, place: Place, value: object) -> str:
    """A block that is missing or empty is written whole."""
    parent = _find(text, place[:-1])
    if isinstance(parent, MappingNode) and parent.value:
        return set_entry(text, place, value)
    return _set(text, place[:-1], {place[-1]: value})


def _append(text: str, place: Place, item: object, whole: object) -> str:
    items = _find(text, place)
    if not (isinstance(items, SequenceNode) and items.value):
        return _set(text, place, whole)
    end = _end(text, items.value[-1])
    if items.flow_style:
        return f"{text[:end]}, {flow(item)}{text[end:]}"
    end += len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
    newline = "\r\n" if "\r\n" in text else "\n"
    return f"{text[:end]}{newline}{' ' * items.start_mark.column}- {flow(item)}{text[end:]}"


def _find(text: str, place: Place) -> Any:
    node = nodes_of(text)
    for name in place:
        entries = node.value if isinstance(node, MappingNode) else []
        node = next((value for key, value in entries if key.value == name), None)
    return node


def _end(text: str, item: Any) -> int:
    last = item.value[-1][1] if isinstance(item, MappingNode) and not item.flow_style else item
    return len(text[: last.end_mark.index].rstrip())
