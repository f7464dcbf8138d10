"""Questions that the dictionary answers, with no model."""

from fupan.replies import Asked, Reply
from fupan.warehouse.door import Warehouse


def by_dictionary(warehouse: Warehouse, asked: Asked) -> Reply:
    return Reply(tier="rejected", sentence=asked.question, lack="words", unknown=[asked.question])
