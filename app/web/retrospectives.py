"""Starting a retrospective by HTTP, and asking how it went."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Header, HTTPException, Response

from fupan.brief import Request
from fupan.tasks.serving.service import Service


class Order(Request, extra="forbid", defer_build=False):
    """A misspelt filter must not give a report on everything."""


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/api/retrospectives")

    @router.post("", status_code=202)
    def start(
        order: Order, response: Response, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> dict[str, str]:
        flow_run = service.request_retrospective(order, idempotency_key)
        response.headers["Location"] = location = f"{router.prefix}/{flow_run}"
        return {"flow_run": str(flow_run), "progress": location}

    @router.get("/{flow_run}")
    def progress(flow_run: UUID) -> dict[str, str | None]:
        if (found := service.progress(flow_run)) is None:
            raise HTTPException(404, "this workspace has no such retrospective.")
        return found

    return router
