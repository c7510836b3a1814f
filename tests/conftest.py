import os
import shutil
import sys

import pytest
from hypothesis import settings

from labkit import Mock

# nbgrader runs `alembic` by name, so this environment must be on PATH even if it was not activated.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

settings.register_profile("course", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("course")


TIERS = {
    "thorough": "what CI adds to the usual run",
    "exhaustive": "every mutant of every solution, and values of the wrong shape",
}


def pytest_configure(config):
    for tier, meaning in TIERS.items():
        config.addinivalue_line("markers", f"{tier}: runs only with --{tier}: {meaning}")


def pytest_collection_modifyitems(config, items):
    off = [tier for tier in TIERS if not config.getoption(f"--{tier}")]
    left_out = {item for item in items if any(map(item.get_closest_marker, off))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_addoption(parser):
    for tier, meaning in TIERS.items():
        parser.addoption(f"--{tier}", action="store_true", help=f"also run {meaning}")
    parser.addoption("--seeds", type=int, default=1, help="how many seeds each answer is judged on")
    parser.addoption("--installs", action="store_true", help="also install the course in new environments")
    parser.addoption(
        "--every-lab", action="store_true", help="run stock nbgrader on every lab, not only lab 01"
    )


@pytest.fixture
def seeds(request):
    return [str(seed) for seed in range(request.config.getoption("--seeds"))]


@pytest.fixture
def mock():
    with Mock() as running:
        yield running


@pytest.fixture
def page():
    """A page in headless Chromium. Without a browser the test is skipped, except in CI."""
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("COURSE_REQUIRE_BROWSER") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(120_000)
        yield page
        browser.close()
