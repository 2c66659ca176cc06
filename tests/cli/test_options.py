from inspect import signature

import pytest

import reid_core
from reid_core.cli import evaluation, linking, models, options
from reid_core.recipes.recipe import BUILT_IN, choose_recipe

MODULES = evaluation, linking, models
COMMANDS = [each.callback for module in MODULES for each in module.app.registered_commands]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_a_keyword_of_the_function_behind_it(command):
    given = options.keywords(dict.fromkeys(signature(command).parameters, True))
    assert given.keys() <= signature(getattr(reid_core, command.__name__)).parameters.keys()


def test_the_help_names_every_built_in_recipe(reid):
    assert BUILT_IN.keys() <= set(reid("fit", "--help").out.replace(",", " ").split())


@pytest.mark.parametrize("command", ["eval", "fit"])
def test_the_help_is_right_about_the_metric_that_features_get(reid, command):
    text = " ".join(reid(command, "--help").out.split())
    assert "Alone, -f uses plain xqda; `-r classic -f EXPR` keeps classic's metric." in text
    alone, kept = (choose_recipe(name, "gog", None, None).metric for name in (None, "classic"))
    assert alone == "xqda" != kept == choose_recipe(None, (), None, None).metric
