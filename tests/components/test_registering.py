import pytest

import reid_core
from helpers import SMALL_DEMO, Mean
from reid_core import InputError

CELL = """
@reid_core.register("descriptor")
class Rows:
    size = (8, 4)

    def transform(self, images):
        return images.mean(axis=2)[..., {channel}]
"""


@pytest.mark.usefixtures("declare")
@pytest.mark.parametrize("module", ["__main__", "helpers"])
def test_an_edited_cell_is_never_served_stale(module):
    found = []
    for channel in (0, 2, 0):
        exec(CELL.format(channel=channel), {"reid_core": reid_core, "__name__": module})
        grid = reid_core.compare(SMALL_DEMO, tries=["rows", "rows+whosv2"], trials=1)
        features = reid_core.extract(SMALL_DEMO, "rows")["features"]
        found.append((features.tolist(), grid.results["rows"].scores))
    assert found[0] == found[2]
    assert all(before != after for before, after in zip(*found[:2], strict=True))


@pytest.mark.usefixtures("declare")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("descriptor", "gog"), "has that name"),
        (("descripter",), "Did you mean descriptor"),
        ((Mean,), "Give the kind"),
        (("metric", "a b"), "letters"),
    ],
)
def test_a_wrong_registration_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        reid_core.register(*arguments)(Mean)
