"""Strokes that were painted in the window are never lost."""

from pathlib import Path

import numpy as np
import pytest

import rakelight as rl
from rakelight.io.folders import image_paths
from rakelight.io.strokes import Strokes

SHAPE = (16, 16)


@pytest.fixture(autouse=True)
def scene(tree, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    tree("in/a.png")


def opened():
    return Strokes(Path("in/a.png"), SHAPE)


def rows(*numbers):
    """A stroke along each of the first rows."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[: len(numbers)] = np.array(numbers)[:, None]
    return labels


def test_strokes_come_back_and_are_labels_and_no_photograph():
    opened().save(rows(1, 0, 3), ["gold", "unused", "Grünspan 銅"])
    again = opened()
    assert np.array_equal(again.labels, rows(1, 0, 3)) and again.names == ["gold", "unused", "Grünspan 銅"]
    classes = rl.painted("in/a.png", "in/a.png.strokes.png")
    assert list(classes) == ["1", "3"] and (classes["3"].scenes[0].labels[2] == 1).all()
    assert image_paths(Path("in")) == [Path("in/a.png")]


def test_two_windows_keep_each_others_strokes_and_erasures():
    opened().save(rows(1, 1), ["a"])
    first, second = opened(), opened()
    first.save(rows(0, 1, 2), ["a", "b"])
    second.save(rows(1, 1, 0, 1), ["a"])
    assert np.array_equal(opened().labels, rows(0, 1, 2, 1)) and opened().names == ["a", "b"]


def test_strokes_that_cannot_lie_beside_their_scene_go_home_and_are_found_there():
    strokes = opened()
    strokes.path.mkdir()
    strokes.save(rows(2), ["a", "b"])
    assert strokes.path.is_relative_to(Path.home()) and np.array_equal(opened().labels, rows(2))


@pytest.mark.parametrize("fault", ["another size", "cut short", "no image"])
def test_a_file_that_is_not_the_scenes_strokes_is_refused(fault):
    strokes = Strokes(Path("in/a.png"), (16, 8) if fault == "another size" else SHAPE)
    strokes.save(strokes.labels + 1, ["a"])
    whole = strokes.path.read_bytes()
    strokes.path.write_bytes({"cut short": whole[:-30], "no image": b"notes"}.get(fault, whole))
    with pytest.raises(rl.InputError, match="move it away"):
        opened()
