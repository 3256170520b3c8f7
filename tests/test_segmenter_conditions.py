"""The default segmenter under a camera and lamps that are not those of training."""

import numpy as np
import pytest

import rakelight as rl
from rakelight.synthetic import Drift, Sample
from scenes import NAMES, RING, drifted, error, mixture, piece

LIGHT = rl.Light(40, 45)


@pytest.mark.parametrize(
    "drift",
    [
        Drift(blur=1.2),
        Drift(zoom=0.8),
        Drift(zoom=1.25),
        Drift(noise=0.03),
        Drift(quality=60),
        Drift(blur=0.8, zoom=1.1, noise=0.02, quality=75),
    ],
    ids=["blur", "far", "near", "noise", "jpeg", "all"],
)
def test_the_camera_may_drift(segmenter, drift):
    scenes = [drifted(NAMES, LIGHT, drift, seed) for seed in (1, 2, 3)]
    assert np.mean([error(segmenter.segment(image), truth) for image, truth in scenes]) < 0.06


@pytest.mark.parametrize(
    "lamps",
    [[(130, 0)], [(130, 75)], [(310, 83)], [(20, 50), (140, 60)], [(0, 60), (100, 45), (230, 70)]],
    ids=["overhead", "raking", "grazing", "two", "three"],
)
def test_any_lamps_will_do(segmenter, lamps):
    images, truths = zip(*(mixture(NAMES, lamp) for lamp in lamps), strict=True)
    assert error(segmenter.segment(np.mean(images, 0)), truths[0]) < 0.08


def weave(pitch, seed):
    """In step with the pixels, over a rough ground."""
    y, x = np.indices((256, 256)) * 2 * np.pi / pitch
    ground = piece("fracture4", seed)
    height = 0.3 * pitch / (2 * np.pi) * (np.cos(x + seed) + np.cos(y + 2 * seed)) + ground.height / 2
    return Sample(height, ground.albedo, 0, 256, seed)


def test_a_weave_of_pitch_4_is_told_from_one_of_6_and_from_its_ground():
    def pieces(seed):
        return [weave(4, seed), weave(6, seed), piece("fracture4", seed)]

    model = rl.Segmenter().fit({str(k): each.capture(RING) for k, each in enumerate(pieces(0))})
    for light in LIGHT, (180, 60):
        image, truth = rl.montage([each.photograph(light) for each in pieces(1)], "cells")
        assert error(model.segment(image), truth) < 0.05


def magnified(image, factor):
    return Drift(zoom=factor).apply(image, round(factor * len(image)))


def measured_capture(images, pixel_size):
    return rl.Capture(images, RING, pixel_size=pixel_size)


@pytest.fixture(scope="module", params=rl.Segmenter.METHODS)
def measured(request):
    """Of pixels of 0.1 mm. The last class was photographed at twice the magnification of the others."""
    images = {name: piece(name).capture(RING).images for name in NAMES}
    classes = {name: measured_capture(images[name], 0.1) for name in NAMES[:-1]}
    classes[NAMES[-1]] = measured_capture([magnified(each, 2) for each in images[NAMES[-1]]], 0.05)
    return rl.Segmenter(request.param).fit(classes)


def test_a_stated_pixel_size_is_converted_to_the_models(measured):
    image, truth = mixture(NAMES, LIGHT)
    usual = error(measured.segment(image, LIGHT), truth)
    assert measured.pixel_size == 0.1
    assert usual < (0.05 if measured.method == "default" else 0.2)

    close, truth = magnified(image, 2), truth.repeat(2, 0).repeat(2, 1)
    result = measured.segment(close, LIGHT, pixel_size=0.05)
    assert error(result, truth) < usual + 0.02 < 0.3 < error(measured.segment(close, LIGHT), truth)
    assert result.confidence.shape == result.novelty.shape == truth.shape
    carried = rl.Photograph(close, rl.Acquisition(pixel_size=0.05))
    assert np.array_equal(measured.segment(carried, LIGHT).labels, result.labels)


def test_a_mask_keeps_its_own_pixels_through_the_conversion(measured):
    mask = np.hypot(*(np.indices((384, 384)) - 191)) < 151
    image = magnified(piece("burlap", 1).photograph(LIGHT), 1.5)
    labels = measured.segment(image, LIGHT, pixel_size=0.1 / 1.5, mask=mask).labels
    assert (labels[~mask] == -1).all()
    assert np.mean(labels[mask] == NAMES.index("burlap")) > 0.95


def test_pixels_too_coarse_to_convert_are_refused(measured):
    with pytest.raises(rl.InputError, match=r"0\.5 mm.*0\.1 mm"):
        measured.segment(np.ones((64, 64)), LIGHT, pixel_size=0.5)


@pytest.mark.parametrize("measured", ["default"], indirect=True)
def test_a_captures_pixel_size_is_converted_too(measured):
    images = [magnified(each, 2) for each in piece("burlap", 1, 128).capture(RING).images]
    assert error(measured.segment(measured_capture(images, 0.05)), NAMES.index("burlap")) < 0.02


def test_the_models_pixel_size_does_not_hang_on_the_order_of_its_classes(tmp_path):
    classes = {
        name: rl.Capture(piece(name).capture(RING).images, RING, pixel_size=size)
        for name, size in (("burlap", 0.15), ("seeds", 0.1))
    }
    image, labels = piece("seeds", 1).photograph(LIGHT), []
    for order in list(classes), list(classes)[::-1]:
        rl.Segmenter("gonzalez2002").fit({name: classes[name] for name in order}).save(tmp_path / "model.npz")
        model = rl.load_model(tmp_path / "model.npz")
        result = model.segment(image, LIGHT)
        assert np.array_equal(result.novelty, model.segment(image, LIGHT, pixel_size=0.1).novelty)
        labels.append(np.take(order, result.labels))
    assert np.mean(labels[0] == labels[1]) > 0.999
