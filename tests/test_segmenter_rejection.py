"""What the default segmenter calls "none of these", and how sure it is of the rest."""

import numpy as np
import pytest

import rakelight as rl
from rakelight.synthetic import Drift, sample
from scenes import NAMES, RING, drifted, error, mixture, piece, quantised

LIGHTS = [rl.Light(40, 45), rl.Light(270, 45), rl.Light(70, 30), rl.Light(200, 60)]


@pytest.fixture(scope="module")
def half_strange():
    return mixture([*NAMES[:2], "ribbed", "terrazzo"], LIGHTS[0], size=384)


@pytest.mark.parametrize("stranger", [2, 3], ids=["ribbed", "terrazzo"])
def test_untrained_materials_are_none_of_these(segmenter, half_strange, stranger):
    image, truth = half_strange
    result = segmenter.segment(image, LIGHTS[0])
    assert np.mean(result.labels[truth == stranger] == -1) > 0.85
    assert np.mean(result.labels[truth < 2] == -1) < 0.07
    assert np.median(result.novelty[truth == stranger]) > 1 > np.median(result.novelty[truth < 2])
    assert result.areas()[None] == np.count_nonzero(result.labels == -1)


def test_strictness_runs_from_rejecting_nothing_to_rejecting_more(segmenter, half_strange):
    results = [segmenter.segment(half_strange[0], strictness=each) for each in (0, 0.25, 0.5, 1)]
    none, few, usual, most = (np.mean(result.labels == -1) for result in results)
    assert 0 == none <= few <= usual < most
    assert np.array_equal(results[2].labels, segmenter.segment(half_strange[0]).labels)


@pytest.mark.parametrize("shape", [(16, 16), (17, 301), (131, 67), (40, 40, 3)])
@pytest.mark.parametrize("value", [0, 0.5, np.nan])
def test_blank_images_of_any_size_are_none_of_these(segmenter, shape, value):
    result = segmenter.segment(np.full(shape, value), strictness=0)
    assert (result.labels == -1).all()
    assert np.isfinite([result.confidence, result.novelty]).all()


@pytest.mark.parametrize(("level", "noise"), [(1, 1), (8, 2), (128, 1.5), (258, 2)])
def test_a_dark_plain_or_saturated_frame_with_a_sensors_noise_is_no_material(segmenter, level, noise):
    frame = quantised(np.random.default_rng(0).normal(level, noise, (192, 192)) / 255, np.uint8)
    assert np.mean(segmenter.segment(frame).labels == -1) > 0.99


@pytest.mark.parametrize(("belt", "noise"), [(0, 0), (0.05, 0.002), (0.5, 0.004), (1, 0)])
@pytest.mark.parametrize("name", ["fracture2", "burlap"])
def test_a_part_in_the_corner_of_a_plain_belt_is_found_without_its_light(segmenter, name, belt, noise):
    """Its outline may be off by half a cell of 8 pixels."""
    frame = np.random.default_rng(0).normal(belt, noise, (400, 520))
    part = np.s_[250:390, 21:171]
    frame[part] = piece(name, 1).photograph(LIGHTS[3])[:140, :150]
    labels = segmenter.segment(frame).labels
    assert np.mean(labels[part] == NAMES.index(name)) > 0.75
    assert np.mean(labels[266:374, 37:155] == NAMES.index(name)) > 0.97
    labels[246:394, 17:175] = -1
    assert np.count_nonzero(labels != -1) < 300


@pytest.mark.parametrize("belt", [0.08, 0.6])
def test_the_belt_shows_in_a_narrow_gap_between_two_parts(segmenter, belt):
    frame, truth = np.random.default_rng(0).normal(belt, 0.02 * belt, (256, 384)), np.full((256, 384), -1)
    for name, part in ("burlap", np.s_[13:150, 10:140]), ("seeds", np.s_[13:150, 166:296]):
        frame[part], truth[part] = piece(name, 1).photograph(LIGHTS[0])[:137, :130], NAMES.index(name)
    result = segmenter.segment(frame)
    assert error(result, truth) < 0.04
    assert (result.labels[20:143, 147:159] == -1).all()


