"""The pages. They are whole before any script runs, and make their changes through the API."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Form, Query
from fastapi.responses import HTMLResponse

from reid_core import Answer, Gallery
from reid_core.results import Match
from reid_serve import api, clock, timeline, uploads
from reid_serve.rendering import render
from reid_serve.schemas import LARGEST, Name, Overview, Text, Track
from reid_serve.service import TheGallery, TheService

PEOPLE_ON_A_PAGE = 60
TRACKS_ON_A_PAGE = 40
QUESTIONS_COUNTED = 20
MATCHES_SHOWN = 28

router = APIRouter(include_in_schema=False)
PageNumber = Annotated[int, Query(ge=1, le=LARGEST)]
# Read before the rest of a page, so that its revision is no newer than anything shown.
TheOverview = Annotated[Overview, Depends(api.overview)]


@dataclass(frozen=True)
class Pager:
    number: int
    last: int
    size: int

    @classmethod
    def of(cls, wanted: int, total: int, size: int) -> Self:
        """A merge or an erasure can empty the last page, and the one before then stands in."""
        last = max(1, -(-total // size))
        return cls(min(wanted, last), last, size)

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size


@router.get("/")
def people(
    gallery: TheGallery, overview: TheOverview, page: PageNumber = 1, containing: Text = ""
) -> HTMLResponse:
    total = gallery.people(0, 0, containing=containing).total
    pager = Pager.of(page, total, PEOPLE_ON_A_PAGE)
    found = api.page_of_people(gallery, pager.offset, pager.size, containing)
    return _page("people", gallery, overview, found=found, pager=pager, containing=containing)


@router.get("/person")
def person(
    gallery: TheGallery, overview: TheOverview, name: Name, page: PageNumber = 1
) -> HTMLResponse:
    person, tracks = api.person(gallery, name), api.timeline(gallery, name)
    pager, laid_out = Pager.of(page, len(tracks), TRACKS_ON_A_PAGE), timeline.lay_out(tracks)
    return _page(
        "person", gallery, overview, person=person, tracks=tracks, pager=pager, timeline=laid_out
    )


@router.get("/review")
def review(gallery: TheGallery, overview: TheOverview) -> HTMLResponse:
    questions = api.questions(gallery, QUESTIONS_COUNTED + 1)
    asked = [track for question in questions[:1] for track in (question.first, question.second)]
    sides = [(track, api.timeline(gallery, track.identity)) for track in asked]
    return _page(
        "review", gallery, overview, questions=questions, sides=sides, most=QUESTIONS_COUNTED
    )


@router.get("/search")
def search(gallery: TheGallery, overview: TheOverview) -> HTMLResponse:
    return _page("search", gallery, overview, answer=None)


@router.post("/search")
async def matches(
    service: TheService, overview: TheOverview, form: Annotated[uploads.Search, Form()]
) -> HTMLResponse:
    form.since, form.until = (clock.typed(t, overview.start) for t in (form.since, form.until))

    def work() -> HTMLResponse:
        answer = form.run(service.gallery)[0]
        shown = _nearest_of_each_track(service.gallery, answer)[:MATCHES_SHOWN]
        return _page("search", service.gallery, overview, answer=answer, sightings=shown)

    return await service.compute(work)


def _nearest_of_each_track(gallery: Gallery, answer: Answer) -> list[tuple[Match, Track]]:
    tracks = Track.each(gallery.tracks(images=[match.id for match in answer.matches]))
    track_of = {image: track for track in tracks for image in track.image_ids}
    nearest: dict[int, tuple[Match, Track]] = {}
    for match in answer.matches:
        if track := track_of.get(match.id):  # Unless it has just been erased.
            nearest.setdefault(track.id, (match, track))
    return list(nearest.values())


def _page(name: str, gallery: Gallery, overview: Overview, /, **values: Any) -> HTMLResponse:
    return render(f"{name}.html", page=name, gallery=gallery.path.name, overview=overview, **values)
