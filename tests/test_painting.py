"""The segmenter of scenes: classes from strokes and from masks."""

import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import rakelight as rl
from model_files import contents, rewritten
from rakelight.synthetic import sample
from scenes import RING, error, joined, joined_capture

NAMES = ("fracture2", "burlap", "dust")
Y, X = np.indices((256, 256))
VEIN = abs(X - 64 - 12 * np.sin(Y / 40)) < 8
TRUTH = np.where(VEIN, 2, X + 10 * np.cos(Y / 30) > 150)
STROKES = np.zeros(TRUTH.shape, np.uint8)
STROKES[40:140, 104:108], STROKES[60:160, 194:198], STROKES[45:85, 74:78] = 1, 2, 3
PAINTS = ((0, 0, 200), (20, 160, 0), (255, 128, 0))


def inlay(seed=0, truth=TRUTH, colour=True):
    return [sample(name, seed, 256, colour=colour) for name in NAMES], truth


@pytest.fixture(scope="module")
def capture():
    return joined_capture(*inlay())


@pytest.fixture(scope="module")
def model(capture, tmp_path_factory):
    path = tmp_path_factory.mktemp("strokes") / "layer.png"
    Image.fromarray(np.uint8([(0, 0, 0, 0), *((*paint, 255) for paint in PAINTS)])[STROKES]).save(path)
    return rl.Segmenter().fit(rl.painted(capture, path, NAMES))


def test_one_stroke_on_each_class_labels_the_rest_of_a_capture(model, capture):
    result = model.segment(capture)
    assert (result.names, result.colours) == (NAMES, PAINTS)
    assert (model.kind, model.uses) == ("scenes", ("texture", "relief", "colour"))
    assert error(result, TRUTH) < 0.03
    assert np.mean(result.labels[VEIN & (Y > 128)] == 2) > 0.85
    assert error(model.segment(rl.recover(capture, gloss=False)), result.labels) < 0.001


def test_the_label_is_the_likeliest_class_and_the_confidence_its_chance(model, capture):
    result = model.segment(capture, strictness=0)
    assert np.array_equal(result.probabilities.argmax(0), result.labels)
    np.testing.assert_allclose(result.probabilities.max(0), result.confidence, atol=1e-6)
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-5)


def test_a_model_of_one_capture_labels_another_rig_and_one_photograph_and_survives_its_file(model, tmp_path):
    pieces, truth = inlay(1, TRUTH[::-1, ::-1])
    lights = [(20, 30), (140, 55), (260, 40)]
    other = rl.Capture(
        [joined([each.photograph(light) for each in pieces], truth) for light in lights], lights
    )
    model.save(tmp_path / "m.npz")
    restored = rl.load_model(tmp_path / "m.npz")
    assert restored.colours == PAINTS
    lazy = restored.segment(da.from_array(np.random.default_rng(0).random((64, 64, 3))))
    assert lazy.compute().colours == PAINTS
    for query in other, other.image(1, True):
        assert np.array_equal(restored.segment(query).labels, model.segment(query).labels)
        assert error(model.segment(query), truth) < 0.08


def test_a_material_that_is_like_no_class_is_none_of_them(model):
    stranger = sample("cobbles", size=256).capture(RING)
    blue = rl.Capture(stranger.images[..., None] * np.float32([0.2, 0.3, 1]), RING)
    assert np.mean(model.segment(blue).labels == -1) > 0.9
    assert (model.segment(blue, strictness=0).labels >= 0).all()


def test_a_mask_changes_no_label_inside_it(model, capture):
    inside = np.hypot(Y - 120, X - 135) < 105
    expected = np.where(inside, model.segment(capture).labels, -1)
    assert np.array_equal(model.segment(capture, mask=inside).labels, expected)


