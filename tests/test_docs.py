"""The manual's examples run, and what it points to is there."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)
    assert found
    return "".join(found)


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/recognize.md"])
def test_the_python_examples_hold(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(blocks(page, "python"), page, "exec"), {})


def test_the_first_commands_give_an_overlay(cli, tmp_path):
    for line in blocks("docs/getting-started.md", "sh").splitlines():
        cli(*shlex.split(line)[1:])
    assert (tmp_path / "maps/montage.overlay.png").exists()


def test_the_map_of_the_papers_names_real_tests():
    named = re.findall(r"`(test_\w+): (test_\w+)`", (ROOT / "docs/papers.md").read_text("utf-8"))
    assert len(named) > 20
    for file, test in named:
        assert f"def {test}" in (ROOT / f"tests/{file}.py").read_text("utf-8")
