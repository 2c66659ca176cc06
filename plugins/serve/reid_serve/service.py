"""What all requests share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

from fastapi import Depends, Request

from reid_core import Gallery
from reid_core.toolkit import parallel
from reid_serve.jobs import Jobs


class Service:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self.jobs = Jobs()
        self._workers = ThreadPoolExecutor(parallel.jobs(), "search")

    async def compute[T](self, work: Callable[[], T]) -> T:
        """One at a time on each core, so that many clients take no more memory than a few."""
        return await asyncio.wrap_future(self._workers.submit(work))


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _gallery(request: Request) -> Gallery:
    return request.app.state.service.gallery


TheService = Annotated[Service, Depends(_service)]
TheGallery = Annotated[Gallery, Depends(_gallery)]
