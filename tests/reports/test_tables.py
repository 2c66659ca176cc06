import csv
import shutil
import subprocess
from dataclasses import replace

import pytest

import reid_core
from helpers import SMALL_DEMO
from reid_core import Comparison, InputError
from reid_core.reports.tables import write_table
from reid_core.results import OPTIMISTIC

NAME = "=a|b*_<i>\\input{x}$^~%&#--\n[1]"


@pytest.fixture(scope="module")
def grid():
    methods = {"features": "whosv2", "tries": ["cosine", "xqda"], "sweep": "xqda.reg=0.01,1"}
    cells = reid_core.compare(SMALL_DEMO, **methods, trials=2, cache=False).cells
    cells[0] = replace(cells[0], method=NAME)
    failed = replace(cells[2], result=None, differences={}, error=NAME)
    both = [replace(c, data=NAME) for c in cells], [*cells[:2], failed]
    return Comparison([cell for cells in both for cell in cells])


def written(grid, path):
    for _ in range(2):  # Our own file may be replaced.
        write_table(path, grid)
    return path.read_text("utf-8")


def test_csv_has_numbers_as_numbers_and_names_as_text(grid, tmp_path):
    rows = list(csv.DictReader(written(grid, tmp_path / "t.csv").splitlines(keepends=True)))
    assert (rows[0]["data"], rows[0]["method"], rows[5]["error"]) == (f"'{NAME}",) * 3
    assert [row["xqda.reg"] for row in rows[:3]] == ["", "0.01", "1"]
    assert float(rows[1]["map"]) == grid.cells[1].result.scores["map"]
    assert float(rows[1]["map_difference_low"]) == grid.cells[1].differences["map"].low
    assert OPTIMISTIC in rows[1]["notes"]


def test_markdown_keeps_its_columns(grid, tmp_path):
    text, gap = written(grid, tmp_path / "t.md"), grid.cells[1].differences["map"]
    rows = [line.replace("\\|", "") for line in text.splitlines() if line.startswith("|")]
    assert [row.count("|") for row in rows] == [6] * 5
    assert f"({gap.mean:+.2f} ± {gap.high - gap.mean:.2f})" in rows[3]
    assert (OPTIMISTIC in text, "<i>" in text) == (True, False)


def test_latex_has_no_command_of_the_users(grid, tmp_path):
    lines = [line for line in written(grid, tmp_path / "t.tex").splitlines() if line[0] != "%"]
    assert not any("\\input" in line for line in lines)
    assert any(line.startswith("\\caption") and OPTIMISTIC in line for line in lines)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles_without_packages(grid, tmp_path):
    written(grid, tmp_path / "t.tex")
    (tmp_path / "p.tex").write_text(
        r"\documentclass{article}\begin{document}\input{t}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "p.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("name", ["t.csv", "t.md", "t.tex"])
def test_somebody_elses_file_is_kept(grid, tmp_path, name):
    (tmp_path / name).write_text("data,method,mine\n1,2,3\n")
    with pytest.raises(InputError, match="is not a table"):
        write_table(tmp_path / name, grid)


def test_a_notebook_gets_escaped_tables_and_even_records(grid):
    result = grid.cells[0].result
    assert ("&lt;i&gt;" in grid._repr_html_(), "<i>" in grid._repr_html_()) == (True, False)
    assert f"<td>{result.scores['map']:.2f}</td>" in result._repr_html_()
    assert result.rows()[0]["map_std"] == result.std["map"]
    assert len({tuple(row) for row in grid.rows()}) == 1


@pytest.mark.parametrize("suffix", ["pdf", "svg", "png"])
def test_a_plot_draws_the_scores(grid, tmp_path, suffix):
    pytest.importorskip("matplotlib")
    for _ in range(2):
        figure = reid_core.plot(grid, tmp_path / f"f.{suffix}")
    (curves, _), (sweep, _) = (band.axes for band in figure.subfigs)
    results = [cell.result for cell in grid.cells[:3]]
    assert [list(line.get_ydata()) for line in curves.lines] == [
        result.curves["cmc"][:20] for result in results
    ]
    assert sweep.get_xscale() == "log"
    assert sweep.lines[1].get_xydata().tolist() == [
        [0.01, results[1].scores["rank1"]],
        [1, results[2].scores["rank1"]],
    ]


def test_one_result_plots_in_a_notebook(grid):
    pytest.importorskip("matplotlib")
    assert reid_core.plot(grid.cells[0].result)._repr_png_().startswith(b"\x89PNG")
