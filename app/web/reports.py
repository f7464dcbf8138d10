"""The files under `reports/`, and a list of the latest."""

import re
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Template

from fupan.store.database import connect
from fupan.store.runs import recent_runs
from fupan.tasks.serving.service import Service
from fupan.wording import phrases, template_text

MOST_LISTED = 50
_REPORT = re.compile(r"(inspections/)?\w[\w.+-]{0,80}\.(html|md|json)", re.ASCII)


def routes(service: Service) -> APIRouter:
    router, folder = APIRouter(), service.workspace.root / "reports"
    page = Template(template_text("web/index.jinja"), autoescape=True)

    @router.get("/")
    def index() -> HTMLResponse:
        settings = service.workspace.settings
        with connect(service.workspace) as store:
            runs = [run for run in recent_runs(store, MOST_LISTED) if (folder / f"{run['run']}.html").exists()]
        inspections = sorted(folder.glob("inspections/*.html"), key=lambda path: -path.stat().st_mtime)[:MOST_LISTED]
        words, addresses = phrases(settings.language), service.addresses
        return HTMLResponse(
            page.render(settings=settings, words=words, addresses=addresses, runs=runs, inspections=inspections)
        )

    @router.api_route("/reports/{name:path}", methods=["GET", "HEAD"])
    def report(name: str) -> FileResponse:
        if not (_REPORT.fullmatch(name) and _is_within(folder / name, folder)):
            raise HTTPException(404, "there is no such report.")
        return FileResponse(folder / name)

    return router


def _is_within(path: Path, folder: Path) -> bool:
    """A link that leads out of the folder is no report."""
    return path.is_file() and path.resolve().is_relative_to(folder.resolve())
