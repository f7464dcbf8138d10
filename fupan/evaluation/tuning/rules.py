"""What can be proposed with no model: the meaning of unknown words, found by trial, and examples."""

import re
from collections.abc import Iterator
from itertools import islice, permutations, product

from fupan.ask.certified import by_dictionary
from fupan.ask.vocabulary import listed_words
from fupan.evaluation.attempts import Attempt
from fupan.evaluation.questions import Examiner, reply_to
from fupan.evaluation.tuning.proposals import Kind, Proposal
from fupan.warehouse.door import Warehouse

MOST_TRIALS = 100
NEIGHBOURS = (0, 1, 2, 3)
"""An unknown word may make a name with the words or characters beside it, as "scrubbed flights" does."""

_UNIT = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:['’-][^\W\u4e00-\u9fff]+)*")


def propose(warehouse: Warehouse, examiner: Examiner, failed: Attempt) -> Iterator[list[Proposal]]:
    """The proposals of one list mend the case only together."""
    case = examiner.case
    if (
        failed.unknown
        and not case.refuse
        and (words := _one_name(warehouse, examiner, failed) or _two_names(warehouse, examiner, failed))
    ):
        yield words
    if case.sql and not case.after and failed.tier != "metric":
        yield [Proposal(kind="example", target=case.question, text=" ".join(case.sql.splitlines()), case=failed.case)]


def _two_names(warehouse: Warehouse, examiner: Examiner, failed: Attempt) -> list[Proposal]:
    spans = sorted(span for words in failed.unknown for span in _spans(examiner.case.question, [words])[:1])
    return _meant(warehouse, examiner, failed, spans) if len(spans) == 2 else []


def _one_name(warehouse: Warehouse, examiner: Examiner, failed: Attempt) -> list[Proposal]:
    question, found = examiner.case.question, list[Proposal]()
    for start, end in _spans(question, failed.unknown):
        if meant := _meant(warehouse, examiner, failed, [(start, end)]):
            found = meant
            # As a synonym, "scrubbed" would leave "flights" to be answered too.
            if not _beside_name(warehouse, question, start, end):
                break
    return found


def _meant(warehouse: Warehouse, examiner: Examiner, failed: Attempt, spans: list[tuple[int, int]]) -> list[Proposal]:
    """Each name is tried in the words' place. Where several give the right answer, that is chance."""
    case, fitting = examiner.case, []
    for meanings in islice(permutations(_meanings(warehouse, examiner), len(spans)), MOST_TRIALS):
        question, proposals = case.question, []
        for (start, end), (kind, name) in reversed(list(zip(spans, meanings, strict=True))):
            proposals.append(Proposal(kind=kind, target=name, text=question[start:end], case=failed.case))
            question = f"{question[:start]} {name} {question[end:]}"
        reply = reply_to(warehouse, case.model_copy(update={"question": question}), by_dictionary)
        if not examiner.failure(warehouse, reply):
            fitting.append(proposals[::-1])
    if len(fitting) > 1:  # "Channel by orders" is read as "orders by channel" is, so the place has to tell.
        cues = tuple(listed_words("tuning_words")["split"])
        follows = [case.question[:start].rstrip().casefold().endswith(cues) for start, _ in spans]
        fitting = [found for found in fitting if [each.kind == "label" for each in found] == follows]
    return fitting[0] if len(fitting) == 1 else []


def _beside_name(warehouse: Warehouse, question: str, start: int, end: int) -> bool:
    """Whether a metric's name stands right beside the words, and may belong to them."""
    words = {word for name in warehouse.dictionary.metrics for word in warehouse.dictionary.words(name)}
    before, after = question[:start].rstrip().casefold(), question[end:].lstrip().casefold()
    return any(before.endswith(word) or after.startswith(word) for word in words)


def _spans(question: str, unknown: list[str]) -> list[tuple[int, int]]:
    """From the first unknown word to the last, with more and more of their neighbours."""
    found = [match for words in unknown if (match := re.search(re.escape(words), question, re.IGNORECASE))]
    units = [unit.span() for unit in _UNIT.finditer(question)]
    inside = [at for at, (start, end) in enumerate(units) if any(m.start() < end and start < m.end() for m in found)]
    if not inside:
        return []
    reach = sorted(product(NEIGHBOURS, NEIGHBOURS), key=sum)
    ends = [(inside[0] - left, inside[-1] + right) for left, right in reach if left + right <= max(NEIGHBOURS)]
    spans = [(units[first][0], units[last][1]) for first, last in ends if first >= 0 and last < len(units)]
    # One character would be found inside many other words.
    return [(start, end) for start, end in spans if end - start > 1]


def _meanings(warehouse: Warehouse, examiner: Examiner) -> list[tuple[Kind, str]]:
    dictionary, case = warehouse.dictionary, examiner.case
    if query := case.query:
        metrics, dimensions = query.metrics, [*query.by, *query.where]
    elif why := case.why:
        metrics, dimensions = [why.metric], list(why.where)
    else:
        named = set(re.findall(r"\w+", (case.sql or "").casefold()))
        tables = [name for name in dictionary.tables if name.casefold() in named or not case.sql]
        metrics = [name for name in dictionary.metrics if set(tables) & set(dictionary.measure(name).tables)]
        dimensions = [name for table in tables for name in dictionary.tables[table].dimensions]
        dimensions = [name for name in dimensions if name.casefold() in named or not case.sql]
    names = [name for name in dictionary.metrics if any(word.casefold() in dictionary.words(name) for word in metrics)]
    kinds: dict[Kind, list[str]] = {"label": list(dict.fromkeys(dimensions)), "synonym": names}
    return [(kind, name) for kind, own in kinds.items() for name in own]
