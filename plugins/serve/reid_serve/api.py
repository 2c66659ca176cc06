"""The API. Each route parses, calls one verb of the gallery, and answers."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Header, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from reid_core import Answer, InputError
from reid_core.data.dataset import Dataset
from reid_serve import schemas, uploads
from reid_serve.schemas import Correction, Id, Job, JobKind, Name, Problem, Text, Track
from reid_serve.service import Service, TheGallery, TheService


async def _refuse_stray_options(request: Request) -> None:
    if request.method == "POST" and request.scope["query_string"]:
        raise InputError("A POST takes its options in its body, not in its address.")


router = APIRouter(
    prefix="/api",
    # The guard checks the token. This puts it in the schema.
    dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_refuse_stray_options)],
    responses={
        "4XX": {"model": Problem, "description": "Refused. Nothing was changed."},
        503: {"model": Problem, "description": "The gallery's file is locked, full or read-only."},
    },
)
UPLOAD = Form(media_type="multipart/form-data")
MAY_BE_A_JOB: dict[int | str, dict[str, Any]] = {202: {"model": Job, "description": "Started."}}
Prefer = Annotated[
    str, Header(description="With respond-async, the answer is 202 and a job to watch, at once.")
]


@router.post("/search")
async def search(service: TheService, form: Annotated[uploads.Search, UPLOAD]) -> Sequence[Answer]:
    """Who is in each picture, as `reid search --json` tells it."""
    return await service.compute(lambda: form.run(service.gallery))


@router.post("/embed")
async def embed(
    service: TheService, form: Annotated[uploads.Pictures, UPLOAD]
) -> schemas.Embeddings:
    """A vector for each picture. Squared Euclidean distance is the learned distance."""

    def work() -> schemas.Embeddings:
        model = service.gallery.model
        vectors = model.embed(Dataset(form.samples()))
        return schemas.Embeddings(model=model.id, embeddings=vectors.tolist())

    return await service.compute(work)


@router.get("/overview")
def overview(gallery: TheGallery) -> schemas.Overview:
    """Counts, cameras, and what undo would take back."""
    return schemas.Overview.of(gallery.overview())


@router.get("/people")
def people(gallery: TheGallery) -> list[schemas.Enrolled]:
    """Everybody, as `reid gallery list --json` tells it."""
    return [schemas.Enrolled(identity=name, images=n) for name, n in gallery.list().items()]


@router.get("/people/page")
def page_of_people(
    gallery: TheGallery,
    offset: Id = 0,
    limit: Annotated[int, Query(ge=0, le=1000)] = 100,
    containing: Text = "",
) -> schemas.People:
    """The most seen first."""
    return schemas.People.of(gallery.people(offset, limit, containing=containing))


@router.get("/person")
def person(gallery: TheGallery, name: Name) -> schemas.Person:
    """The name is a parameter, since it may be any text."""
    with _finding():
        return schemas.Person.of(gallery.person(name))


@router.get("/timeline")
def timeline(gallery: TheGallery, name: Name) -> list[Track]:
    """Where and when somebody was seen, in time order."""
    with _finding():
        return Track.each(gallery.show(name))


@router.get(
    "/pictures/{image}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def picture(gallery: TheGallery, image: Id) -> Response:
    """A thumbnail, by the id that a match, a person or a track gives."""
    if (jpeg := gallery.pictures([image])[image]) is None:
        raise HTTPException(404, f"The gallery has no picture {image}.")
    return Response(jpeg, media_type="image/jpeg")


@router.get("/questions")
def questions(
    gallery: TheGallery, limit: Annotated[int, Query(ge=1, le=1000)] = 20
) -> list[schemas.Question]:
    """Pairs of tracks that may be one person, the most useful first."""
    return schemas.Question.each(gallery.questions(limit))


@router.post("/answer")
def answer(gallery: TheGallery, body: schemas.Answering) -> Correction:
    """Say whether two tracks are one person. It is not asked again."""
    return Correction.of(gallery.answer(**body.model_dump()))


@router.post("/rename")
def rename(gallery: TheGallery, body: schemas.Renaming) -> Correction:
    """Give somebody a name, or another one."""
    return Correction.of(gallery.rename(**body.model_dump()))


@router.post("/merge")
def merge(gallery: TheGallery, body: schemas.Merging) -> Correction:
    """These are one person. The first name that somebody gave lasts."""
    return Correction.of(gallery.merge(*body.people, **body.model_dump(exclude={"people"})))


@router.post("/split")
def split(gallery: TheGallery, body: schemas.Splitting) -> Correction:
    """These tracks are one other person."""
    return Correction.of(gallery.split(body.person, *body.tracks, revision=body.revision))


@router.post("/move")
def move(gallery: TheGallery, body: schemas.Moving) -> Correction:
    """These tracks are that person."""
    return Correction.of(gallery.move(**body.model_dump()))


@router.post("/undo")
def undo(gallery: TheGallery, body: schemas.Change | None = None) -> Correction:
    """Take back the last correction or link."""
    return Correction.of(gallery.undo(revision=body.revision if body else None))


@router.post("/erase")
def erase(service: TheService, body: schemas.Erasing) -> schemas.Erased:
    """Erase people, tracks or old images from the file's bytes. It cannot be undone."""
    erased = service.gallery.remove(body.people or None, **body.model_dump(exclude={"people"}))
    service.jobs.forget_failures()
    return schemas.Erased(images=erased)


