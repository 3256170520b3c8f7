import base64
import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import rakelight as rl
from rakelight.io.labels import read_labels
from rakelight.io.masks import read_mask
from scenes import write

SHAPE = (80, 120)
TRUTH = np.zeros(SHAPE, np.uint8)
TRUTH[10:24, 10:100], TRUTH[24:40, 30:60], TRUTH[55:70, 20:110] = 1, 2, 3
PAINTS = np.uint8([(0, 0, 0), (0, 0, 200), (20, 160, 0), (255, 128, 0)])


def layer(opacity=1.0, paints=PAINTS):
    """Soft strokes, composited in 8 bits as a paint program does."""
    cover = np.array([ndimage.gaussian_filter((k == TRUTH) * 1.0, 1.2) for k in (1, 2, 3)])
    alpha = np.round(255 * opacity * cover.sum(0))[..., None]
    multiplied = np.round(opacity * np.tensordot(cover, paints[1:], (0, 0)))
    return np.dstack([np.minimum(255 * multiplied / np.maximum(alpha, 1), 255).round(), alpha]).astype("u1")


@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [("png", "u1"), ("png", "u2"), ("tif", "i4"), ("tif", "u4"), ("tif", "i8"), ("tif", "f4")],
)
def test_numbered_labels_keep_their_numbers(tmp_path, suffix, dtype):
    (write if suffix == "png" else tifffile.imwrite)(
        path := tmp_path / f"a.{suffix}", 2 * TRUTH.astype(dtype)
    )
    labels, names = read_labels(path, SHAPE)
    assert np.array_equal(labels, 2 * TRUTH)
    assert names is None


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_indexed_labels_keep_their_numbers_whatever_their_colours(tmp_path, suffix):
    image = Image.fromarray(TRUTH)
    image.putpalette(PAINTS[::-1].tobytes())
    image.save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read_labels(tmp_path / f"a.{suffix}", SHAPE)[0], TRUTH)


@pytest.mark.parametrize("form", ["layer", "translucent", "black paint", "on black", "on white"])
def test_soft_strokes_give_one_class_for_each_colour(tmp_path, form):
    paints = PAINTS * np.uint8([[1], [form != "black paint"], [1], [1]])
    image = Image.fromarray(layer(0.5 if form == "translucent" else 1, paints))
    if form.startswith("on"):
        image = Image.alpha_composite(Image.new("RGBA", image.size, form[3:]), image).convert("RGB")
    image.save(tmp_path / "a.png")
    labels, names = read_labels(tmp_path / "a.png", SHAPE)
    assert len(names) == 3
    assert form == "translucent" or names[2] == "#ff8000"
    assert (labels == TRUTH)[labels > 0].mean() > 0.99
    assert (labels == TRUTH)[TRUTH > 0].mean() > 0.65


def labelme(path, shapes, size=SHAPE):
    shapes = [dict(zip(("label", "shape_type", "points", "mask"), each, strict=False)) for each in shapes]
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": size[0], "imageWidth": size[1]}))
    return path


def test_every_shape_of_labelme(tmp_path):
    Image.new("1", (5, 4), 1).save(patch := io.BytesIO(), "PNG")
    shapes = [
        ("gold", "polygon", [[0, 0], [30, 0], [0, 30]]),
        ("bole", "rectangle", [[59, 19], [40, 10]]),
        ("gold", "circle", [[90, 20], [90, 30]]),
        ("wood", "linestrip", [[10, 60], [40, 60], [40, 75]]),
        ("wood", "point", [[100, 60]]),
        ("rust", "mask", [[70, 50], [74, 53]], base64.b64encode(patch.getvalue()).decode()),
        ("_background_", "rectangle", [[0, 0], [2, 2]]),
    ]
    labels, names = read_labels(labelme(tmp_path / "a.json", shapes), SHAPE)
    assert names == ["bole", "gold", "rust", "wood"]
    assert np.bincount(labels.ravel())[[1, 3]].tolist() == [200, 20]
    assert labels[[5, 25, 20, 20, 64, 60, 1], [5, 25, 99, 102, 20, 104, 1]].tolist() == [2, 0, 2, 0, 4, 4, 0]


def test_labels_that_cannot_be_right_are_refused_with_the_cause(tmp_path):
    photograph = np.random.default_rng(0).integers(0, 255, (*SHAPE, 3), np.uint8)
    for path, message in [
        (write(tmp_path / "small.png", TRUTH[:50]), "120 x 50"),
        (write(tmp_path / "empty.png", 0 * TRUTH), "nothing painted"),
        (write(tmp_path / "a.jpg", TRUTH), "save it as PNG"),
        (write(tmp_path / "colour.png", photograph), "flat colours"),
        (write(tmp_path / "grey.png", photograph[..., 0]), "flat colours"),
        (write(tmp_path / "chance.tif", TRUTH / np.float32(4)), "whole numbers"),
        (labelme(tmp_path / "turned.json", [], SHAPE[::-1]), "80 x 120"),
        (labelme(tmp_path / "cut.json", [("a", "circle", [[1, 1]])]), "shape 1"),
    ]:
        with pytest.raises(rl.InputError, match=f"{path.name}.*{message}"):
            read_labels(path, SHAPE)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("labels.png", TRUTH),
        ("faint and bright.png", np.uint8([0, 1, 128, 255])[TRUTH]),
        ("colours.png", PAINTS[TRUTH]),
        ("alpha.png", np.dstack([np.full((*SHAPE, 3), 255, np.uint8), (TRUTH > 0) * np.uint8(255)])),
        ("black paint.png", layer(1, 0 * PAINTS)),
        ("soft.png", layer()[..., 3]),
        ("compressed.jpg", (TRUTH > 0) * np.uint8(255)),
    ],
)
def test_every_marked_pixel_of_a_mask_is_the_sample(tmp_path, name, pixels):
    assert (read_mask(write(tmp_path / name, pixels)) != (TRUTH > 0)).sum() <= 20  # rounded corners


@pytest.mark.parametrize("pixels", [TRUTH + 1, np.uint8([(255, 255, 255), (255, 0, 0)])[TRUTH % 2]])
def test_a_mask_without_black_is_refused(tmp_path, pixels):
    with pytest.raises(rl.InputError, match=r"mask\.png: has no black"):
        read_mask(write(tmp_path / "mask.png", pixels))
