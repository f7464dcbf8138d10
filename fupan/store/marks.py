"""How far something has got: a monitor, the digest, a campaign's checkpoints. The caller holds the transaction."""

from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Connection, select

from fupan.store.schema import marks


def read_marks(store: Connection, prefix: str) -> dict[str, Any]:
    found = store.execute(select(marks).where(marks.c.name.startswith(prefix, autoescape=True)))
    return {name.removeprefix(prefix): body for name, body in found}


def set_mark(store: Connection, name: str, body: Any) -> None:
    store.execute(marks.delete().where(marks.c.name == name))
    store.execute(marks.insert(), {"name": name, "body": to_jsonable_python(body)})
