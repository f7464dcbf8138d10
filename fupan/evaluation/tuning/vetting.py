"""What is wrong with a proposal on its face, before any case is run."""

import re

from fupan.ask.certified import by_dictionary
from fupan.evaluation.questions import Examiner, reply_to
from fupan.evaluation.tuning.proposals import Proposal, Verdict
from fupan.warehouse.door import Warehouse

MOST_WORDS, MOST_CHARACTERS = 4, 8
"""Of a name, in words or in Chinese characters. More is a piece of one question."""


def objection(warehouse: Warehouse, examiner: Examiner, proposal: Proposal) -> Verdict | None:
    """The warehouse is one with no limits on its role, so that it knows every name and value."""
    if _conflicts(warehouse, examiner, proposal):
        return "conflicts"
    return "memorises" if _memorises(examiner, proposal) else None


def _conflicts(warehouse: Warehouse, examiner: Examiner, proposal: Proposal) -> bool:
    settings, text = warehouse.workspace.settings, proposal.text.casefold()
    if proposal.kind == "example":
        return any(each.question.casefold() == proposal.target.casefold() for each in settings.ask.examples)
    if not proposal.is_word:
        return False
    if proposal.kind == "label" and proposal.target in settings.labels:  # A dimension has one, which reports show.
        return True
    if any(text in warehouse.dictionary.words(name) for name in settings.metrics):
        return True
    # Words that can be read already mean something else: a dimension, a value, a date or a comparison.
    metric = proposal.target if proposal.kind == "synonym" else next(iter(settings.metrics), "")
    probe = examiner.case.model_copy(update={"question": f"{metric} {proposal.text}", "after": []})
    return not reply_to(warehouse, probe, by_dictionary).unknown


def _memorises(examiner: Examiner, proposal: Proposal) -> bool:
    case, text = examiner.case, proposal.text.casefold()
    if proposal.kind == "example":
        # "Last week" with its days written out would be replayed for ever.
        return any(year not in proposal.target for year in re.findall(r"'((?:19|20)\d\d)-", text))
    cells = [cell for row in examiner.expected.rows for cell in row.values()]
    if not proposal.is_word:
        figures = {f"{cell:g}" for cell in cells if isinstance(cell, int | float) and abs(cell) >= 10}
        quoted = case.question.casefold().strip("?？.。 ") in text
        return quoted or bool(figures & set(re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))))
    scope = case.query or case.why
    values = [*(value for each in (scope.where.values() if scope else []) for value in each), *cells]
    words = set(re.findall(r"\w+", text, re.ASCII))
    named = [value.casefold() for value in values if isinstance(value, str) and value]
    return (
        any(word.isdigit() for word in words)
        or any(value in (words if value.isascii() else text) for value in named)
        or len(text.split()) > MOST_WORDS
        or len(re.findall(r"[\u4e00-\u9fff]", text)) > MOST_CHARACTERS
    )
