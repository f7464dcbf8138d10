"""The most trusted route that can answer a question."""

from fupan.ask.certified import by_dictionary
from fupan.ask.generated import by_model
from fupan.llm.tracing import span
from fupan.replies import Asked, Reply
from fupan.warehouse.door import Warehouse


def answer(warehouse: Warehouse, asked: Asked) -> Reply:
    """Stores nothing and starts nothing. A true ambiguity goes back to the user, for a model could only guess."""
    with span("by_dictionary"):
        reply = by_dictionary(warehouse, asked)
    if reply.lack != "words":
        return reply
    with span("by_model"):
        return by_model(warehouse, asked, reply)
