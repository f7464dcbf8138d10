"""Whose rights answer a question in a chat, and who may read the answer."""

from dataclasses import dataclass

from fupan.workspace import Workspace


@dataclass(frozen=True)
class Audience:
    workspace: Workspace
    """With the caller under whom it is answered."""
    in_private: bool = False
    """The group may not read it."""
    narrowed: bool = False
    """The caller has the group's role, which sees less than their own."""


def in_group(asker: Workspace, role: str | None) -> Audience:
    """Everyone in a group reads the reply, so it holds only what both the asker and the group may see."""
    own, group = asker.caller, asker.read_by(asker.caller.name, role)
    assert own.access
    if group.caller.covers(own.access):
        return Audience(asker)
    if group.caller.access and own.covers(group.caller.access):
        return Audience(group, narrowed=True)
    return Audience(asker, in_private=True)
