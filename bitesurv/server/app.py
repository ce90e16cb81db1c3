"""Puts the FastAPI application together from its routes and its middleware."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.formparsers import MultiPartParser

from bitesurv.errors import InputError
from bitesurv.models.model_set import ModelSet
from bitesurv.server.admission import UploadLimits, WaitingLine
from bitesurv.server.classify import classify_routes
from bitesurv.server.guard import AccessGuard
from bitesurv.server.problems import ApiModel, add_error_handlers, documented_errors
from bitesurv.server.results import result_routes
from bitesurv.server.review.routes import review_routes
from bitesurv.server.risk_assessment import risk_routes
from bitesurv.server.workers import Workers
from bitesurv.settings import Settings
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.user_tables.reference_data import current_taxonomy

_PAGES = Path(__file__).with_name("pages")
_COMMON_ERRORS = {
    400: "The body can't be parsed",
    401: "No token, or a wrong one",
    403: "Sent by another web site",
    408: "The body arrived too slowly",
    413: "The body is too large",
    422: "A value is missing or wrong",
    503: "Busy: try again after `Retry-After` seconds",
}

# Zero means no limit, so an upload stays in memory and never touches the disk.
MultiPartParser.spool_max_size = 0


class Health(ApiModel):
    """The server's state, and the versions of what it runs."""

    status: Literal["ok"] = "ok"
    uptime_s: float
    version: str
    """The version of bitesurv."""
    model_version: str
    """The version of all models and their settings together."""
    models: dict[str, str]
    """Each task's model, as `name@version`."""
    review: bool
    """Whether there is a store to review."""
    max_upload_bytes: int
    """The largest photo that `/classify` takes."""


def create_app(
    settings: Settings,
    store: Store | None = None,
    token: str | None = None,
    on_ready: Callable[[], None] = lambda: None,
) -> FastAPI:
    """Returns the server's application. The routes for review and for a report's result are added
    only if there is a store. `on_ready` is called once the workers have loaded the models."""
    models = ModelSet.load(settings.models, current_taxonomy(settings, store).labels)
    models.fetch()
    workers, assessments = Workers(settings, models.version), WaitingLine(served=1, waiting=4)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        """Starts the workers before the first request, and stops them when the server ends."""
        try:
            await workers.start()
            on_ready()
            yield
        finally:
            workers.close()

    app = FastAPIOffline(
        title="bitesurv",
        summary="Names mosquitoes, ticks and bites in photos, and assesses a region's risk.",
        version=version("bitesurv"),
        lifespan=lifespan,
        redoc_url=None,
        static_url="/swagger",
        swagger_ui_parameters={"validatorUrl": None},
        responses=documented_errors(_COMMON_ERRORS),
        # The guard checks the token. This gives the docs their "Authorize" button.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(classify_routes(workers))
    app.include_router(risk_routes(settings, models, store, assessments))
    app.include_router(_health_routes(settings, models, store))
    if store:
        app.include_router(result_routes(store))
        app.include_router(review_routes(store, settings, workers))
    app.include_router(_page_routes(store))
    app.mount("/pages", StaticFiles(directory=_PAGES))
    add_error_handlers(app)
    lines = {"/classify": workers.line, "/risk-assessment": assessments}
    app.add_middleware(UploadLimits, settings.server, lines)
    app.add_middleware(AccessGuard, token)
    return app


def _health_routes(settings: Settings, models: ModelSet, store: Store | None) -> APIRouter:
    """Returns the router for `GET /health`."""
    router, began = APIRouter(), time.monotonic()
    model_names = {task: f"{m.description.name}@{m.version}" for task, m in models.by_task.items()}
    state = Health(
        uptime_s=0,
        version=version("bitesurv"),
        model_version=models.version,
        models=model_names,
        review=store is not None,
        max_upload_bytes=settings.server.max_upload_bytes,
    )

    @router.get("/health")
    async def health() -> Health:
        """Returns the server's uptime and versions, even while all workers are busy."""
        return state.model_copy(update={"uptime_s": round(time.monotonic() - began, 1)})

    return router


def _page_routes(store: Store | None) -> APIRouter:
    """Returns the router for the two HTML pages, and for `/`, which redirects to one of them."""
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def home() -> RedirectResponse:
        return RedirectResponse("review" if store else "try")

    @router.get("/try")
    async def try_page() -> FileResponse:
        return FileResponse(_PAGES / "try.html")

    @router.get("/review")
    async def review_page() -> FileResponse:
        if not store:
            raise InputError("There is nothing to review. Start `bitesurv serve` with --store.")
        return FileResponse(_PAGES / "review.html")

    return router
