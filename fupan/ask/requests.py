"""From a request in words, or one that names a recipe, to what was understood."""

import re
from difflib import get_close_matches

from fupan.ask.glossing import gloss
from fupan.ask.questions import Question
from fupan.ask.rules import Reader
from fupan.ask.vocabulary import tidy
from fupan.brief import Request, Understood
from fupan.investigation.scope import parse_filters
from fupan.replies import require_short
from fupan.semantic.dictionary import Dictionary
from fupan.settings import Settings
from fupan.settings.fields import Segment
from fupan.warehouse.door import Warehouse
from fupan.wording import phrases, printable

MOST_SHOWN = 12


def in_words(dictionary: Dictionary, request: Request) -> list[str]:
    """The arguments that are not plainly a metric."""
    known = {word for name in dictionary.metrics for word in dictionary.words(name)}
    return [each for each in request.metrics if each.strip().casefold() not in known]


def understand(warehouse: Warehouse, request: Request) -> Understood:
    dictionary, words = warehouse.dictionary, " ".join(request.metrics)
    if not (spoken := in_words(dictionary, request)):
        return Reader(warehouse, request).read()
    require_short(words)
    require_short(tidy(words))  # One character can stand for eighteen.
    reader = Reader(warehouse, request)
    try:
        return reader.read().model_copy(update={"words": words, "read_by": "rules"})
    except Question as question:
        if not question.unread:
            raise
        unread = " ".join(token.text for token in question.unread)
        lone = all(re.fullmatch(r"\w+", each, re.ASCII) for each in spoken) and len(spoken) == 1
        name = lone or unread == " ".join(spoken) == "".join(unread.split())
        known = [word for each in dictionary.metrics for word in dictionary.words(each)]
        found = {token.text.casefold() for token in reader.tokens if token.kind == "metric" and not lone}
        close = get_close_matches(spoken[0].casefold(), known, n=1, cutoff=0.8)
        misspelt = len(spoken) == 1 and close and close[0] not in found
        read = None if name and misspelt else gloss(reader, question.unread)
        if read is None and (name or misspelt):
            dictionary.find(spoken[0])
        if not isinstance(read, Understood):
            raise (read or question) from None
        return read.model_copy(update={"words": words, "read_by": "model"})


def summarise(read: Understood) -> dict[str, object]:
    """For JSON. The scope includes what `--where` added."""
    return read.model_dump(exclude={"where", "language", "today"}) | {"scope": parse_filters(read.where) | read.scope}


def describe(read: Understood, settings: Settings) -> str:
    said = phrases(read.language or settings.language)

    def segment(values: Segment) -> list[str]:
        return [
            f"{settings.labels.get(name, name)} = {', '.join(map(str, own[:MOST_SHOWN]))}"
            + "…" * (len(own) > MOST_SHOWN)
            for name, own in values.items()
        ]

    kept = {name: values for name, values in read.scope.items() if name not in read.excluded or len(values) < 4}
    entries = {
        "metrics": ", ".join(read.metrics),
        "period": read.period,
        "baseline": said.get(f"understood.{read.baseline}", read.baseline),
        "scope": "; ".join(segment(parse_filters(read.where) | kept)) or said["understood.everything"],
        "excluded": "; ".join(segment(read.excluded)),
        "campaign": read.campaign,
        "recipe": read.recipe,
        "constraints": "; ".join(read.constraints),
    }
    lines = [said[f"understood.{name}"].format(value=value) for name, value in entries.items() if value]
    heading = said["understood.model" if read.read_by == "model" else "understood.rules"]
    return "\n".join([heading, *(f"  {printable(line)}" for line in (*lines, *read.remarks))])
