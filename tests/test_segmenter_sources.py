"""The default segmenter learns from plain photographs too, and labels whole captures."""

from dataclasses import replace

import numpy as np
import pytest

import rakelight as rl
from scenes import DOME, NAMES, RING, cells, error, joined_capture, mixture, piece, quantised, srgb, write

LIGHT = rl.Light(40, 45)
TWIN_LIGHTS = [(40, 45), (270, 45), (70, 30), (200, 60)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Each class is given in another of the forms that photographs come in."""
    folder = tmp_path_factory.mktemp("photographs")
    first, second, third, fourth = (piece(name).capture(RING[:3]).images for name in NAMES)
    classes = [
        list(first),
        second,
        [rl.Photograph(quantised(srgb(each), np.uint8), rl.Acquisition("srgb")) for each in third],
        [write(folder / f"{k}.png", quantised(srgb(each), np.uint8)) for k, each in enumerate(fourth)],
    ]
    return rl.Segmenter().fit(dict(zip(NAMES, classes, strict=True)))


def test_classes_from_plain_photographs_label_a_new_one_and_claim_no_light(plain):
    """They teach only the lights that they were taken under."""
    image, truth = mixture(NAMES, RING[1])
    result = plain.segment(image)
    assert error(result, truth) < 0.06
    assert result.light is None


def test_under_another_light_plain_photographs_give_a_refusal_and_no_wrong_class(plain):
    image, truth = mixture(NAMES, LIGHT)
    labels = plain.segment(image).labels
    assert np.mean((labels != truth) & (labels != -1)) < 0.06


def test_a_model_of_plain_photographs_labels_a_capture_but_no_surface(plain):
    capture = joined_capture([piece(name, 1) for name in NAMES], cells(4))
    assert error(plain.segment(capture), cells(4)) < 0.05
    with pytest.raises(rl.InputError, match="plain photographs"):
        plain.segment(rl.recover(capture))


def test_plain_photographs_cannot_take_the_relief_from_a_model(plain, captures):
    photograph = piece("oats").photograph(LIGHT)
    model = rl.Segmenter().extend(captures)
    with pytest.raises(rl.InputError, match=r"class 'oats'.*by their relief"):
        model.add("oats", photograph)
    assert (model.kind, model.names, model.uses) == ("samples", NAMES, ("texture", "relief"))
    assert rl.Segmenter().extend({**captures, "oats": photograph}).uses == plain.uses == ("texture",)


def test_a_class_whose_pixels_cannot_be_converted_is_refused_as_it_is_added(captures):
    fine, coarse = (rl.Capture(captures["seeds"].images[:3], RING[:3], pixel_size=size) for size in (0.01, 1))
    with pytest.raises(rl.InputError, match=r"class 'b'.*too far apart"):
        rl.Segmenter().add("a", fine).add("b", coarse)


def test_photographs_that_cannot_be_learnt_from_are_refused_by_class():
    for method, photograph, message in [
        ("default", np.full((200, 200), 0.5), "blank"),
        ("default", piece("seeds").photograph(LIGHT)[:30, :30], "too small"),
        ("gonzalez2002", piece("seeds").photograph(LIGHT), "without lights"),
    ]:
        with pytest.raises(rl.InputError, match=f"class 'a'.*{message}"):
            rl.Segmenter(method).fit({"a": photograph})


def test_a_capture_that_is_saturated_but_for_a_corner_is_refused_with_that_cause(captures):
    levels = quantised(captures["seeds"].images, "u1").copy()
    levels[:, 20:], levels[:, :, 20:] = 255, 255
    with pytest.raises(rl.InputError, match=r"class 'a'.*saturated pixels, is too small"):
        rl.Segmenter().add("a", rl.Capture(levels, captures["seeds"].lights, response="linear"))


def test_a_capture_of_another_rig_is_labelled_better_than_its_photographs(segmenter):
    truth = cells(4)
    capture = joined_capture([piece(name, 1) for name in NAMES], truth, DOME[::2])
    result = segmenter.segment(capture)
    assert error(result, truth) < min(error(segmenter.segment(image), truth) for image in capture.images)
    assert result.light is None


def test_a_surface_is_labelled_as_its_capture_and_within_its_mask(segmenter):
    truth, mask = cells(4), np.indices((256, 256)).sum(0) > 101
    capture = joined_capture([piece(name, 1) for name in NAMES], truth, mask=mask)
    for source in capture, rl.recover(capture):
        labels = segmenter.segment(source).labels
        assert (labels[~mask] == -1).all()
        assert np.mean(labels[mask] != truth[mask]) < 0.03


def twins(seed):
    bumps = piece("spatter", seed)
    return [bumps, replace(bumps, height=-bumps.height)]


@pytest.fixture(scope="module")
def bumps_and_pits():
    return rl.Segmenter().fit({"bumps": twins(0)[0].capture(), "pits": twins(0)[1].capture()})


@pytest.mark.parametrize("light", TWIN_LIGHTS)
def test_bumps_are_told_from_pits_under_a_known_light(bumps_and_pits, light):
    for label, each in enumerate(twins(1)):
        assert error(bumps_and_pits.segment(each.photograph(light), light), label) < 0.06


def test_bumps_beside_pits_are_two_regions(bumps_and_pits):
    """A patch with few specks shows no class, so under one light the border may be 20 pixels off."""
    scenes = [(light, *rl.montage([each.photograph(light) for each in twins(1)])) for light in TWIN_LIGHTS]
    errors = [error(bumps_and_pits.segment(image, light), truth) for light, image, truth in scenes]
    assert np.mean(errors) < 0.05
    assert max(errors) < 0.08


def test_a_capture_tells_bumps_from_pits_by_itself(bumps_and_pits):
    assert error(bumps_and_pits.segment(joined_capture(twins(1), cells(2))), cells(2)) < 0.03


def test_a_capture_takes_no_light_and_needs_the_default_method(segmenter, published, captures):
    with pytest.raises(rl.InputError, match="own lights"):
        segmenter.segment(captures["seeds"], LIGHT)
    with pytest.raises(rl.InputError, match="one photograph"):
        published.segment(captures["seeds"])


def test_training_leaves_the_callers_photograph_as_it_was():
    image = piece("seeds").photograph(LIGHT)
    image[10:20, 10:20] = np.nan
    before = image.copy()
    rl.Segmenter().add("a", image)
    assert np.array_equal(image, before, equal_nan=True)
