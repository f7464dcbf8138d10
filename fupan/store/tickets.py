"""Requests that wait in the store, so that whatever starts their run carries only an id."""

from secrets import token_hex

from sqlalchemy import Connection

from fupan.brief import Understood
from fupan.errors import InputError
from fupan.store.marks import read_marks, set_mark


def file_ticket(store: Connection, request: Understood) -> str:
    with store.begin():
        set_mark(store, f"ticket:{(ticket := token_hex(12))}", request)
    return ticket


def read_ticket(store: Connection, ticket: str) -> Understood:
    with store.begin():
        if (found := read_marks(store, f"ticket:{ticket}").get("")) is None:
            raise InputError(f'this workspace has no request "{ticket}". Ask for the retrospective again.')
    return Understood.model_validate(found)
