import signal
import sys

import numpy as np
import pytest

import reid_core
from helpers import SMALL_DEMO, Mean, python
from reid_core import InputError
from reid_core.data.embeddings import NPZ
from reid_core.data.outputs import replacing
from reid_core.reports.pages import REPORT

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, links and signals")
FEATURES, TEXT = np.eye(2, dtype=np.float32), np.array(["a", "b"])


@pytest.fixture(params=["out.npz", "out.html"])
def output(request, tmp_path, declare):
    declare("descriptor", "mean", Mean)
    return tmp_path / request.param


def write(path):
    if path.suffix == ".npz":
        reid_core.extract(SMALL_DEMO, "mean", output=path)
    else:
        reid_core.evaluate(SMALL_DEMO, "mean", "cosine", trials=1, report=path)


@posix
def test_our_own_file_is_replaced_through_its_link_and_is_private(output):
    write(real := output.with_stem("real"))
    real.chmod(0o644)
    output.symlink_to(real)
    write(output)
    assert output.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_somebody_elses_file_is_kept(output):
    output.write_text("<!doctype html><title>My thesis</title>")
    with pytest.raises(InputError, match="Choose another name"):
        write(output)
    assert "thesis" in output.read_text()


@pytest.mark.parametrize(
    ("save", "arrays"),
    [
        (np.savez, {"identity": TEXT}),
        (np.savez, {"path": TEXT, "identity": [1, 2]}),
        (np.savez, {"path": TEXT, "digest": TEXT}),
        (np.savez, {"path": TEXT, "results": TEXT}),
        (np.savez_compressed, {"path": TEXT}),
    ],
)
def test_a_users_own_embeddings_are_not_ours(tmp_path, save, arrays):
    save(tmp_path / "e.npz", features=FEATURES, **arrays)
    with pytest.raises(InputError, match="exists and is not"):
        NPZ.check(tmp_path / "e.npz")


def test_files_from_before_the_signatures_are_ours(tmp_path):
    boxes = {"box": np.ones((2, 4)), "valid": [True, True]}
    np.savez(
        npz := tmp_path / "e.npz", features=FEATURES, path=TEXT, track=TEXT, **boxes, model="1"
    )
    assert NPZ.check(npz) == npz
    (page := tmp_path / "r.html").write_bytes(
        b"<!doctype html>\r\n<style>\r\n:root { color-scheme: light dark; --ink: #1c2128; "
        b"--faint: #59636e; --line: #d5dae0; --paper: #fff;\r\n"
    )
    assert REPORT.check(page) == page


@posix
@pytest.mark.parametrize(("name", "left"), [("SIGTERM", 0), ("SIGKILL", 1)])
def test_no_partial_outlives_a_signal_or_the_next_write(tmp_path, name, left):
    script = f"""
import pathlib, signal, sys
from reid_core.data.outputs import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    signal.raise_signal(signal.{name})
"""
    path = tmp_path / "a[1].txt"
    assert python("-c", script, path).returncode == -getattr(signal, name)
    assert len(list(tmp_path.iterdir())) == left
    with replacing(path) as partial:
        partial.write_text("whole")
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_writer_leaves_nothing_and_spares_a_live_one(tmp_path):
    with replacing(path := tmp_path / "a.txt") as live:
        live.write_text("whole")
        with pytest.raises(ZeroDivisionError), replacing(path):
            _ = 1 / 0
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]
