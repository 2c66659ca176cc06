import shutil
from dataclasses import replace

import pytest

import reid_core
from reid_core.data.dataset import Dataset
from reid_core.recipes.recipe import Recipe
from reid_demo.generator import Demo

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="There is no Chromium on PATH.")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def pages(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    samples = Demo(identities=12).generate().samples
    data = Dataset([replace(s, identity="<b>x</b>") if s.identity < "0004" else s for s in samples])
    recipes = [Recipe(["whosv2"], metric) for metric in ("cosine", "xqda")]
    split = [replace(s, split="query" if s.camera == "1" else "gallery") for s in data.samples]
    others = [
        replace(s, path=f"t{s.path}", identity=f"t{s.identity}", split="train")
        for s in Demo(9, seed=1).generate().samples
    ]
    reid_core.compare(Dataset(split + others), recipes, report=folder / "compare.html", cache=False)
    gallery = reid_core.Gallery(folder / "g.db", site / "site.reid")
    gallery.add(data)
    gallery.search(Dataset(samples[:3]), report=folder / "search.html")
    return folder


@pytest.mark.parametrize("name", ["compare.html", "search.html"])
def test_the_page_fits_shows_its_pictures_and_keeps_names_as_text(pages, name):
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((pages / name).as_uri())
        assert "<b>x</b>" in page.locator("figcaption b").all_inner_texts()
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in requests if not url.startswith("data:")] == [(pages / name).as_uri()]
    assert complaints == []
