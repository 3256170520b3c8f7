"""Classes from a few strokes."""

import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import rakelight as rl
from rakelight.synthetic import sample
from scenes import RING, error, joined_capture

NAMES = ("fracture2", "burlap", "dust")
Y, X = np.indices((256, 256))
VEIN = abs(X - 64 - 12 * np.sin(Y / 40)) < 8
TRUTH = np.where(VEIN, 2, X + 10 * np.cos(Y / 30) > 150)
BOXES = [(100, 40, 112, 140), (190, 60, 202, 160), (70, 45, 82, 85)]
"""Left, top, right and bottom of a stroke 12 pixels wide on each class."""
STROKES = np.zeros(TRUTH.shape, np.uint8)
for number, (left, top, right, bottom) in enumerate(BOXES, 1):
    STROKES[top:bottom, left:right] = number


@pytest.fixture(scope="module")
def capture():
    return joined_capture([sample(name, size=256, colour=True) for name in NAMES], TRUTH)


@pytest.fixture(scope="module")
def model(capture):
    return rl.Segmenter().fit(rl.painted(capture, STROKES, NAMES))


def test_strokes_label_the_rest_of_a_capture_and_a_vein_of_16_pixels_survives(model, capture):
    result = model.segment(capture)
    assert result.names == NAMES
    assert error(result, TRUTH) < 0.03
    assert np.mean(result.labels[VEIN & (Y > 128)] == 2) > 0.85
    near_border = ndimage.maximum_filter(TRUTH, 5) != ndimage.minimum_filter(TRUTH, 5)
    assert np.mean((result.labels != TRUTH)[~near_border]) < 0.01


def test_a_painted_model_survives_its_file_and_labels_another_object(model, tmp_path):
    other = joined_capture([sample(name, 1, 256, colour=True) for name in NAMES], TRUTH[::-1, ::-1])
    model.save(tmp_path / "m.npz")
    result = rl.load_model(tmp_path / "m.npz").segment(other)
    assert np.array_equal(result.labels, model.segment(other).labels)
    assert error(result, TRUTH[::-1, ::-1]) < 0.06


def test_the_outline_of_a_masked_object_disturbs_nothing(capture):
    mask = np.hypot(Y - 120, X - 135) < 105
    cut_out = rl.Capture([capture.image(k, True) for k in range(len(RING))], RING, mask)
    labels = rl.Segmenter().fit(rl.painted(cut_out, STROKES)).segment(cut_out).labels
    assert (labels[~mask] == -1).all()
    assert np.mean(labels[mask] != TRUTH[mask]) < 0.04


def test_strokes_on_one_photograph_label_the_rest_of_it(capture):
    image = capture.image(0, True)
    assert error(rl.Segmenter().fit(rl.painted(image, STROKES)).segment(image), TRUTH) < 0.05


def test_painted_classes_may_be_smooth_and_differ_only_in_shade():
    noise = np.random.default_rng(0).normal(0, 0.002, (len(RING), 256, 256))
    flat = rl.Capture(np.choose(TRUTH, [0.3, 0.55, 0.12]) + noise, RING)
    assert error(rl.Segmenter().fit(rl.painted(flat, STROKES)).segment(flat), TRUTH) < 0.04


def as_grey(path):
    Image.fromarray(STROKES).save(path)


def as_indexed(path):
    image = Image.fromarray(STROKES)
    image.putpalette(bytes([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255]))
    image.save(path)


def as_napari(path):
    tifffile.imwrite(path, STROKES.astype(np.int32))


def as_layer(path):
    paints = np.uint8([(0, 0, 0), (0, 0, 200), (20, 160, 0), (255, 128, 0)])
    alpha = ndimage.gaussian_filter(255.0 * (STROKES > 0), 0.8).round().astype(np.uint8)
    Image.fromarray(np.dstack([paints[ndimage.maximum_filter(STROKES, 7)], alpha])).save(path)


def as_labelme(path):
    shapes = [
        {"label": name, "shape_type": "polygon", "points": [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]}
        for name, (x0, y0, x1, y1) in zip("abc", np.subtract(BOXES, (0, 0, 1, 1)).tolist(), strict=True)
    ]
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 256, "imageWidth": 256}))


@pytest.mark.parametrize(
    ("save", "file", "names"),
    [
        (as_grey, "a.png", ["1", "2", "3"]),
        (as_indexed, "a.png", ["1", "2", "3"]),
        (as_napari, "a.tif", ["1", "2", "3"]),
        (as_layer, "a.png", ["#0000c8", "#14a000", "#ff8000"]),
        (as_labelme, "a.json", ["a", "b", "c"]),
    ],
)
def test_each_form_of_label_file_gives_the_classes_of_the_array(capture, tmp_path, save, file, names):
    save(tmp_path / file)
    found, expected = rl.painted(capture, tmp_path / file), rl.painted(capture, STROKES)
    assert list(found) == names
    for label, (one, other) in enumerate(zip(found.values(), expected.values(), strict=True)):
        assert np.mean(one.mask != other.mask) < 0.02
        assert np.mean(TRUTH[one.mask] == label) > 0.97


def test_names_follow_the_numbers_that_are_painted(capture):
    sparse = np.choose(STROKES, [0, 4, 1, 0])
    for names in ["b", "a"], ["b", "x", "y", "a"], {4: "a", 1: "b"}:
        classes = rl.painted(capture, sparse, names)
        assert list(classes) == ["b", "a"]
        assert classes["a"].mask[STROKES == 1].all()


@pytest.mark.parametrize(
    ("labels", "names", "message"),
    [
        (0 * STROKES, None, "0 classes"),
        (STROKES[:100], None, "shape"),
        (STROKES / 2, None, "whole numbers"),
        (STROKES - np.int8(1), None, "whole numbers"),
        (STROKES, ["a", "b"], "a name for each"),
        (STROKES, "abc", "a name for each"),
        (STROKES, ["a", "b", "a"], "one name"),
    ],
)
def test_labels_that_cannot_be_right_are_refused(capture, labels, names, message):
    with pytest.raises(rl.InputError, match=message):
        rl.painted(capture, labels, names)
