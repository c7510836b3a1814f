import pytest
from hypothesis import settings

from labkit import Mock

settings.register_profile("course", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("course")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="how many seeds each answer is judged on")


@pytest.fixture
def seeds(request):
    return [str(seed) for seed in range(request.config.getoption("--seeds"))]


@pytest.fixture
def mock():
    with Mock() as running:
        yield running
