"""A class map's regions, colours and overlay, and how the photograph under it is read."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import rakelight as rl
from rakelight.data.segmentation import Segmentation
from rakelight.models.photographs import as_photograph
from scenes import NAMES, piece, quantised, read, srgb, write

RED = (255, 0, 0)


def class_map(labels, **options):
    confidence, novelty = np.ones(labels.shape, np.float32), np.zeros(labels.shape, np.float32)
    return Segmentation(
        labels.astype(np.int16), ("a", "b", "c"), None, 360, confidence, novelty, 1, **options
    )


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (30, 1), (41, 53)])
def test_regions_agree_with_scipy(shape):
    labels, expected = np.random.default_rng(0).integers(-1, 3, shape), []
    for label in range(-1, 3):
        numbers, _ = ndimage.label(labels == label, np.ones((3, 3)))
        for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), 1):
            pixels = np.argwhere(numbers == number)
            box = rows.start, columns.start, rows.stop - rows.start, columns.stop - columns.start
            expected.append((label, len(pixels), *pixels.mean(0), *box))
    found = class_map(labels).regions()
    assert sorted(found) == sorted(expected)
    assert found == sorted(found, key=lambda region: (region.label, -region.pixels))


def test_painted_colours_are_kept_and_no_other_is_mistaken_for_one():
    labels = np.indices((40, 40))[1] // 10 - 1
    usual = class_map(labels).colours
    result = class_map(labels, painted_colours=(None, RED, usual[0]))
    none, *classes = map(tuple, result.overlay()[0, ::10].tolist())
    assert result.colours == tuple(classes) and classes[1:] == [RED, usual[0]]
    colours = np.array([none, *classes])
    assert min(np.linalg.norm(colours[a] - colours[b]) for a in range(4) for b in range(a)) > 60
    assert result.confidence.shape == result.novelty.shape == labels.shape


def test_probabilities_are_made_once_and_only_when_asked_for():
    calls, labels = [], np.zeros((4, 4))
    result = class_map(labels, find_probabilities=lambda: calls.append(1) or np.ones((3, 4, 4)) / 3)
    assert not calls and result.probabilities is result.probabilities and len(calls) == 1
    with pytest.raises(rl.InputError, match="painted scenes"):
        _ = class_map(labels).probabilities


@pytest.mark.parametrize(
    ("dtype", "white"), [(np.uint8, None), (np.uint16, None), (np.uint16, 4095)], ids=["8", "16", "12"]
)
def test_a_file_and_its_levels_are_read_alike(tmp_path, dtype, white):
    levels = np.rint(
        np.clip(srgb(piece(NAMES[0]).photograph((30, 45))), 0, 1) * (white or np.iinfo(dtype).max)
    )
    path = write(tmp_path / "a.png", levels.astype(dtype))
    trained = as_photograph(path, response="srgb", white_level=white, pixel_size=0.1).acquisition
    known = [rl.Acquisition("linear", bits=32), trained]
    for image in path, read(path):
        assert as_photograph(image, known).acquisition == rl.Acquisition("srgb", white)
    assert as_photograph(read(path) / 255, known[::-1]).acquisition == rl.Acquisition()


def test_bytes_are_linear_to_a_model_that_saw_none_and_it_says_so():
    deep = rl.Capture(
        quantised(piece(NAMES[0]).capture().images), piece(NAMES[0]).capture().lights, response="srgb"
    )
    with pytest.warns(rl.InputWarning, match="8-bit array is read as linear"):
        assert as_photograph(np.ones((8, 8), np.uint8), deep.acquisition).acquisition.response == "linear"


def test_a_model_of_two_cameras_reads_each_file_and_its_levels_as_that_cameras(cli):
    light = rl.Light(30, 45)
    phone, industrial = (piece(name, 0, 128).photograph(light) for name in NAMES[:2])
    write(Path("phone.png"), quantised(srgb(phone), np.uint8))
    deep = [write(Path(f"{k}.png"), quantised(industrial)) for k in range(2)]
    rl.Segmenter().fit({"deep": deep, "phone": "phone.png"}).save("m.npz")
    model = rl.load_model("m.npz")
    for name in "phone.png", "0.png":
        of_file, of_levels = model.segment(name), model.segment(read(name))
        assert np.array_equal(of_file.novelty, of_levels.novelty)
        assert np.array_equal(of_file.overlay(name), of_levels.overlay(read(name)))
    said = cli("segment", "m.npz", "phone.png", "0.png", "-o", "out")
    assert [entry["response"] for entry in said["images"]] == ["srgb", "linear"]
