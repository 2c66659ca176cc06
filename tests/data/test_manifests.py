import csv
import os
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import pytest

from helpers import write_pictures
from reid_core import InputError
from reid_core.data.dataset import Sample
from reid_core.data.manifests import write_manifest
from reid_manifest.reader import Manifest

NAMES = ["007", "7", "-1", "=1+1", "'=x", "'ann", "@a", "+b", 'Doe, "Jo"', "李;|", "NA", None]
CLOCKS = {
    "seconds": lambda n: n / 7 - 1.125,
    "local": lambda n: datetime(2026, 3, 1) + timedelta(seconds=n / 7),
    "zoned": lambda n: datetime(2026, 3, 1, tzinfo=timezone(timedelta(hours=n % 5))),
}


def real(samples):
    return [replace(sample, path=os.path.realpath(sample.path)) for sample in samples]


@pytest.mark.parametrize("clock", CLOCKS)
def test_samples_come_back_as_they_were(tmp_path, clock):
    rng = np.random.default_rng(0)
    files = write_pictures(tmp_path, [f"{'=a-b,'[n % 5]}crops/{n}é.png" for n in range(40)])

    def maybe(value):
        return value if rng.random() < 0.7 else None

    samples = [
        Sample(
            str(file),
            NAMES[n % len(NAMES)],
            rng.choice(NAMES),
            ("train", "query", "gallery")[n % 3],
            maybe((-1.5, float(rng.random()), 4.125, 9.0)),
            track=maybe(f"-t{n}"),
            time=maybe(CLOCKS[clock](n)),
            frame=maybe(n + 1),
            recording=f"@day{n % 2}",
        )
        for n, file in enumerate(files)
    ]
    (tmp_path / "out").mkdir()
    for manifest in (tmp_path / "people.csv", tmp_path / "out" / "people.csv"):
        write_manifest(manifest, samples)
        assert real(Manifest().read(manifest).samples) == real(samples)


def test_only_known_columns_are_written_and_formulas_stay_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_manifest(Path("m.csv"), [Sample("c/b.png", "=cmd()", time=-2.0), Sample("-a.png")])
    assert list(csv.reader(Path("m.csv").read_text().splitlines())) == [
        ["path", "identity", "time"],
        ["c/b.png", "'=cmd()", "-2.0"],
        ["'-a.png", "", ""],
    ]
    assert os.name == "nt" or not Path("m.csv").stat().st_mode & 0o077


def test_paths_hold_when_the_manifest_is_behind_a_link(tmp_path):
    (picture,) = write_pictures(tmp_path, ["a.png"])
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "near").symlink_to(tmp_path / "far/away")
    write_manifest(tmp_path / "near/m.csv", [Sample(str(picture))])
    assert picture.samefile(Manifest().read(tmp_path / "near/m.csv").samples[0].path)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_our_manifest_is_replaced_until_somebody_saves_it_again(tmp_path, line_end):
    manifest = tmp_path / "m.csv"
    for name in ("ann", "bob"):
        write_manifest(manifest, [Sample(str(tmp_path / "a.png"), name)])
    theirs = line_end.join([*manifest.read_bytes().splitlines(), b""])
    assert b"bob" in theirs
    manifest.write_bytes(theirs)
    with pytest.raises(InputError, match="not a manifest that reid wrote"):
        write_manifest(manifest, [Sample("a.png", "cy")])
    assert manifest.read_bytes() == theirs
