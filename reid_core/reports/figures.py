"""CMC curves and sweeps, sized for a page and legible without colour."""

import io
import itertools
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from reid_core.data.outputs import Output
from reid_core.errors import InputError, import_extra, require_extra
from reid_core.recipes.grammar import parse_value
from reid_core.results import OPTIMISTIC, Cell, Comparison, Result, heading

RANKS, MAX_CURVES, MAX_ACROSS = 20, 8, 3
_MARK = "reid-core, with matplotlib"
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.9",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
PLOT = Output("a plot", lambda file: _MARK.encode() in file.read(), (".pdf", ".svg", ".png"))


def check(path: str | PathLike[str]) -> Path:
    require_extra("matplotlib", "plots", "Plotting")
    return PLOT.check(path)


def plot(outcome: Result | Comparison, output: str | PathLike[str] | None = None) -> Any:
    """A matplotlib figure of the CMC curves, and of the first score against each swept setting.

    It is also saved to `output`, a .pdf, .svg or .png file, if that is given.
    """
    matplotlib = import_extra("matplotlib", "plots", "Plotting")
    comparison = outcome if isinstance(outcome, Comparison) else Comparison.of(outcome)
    with matplotlib.rc_context(_STYLE):
        figure = _draw(comparison)
        if output is not None:
            kind = Path(output).suffix[1:].lower()
            with PLOT.writing(output) as partial:
                mark = {"Software" if kind == "png" else "Creator": _MARK}
                figure.savefig(partial, format=kind, dpi=300, metadata=mark)

    def png() -> bytes:
        figure.savefig(file := io.BytesIO(), format="png", dpi=120)
        return file.getvalue()

    figure._repr_png_ = png  # A notebook shows a figure only through pyplot, or through this.
    return figure


def _draw(comparison: Comparison) -> Any:
    from matplotlib.figure import Figure

    parts = {data: part for data, part in comparison.by_data().items() if part.results}
    swept = list(dict.fromkeys(key for cell in comparison.cells for key in cell.settings))
    has_curves = any("cmc" in result.curves for result in comparison.results.values())
    is_crowded = swept and any(len(part.cells) > MAX_CURVES for part in parts.values())
    topics = [*([None] if has_curves and not is_crowded else []), *swept]
    if not topics:
        raise InputError("There is nothing to plot: these scores have no CMC curve and no sweep.")
    across = min(len(parts), MAX_ACROSS)
    down, width = -(-len(parts) // across), 3.4 if across == 1 else 7.0
    figure = Figure(layout="constrained")
    bands = figure.subfigures(len(topics), squeeze=False)[:, 0]
    most_rows = 0
    for band, key in zip(bands, topics, strict=True):
        styles: dict[str, dict[str, Any]] = defaultdict(_styles().__next__)
        lines: dict[str, Any] = {}
        for place, (data, part) in enumerate(parts.items(), 1):
            axes = band.add_subplot(down, across, place, title=_wrapped(data, 36))
            lines |= _sweep(axes, part, key, styles) if key else _curves(axes, part, styles)
        labels = [_wrapped(name, 48) for name in lines]
        columns = max(1, int(width * 16) // (min(48, max(map(len, labels), default=0)) + 8))
        band.legend(
            lines.values(), labels, loc="outside lower center", ncols=columns, frameon=False
        )
        most_rows = max(most_rows, -(-sum(t.count("\n") + 1 for t in labels) // columns))
    if swept:
        figure.supxlabel(_wrapped(OPTIMISTIC, int(width * 19)), fontsize=6.5, color="0.35")
    figure.set_size_inches(width, len(topics) * (2.2 * down + 0.17 * most_rows + 0.2))
    return figure


def _curves(axes: Any, part: Comparison, styles: Mapping[str, Any]) -> dict[str, Any]:
    lines = {}
    for name, result in part.results.items():
        for title, stage in result.stages("" if name == "score" else name).items():
            if curve := stage.curves.get("cmc", [])[:RANKS]:
                ranks, marked = range(1, len(curve) + 1), [0, *range(4, len(curve), 5)]
                (lines[title],) = axes.plot(ranks, curve, markevery=marked, **styles[title])
    axes.set(xlabel="Rank", ylabel="Matching rate (%)", xticks=[1, *range(5, RANKS + 1, 5)])
    return lines


def _sweep(axes: Any, part: Comparison, key: str, styles: Mapping[str, Any]) -> dict[str, Any]:
    """A line for each combination of the other settings. A method without this one is level."""
    figure, lines = part.figures[0], {}
    values = list(dict.fromkeys(cell.settings[key] for cell in part.cells if key in cell.settings))
    places = dict(zip(values, _places(axes, values), strict=True))
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for cell in part.cells:
        name = Cell("", cell.method, {k: v for k, v in cell.settings.items() if k != key}).name
        if cell.result and key in cell.settings:
            points[name].append((places[cell.settings[key]], cell.result.scores[figure]))
        elif cell.result:
            lines[name] = axes.axhline(cell.result.scores[figure], **styles[name] | {"marker": ""})
    for name, pairs in points.items():
        (lines[name],) = axes.plot(*zip(*sorted(pairs), strict=True), **styles[name])
    axes.set(xlabel=key, ylabel=f"{heading(figure)} (%)")
    return lines


def _places(axes: Any, values: Sequence[str]) -> Sequence[float]:
    """Numbers go on a scale, a logarithmic one if they span much, and words go side by side."""
    numbers = [n for n in map(parse_value, values) if isinstance(n, int | float)]
    is_scale = len(numbers) == len(values) and not isinstance(numbers[0], bool)
    places = numbers if is_scale else range(len(values))
    if is_scale and 0 < 8 * min(numbers) <= max(numbers):
        axes.set_xscale("log")
    axes.set_xticks(places, values, rotation=30 if sum(map(len, values)) > 24 else 0)
    axes.minorticks_off()
    return places


def _styles() -> Any:
    cycles = map(itertools.cycle, (_COLOURS, "os^Dv", ("-", "--", "-.", ":")))
    return ({"color": c, "marker": m, "linestyle": s} for c, m, s in zip(*cycles, strict=False))


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text.encode(errors="backslashreplace").decode(), width)