def test_a_plain_material_that_was_trained_is_found_on_a_belt_of_another_colour():
    rng, red = np.random.default_rng(0), (0.5, 0.1, 0.1)
    plain = rl.Capture(rng.normal(red, 0.004, (len(RING), 256, 256, 3)), RING)
    with pytest.warns(rl.InputWarning, match="too flat"):
        model = rl.Segmenter().fit(
            {"red": plain, "seeds": sample("seeds", size=256, colour=True).capture(RING)}
        )
    truth = np.full((256, 256), -1)
    truth[20:150, 20:150] = 0
    frame = rng.normal(np.where(truth[..., None] < 0, 0.2, red), 0.004)
    assert error(model.segment(frame), truth) < 0.03


@pytest.mark.parametrize("method", ["segmenter", "published"])
def test_a_mask_is_kept_to_the_pixel_however_it_is_given(method, request):
    model, (image, truth) = request.getfixturevalue(method), mixture(NAMES, LIGHTS[0])
    mask = np.hypot(*(np.indices(truth.shape) - 120)) < 101
    labels = model.segment(image, LIGHTS[0], mask=mask).labels
    assert (labels[~mask] == -1).all()
    assert np.mean(labels[mask] != truth[mask]) < 2 * error(model.segment(image, LIGHTS[0]), truth) + 0.01
    assert np.array_equal(model.segment(rl.Photograph(image, mask=mask), LIGHTS[0]).labels, labels)
    assert np.array_equal(model.segment(image, LIGHTS[0], mask=255 * np.uint8(mask)).labels, labels)
    with pytest.raises(rl.InputError, match="leaves no pixel"):
        model.segment(image, LIGHTS[0], mask=mask & False)


def said_and_right(results):
    return np.array([[result.confidence, result.labels == truth] for result, truth in results]).swapaxes(0, 1)


def test_confidence_means_what_it_says(segmenter):
    scenes = [(light, *mixture(NAMES, light, seed)) for light in LIGHTS for seed in (1, 2, 3)]
    said, right = said_and_right((segmenter.segment(image, light), truth) for light, image, truth in scenes)
    for low, high in (0.6, 0.8), (0.85, 0.95), (0.98, 1):
        chosen = (said >= low) & (said <= high)
        assert abs(right[chosen].mean() - said[chosen].mean()) < 0.08


@pytest.mark.parametrize("drift", [Drift(), Drift(blur=1.2), Drift(zoom=0.8, noise=0.03, quality=70)])
def test_most_pixels_are_sure_and_those_are_right_while_the_camera_drifts(segmenter, drift):
    scenes = [drifted(NAMES, light, drift, seed) for light in LIGHTS for seed in (1, 2, 3)]
    said, right = said_and_right((segmenter.segment(image), truth) for image, truth in scenes)
    assert np.mean(said > 0.9) > 0.7
    assert right[said > 0.9].mean() > 0.98


@pytest.mark.parametrize("drift", [Drift(blur=4), Drift(zoom=2.5), Drift(noise=0.3)])
def test_past_what_it_bears_it_is_not_sure_of_a_wrong_class(segmenter, drift):
    image, truth = drifted(NAMES, LIGHTS[0], drift)
    result = segmenter.segment(image)
    assert np.mean((result.labels != truth) & (result.labels != -1) & (result.confidence > 0.9)) < 0.03


@pytest.mark.parametrize("side", [16, 24, 32])
def test_a_small_image_is_right_or_rejected_or_in_doubt(segmenter, side):
    misleading, right = [], []
    for label, name in enumerate(NAMES):
        for light in LIGHTS:
            image = piece(name, 1).photograph(light)
            for at in range(0, 200, 40):
                result = segmenter.segment(image[at : at + side, at : at + side])
                wrong = (result.labels != label) & (result.labels != -1)
                misleading.append(np.mean(wrong & (result.confidence >= 0.6)))
                right.append(np.mean(result.labels == label))
    assert np.mean(misleading) < 0.02
    assert side < 32 or np.mean(right) > 0.7