@router.post("/add", response_model=schemas.Added, responses=MAY_BE_A_JOB)
async def add(
    service: TheService, form: Annotated[uploads.Addition, UPLOAD], prefer: Prefer = ""
) -> Any:
    """Enrol people, or add tracks: all of them, or none."""
    data = await service.compute(form.dataset)
    return await _job(service, "add", lambda: schemas.Added.of(service.gallery.add(data)), prefer)


@router.post("/link", response_model=schemas.Linked, responses=MAY_BE_A_JOB)
async def link(service: TheService, prefer: Prefer = "") -> Any:
    """Join new tracks to known people, as `reid gallery link --json` tells it."""
    return await _job(
        service, "link", lambda: schemas.Linked.of(service.gallery.link().to_dict()), prefer
    )


@router.post("/refit", response_model=schemas.Refitted, responses=MAY_BE_A_JOB)
async def refit(
    service: TheService, body: schemas.Refitting | None = None, prefer: Prefer = ""
) -> Any:
    """Learn a new model from the gallery's own people. Searches go on meanwhile."""

    def work() -> schemas.Refitted:
        model = service.gallery.refit(calibrate=body.calibrate if body else True)
        return schemas.Refitted(model=model.id)

    return await _job(service, "refit", work, prefer)


@router.get("/jobs/{job}")
async def job(service: TheService, job: Id) -> Job:
    """How far an add, a link or a refit has come."""
    if found := [each for each in service.jobs.all() if each.id == job]:
        return found[0]
    raise HTTPException(404, f"There is no job {job}. Only recent ones are remembered.")


@router.get("/status")
def status(service: TheService) -> schemas.Status:
    """The gallery's revision, and the recent jobs."""
    jobs = service.jobs.all()  # First, so that the revision covers every job that is done.
    return schemas.Status(revision=service.gallery.revision, jobs=jobs)


async def _job[T](
    service: Service, kind: JobKind, work: Callable[[], T], prefer: str
) -> T | Response:
    job, outcome = service.jobs.start(kind, work)
    if "respond-async" in prefer.lower():
        return JSONResponse(job.model_dump(), 202, {"Location": f"/api/jobs/{job.id}"})
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        raise OSError(f"The service is stopping. Repeat the {kind} when it is back.") from None


@contextmanager
def _finding() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(404, str(error)) from None
