"""Queries that a person has verified: to run again for the same question, and to show for a similar one."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from sqlglot import exp

from fupan.ask.generated import words
from fupan.ask.generated.schema import Schema, field_of
from fupan.errors import InputError
from fupan.replies import Asked
from fupan.semantic.expressions import parse_query
from fupan.settings.questions import Example
from fupan.store.database import connect
from fupan.store.exchanges import Exchange, read_conversation, verified_exchanges
from fupan.warehouse.door import Warehouse

MOST_STORED, MOST_SHOWN, LEAST_LIKENESS = 500, 3, 0.35


def word_for_word(warehouse: Warehouse, asked: Asked) -> Example | None:
    """ "Yesterday" was another day when the query was verified, and "and by city?" followed another question."""
    if asked.earlier and words.cue("sequel", asked.question):
        return None
    wanted = _plain(asked.question)
    found = [each for each in warehouse.workspace.settings.ask.examples if _plain(each.question) == wanted]
    with connect(warehouse.workspace) as store:
        for each in verified_exchanges(store, MOST_STORED):
            if _plain(each.question) == wanted and (each.today == str(asked.today) or not _moves(each)):
                first, *_ = read_conversation(store, each.conversation, each.user, MOST_STORED)
                found += _examples([each]) if first.run == each.run or not words.cue("sequel", each.question) else []
    return next(_open(warehouse, found), None)


def verified_examples(warehouse: Warehouse) -> list[Example]:
    with connect(warehouse.workspace) as store:
        stored = [each for each in verified_exchanges(store, MOST_STORED) if not words.cue("sequel", each.question)]
    return list(_open(warehouse, [*warehouse.workspace.settings.ask.examples, *_examples(stored)]))


def similar(examples: Sequence[Example], question: str, values: Sequence[str]) -> list[Example]:
    """By shape: with values and numbers blanked out, so that sharing a city counts for less than sharing a form."""
    own = _shape(question, values)
    shapes = {each: _shape(each.question, re.findall(r"'%?([^'%]+)%?'", each.sql)) for each in examples}
    likeness = {each: SequenceMatcher(None, own, shape, autojunk=False).ratio() for each, shape in shapes.items()}
    ranked = sorted(likeness, key=lambda each: -likeness[each])
    return [each for each in ranked[:MOST_SHOWN] if likeness[each] >= LEAST_LIKENESS]


def _shape(question: str, values: Sequence[str]) -> list[str]:
    text = re.sub(r"\d[\d.,-]*", "0", words.without(question, values))
    return [words.stem(word) if word.isalpha() else word for word in re.findall(r"[a-z]+|\w", text)]


def _plain(question: str) -> str:
    return words.fold(question).rstrip("?.!。 ")


def _moves(exchange: Exchange) -> bool:
    """Whether its SQL has a year that the question does not, or the question counts from its own day."""
    years = re.findall(r"(?<!\d)(?:19|20)\d\d", exchange.reply.written or "")
    return bool(words.cue("relative", exchange.question) or (years and not any(y in exchange.question for y in years)))


def _examples(exchanges: Sequence[Exchange]) -> list[Example]:
    return [Example(question=each.question, sql=each.reply.written) for each in exchanges if each.reply.written]


def _open(warehouse: Warehouse, examples: Sequence[Example]) -> Iterator[Example]:
    """Those that name no table, column or value beyond the caller's role."""
    schema = Schema(warehouse)
    for example in examples:
        try:
            tree = parse_query(example.sql)
        except InputError as error:
            if not warehouse.workspace.caller.sees_all:
                continue  # The error quotes the SQL.
            raise warehouse.workspace.error(("ask", "examples"), f'example "{example.question}": {error}') from None
        if warehouse.workspace.caller.sees_all or _is_visible(schema, tree):
            yield example


def _is_visible(schema: Schema, tree: exp.Query) -> bool:
    known = {name.casefold() for name in (*schema.tables, *(node.alias for node in tree.find_all(exp.CTE)))}
    if any(node.name.casefold() not in known for node in tree.find_all(exp.Table)):
        return False
    hidden = {
        name.casefold()
        for table in schema.read_by(tree)
        for name in schema.warehouse.catalog.columns(table).keys() - schema.columns[table].keys()
    }
    if any(node.name.casefold() in hidden for node in tree.find_all(exp.Identifier)):
        return False
    role = schema.warehouse.workspace.caller.access
    if not (role and role.rows):
        return True
    # A text that it looks for may be another region's city or customer.
    for node in schema.qualified(tree).find_all(exp.Literal):
        if node.is_string and (test := node.find_ancestor(exp.Predicate)):
            fields = [field for each in test.find_all(exp.Column) if (field := field_of(each))]
            texts = [field for field in fields if schema.is_text(field)]
            if (texts or not fields) and not any(schema.spellings(field, node.name) for field in texts):
                return False
    return True
