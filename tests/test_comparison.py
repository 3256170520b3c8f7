import numpy as np
import pytest

import oracle
import rakelight as rl
from rakelight.synthetic import FAMILIES, MATERIALS, Camera, sample
from scenes import NAMES, RING, piece


@pytest.mark.parametrize("count", [1, 2, 4, 5, 8, 12])
def test_a_grid_gives_every_image_an_equal_area(count):
    image, truth = rl.montage([np.full((120, 120), 10 * k, np.uint8) for k in range(count)])
    assert np.array_equal(image, 10 * truth)
    assert image.dtype == np.uint8
    assert np.allclose(np.bincount(truth.ravel()) * count / truth.size, 1, atol=0.04)


def test_layouts_by_shape_and_by_map():
    images = np.arange(2 * 4 * 6).reshape(2, 4, 6)
    assert np.array_equal(rl.montage(images, (2, 1))[0], np.vstack([images[0, :2], images[1, 2:]]))
    assert np.array_equal(rl.montage(images, [[1, 0]])[0], np.hstack([images[1, :, :3], images[0, :, 3:]]))
    for layout in (2, 2), [[0, 2]], "spiral":
        with pytest.raises(rl.InputError):
            rl.montage(images, layout)


def test_compare_follows_the_thesis():
    lights = [*RING[:3], rl.Light(50, 45), rl.Light(120, 45)]
    captures = {name: piece(name).capture(lights) for name in NAMES}
    found = rl.compare(captures)
    image, truth = rl.montage([capture.image(3) for capture in captures.values()])
    X = oracle.gabor_features(image, rl.GaborBank(border="wrap")).reshape(12, -1).T.astype(float)
    plain = 100 * np.mean(
        oracle.linear_scores(X, *oracle.moments(X, truth.ravel())).argmax(1) != truth.ravel()
    )
    assert found.best[3] == pytest.approx(plain, abs=0.5)
    assert np.allclose(found.model_based[:3], found.best[:3], atol=0.01)
    assert found.naive[0] == found.best[0]
    assert found.naive.mean() > 2 * found.model_based.mean()
    assert found.reduction == pytest.approx(1 - found.model_based.mean() / found.naive.mean())
    assert found.efficiency == pytest.approx(found.best.mean() / found.model_based.mean())
    assert found.reduction == pytest.approx(1 - 1 / (found.efficiency * found.sensitivity))
    with pytest.raises(rl.InputError, match="no photograph near tilt 270"):
        rl.compare(captures, [(270, 45)])


def test_the_simulator_spans_the_thesis_families_and_slopes():
    assert len(MATERIALS) >= 30
    assert {material.family for material in MATERIALS.values()} == set(FAMILIES)
    for name, material in MATERIALS.items():
        assert piece(name).surface.roughness(None).aasr == pytest.approx(material.aasr, rel=0.12), name


def test_the_simulator_turns_the_surface_before_it_lights_it():
    ideal = sample("burlap", 0, 64, Camera(0, 0, 0, 0))
    turned = ideal.turned(90)
    assert np.allclose(turned.photograph((120, 40)), np.rot90(ideal.photograph((30, 40))), atol=1e-4)
    assert np.allclose(ideal.photograph((30, 70)), ideal.surface.render((30, 70)), atol=1e-6)


@pytest.mark.parametrize("effect", [{"bounce": 0.5}, {"blur": 1}, {"noise": 0.01}])
def test_the_camera_has_what_lamberts_law_lacks(effect):
    ideal = {"bounce": 0, "blur": 0, "noise": 0, "flicker": 0}
    plain, real = (
        sample("grit", 0, 128, Camera(**ideal | extra)).photograph((0, 60)) for extra in ({}, effect)
    )
    if "bounce" in effect:
        assert (real > plain).all()
    elif "blur" in effect:
        assert np.allclose(real, rl.gaussian(plain, 1), atol=1e-6)
    else:
        assert np.std(((real - plain) / np.sqrt(plain + 0.04))[plain > 0.1]) == pytest.approx(0.01, rel=0.05)
