import re
import shutil
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from PIL import Image

from sightings import grouping, sightings

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None
)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="There is no Chromium on PATH."),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
HOUR = timedelta(hours=1)
AWKWARD = "<i>\"a'</i> &amp; ../b?c#%2F"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, link):
    """On the People page. No test may raise a script's error, or ask another site for anything."""
    home, faults = link.partition("/?")[0], []
    with browser.new_context(base_url=home) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        page.on("request", lambda request: home in request.url or faults.append(request.url))
        page.goto(link)
        yield page
    assert faults == []


@pytest.fixture
def alice(tmp_path):
    """The first picture of her first track."""
    Image.fromarray(sightings(4).samples[0].pixels()).save(tmp_path / "alice.png")
    return tmp_path / "alice.png"


def told(page, text):
    expect(page.locator("#toast")).to_contain_text(text)
    expect(page.locator("body.busy")).to_have_count(0)


def tick(page, *labels):
    page.wait_for_load_state()  # A page clears its ticks as it loads.
    for label in labels:
        page.get_by_label(f"Select {label}", exact=True).check()


def agree(page):
    page.locator("dialog[open] [value=yes]").click()


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def test_people_are_merged_named_and_erased_by_keyboard(page, gallery):
    assert "token" not in page.url
    expect(page.locator(".tile").first).to_contain_text(re.compile(r"alice\s+3\stracks\s+6\spic"))
    keys(page, "ArrowRight", "ArrowRight", "Space", "ArrowRight", "Space", "m")
    told(page, "merge unnamed-5 into unnamed-4")
    keys(page, "ArrowLeft", "Space", "n")
    page.keyboard.type("bob\n")
    told(page, "rename unnamed-4 to bob")
    assert grouping(gallery)["bob"] == [4, 5]
    keys(page, "u")
    told(page, "Undone: rename")
    keys(page, "Space", "e", "Enter")  # The safe button has the focus.
    expect(page.locator("dialog[open], body.busy")).to_have_count(0)
    assert "unnamed-4" in gallery.list()
    keys(page, "e", "Tab", "Enter")
    told(page, "Erased 4 pictures")
    expect(page.locator(".tile")).to_have_count(8)
    keys(page, "ArrowLeft", "Enter")
    expect(page.locator("h1")).to_have_text("alice")


def test_a_selection_lasts_through_pages_and_filters(page, gallery, monkeypatch):
    monkeypatch.setattr("reid_serve.pages.PEOPLE_ON_A_PAGE", 4)
    page.reload()
    tick(page, "unnamed-4")
    page.get_by_role("link", name="Next").click()
    tick(page, "unnamed-7")
    page.locator("#filter input").fill("-12")
    expect(page.locator(".tile")).to_have_count(1)
    tick(page, "unnamed-12")
    page.locator("#do-mergeInto").click()
    page.locator("dialog[open]").get_by_label("alice").check()
    agree(page)
    told(page, "into alice")
    assert grouping(gallery)["alice"] == [1, 2, 3, 4, 7, 12]
    expect(page.get_by_text("Nobody has that name")).to_be_visible()


def test_tracks_are_moved_split_and_erased(page, gallery):
    page.get_by_role("link", name="alice").click()
    expect(page.locator(".timeline rect")).to_have_count(3)
    tick(page, "Camera yard · track 1")
    page.locator("#do-move").click()
    page.locator("dialog[open]").get_by_label("unnamed-4").check()
    agree(page)
    told(page, "move a track to unnamed-4")
    tick(page, "Camera hall · track 1")
    keys(page, "s")
    told(page, "split a track off alice")
    assert (grouping(gallery)["alice"], grouping(gallery)["unnamed-4"]) == ([1], [3, 4])
    tick(page, "Camera door · track 1")
    keys(page, "e")
    agree(page)
    told(page, "Erased 2 pictures")
    expect(page.locator("h1")).to_have_text("People")


def test_naming_somebody_as_another_offers_a_merge_and_a_contradiction_asks(page, gallery):
    gallery.answer(1, 4, same=False)
    page.goto("/person?name=unnamed-4")
    keys(page, "n")
    page.keyboard.type("alice\n")
    for question in ("Merge them?", "Overrule an earlier answer?"):
        expect(page.locator("dialog[open] h2")).to_have_text(question)
        agree(page)
    told(page, "merge unnamed-4 into alice")
    expect(page.locator("h1")).to_have_text("alice")
    expect(page.locator(".tracks li")).to_have_count(4)


