"""The manual's examples run, and what it points to is there."""

import json
import re
import shlex
from pathlib import Path

import pytest

import rakelight as rl

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def text(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text(page), re.S))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", text(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", text(page)):
        file, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / file if file else ROOT / page).resolve(), anchor


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(blocks(page, "python"), page, "exec"), {})


def test_the_first_commands_give_an_overlay(cli, tmp_path):
    for line in blocks("README.md", "sh").splitlines():
        cli(*shlex.split(line)[1:])
    assert (tmp_path / "maps/montage.overlay.png").exists()
    assert json.loads((tmp_path / "scores/evaluation.json").read_text("utf-8"))["accuracy"] > 0.9


@pytest.mark.parametrize("page", PAGES)
def test_no_link_is_dead(page):
    for file, anchor in links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file)


def test_the_readme_links_every_page():
    assert {(ROOT / page).resolve() for page in PAGES[1:]} <= {file for file, _ in links("README.md")}


def test_the_index_has_every_public_name():
    assert set(rl.__all__) <= set(re.findall(r"`(\w+)", text("docs/api.md")))


def test_the_map_of_the_papers_names_real_tests():
    named = re.findall(r"`(test_\w+): (test_\w+)`", text("docs/papers.md"))
    assert len(named) > 20
    for file, test in named:
        assert f"def {test}" in text(f"tests/{file}.py")
