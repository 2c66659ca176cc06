"""The JSON that the API takes and gives. The pages are drawn from the same objects."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

from reid_core.data.times import plain_time

LARGEST = 2**53
Text = Annotated[str, Field(max_length=1000)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Id = Annotated[int, Field(ge=0, le=LARGEST)]
Moment = Annotated[
    float | datetime | None,
    PlainSerializer(plain_time, return_type=float | str | None),
    Field(description="Seconds, or ISO 8601."),
]


class Given(BaseModel):
    """A misspelt field is refused. Ignoring one could widen a search, or an erasure."""

    model_config = ConfigDict(extra="forbid")


class Change(Given):
    revision: Annotated[
        Id | None,
        Field(description="As you last read it. If those concerned have changed since, 409."),
    ] = None


class Overruling(Change):
    overrule: Annotated[bool, Field(description="Take back whatever contradicts this.")] = False


class Renaming(Change):
    old: Name
    new: Name


class Merging(Overruling):
    people: Annotated[list[Name], Field(min_length=2, max_length=10_000)]


class Splitting(Change):
    person: Name
    tracks: Annotated[list[Id], Field(min_length=1)]


class Moving(Overruling):
    tracks: Annotated[list[Id], Field(min_length=1)]
    to: Name


class Answering(Overruling):
    first: Annotated[Id, Field(description="A track's id.")]
    second: Id
    same: Annotated[bool | None, Field(description='null is "can\'t tell".')]


class Erasing(Change):
    people: list[Name] = []
    tracks: list[Id] = []
    older_than: Annotated[
        Name | None,
        Field(description="Only older images: theirs, or else everybody's.", examples=["30d"]),
    ] = None


class Refitting(Given):
    """There is no recipe here, since a recipe can name files."""

    calibrate: bool = True


class Told(BaseModel):
    """Read from the gallery's record of the same name."""

    model_config = ConfigDict(from_attributes=True)

    @classmethod
    def of(cls, record: object) -> Self:
        return cls.model_validate(record)

    @classmethod
    def each(cls, records: Iterable[object]) -> list[Self]:
        return [cls.of(record) for record in records]


class Problem(Told):
    error: Annotated[str, Field(description="Its kind, such as conflict or contradiction.")]
    detail: Annotated[str, Field(description="The cause and the remedy.")]


class Overview(Told):
    people: int
    tracks: int
    unlinked: int
    images: int
    cameras: list[str]
    start: Moment
    end: Moment
    last_correction: str | None
    revision: int


class Enrolled(Told):
    identity: str
    images: int


class Person(Told):
    name: str
    named: Annotated[bool, Field(description="False if the gallery made the name up.")]
    tracks: int
    images: int
    start: Moment
    end: Moment
    cover: Annotated[int | None, Field(description="An image's id.")]


class People(Told):
    people: list[Person]
    total: int
    revision: int


class Track(Told):
    id: int
    identity: str
    camera: str | None
    track: str | None
    recording: str | None
    start: Moment
    end: Moment
    images: int
    confidence: Annotated[float | None, Field(description="1 if somebody said so.")]
    cover: int | None
    image_ids: list[int]


class Question(Told):
    first: Track
    second: Track
    probability: float


class Correction(Told):
    description: str
    people: list[str]
    revision: int
    overruled: list[str]


class Erased(Told):
    images: int


class Embeddings(Told):
    model: Annotated[str, Field(description="Compare only embeddings from one model.")]
    embeddings: list[list[float]]


class Census(Told):
    images: int
    identities: int
    cameras: int
    tracks: int
    labels_from: str


class Added(Told):
    added: int
    unchanged: int
    data: Census | None

    def __str__(self) -> str:
        return f"Images added: {self.added:,}. Already there: {self.unchanged:,}."


class Link(Told):
    camera: str | None
    track: str | None
    identity: str
    confidence: float | None
    start: float | str | None
    end: float | str | None
    recording: str | None


class Linked(Told):
    model_config = ConfigDict(extra="allow")

    people: int
    tracks: int
    links: list[Link]

    def __str__(self) -> str:
        return f"Linked. Tracks: {self.tracks:,}. People: {self.people:,}."


class Refitted(Told):
    model: str

    def __str__(self) -> str:
        return f"The gallery has a new model, {self.model[:12]}."


JobKind = Literal["add", "link", "refit"]


class Job(Told):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    id: int
    kind: JobKind
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    step: str = ""
    done: int = 0
    total: Annotated[int | None, Field(description="For this step, if it is known.")] = None
    message: Annotated[str, Field(description="How it ended.")] = ""


class Status(Told):
    revision: int
    jobs: list[Job]
