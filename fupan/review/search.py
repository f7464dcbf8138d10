"""Listing and searching approved cases and the workspace's documents."""

from fupan.cases import Case, Passage
from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.review.documents import read_library
from fupan.review.terms import Glossary, query_terms
from fupan.store import cases
from fupan.store.database import connect
from fupan.workspace import Workspace

LONGEST_QUERY, MOST_RESULTS = 300, 1000


class Found(Frozen):
    cases: list[Case]
    passages: list[Passage] = []
    unread: list[str] = []
    """Documents that were not searched."""


def search(workspace: Workspace, query: str = "", most: int = 20, skip: int = 0) -> Found:
    """The best first. Without a query, the latest cases."""
    if len(query) > LONGEST_QUERY:
        raise InputError(f"the query is longer than the limit of {LONGEST_QUERY} characters. Keep its key words.")
    if not 0 < most <= MOST_RESULTS or not 0 <= skip < 2**31:
        raise InputError(f"a search gives from 1 to {MOST_RESULTS:,} results at a time. Ask for a number in between.")
    with connect(workspace) as store, store.begin():
        if not query.strip():
            return Found(cases=cases.recent_cases(store, most, skip))
        found = cases.rank_cases(store, terms := query_terms(query, Glossary.of(workspace.settings)), most, skip)
    library = read_library(workspace)
    return Found(cases=found, passages=library.rank(terms, skip + most)[skip:], unread=library.unread)


def read_case(workspace: Workspace, run: str) -> Case | None:
    """None unless the run was approved."""
    with connect(workspace) as store, store.begin():
        return cases.case_of(store, run)
