"""Every Python block of the README and the docs runs. A page's blocks share their names."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import condens.sklearn
from condens.families.registry import REGISTRY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Each text block of these pages is a part of what their examples print.
SHOW_THEIR_OUTPUT = ("README.md", "tutorial.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    registered = set(REGISTRY)
    yield
    plt.close("all")
    for name in set(REGISTRY) - registered:
        del REGISTRY[name]


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, sandbox, capsys):
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    if page.name in SHOW_THEIR_OUTPUT:
        printed = capsys.readouterr().out
        for block in blocks(page, "text"):
            assert block in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", [condens, condens.families, condens.sklearn])
def test_the_generated_reference_has_every_public_class_and_function(module):
    directives = "".join(page.read_text() for page in (ROOT / "docs" / "api").glob("*.rst"))
    listed = set(re.findall(r"auto(?:class|function):: (?:\w+\.)*(\w+)", directives))
    assert {name for name in module.__all__ if callable(getattr(module, name))} <= listed
