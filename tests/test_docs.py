"""Run the manual's examples, a page at a time and in order.

A block marked `sh` or `python` is run. One whose first line is `# FILE` is saved as that file. A
block marked `shell` needs real data or the network, so only its options are checked.
"""

import re
import shlex
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer

from helpers import demo_images, pip_install, python, write_demo
from reid_core.cli import app
from reid_core.cli.contributed import Declared

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
    return [words for words in lines if words]


def command_named(words):
    command = typer.main.get_command(app)
    while words and hasattr(command, "commands") and command.get_command(None, words[0]):
        command, words = command.get_command(None, words[0]), words[1:]
        command = command.load() if isinstance(command, Declared) else command
    return command


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """The files that the manual supposes its reader to have."""
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path / "crops", 24)
    write_demo(tmp_path / "enrolled", 3, seed=1)
    (tmp_path / "enrolled/p1-0001").rename("enrolled/alice")
    cv2.imwrite("visitor.jpg", demo_images(1)[0])
    Path("frames").mkdir()
    cv2.imwrite("frames/000001.jpg", np.hstack(list(demo_images(4))))
    shutil.copy("frames/000001.jpg", "frame.jpg")
    Path("tracks.txt").write_text("1,1,1,1,64,128\n1,2,65,1,64,128\n")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, workplace, reid):
    names, site = {}, None
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if file := re.match(r"# (\S+\.\w+)\n", text):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(text, names)
        for program, *words in commands(text) if language == "sh" else ():
            if program == "pip":
                site = workplace / "site"
                pip_install(words[-1], site)
            elif site:
                run = python("-m", "reid_core", *words, path=site)
                assert (program, run.returncode) == ("reid", 0), run.stderr
            else:
                run = reid(*words)
                assert (program, run.status) == ("reid", 0), (words, run.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_options_and_links_exist(page):
    content = page.read_text("utf-8")
    for language, text in BLOCK.findall(content):
        for program, *words in commands(text) if language == "shell" else ():
            known = {name for option in command_named(words).params for name in option.opts}
            assert program != "reid" or {w for w in words if w.startswith("-")} <= known | {
                "--help"
            }
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", content):
        assert (page.parent / link).exists(), link


def test_the_reference_lists_every_command_and_option():
    def walk(command):
        yield command
        for child in getattr(command, "commands", {}).values():
            yield from walk(child)

    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    for command in list(walk(typer.main.get_command(app)))[1:]:
        options = (p for p in command.params if p.opts[0].startswith("-"))
        assert command.name in reference
        for option in options:
            assert any(name in reference for name in option.opts + option.secondary_opts), (
                option.opts
            )
