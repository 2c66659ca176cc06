from datetime import UTC, datetime, timedelta

import pytest

from reid_core import Gallery, load_model
from sightings import sightings


@pytest.fixture(scope="session")
def model(site):
    return load_model(site / "site.reid")


@pytest.fixture
def tracked(model, tmp_path):
    """Four people, unlabelled. Person N's tracks have the name N, and the ids 3N − 2 to 3N."""
    gallery = Gallery(tmp_path / "site.db", model)
    gallery.add(sightings(4, start=datetime(2026, 3, 1, tzinfo=UTC), step=timedelta(hours=1)))
    return gallery
