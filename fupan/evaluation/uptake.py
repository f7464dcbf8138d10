"""What people made of fupan's work lately. No case can tell that."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from fupan.claims import Frozen
from fupan.store.actions import read_actions
from fupan.store.evaluations import advice_of, past_runs
from fupan.store.exchanges import recent_exchanges

LATELY = timedelta(days=90)
MOST_EXCHANGES = 1000


class Share(Frozen):
    count: int
    of: int

    @property
    def value(self) -> float:
        return self.count / self.of


def find_adoption(store: Connection) -> Share | None:
    """Of the recommendations in signed reports, those that an owner has taken on."""
    with store.begin():
        past = past_runs(store, ["retrospective"], datetime.now(UTC) - LATELY)
        signed = [each.run for each in past if each.status in ("approved", "rejected")]
        advised = sum(not each["action"].startswith("nothing_") for each in advice_of(store, signed))
        actions = read_actions(store, runs=signed)
    # A reviewer may write a recommendation where fupan had none.
    offered = max(advised, len(actions))
    taken = sum(action.state in ("signed", "done", "measured") for action in actions)
    return Share(count=taken, of=offered) if offered else None


def find_thumbs(store: Connection) -> Share | None:
    rated = [each.thumb for each in recent_exchanges(store, MOST_EXCHANGES, datetime.now(UTC) - LATELY) if each.thumb]
    return Share(count=rated.count("up"), of=len(rated)) if rated else None
