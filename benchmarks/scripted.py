"""A model on loopback that answers at once, so that the time of a route through it is fupan's own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import select
from timing import Timed, Trial
from worlds import WEEK, World

from fupan.store.schema import exchanges
from tests.model_server import ModelServer, Request

SCORING = "model: first question, which scores the dictionary"
TYPED, SQL = "model: question mapped to metrics", "model: question answered by SQL"
GLOSSED, JUDGED = "model: request in unknown words", "model: retrospective of two sums"
TRIAGE, DIAGNOSIS = "model: inspection with triage", "model: diagnosis"
TUNING = "model: tune"

_WEEK = WEEK.replace("..", " to ")
QUESTIONS = {
    TYPED: f"how much gmv did riders bring by channel from {_WEEK}",
    SQL: f"standard deviation of fare in the orders table by channel from {_WEEK}",
}
REQUEST = f"takings from {_WEEK}"
SUMS = ["gmv", "paid"]
"""Even the small workspace shows why payments fell, which gives the model a cause to judge."""
_PLAN = {"measures": [{"take": "metric", "of": "gmv"}], "by": ["channel"], "period": WEEK}
_SELECT = (
    f"SELECT channel, stddev(fare) FROM orders WHERE created_at::date BETWEEN '{WEEK[:10]}' AND '{WEEK[-10:]}' "
    "GROUP BY 1"
)
_WORDS = "Look into it."


@dataclass(frozen=True)
class Route:
    asks: set[str]
    """The replies that the model must be asked for, each named by its first field."""
    tier: str | None = None


ROUTES = {
    SCORING: Route({"query"}, "model"),
    TYPED: Route({"query"}, "model"),
    SQL: Route({"query", "sql"}, "sql"),
    GLOSSED: Route({"phrase_1"}),
    JUDGED: Route({"ranking", "advice", "text"}),
    TRIAGE: Route({"incidents"}),
    DIAGNOSIS: Route({"tasks", "action"}),
    TUNING: Route({"changes"}),
}


@contextmanager
def scripted_model(world: World) -> Iterator[Callable[[Trial], Trial]]:
    """Gives a function that makes a trial fail unless it takes its feature's route, with every reply accepted."""

    def checked(trial: Trial) -> Trial:
        def measure() -> Timed:
            server.requests.clear()
            figure, route = trial.measure(), ROUTES[trial.feature]
            assert route.asks <= (asked := set(map(_wanted, server.requests))), f"the model was asked for {asked}"
            assert not (refused := [each.messages[-1] for each in server.requests if each.is_retry]), refused
            if route.tier:
                [reply] = world.stored(select(exchanges.c.reply).order_by(exchanges.c.at.desc()))
                assert reply["tier"] == route.tier, reply
            return figure

        return trial._replace(measure=measure)

    with ModelServer(_reply) as server, world.amended(model={"base_url": server.url, "name": "scripted"}):
        yield checked


def _wanted(request: Request) -> str:
    return next(iter(request.schema["properties"]))


def _reply(request: Request) -> dict:
    match field := _wanted(request):
        case "query":
            return {field: _PLAN if request.block("question") == QUESTIONS[TYPED] else None}
        case "sql":
            return {field: _SELECT} if request.block("question") == QUESTIONS[SQL] else {"missing": "such a metric"}
        case "phrase_1":
            return {field: "gmv"}
        case "option":
            return request.example() | {"serves_brief": True}
        case "ranking":
            return {field: _each_once(request, field, "cause", reason=_WORDS)}
        case "advice":
            return {field: _each_once(request, field, "finding", horizon="short", action=_WORDS, serves_goal=True)}
        case "incidents":
            return {field: _each_once(request, field, "incident", decision="now", note=_WORDS), "summary": _WORDS}
        case "tasks" if "metrics" in request.options("specialist"):
            return {field: [{"specialist": "metrics", "subject": "metric:cancel_rate", "ask": _WORDS}]}
        case "action" if "definition {" in request.text:
            return {field: {"tool": "done"}}
        case "action":
            parameters = [{"name": "metric", "value": "cancel_rate"}]
            return {field: {"tool": "run", "operation": "definition", "parameters": parameters}}
        case "sentences":
            root, _, text = request.block("task").splitlines()[1].partition(": ")
            return {field: [{"text": text, "cites": [root]}]}
        case "changes":
            return {field: [{"entry": "description of gmv", "text": "What riders paid."}]}
    return request.example()


def _each_once(request: Request, field: str, key: str, **rest: object) -> list[dict]:
    return [{key: option, **rest} for option in request.options(key)[: request.schema["properties"][field]["minItems"]]]
