"""`course site`: it is whole, stands alone, gives no repair away, and can be read on a desktop and a phone."""

import os
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from support import solved, starters

from labkit.authoring.site.sources import binder_launcher, lay_out_sources
from labkit.cli import main
from labkit.content import CourseError, lab_names, lesson_paths, units
from labkit.judge.labs import load_lab

REPOSITORY = "https://example.org/team/course.git"


def test_binder_is_given_the_repository():
    assert binder_launcher("https://github.com/a/b.git") == "https://mybinder.org/v2/gh/a/b/HEAD"
    assert binder_launcher("https://example.org/a/b").endswith("/git/https%3A%2F%2Fexample.org%2Fa%2Fb/HEAD")


@pytest.mark.parametrize(
    "address", ["git@github.com:a/b", "https://me:key@example.org/a", "https://x.org/a)b"]
)
def test_an_address_that_binder_cannot_use_is_refused(address):
    with pytest.raises(CourseError, match="public https address"):
        binder_launcher(address)


def test_without_an_address_no_link_is_invented(tmp_path):
    lay_out_sources(tmp_path, None)
    assert not [path for path in tmp_path.rglob("*.*") if b"mybinder.org/v2/gh" in path.read_bytes()]
    assert b"Open on Binder" not in (tmp_path / "index.md").read_bytes()


def assert_whole(site, pages):
    ids = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link[href]")]
        assert [address for address in loaded if urlsplit(address).netloc] == [], path
        for address in map(urlsplit, {*loaded, *(tag["href"] for tag in page.select("a[href]"))}):
            if not address.scheme:
                target = (path.parent / unquote(address.path)).resolve() if address.path else path
                assert target.is_file() and target.is_relative_to(site), (path, address)
                assert not address.fragment or unquote(address.fragment) in ids[target], (path, address)
        assert path.name == "search.html" or page.select('a[href^="https://mybinder.org/v2/git/"]'), path


def assert_no_repair(site, pages):
    assert not [path for path in site.rglob("*") if path.suffix in (".ipynb", ".py")]
    for name in lab_names():
        shown = pages[site / f"labs/{name}/{name}.html"].article.get_text()
        for cell, answer in solved(name).items():
            assert starters(name)[cell].source in shown and answer.source not in shown
        debriefs = [
            cell.metadata["debrief"] for cell in load_lab(name).released.cells if "debrief" in cell.metadata
        ]
        assert not [text for text in debriefs if text.split("**")[1] in shown]


def read_through(page, address, width):
    page.set_viewport_size({"width": width, "height": 900})
    for numbers in units().values():
        lesson = next(path for path in lesson_paths() if path.name.startswith(numbers[0]))
        page.goto(f"{address}/notebooks/{lesson.stem}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, lesson.name
    page.goto(f"{address}/index.html")
    if width < 800:
        page.locator(".nav-overlay-icon").click()
    assert page.locator(".sidebar-tree .caption").all_text_contents()[: len(units())] == list(units())
    page.locator(".sidebar-tree").get_by_text("Stored is not sent").click()
    prediction = page.locator("article section > details").first
    prediction.locator("summary").click()
    assert prediction.evaluate("fold => fold.open")
    assert page.locator(".text_html").get_by_text("What the model saw").first.is_visible()
    colours = set()
    for _ in range(3):
        page.locator(".theme-toggle:visible").click()
        colours.add(page.locator(".text_html > div").first.evaluate("view => getComputedStyle(view).color"))
    assert len(colours) == 2
    page.locator("a.next-page").click()
    assert "Lab 01" in page.locator("h1").inner_text()
    page.locator("a.prev-page").click()
    assert "Stored is not sent" in page.locator("h1").inner_text()
    page.goto(f"{address}/search.html?q=waterfall")
    page.locator("ul.search a[href*='notebooks/17-']").first.wait_for()


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore:.*is deprecated. Check CHANGES")
def test_the_site(tmp_path, page, capsys):
    if not os.environ.get("COURSE_REQUIRE_BROWSER"):
        pytest.importorskip("sphinx")
    site = tmp_path.resolve() / "site"
    (tmp_path / "notes.txt").write_bytes(b"mine")
    assert main(["site", str(tmp_path)]) == 2
    assert main(["site", str(site), "--repository", REPOSITORY]) == 0, capsys.readouterr().err
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in site.rglob("*.html")}
    assert_whole(site, pages)
    assert_no_repair(site, pages)

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", lambda error: asked.append(str(error)))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            for width in (1400, 375):
                read_through(page, address, width)
        finally:
            server.shutdown()
    assert [url for url in asked if not url.startswith(address)] == []
