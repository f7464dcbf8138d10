"""What a run did: its steps, and its calls to a model."""

from fastapi import APIRouter, HTTPException, Response

from fupan.app.web.visit import Run, Viewer
from fupan.review import desk
from fupan.store.traces import Span

router = APIRouter()


@router.get("/runs/{run}/trace")
def trace(visit: Viewer, run: Run) -> Response:
    spans, listed = desk.trace_of(visit.workspace, run), desk.find_run(visit.workspace, run)
    reports = visit.workspace.root / "reports"
    names = (name for name in (f"{run}.html", f"inspections/{run}.html") if desk.may_open(visit.workspace, name))
    report = next((name for name in names if (reports / name).is_file()), None)
    if not (spans or listed or report):
        raise HTTPException(404)
    rows, depths = list[tuple[Span, int, float]](), dict[str | None, int]()
    clock, origin = 0.0, 0.0
    for span in spans:
        depths[span.id] = depths.get(span.parent, -1) + 1
        # An hour can be inspected twice, and a run tried again. The time in between is left out.
        if span.parent is None or not rows:
            origin = span.start.timestamp() - clock
        rows.append((span, depths[span.id], start := span.start.timestamp() - origin))
        clock = max(clock, start + span.seconds)
    calls = [span for span in spans if span.attempt]
    tokens = sum(call.tokens.prompt + call.tokens.reply for call in calls if call.tokens)
    return visit.page(
        "trace", run=run, listed=listed, name=report, rows=rows, seconds=clock, calls=calls, tokens=tokens
    )
