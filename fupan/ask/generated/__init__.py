"""Questions beyond the dictionary, for which a model writes a query."""

from fupan.replies import Asked, Reply
from fupan.warehouse.door import Warehouse


def by_model(warehouse: Warehouse, asked: Asked, refusal: Reply) -> Reply:
    return refusal