def test_a_change_by_somebody_else_is_told_and_not_overwritten(page, gallery):
    tick(page, "unnamed-4")
    gallery.merge("unnamed-4", "unnamed-5")
    expect(page.locator("#stale")).to_be_visible()
    page.locator("#filter input").fill("unnamed")  # A newer page does not excuse the selection.
    expect(page.locator(".tile")).to_have_count(8)
    page.locator("#do-erase").click()
    agree(page)
    told(page, "Somebody else changed the gallery. Since you looked, unnamed-4 has changed")
    assert grouping(gallery)["unnamed-4"] == [4, 5]


def test_review_links_and_then_takes_an_answer_from_each_key(page, gallery):
    gallery.add(sightings(30, seed=5, start=gallery.overview().end, step=HOUR))
    page.goto("/review")
    page.locator("#do-link").click()
    told(page, "Linked.")
    for key, message, said in (
        ("s", "the same person", "one person"),
        ("d", "different people", "two people"),
        ("c", "Passed over", "pass over"),
    ):
        (asked,) = gallery.questions(1)
        pair = f"[data-first='{asked.first.id}'][data-second='{asked.second.id}']"
        expect(page.locator(pair)).to_contain_text("Mar 2026")
        keys(page, key)
        told(page, message)
        assert said in gallery.overview().last_correction
        expect(page.locator(pair)).to_have_count(0)
    keys(page, "u")
    told(page, "Undone: pass over")
    expect(page.locator(pair)).to_be_visible()


def test_a_dropped_picture_is_searched_and_filtered(page, alice, visitors):
    page.goto("/search")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list(alice.read_bytes()))
    expect(page.locator(".answer h2")).to_have_text("alice")
    expect(page.locator(".tile")).to_have_count(12)
    page.locator("#search [name=camera]").select_option("hall")
    expect(page.locator(".tile")).to_have_count(4)
    page.get_by_label("From").fill("2026-03-01T05:00")
    expect(page.locator(".tile")).to_have_count(2)
    page.locator("#search [type=file]").set_input_files(visitors[0])
    expect(page.locator(".answer h2")).to_have_text("Unknown")
    page.evaluate(drop, [1, 2, 3])
    told(page, "dropped.png cannot be read")
    expect(page.locator(".tile")).to_have_count(0)


def test_progress_follows_from_page_to_page(page, held_refit):
    page.locator("#do-refit").click()
    agree(page)
    expect(page.locator("#jobs")).to_contain_text("25%")
    page.get_by_role("link", name="Search").click()
    expect(page.get_by_role("progressbar", name="Refitting: fitting")).to_be_visible()
    held_refit.set()
    told(page, "has a new model")
    expect(page.get_by_role("progressbar")).to_have_count(0)


def test_an_emptied_gallery_says_what_to_do_and_takes_pictures(page, gallery, visitors):
    page.locator("#do-expire").click()
    agree(page)
    told(page, "Erased 24 pictures")
    for path, advice in (("/review", "Nothing to"), ("/search", "nobody to"), ("/", "Nobody is")):
        page.goto(path)
        expect(page.locator(".empty h2")).to_contain_text(advice)
    page.locator("#do-add").click()
    page.locator("#add [type=file]").set_input_files(visitors[:2])
    agree(page)
    told(page, "Images added: 2")
    expect(page.locator(".tile")).to_have_count(1)


def test_every_page_fits_a_phone_shows_its_pictures_and_keeps_names_as_text(page, gallery, alice):
    name = AWKWARD + "w" * 80
    gallery.rename("alice", name)
    gallery.add(sightings(30, seed=5, start=gallery.overview().end, step=HOUR))
    gallery.link()
    page.set_viewport_size({"width": 340, "height": 700})
    for path in ("/", f"/person?{urlencode({'name': name})}", "/review", "/search"):
        page.goto(path)
        if path == "/search":
            page.locator("#search [type=file]").set_input_files(alice)
        if path != "/review":
            expect(page.get_by_text(name, exact=True).first).to_be_attached()
        assert page.locator("i").count() == 0
        page.locator("main img.picture").first.scroll_into_view_if_needed()
        expect(page.locator("main img.picture").first).to_have_js_property("naturalWidth", 64)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.goto("/")
    tick(page, name)
    keys(page, "n")
    page.keyboard.type("ann\n")
    told(page, f"rename {name} to ann")


def test_without_scripts_the_token_form_and_search_work(browser, link, alice):
    home, token = link.split("/?token=")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        assert page.goto(f"{home}/search").status == 401
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Open").click()
        page.locator("#search [type=file]").set_input_files(alice)
        page.get_by_role("button", name="Search").click()
        page.locator(".answer a").click()
        expect(page.locator(".tracks li")).to_have_count(3)
