"""The texts that a query looks for, held against those that the data has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from sqlglot import exp

from fupan.ask.generated import words
from fupan.ask.generated.briefing import Briefing, literal, say
from fupan.ask.generated.schema import Field, field_of
from fupan.semantic.expressions import DIALECT

MOST_SUGGESTED = 5


@dataclass(frozen=True)
class Absent:
    field: Field
    text: str
    asked: bool
    """Whether the user said it. If not, the model made it up."""
    problem: str


def check_literals(briefing: Briefing, tree: exp.Query) -> tuple[dict[str, str], list[Absent]]:
    """The texts that the data spells another way, with its spelling, and those that it lacks. `tree` is qualified."""
    schema, respelt, absent = briefing.schema, dict[str, str](), list[Absent]()
    for test in tree.find_all(exp.EQ, exp.NEQ, exp.In):
        sides = list(test.iter_expressions())
        if not (field := next(filter(None, map(field_of, sides)), None)) or not schema.is_text(field):
            continue
        found = {side.name: schema.spellings(field, side.name) for side in sides if side.is_string and side.name}
        respelt |= {text: spellings[0] for text, spellings in found.items() if spellings and text not in spellings}
        lacking = [_absent(briefing, field, text) for text, spellings in found.items() if not spellings]
        # A model may list more of a kind than the data has, such as both days of the weekend.
        absent += [each for each in lacking if each.asked or not any(found.values())]
    return respelt, absent


def respell(tree: exp.Query, respelt: dict[str, str]) -> exp.Query:
    tree = tree.copy()
    for node in list(tree.find_all(exp.Literal)):
        test = node.parent
        sides = test.iter_expressions() if isinstance(test, exp.EQ | exp.NEQ | exp.In) else ()
        # lower(city) = 'paris' is spelt as it must be.
        if node.is_string and node.name in respelt and any(isinstance(side, exp.Column) for side in sides):
            node.replace(exp.Literal.string(respelt[node.name]))
    return tree


def _absent(briefing: Briefing, field: Field, text: str) -> Absent:
    values = briefing.schema.values(field).counts
    near = [value for value in values if words.holds(value, text)] or get_close_matches(text, values, cutoff=0.5)
    hints = [f"{other} = {literal(value)}" for other, value in briefing.matches if words.holds(value, text)]
    hints += [f"{field} = {literal(value)}" for value in near]
    problem = say("problem.absent", field=field, value=literal(text))
    problem += say("problem.present", values=", ".join(hints[:MOST_SUGGESTED])) if hints else ""
    return Absent(field, text, words.holds(briefing.said, text), problem)


def loosens(before: exp.Query, absent: Sequence[Absent], after: exp.Query) -> bool:
    """Whether a repair of an empty result asks for less. It may mend joins, and respell an absent text."""
    known = {node.name for node in before.find_all(exp.Literal)}
    fresh = [node.name for node in after.find_all(exp.Literal) if node.is_string and node.name not in known]
    meant = {new: each.text for each in absent for new in fresh if _could_be(each.text, new.strip("%"))}
    texts = {each.text for each in absent}
    alternatives = [len(list(tree.find_all(exp.Or))) for tree in (before, after)]
    return bool(_tests(before, {}, texts) - _tests(after, meant, texts)) or alternatives[1] > alternatives[0]


def _could_be(asked: str, spelt: str) -> bool:
    """A longer form, a slip or initials. A translation cannot be told from another value."""
    initials = "".join(word[0] for word in words.fold(asked).split())
    short = len(initials) > 1 and words.fold(spelt).startswith(initials)
    close = get_close_matches(words.fold(asked), [words.fold(spelt)], cutoff=0.8)
    return bool(words.holds(spelt, asked) or close or short)


def _tests(tree: exp.Query, meant: dict[str, str], absent: set[str]) -> Counter[str]:
    """Its conditions. A test for an absent text counts as the same in any column."""
    found: Counter[str] = Counter()
    for test in tree.find_all(exp.Predicate):
        if test.find_ancestor(exp.Join) and all(isinstance(side, exp.Column) for side in test.iter_expressions()):
            continue
        texts = sorted(meant.get(side.name, side.name) for side in test.iter_expressions() if side.is_string)
        plain = test.transform(lambda node: exp.column(node.name) if isinstance(node, exp.Column) else node)
        negated = isinstance(test.parent, exp.Not) or isinstance(test, exp.NEQ)
        found[f"{negated} {texts if absent & set(texts) else plain.sql(DIALECT)}"] += 1
    return found