def cracked(seed, shape=(160, 200)):
    """Dark lines of 2 pixels, among spots that are just as dark."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    lines = (y + 9 * np.sin(x / 17 + seed) + x * rng.uniform(-0.3, 0.3)) % 57 < 2
    spots = ndimage.gaussian_filter(rng.normal(size=shape), 4) > 0.11
    shade = np.where(lines | spots, 90, 160) + 12 * rng.normal(size=shape)
    return np.uint8(shade), np.uint8(lines & ~spots)


@pytest.fixture(scope="module")
def cracks():
    images, masks = zip(*(cracked(seed, (128 + 8 * seed, 200)) for seed in range(8)), strict=True)
    return rl.Segmenter().fit(rl.painted(images, masks, ["wall", "crack"], first_label=0))


def test_lines_of_two_pixels_are_told_from_spots_by_their_shape_as_the_held_out_scenes_say(cracks):
    image, truth = cracked(20, (301, 333))
    result = cracks.segment(image)
    overlap = np.sum((result.labels == 1) & (truth == 1)) / np.sum((result.labels == 1) | (truth == 1))
    assert overlap > 0.85
    assert np.mean((result.labels != truth)[result.confidence > 0.9]) < 0.01
    counts = cracks.held_out
    assert abs(counts[1, 1] / (counts[1].sum() + counts[0, 1]) - overlap) < 0.1


@pytest.mark.parametrize("level", [0, 160, 255])
def test_a_blank_frame_is_no_class(cracks, level):
    assert (cracks.segment(np.full((100, 150), level, np.uint8)).labels == -1).all()


def test_tiles_leave_no_seam_and_dask_gives_the_same(cracks):
    image = cracked(21, (64, 2500))[0]
    whole = cracks.segment(image)
    for left in range(0, 1800, 400):  # each of these is one tile
        part = cracks.segment(image[:, left : left + 800]).probabilities[..., 80:-96]
        assert np.array_equal(whole.probabilities[..., left + 80 :][..., : part.shape[2]], part)
    lazy = cracks.segment(da.from_array(image, (64, 700))).compute()
    assert np.array_equal(lazy.labels, whole.labels)
    assert np.array_equal(lazy.confidence, whole.confidence)


def test_a_glint_far_brighter_than_any_scene_changes_nothing_away_from_it(cracks):
    image = np.float32(cracked(24, (160, 400))[0] / 255)
    plain = cracks.segment(image).probabilities
    image[80, 10] = 1e9
    np.testing.assert_allclose(cracks.segment(image).probabilities[..., 96:], plain[..., 96:], atol=0.02)


def test_probabilities_are_of_the_frame_as_it_was_and_a_result_can_be_pickled(cracks):
    image = cracked(22)[0]
    result = cracks.segment(image)
    image[:] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(result)).probabilities.argmax(0), result.labels)


@pytest.mark.parametrize("count", [1, 7])
def test_a_file_of_another_version_learns_the_same_again_on_any_number_of_threads(cracks, tmp_path, count):
    """Seven are more than a batch has crops, so they share the loops within a crop."""
    cracks.save(path := tmp_path / "m.npz")
    image, threads = cracked(23)[0], rl.get_threads()
    rl.set_threads(count)
    try:
        with pytest.warns(rl.InputWarning, match="learnt again"):
            again = rl.load_model(rewritten(path, lambda header, _: header.update(method_version=0)))
        assert np.array_equal(again.segment(image).confidence, cracks.segment(image).confidence)
    finally:
        rl.set_threads(threads)


@pytest.mark.parametrize(
    "damage",
    [
        lambda header, arrays: arrays.update({"scene0.labels": arrays["scene0.labels"] + np.int16(5)}),
        lambda header, arrays: arrays.update({"scene0.levels": arrays["scene0.levels"][1:]}),
        lambda header, arrays: arrays.update({"network.grey_photographs.weights": np.zeros(9, "f4")}),
        lambda header, arrays: header["uses"].update(relief=True),
        lambda header, arrays: header.update(scenes=[]),
        lambda header, arrays: header["network.grey_photographs"].update(scalings=[]),
        lambda header, arrays: header["network.grey_photographs"].update(ranges=[1.0]),
    ],
)
def test_a_damaged_file_is_refused(cracks, tmp_path, damage):
    cracks.save(path := tmp_path / "m.npz")
    with pytest.raises(rl.InputError, match="damaged"):
        rl.load_model(rewritten(path, damage))


def test_classes_may_be_flat_black_or_saturated_and_what_a_mask_hid_is_not_kept(tmp_path):
    inside = np.hypot(Y - 120, X - 135) < 105
    image = np.where(inside, np.choose(TRUTH, [120, 255, 0]), 77).astype(np.uint8)
    scene = rl.Photograph(image, rl.Acquisition("srgb"), inside)
    model = rl.Segmenter().fit(rl.painted(scene, STROKES))
    assert error(model.segment(scene), np.where(inside, TRUTH, -1)) < 0.02
    model.save(tmp_path / "m.npz")
    assert 77 not in contents(tmp_path / "m.npz")[1]["scene0.levels"]


def test_a_stroke_that_is_added_where_the_map_is_wrong_mends_it():
    image = np.hstack([sample(name, size=128).photograph((0, 45)) for name in ("oats", "linen", "burlap")])
    first, more = np.zeros((2, *image.shape), int)
    first[62:66, 20:100], first[62:66, 150:230], more[62:66, 280:360] = 1, 2, 1
    model = rl.Segmenter().extend(rl.painted(image, first, ["a", "b"]))
    labels = model.extend(rl.painted(image, more, ["a"])).segment(image).labels
    assert model.names == ("a", "b")
    assert np.mean(labels != np.repeat([0, 1, 0], 128)) < 0.04


def test_classes_that_differ_only_in_direction_stay_apart():
    one, other = (sample("ribbed", seed, 128).photograph((45, 60)) for seed in (0, 1))
    image, strokes = np.hstack([one, other.T]), np.zeros((128, 256), int)
    strokes[62:66, 20:100], strokes[62:66, 150:230] = 1, 2
    labels = rl.Segmenter().fit(rl.painted(image, strokes)).segment(image).labels
    assert np.mean(labels != np.repeat([0, 1], 128)) < 0.05


def test_a_capture_tells_bumps_from_pits():
    bumps, other = (sample("spatter", seed, 128) for seed in (0, 1))
    pieces = bumps, replace(other, height=-other.height)
    capture = rl.Capture(np.dstack([each.capture(RING).images for each in pieces]), RING)
    strokes = np.zeros((128, 256), int)
    strokes[62:66, 20:100], strokes[62:66, 150:230] = 1, 2
    labels = rl.Segmenter().fit(rl.painted(capture, strokes)).segment(capture).labels
    assert np.mean(labels != np.repeat([0, 1], 128)) < 0.08


def test_a_query_of_another_pixel_size_is_converted():
    image = joined([each.photograph((30, 45)) for each in inlay(colour=False)[0]], TRUTH)
    scene = rl.Photograph(image, rl.Acquisition(pixel_size=0.1))
    model = rl.Segmenter(any_rotation=True).fit(rl.painted(scene, TRUTH + 1))
    result = model.segment(ndimage.zoom(image, 2), pixel_size=0.05, strictness=0)
    assert error(result, TRUTH.repeat(2, 0).repeat(2, 1)) < 0.05
    assert np.array_equal(result.probabilities.argmax(0), result.labels)


def test_adding_never_changes_the_kind_or_what_counts(model, capture):
    with pytest.raises(rl.InputError, match="relief counts"):
        model.extend(rl.painted(capture.image(0, True), STROKES))
    with pytest.raises(rl.InputError, match="colour counts"):
        model.add("seeds", sample("seeds", size=128).capture(RING))
    with pytest.raises(rl.InputError, match="learns from samples"):
        rl.Segmenter().add("seeds", sample("seeds", size=128).capture(RING)).extend(
            rl.painted(capture, STROKES)
        )
    assert model.names == NAMES


def test_a_class_that_lies_wholly_outside_the_mask_is_named():
    scene = rl.Photograph(np.float32(X / 256), mask=X < 150)
    with pytest.raises(rl.InputError, match='"2" has no labelled pixel'):
        rl.Segmenter().fit(rl.painted(scene, STROKES))


@pytest.mark.parametrize(
    ("labels", "message"), [(STROKES, "a list of labels"), ([STROKES], "2 scenes and labels for 1")]
)
def test_each_scene_needs_its_labels(capture, labels, message):
    with pytest.raises(rl.InputError, match=message):
        rl.painted([capture, capture], labels)
