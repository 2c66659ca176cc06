import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import reid_core
from helpers import Mean, fake_install, python, write_pictures
from reid_core import provenance
from reid_core.cache import Cache


@pytest.fixture
def computed(declare, monkeypatch):
    """Declares `counted`, and lists how many images each call to it was given."""
    calls = []

    class Counted(Mean):
        def __init__(self, gain: float = 1, table: Path | None = None):
            self.gain = float(table.read_text()) if table else gain

        def transform(self, images):
            calls.append(len(images))
            return super().transform(images) * self.gain

    Counted.__module__ = "helpers"
    declare("descriptor", "counted", Counted)
    monkeypatch.setattr(provenance, "_STARTED", time.time_ns())
    return calls


def features(folder, expression="counted", **options):
    return reid_core.extract(folder, expression, **options)["features"]


def test_only_new_or_changed_pictures_are_computed(tmp_path, computed):
    a, _, c = write_pictures(tmp_path, ["a.bmp", "b.bmp", "c.bmp"])
    first = features(tmp_path)
    np.testing.assert_array_equal(features(tmp_path), first)
    assert sum(computed) == 3

    stamp = a.stat().st_mtime_ns
    write_pictures(tmp_path, ["other.bmp"])[0].replace(a)
    os.utime(a, ns=(stamp, stamp))
    c.rename(tmp_path / "d.bmp")
    changed = features(tmp_path)
    assert sum(computed) == 4
    np.testing.assert_array_equal(changed, features(tmp_path, cache=False))


def test_settings_and_the_files_they_name_are_part_of_the_key(tmp_path, computed):
    write_pictures(tmp_path, ["a.png"])
    plain = features(tmp_path)
    np.testing.assert_allclose(features(tmp_path, "counted(gain=2)"), 2 * plain)
    for gain in (3, 4):
        (tmp_path / "gain").write_text(str(gain))
        np.testing.assert_allclose(
            features(tmp_path, f"counted(table='{tmp_path}/gain')"), gain * plain
        )


PLUGIN = """
import numpy as np
from constants import VALUE
from reid_core import Component, hookimpl

class Edited:
    size = (2, 2)
    def transform(self, images):
        return np.full((len(images), 1), VALUE * 1)

@hookimpl
def reid_descriptors():
    return [Component("edited", "", "edited:Edited")]
"""
PRINT = "print(reid_core.extract('demo(identities=2)', 'edited')['features'][0, 0])"


@pytest.mark.slow
def test_editing_a_plugin_or_its_helper_never_gives_a_stale_feature(tmp_path):
    def value(before=""):
        run = python("-B", "-c", f"import reid_core\n{before}\n{PRINT}", path=tmp_path)
        assert run.returncode == 0, run.stderr
        return float(run.stdout)

    fake_install(tmp_path, "edited", PLUGIN)
    (tmp_path / "constants.py").write_text("VALUE = 1")
    assert value() == 1
    assert reid_core.cache.info().entries == 12
    (tmp_path / "edited.py").write_text(PLUGIN.replace("* 1", "* 2"))
    assert value() == 2
    (tmp_path / "constants.py").write_text("VALUE = 3")
    assert value() == 6
    # Saved while a process still runs the old code, whose features must not pass for the new.
    assert (
        value(f"import edited; open({str(tmp_path / 'constants.py')!r}, 'w').write('VALUE = 4')")
        == 6
    )
    assert value() == 8


