"""Fill the templates. Everything in them is escaped, and every picture is inline."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from reid_core.data.dataset import Sample
from reid_core.data.outputs import Output
from reid_core.data.pictures import Picture, UnreadableError, thumbnail
from reid_core.results import Answer, Comparison, Result, heading

MAX_QUERIES, MAX_DUPLICATES = 500, 20
# Reports from before the generator was named are known by their style sheet.
_MARKS = (
    b'<meta name="generator" content="reid-core">',
    b":root { color-scheme: light dark; --ink: #1c2128; --faint: #59636e; --line: #d5dae0;",
)


def _is_ours(file: BinaryIO) -> bool:
    return any(line.startswith(_MARKS) for line in file.read(1024).splitlines())


REPORT = Output("a report", _is_ours, (".html", ".htm"))


def write_evaluation(
    path: Path,
    comparison: Comparison,
    diagnoses: Sequence[object],
    duplicates: list[list[Sample]],
) -> None:
    stages: dict[str, Result] = {}
    for name, result in comparison.results.items():
        stages |= result.stages(name)
    write(
        path,
        "evaluation.html",
        comparison=comparison,
        first=next(iter(comparison.results.values())),
        rows=stages,
        diagnoses=dict(zip(comparison.results, diagnoses, strict=True)),
        duplicates=duplicates,
        max_duplicates=MAX_DUPLICATES,
    )


def write_search(
    path: Path,
    answers: Sequence[Answer],
    queries: Sequence[Sample],
    thumbnails: Mapping[int, bytes | None],
    rate: float,
) -> None:
    shown = list(zip(answers, queries, strict=True))[:MAX_QUERIES]
    write(path, "search.html", shown=shown, total=len(answers), thumbnails=thumbnails, rate=rate)


def write(path: Path, template: str, **values: Any) -> None:
    import jinja2  # Most commands write no page.

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"inline": _inline, "thumbnail": cache(_thumbnail), "heading": heading}
    page = environment.get_template(template).render(values)
    with REPORT.writing(path) as partial:
        partial.write_text(page, "utf-8", errors="replace")


def _thumbnail(sample: Sample) -> bytes | None:
    try:
        return thumbnail(Picture(sample).crop())
    except UnreadableError:
        return None


def _inline(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
