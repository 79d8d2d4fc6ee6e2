import json

import pytest

from firewalker.cli.main import main


@pytest.fixture
def run(capfd):
    """Runs `firewalker WORDS --json`, and gives its exit status and its answer."""

    def run(*words):
        status = main([*map(str, words), "--json"])
        return status, json.loads(capfd.readouterr().out.splitlines()[-1])

    return run
