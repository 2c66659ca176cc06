"""A comparison as a table: CSV for further work, and Markdown or LaTeX for a paper."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from reid_core.data.outputs import Output
from reid_core.data.tables import guarded
from reid_core.results import OPTIMISTIC, Cell, Comparison, heading

_MARK = "Written by reid compare."
_TEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\`{}",
}


def _is_ours(file: BinaryIO) -> bool:
    """A CSV file has the same mark as our manifests, which a spreadsheet removes on saving."""
    first, second = file.readline(100_000), file.readline(100_000)
    if first.startswith(b"data,method,"):
        return first.endswith(b"\r\n") and not second.endswith(b"\r\n")
    return _MARK.encode() in first


TABLE = Output("a table", _is_ours, (".csv", ".md", ".tex"))


def write_table(path: Path, comparison: Comparison) -> None:
    text = {".csv": _csv, ".md": _markdown, ".tex": _latex}[path.suffix.lower()](comparison)
    with TABLE.writing(path) as partial:
        partial.write_text(text, "utf-8", errors="backslashreplace", newline="")


def _csv(comparison: Comparison) -> str:
    rows, text = comparison.rows(), io.StringIO()
    csv.writer(text).writerow(map(guarded, rows[0]))
    csv.writer(text, lineterminator="\n").writerows(map(guarded, row.values()) for row in rows)
    return text.getvalue()


def _markdown(comparison: Comparison) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$#@]", r"\\\g<0>", _one_line(text))

    def cell(score: str, gap: str) -> str:
        return f"{score} ({gap})" if gap else score

    columns = _columns(comparison)
    lines = [["Method", *(escaped(f"{data} {heading(figure)}") for data, figure in columns)]]
    lines.append([":--", *["--:"] * len(columns)])
    for name, scores, gaps in _rows(comparison, "**{}**".format, "{:+.2f} ± {:.2f}".format):
        lines.append([escaped(name), *map(cell, scores, gaps, strict=True)])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    notes = "".join(f"- Note: {escaped(note)}\n" for note in _notes(comparison))
    return f"<!-- {_MARK} -->\n\n{table}\n{escaped(_caption(comparison))}\n\n{notes}"


def _latex(comparison: Comparison) -> str:
    """It needs no package, but uses booktabs' rules and graphicx's scaling where it can."""

    def escaped(text: str) -> str:
        plain = "".join(_TEX.get(character, character) for character in _one_line(text))
        # In braces, so that no [ or * can attach itself to the line break before it.
        return "{" + re.sub("-(?=-)", "-{}", plain) + "}"

    def line(first: str, cells: list[str]) -> str:
        return f"{' & '.join([first, *cells])} \\\\"

    columns = _columns(comparison)
    sets = [data for data, _ in columns]
    spans = [rf"\multicolumn{{{sets.count(d)}}}{{c}}{escaped(d)}" for d in dict.fromkeys(sets)]
    body = []
    bold, interval = r"\textbf{{{}}}".format, r"{{\scriptsize ${:+.2f}{{\pm}}{:.2f}$}}".format
    for name, scores, gaps in _rows(comparison, bold, interval):
        under = f"[-3pt]\n{line('', gaps)}" if any(gaps) else ""
        body.append(f"{line(escaped(name), scores)}{under}[2pt]")
    lines = [
        *(f"% {_one_line(note)}" for note in (_MARK, *_notes(comparison))),
        r"\begin{table*}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")),
        rf"\caption{escaped(_caption(comparison))}",
        r"\medskip\providecommand{\resizebox}[3]{#3}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(columns)}}}",
        r"\toprule",
        line("", spans),
        line("Method", [escaped(heading(figure)) for _, figure in columns]),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _columns(comparison: Comparison) -> list[tuple[str, str]]:
    """A data set that has no result still has a column, to show that."""
    return [
        (data, figure)
        for data, part in comparison.by_data().items()
        for figure in part.figures or comparison.figures[:1]
    ]


def _rows(
    comparison: Comparison, bold: Callable[[str], str], interval: Callable[[float, float], str]
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each method's name, its scores, and their differences from the baseline."""
    parts, columns = comparison.by_data(), _columns(comparison)

    def score(cell: Cell, figure: str) -> str:
        if not cell.result:
            return "failed"
        value = cell.result.scores[figure]
        rivals = [result.scores[figure] for result in parts[cell.data].results.values()]
        # Only for these is it known that more is better.
        is_best = figure in ("rank1", "map") and value == max(rivals) > min(rivals)
        return (bold if is_best else str)(f"{value:.2f}")

    def gap(cell: Cell, figure: str) -> str:
        found = cell.differences.get(figure)
        return interval(found.mean, found.high - found.mean) if found else ""

    cells = {(cell.data, cell.name): cell for cell in comparison.cells}
    for name in dict.fromkeys(cell.name for cell in comparison.cells):
        row = [(cells[data, name], figure) for data, figure in columns]
        yield name, [score(*each) for each in row], [gap(*each) for each in row]


def _caption(comparison: Comparison) -> str:
    results = comparison.results.values()
    paired = "Differences are from the first row, paired by person, with 95% confidence intervals."
    synthetic = "Scores on synthetic images say nothing of real ones."
    sentences = {
        "Scores are in percent.": True,
        "They are re-ranked.": any("reranker" in result.setup for result in results),
        "They use the crops' times.": any(result.before_times for result in results),
        paired: any(cell.differences for cell in comparison.cells),
        synthetic: any(result.setup["synthetic"] for result in results),
        OPTIMISTIC: OPTIMISTIC in comparison.notes,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def _notes(comparison: Comparison) -> Iterator[str]:
    for data, part in comparison.by_data().items():
        for result in list(part.results.values())[:1]:
            yield f"{data}: {result.setup['protocol']}. Trials: {result.trials}."
        yield from (f"{data}: {note}" for note in part.notes if note != OPTIMISTIC)
        yield from (f"{data}: {cell.name} failed. {cell.error}" for cell in part.failures)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
