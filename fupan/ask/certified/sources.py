"""Answers that are read and not computed: definitions, and passages of documents and cases."""

from collections import Counter

from fupan.replies import Source
from fupan.review.search import LONGEST_QUERY, search
from fupan.review.terms import Glossary, query_terms, text_terms
from fupan.voice import Voice
from fupan.workspace import Workspace

MOST_SOURCES, MOST_WEIGHED = 2, 10
COVERED = 0.75
"""A passage is relevant if it has this share of the question's terms."""


def define(voice: Voice, workspace: Workspace, name: str) -> Source:
    metric = voice.settings.metrics[name]
    facts = {
        "sql": None if metric.table else metric.sql,
        "aggregate": metric.table and metric.sql,
        "where": metric.where,
        "formula": metric.formula,
        "owner": metric.owner,
    }
    told = [voice.say(f"ask_source.{fact}", value=value, table=metric.table) for fact, value in facts.items() if value]
    told += [voice.say("ask_source.retired", value=each.sql, reason=each.reason) for each in metric.retired]
    text = voice.phrase("value.between_sentences").join(filter(None, [metric.description.strip(), *told]))
    return Source(
        kind="definition", title=voice.metric(name), place=workspace.position(("metrics", name)), text=text.strip()
    )


def find_passages(workspace: Workspace, subjects: list[str], needed: list[str]) -> list[Source]:
    """`subjects` are the question's words without its grammar, and `needed` those that the dictionary lacks."""
    glossary = Glossary.of(workspace.settings)
    if not (query := " ".join(subjects)[:LONGEST_QUERY].strip()):
        return []
    found = search(workspace, query, MOST_WEIGHED)
    sources = [
        Source(
            kind="document",
            title=each.heading or each.path,
            place=" › ".join(filter(None, [each.path, each.heading])),
            text=each.text,
        )
        for each in found.passages
    ]
    sources += [Source(kind="case", title=each.title, place=each.run, text=each.conclusion) for each in found.cases]

    def covers(terms: Counter[str], words: list[str]) -> bool:
        shares = [_share(terms, word, glossary) for word in words]
        return not shares or sum(shares) / len(shares) >= COVERED

    held = ((each, text_terms(f"{each.place}\n{each.title}\n{each.text}", glossary)) for each in sources)
    return [each for each, terms in held if covers(terms, subjects) and covers(terms, needed)][:MOST_SOURCES]


def _share(held: Counter[str], word: str, glossary: Glossary) -> float:
    """A metric counts under any of its names. A pair of characters may straddle two words, so characters count."""
    if any(term in held for term in glossary.mentions(word)):
        return 1
    terms = list(query_terms(word, glossary))
    if word.isascii():
        return sum(term in held for term in terms) / len(terms) if terms else 1
    return len({character for term in terms if term in held for character in term}) / len(set(word))
