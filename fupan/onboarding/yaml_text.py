"""Writing YAML values, and changing a document in place. A round trip through a YAML library would respace it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from yaml import CBaseLoader, MappingNode, ScalarNode, compose

from fupan.errors import InputError
from fupan.workspace import FILE
from fupan.yaml_values import Place, Spelled

_PLAIN = re.compile(r"(?:[^\W\d]|/)[\w ()*/.+<>=!'。，（）-]*(?<! )")
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")


def flow(value: Any) -> str:
    """A value on one line, fit to stand inside braces too."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, Spelled):
        return str(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.casefold() not in _KEYWORDS:
        return value
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def block(value: dict[str, Any] | list[Any]) -> list[str]:
    """An entry to a line."""
    if isinstance(value, dict):
        return [f"{flow(key)}: {flow(each)}" for key, each in value.items()]
    return [f"- {flow(each)}" for each in value]


def set_entry(text: str, place: Place, value: Any) -> str:
    """Give a setting of an existing block this value."""
    return set_entries(text, {place: value})


def nodes_of(text: str) -> Any:
    """With each node's place in the text. libyaml would not count a byte order mark."""
    return compose(re.sub("^\ufeff", "\n", text), CBaseLoader)


def set_entries(text: str, values: Mapping[Place, Any]) -> str:
    root = nodes_of(text)
    splices = [_splice(text, _node(root, place[:-1]), str(place[-1]), value) for place, value in values.items()]
    # From the end, so that each position still holds. At one position, an empty value is filled before entries follow.
    for start, end, new in sorted(splices, key=lambda splice: (splice[0], splice[2][0] != " "))[::-1]:
        text = text[:start] + new + text[end:]
    return text


def _splice(text: str, block: Any, name: str, value: Any) -> tuple[int, int, str]:
    """From where to where the text is replaced, and by what."""
    for key, old in block.value:
        if key.value == name:
            if not old.value and isinstance(old, ScalarNode) and not old.style:
                colon = text.index(":", key.end_mark.index) + 1
                return colon, colon, f" {flow(value)}"
            return old.start_mark.index, _end(text, old), flow(value)
    entry = f"{name}: {flow(value)}"
    # An alias has the position of its anchor, which is elsewhere.
    key, last = [(key, old) for key, old in block.value if old.start_mark.index >= key.end_mark.index][-1]
    end = max(_end(text, last), key.end_mark.index)
    if block.flow_style:
        return end, end, f", {entry}"
    end += len(re.split(r"[\r\n]", text[end:], maxsplit=1)[0])
    newline = found[0] if (found := re.search(r"\r\n|\n|\r", text)) else "\n"
    return end, end, f"{newline}{' ' * key.start_mark.column}{entry}"


def remove_item(text: str, place: Place, index: int) -> str:
    """Take one item out of a list. A comment beside it stays."""
    items = _node(nodes_of(text), place)
    if isinstance(items, ScalarNode) or (items.flow_style and len(items.value) == 1):
        return set_entry(text, place, [])
    start, end = items.value[index].start_mark.index, _end(text, items.value[index])
    if items.flow_style:
        if after := re.match(r"\s*, *", text[end:]):
            return text[:start] + text[end + after.end() :]
        return re.sub(r", *\Z", "", text[:start]) + text[end:]
    before, rest = text[: text.rindex("-", 0, start)], text[end:].lstrip(" ")
    text = before + rest if rest.startswith("#") else before.rstrip(" ") + re.sub(r"\A\r?\n", "", rest)
    return text if len(items.value) > 1 else set_entry(text, place, [])


def _node(node: Any, place: Place) -> Any:
    for name in place:
        node = next((value for key, value in node.value if key.value == name), None)
        if node is None:
            raise InputError(f"{'.'.join(map(str, place))} is merged in from elsewhere in {FILE}. Edit it by hand.")
    return node


def _end(text: str, node: Any) -> int:
    """Where the node's own text ends. A block's end mark lies beyond the comments and blank lines that follow it."""
    if isinstance(node, ScalarNode) or node.flow_style:
        return len(text[: node.end_mark.index].rstrip())
    entries = node.value[-1] if isinstance(node, MappingNode) else node.value[-1:]
    return max(_end(text, each) for each in entries)
