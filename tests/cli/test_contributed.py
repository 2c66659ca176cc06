import sys
from types import SimpleNamespace
from typing import Annotated

import pytest
import typer

from reid_core import Command, InputError, hookimpl
from reid_core.components import registry


def greet(name: str, times: Annotated[int, typer.Option(help="How often.")] = 1):
    """Say hello at length."""
    if name == "nobody":
        raise InputError("Name somebody.")
    typer.echo(f"hello {name} " * times)


greetings = typer.Typer()
greetings.command()(greet)


@pytest.fixture
def bring(monkeypatch):
    plugins = registry.Registry()
    monkeypatch.setattr(registry, "commands", lambda: plugins.commands)
    monkeypatch.setitem(sys.modules, "toy", sys.modules[__name__])

    def add(name, target, distribution="toys"):
        declared = [Command(name, "A toy's summary.", target)]
        plugin = type("Plugin", (), {"reid_commands": hookimpl(lambda self: declared)})
        plugins.add_commands(plugin(), SimpleNamespace(name=distribution))

    return add


def test_a_function_becomes_a_command(bring, reid):
    bring("hello", "toy:greet")
    assert reid("hello", "ann", "--times", 2).out == "hello ann hello ann \n"
    assert "How often." in reid("hello", "-h").out
    assert "Did you mean 'hello'?" in reid("helo").err
    refused = reid("hello", "nobody")
    assert (refused.status, refused.err) == (2, "error: Name somebody.\n")


def test_a_typer_app_becomes_a_group(bring, reid):
    bring("manners", "toy:greetings")
    assert reid("manners", "greet", "ann").out == "hello ann \n"


@pytest.mark.parametrize("target", ["gone:greet", "toy:gone", "toy:__name__"])
def test_a_broken_command_is_listed_unloaded_and_fails_alone(bring, reid, target):
    bring("broken", target)
    bring("hello", "toy:greet")
    listing = reid("--help")
    assert (listing.status, listing.err, listing.out.count("A toy's summary.")) == (0, "", 2)
    assert reid("hello", "ann").status == 0
    failed = reid("broken")
    assert failed.status == 1
    assert failed.err.startswith("error: The command broken from toys cannot be loaded")


def test_a_built_in_command_keeps_its_name(bring, reid):
    bring("Search", "toy:greet")
    assert "--false-match-rate" in reid("search", "--help").out
    assert reid("--help").err == "warning: Skipped the command search from toys: it is built in.\n"


def test_two_plugins_with_one_command_are_an_error_that_names_both(bring, reid):
    bring("hello", "toy:greet")
    bring("hello", "toy:greetings", "rival")
    assert reid("--help").status == 0
    refused = reid("hello", "ann")
    assert refused.status == 2
    assert "toys (toy:greet) and rival (toy:greetings)" in refused.err


def test_a_name_that_reads_as_an_option_is_refused(bring):
    with pytest.raises(ValueError, match="letters, digits"):
        bring("--help", "toy:greet")
