"""The manual says what the product does."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from firewalker.cli.main import parse

PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]
QUICK = ("plan", "train", "forest", "robot", "reproduce rooms")


def commands(page):
    """The words after `firewalker` in each example."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    for line in re.split(r"\n| && ", "".join(blocks).replace("\\\n", "")):
        words = shlex.split(line, comments=True)
        words = words[1:] if words[:1] == ["./run"] else words
        if words[:1] in (["firewalker"], ["demo"]):
            yield words[words[0] == "firewalker" :]


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert all(f"({page})" in PAGES[0].read_text("utf-8") for page in PAGES[1:])


def test_the_parameters_page_is_current():
    assert runpy.run_path("docs/make_parameters.py")["page"]() == Path(
        "docs/parameters.md"
    ).read_text("utf-8")


def test_every_example_is_a_valid_command_line():
    examples = [words for page in PAGES for words in commands(page)]
    assert len(examples) > 30
    for words in examples:
        assert parse(words).run


@pytest.mark.parametrize("page", ["README.md", "docs/planners.md", "docs/walking.md"])
def test_the_quick_examples_run_in_order(page, tmp_path):
    shutil.copytree("maps", tmp_path / "maps")
    examples = [words for words in commands(Path(page)) if " ".join(words).startswith(QUICK)]
    assert examples
    for words in examples:
        subprocess.run([sys.executable, "-m", "firewalker", *words], cwd=tmp_path, check=True)
