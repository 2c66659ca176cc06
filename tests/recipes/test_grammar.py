import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reid_core import InputError
from reid_core.recipes.grammar import format_value, parse_call, parse_sum, parse_value


def test_a_stage_takes_its_input_first_and_settings_by_keyword():
    call = parse_call(" GFV( 15d(Retinex), K = 256, name=ResNet.a1, on=True, s=[5, 2e1,'a b'], ) ")
    assert (call.name, call.source.name, call.source.source.name) == ("gfv", "15d", "retinex")
    assert call.settings == {"k": 256, "name": "ResNet.a1", "on": True, "s": [5, 20.0, "a b"]}


def test_weights_and_groups():
    first, second = parse_sum("2*15d + 1e-1 * (a+b)")
    assert (first.weight, first.body.name, second.weight, len(second.body)) == (2, "15d", 0.1, 2)


@pytest.mark.parametrize(
    ("text", "message", "column"),
    [
        ("", "Expected a name", 0),
        ("gog+", "Expected a name", 4),
        ("gog whosv2", "Unexpected 'w'", 4),
        ("gog(space=rgb", "Expected ',' or ')'", 13),
        ("gog(space=)", "Expected a value", 10),
        ("gog(a=1, a=2)", "given twice", 9),
        ("gog(a=1, cn)", "name=value", 9),
        ("gog(a='x)", "never closed", 6),
        ("gog(a=1e999)", "too large", 6),
        ("0*gog", "positive", 0),
        ("(" * 1000 + "gog" + ")" * 1000, "nested", 17),
        ("__import__('os')", "Expected a name", 11),
    ],
)
def test_a_mistake_is_pointed_at(text, message, column):
    with pytest.raises(InputError) as error:
        parse_sum(text)
    cause, _, pointer = str(error.value).splitlines()
    assert message in cause
    assert pointer.index("^") - 2 == column


@given(st.text("ab1.e+-*()[]=,'\" é\n", max_size=30) | st.text())
def test_any_text_parses_or_is_an_input_error(text):
    with contextlib.suppress(InputError):
        assert parse_sum(text)


scalars = (
    st.booleans()
    | st.integers(-(10**18), 10**18)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(exclude_characters='"'))
    | st.sampled_from(["true", "1e3", r"C:\my files\a.mat"])
)


@given(st.recursive(scalars, st.lists, max_leaves=5))
def test_a_formatted_value_parses_back(value):
    assert repr(parse_value(format_value(value))) == repr(value)