@pytest.mark.slow
def test_editing_a_kernels_helper_compiles_it_again(tmp_path):
    package = tmp_path / "jitted"
    package.mkdir()
    imports = "from reid_core.toolkit.jit import helper, kernel\n"
    (package / "__init__.py").write_text(
        f"{imports}from jitted.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    for number in (1, 2):
        (package / "inner.py").write_text(f"{imports}@helper\ndef inner():\n    return {number}\n")
        assert (
            python("-B", "-c", "import jitted; print(jitted.outer())", path=tmp_path).stdout
            == f"{number}\n"
        )


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps the cache in the user's own profile")
def test_only_the_owner_can_read_it(cache_dir):
    Cache().close()
    assert cache_dir.stat().st_mode & 0o077 == 0
    assert reid_core.cache.info().path.stat().st_mode & 0o077 == 0


def entries(names):
    return {str(name).encode(): str(name).encode().ljust(50_000) for name in names}


def test_it_stays_under_its_bound_by_dropping_the_least_recently_used(monkeypatch):
    monkeypatch.setenv("REID_CACHE_GB", "0.004")
    for run in range(12):
        with closing(Cache()) as cache:
            cache.get([b"0"])
            cache.put(entries(range(10 * run, 10 * run + 10)))
        assert reid_core.cache.info().bytes <= 4e6
    with closing(Cache()) as cache:
        assert cache.get([b"0", b"1", b"119"]) == entries([0, 119])


def test_a_run_larger_than_the_cache_keeps_its_first_features(monkeypatch):
    monkeypatch.setenv("REID_CACHE_GB", "0.001")
    with closing(Cache()) as cache:
        for name in range(40):
            cache.put(entries([name]))
        assert cache.get([b"0", b"39"]) == entries([0])
    assert reid_core.cache.info().bytes <= 1e6


WRITER = """
import itertools, sys
from reid_core.cache import Cache
cache = Cache()
for n in itertools.count():
    keys = [str(k % 300).encode() for k in range(n, n + 20)]
    cache.put({key: key.ljust(50_000) for key in keys})
    if n == 3:
        print(flush=True)
"""


def test_it_survives_two_writers_being_killed():
    for delay in (0.0, 0.02, 0.05):
        command = [sys.executable, "-c", WRITER]
        writers = [
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in "ab"
        ]
        for writer in writers:
            writer.stdout.readline()
        time.sleep(delay)
        for writer in writers:
            writer.kill()
            assert writer.communicate()[1] == b""
        with closing(Cache()) as cache:
            found = cache.get(list(entries(range(300))))
        assert len(found) >= 20
        assert found.items() <= entries(range(300)).items()


def test_a_damaged_value_is_a_miss():
    with closing(Cache()) as cache:
        cache.put(entries([1]))
        with closing(sqlite3.connect(reid_core.cache.info().path)) as database, database:
            database.execute("UPDATE contents SET value = zeroblob(50000)")
        assert cache.get([b"1"]) == {}


def test_a_ruined_or_unwritable_cache_stops_nothing(
    tmp_path, computed, cache_dir, monkeypatch, caplog
):
    write_pictures(tmp_path, ["a.png"])
    expected = features(tmp_path)
    (cache_dir / "features.sqlite").write_bytes(b"rubbish" * 1000)
    np.testing.assert_array_equal(features(tmp_path), expected)
    features(tmp_path)
    assert reid_core.cache.info().entries == 1

    monkeypatch.setenv("REID_CACHE_DIR", str(tmp_path / "a.png" / "cache"))
    np.testing.assert_array_equal(features(tmp_path), expected)
    assert "without the cache" in caplog.text


def test_a_fit_is_recalled_only_for_the_same_training_data(declare, monkeypatch):
    events = []

    class Learner(Mean):
        def fit(self, training):
            events.append("recalled" if training.recall() else "trained")
            training.remember(b"weights")
            self.offset_ = np.float32(offset)

        def transform(self, images):
            events.append("described")
            return super().transform(images) + self.offset_

    def run(data="demo(identities=4)", seed=0):
        events.clear()
        reid_core.evaluate(data, "learner", trials=1, seed=seed)
        return set(events)

    Learner.__module__ = "helpers"
    declare("descriptor", "learner", Learner)
    monkeypatch.setattr(provenance, "_STARTED", time.time_ns())
    offset = 0
    assert run() == {"trained", "described"}
    assert run() == {"recalled"}
    assert run(seed=1) == run("demo(identities=4, seed=1)") == {"trained", "described"}
    offset = 1  # The same fit came out differently.
    assert run() == {"recalled", "described"}


@pytest.mark.slow
def test_kernels_work_with_nowhere_to_store_them(tmp_path):
    package = tmp_path / "locked"
    package.mkdir()
    (package / "__pycache__").touch()  # A file in a folder's place stops root too.
    (package / "__init__.py").write_text(
        "from reid_core.toolkit.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    home = package / "__pycache__"
    code = f"import os; os.environ.update(HOME={str(home)!r}, XDG_CACHE_HOME={str(home)!r})"
    run = python("-c", f"{code}; import locked; print(locked.twice(4))", path=tmp_path)
    assert run.stdout.strip() == "8", run.stderr


def covered(module, whole_packages):
    files = provenance._dependencies(module, whole_packages)
    return {f"{file.parent.name}/{file.name}" for file in files}


def test_a_key_covers_what_can_change_its_value_and_little_else():
    features = covered("reid_lomo.descriptor", True) | covered("reid_core.engine.batch", True)
    assert features >= {
        "reid_retinex/blur.py",
        "toolkit/pixels.py",
        "data/pictures.py",
        "PIL/__init__.py",
        "numba/__init__.py",
    }
    folders = {name.partition("/")[0] for name in features}
    assert not folders & {"cli", "gallery", "models", "evaluation", "components", "typer", "rich"}
    assert "reid_cn/xkcd.txt" in covered("reid_cn.descriptor", True)

    kernels = covered("reid_lgfv.windows", False)
    assert kernels >= {"reid_gfv/vectors.py", "toolkit/pixels.py", "toolkit/jit.py"}
    assert not kernels & {"reid_lgfv/encoder.py", "toolkit/gram.py", "reid_subspace/solvers.py"}


def test_relative_imports_and_the_cores_verbs_are_followed(tmp_path, monkeypatch):
    sources = {
        "__init__": "",
        "deep/__init__": "",
        "deep/first": "from . import second\nfrom ..third import (\n    VALUE,\n)",
        "deep/second": "from reid_core import load_model",
        "third": "",
        "unused": "",
    }
    for name, source in sources.items():
        (tmp_path / "nested" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "nested" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    files = covered("nested.deep.first", False)
    assert files >= {"deep/second.py", "nested/third.py", "models/heads.py"}
    assert "nested/unused.py" not in files
