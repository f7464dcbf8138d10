"""Questions beyond the dictionary, for which a model writes a query."""

from fupan.replies import Asked, Reply
from fupan.store.database import connect
from fupan.store.exchanges import verified_exchanges
from fupan.warehouse.door import Warehouse


def by_model(warehouse: Warehouse, asked: Asked, refusal: Reply) -> Reply:
    """`refusal` is the dictionary's. With no model it stands, unless a person has verified this very question."""
    settings = warehouse.workspace.settings
    if not (settings.model or settings.ask.examples):
        with connect(warehouse.workspace) as store:
            if not verified_exchanges(store, 1):
                return refusal

    from fupan.ask.generated.routes import beyond_dictionary  # Here, so that a plain refusal loads none of it.

    return beyond_dictionary(warehouse, asked, refusal)
