import os
from pathlib import Path

import pytest
from hypothesis import settings

# Without this, a ROS message silently corrupts an int given for a float.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--extended", action="store_true", help="also run the tests marked extended")
    parser.addoption("--data", help="a folder of real maps and surveys, to check those as well")


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if item.get_closest_marker("extended") and not config.getoption("--extended"):
            return False
        return "data" not in item.fixturenames or bool(config.getoption("--data"))

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(scope="session")
def data(request):
    """The folder given with --data; tests that ask for it run only then."""
    return Path(request.config.getoption("--data")).resolve()
