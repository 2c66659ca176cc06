"""Put the API, the pages and their guard together."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from reid_core import Gallery
from reid_serve import api, pages, problems, uploads
from reid_serve.guard import Guard
from reid_serve.service import Service


def create_app(gallery: Gallery, token: str, names: Iterable[str] = ()) -> FastAPI:
    """An ASGI application. `names` are the hosts that it answers to, besides localhost."""
    app = FastAPI(
        title="reid serve",
        summary="Search, enrol, correct and erase the people of one gallery.",
        version="1",
        docs_url=None,  # Both of these load scripts from elsewhere.
        redoc_url=None,
        # Traces would carry people's names to any collector that the environment sets up.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
        form_limits={"max_files": uploads.MAX_FILES, "max_fields": 6 * uploads.MAX_FILES},
    )
    app.state.service = Service(gallery)
    app.include_router(api.router)
    app.include_router(pages.router)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise.
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in problems.EXPLAINED:
        app.add_exception_handler(kind, problems.explain)
    # Inside the guard, whose refusal of a stated length it would replace with a bare one.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=uploads.MAX_BYTES)
    app.add_middleware(Guard, token=token, names=names)
    return app
