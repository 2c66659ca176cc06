import logging
from pathlib import Path

import pytest

from helpers import SMALL_DEMO, Mean, python
from reid_core import cli

ODD, SHOWN = "\x1b]0;title\x07\x9b2J\u202e\r\udcff", r"\x1b]0;title\x07\x9b2J\u202e\r\udcff"


@pytest.mark.parametrize("arguments", [["eval", ODD], ["eval", "demo", ODD], [ODD], [f"--{ODD}"]])
def test_errors_show_control_characters_as_text(reid, arguments):
    run = reid(*arguments)
    assert run.status == 2
    assert "title" in run.err
    assert run.err.replace("\n", "").isprintable()


def test_so_do_warnings_and_tracebacks(reid, declare, monkeypatch):
    # pytest would capture the raw record, which xdist then cannot send.
    monkeypatch.setattr(logging.getLogger("reid_core"), "propagate", False)

    class Noisy:
        def generate(self):
            logging.getLogger("reid_core.anywhere").warning(ODD)
            raise LookupError(ODD)

    declare("dataset", "noisy", Noisy)
    run = reid("eval", "noisy", "-f", "whosv2")
    assert run.status == 1
    assert f"warning: {SHOWN}\n" in run.err
    assert f"LookupError: {SHOWN}\n" in run.err


def test_no_command_prints_by_another_route():
    files = Path(cli.__file__).parent.glob("*.py")
    assert [file.name for file in files if "echo(" in file.read_text("utf-8")] == ["printing.py"]


def test_output_survives_a_narrow_code_page(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp437")
    run = python("-m", "reid_core", "plugins", "xqda", encoding="cp437")
    assert run.returncode == 0, run.stderr
    assert "Settings" in run.stdout


def test_commands_say_once_what_they_read(reid, declare, tmp_path):
    declare("descriptor", "mean", Mean)
    (recipe := tmp_path / "a.toml").write_text('features = "mean"\nmetric = "cosine"')
    runs = [
        reid("extract", SMALL_DEMO, "-f", "mean", "-o", tmp_path / "f.npz"),
        score := reid("score", tmp_path / "f.npz", "--json"),
        evaluation := reid("eval", SMALL_DEMO, "-r", recipe, "--json"),
        comparison := reid("compare", SMALL_DEMO, "-r", recipe, "-r", recipe, "--json"),
    ]
    assert [run.err.count("Read 48 images, 12 identities, 2 cameras") for run in runs] == [1] * 4
    for data in (score.json["data"], evaluation.json["data"], comparison.json[1]["data"]):
        assert isinstance(data.pop("labels_from"), str)
        assert data == {"images": 48, "identities": 12, "cameras": 2, "tracks": 24}
