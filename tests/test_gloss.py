import numpy as np
import pytest

import oracle
import rakelight as rl
from scenes import DOME, RING, degrees, exact_images, hills, quantised

MANY = [rl.Light(137.5 * k, 12 + 2 * k) for k in range(28)]


def halfway(light):
    return (light.direction + np.eye(3)[2]) / np.linalg.norm(light.direction + np.eye(3)[2])


def ggx(surface, light, strength, roughness):
    """Cook and Torrance's highlight, with Walter's form of GGX and Kelemen's visibility."""
    angle, width = np.arccos((surface.normals @ halfway(light)).clip(0, 1)), roughness**2
    distribution = width**2 / (np.pi * np.cos(angle) ** 4 * (width**2 + np.tan(angle) ** 2) ** 2)
    reflectance = strength * distribution / (4 * (light.direction @ halfway(light)) ** 2)
    return np.pi * reflectance * (surface.normals @ light.direction).clip(0)


def blinn_phong(surface, lights, height, exponent):
    """Another shape of highlight than the one that is fitted."""
    highlights = [height * (surface.normals @ halfway(light)).clip(0) ** exponent for light in lights]
    return exact_images(surface, lights) + highlights


def test_render_adds_the_highlight_and_the_indirect_light():
    matte, light, rng = hills(depth=0.3), rl.Light(70, 60), np.random.default_rng(0)
    strength, roughness, indirect = rng.uniform(0.2, 0.8, (3, *matte.shape))
    glossy = rl.Surface(matte.p, matte.q, matte.albedo, gloss=rl.Gloss(strength, roughness, indirect))
    expected = matte.render(light, "self") + ggx(matte, light, strength, roughness) + 0.85 * indirect
    assert np.allclose(glossy.render(light, "self"), expected, rtol=1e-3)
    assert (glossy.render((0, 88)) >= 0.7 * indirect).all()


def test_paint_goes_to_the_albedo_and_a_strip_of_metal_to_the_gloss():
    relief, metal = hills(depth=0.15), np.indices((72, 88))[1] < 14
    truth = rl.Surface(relief.p, relief.q, np.where(metal, 0.03, relief.albedo))
    images = exact_images(truth, MANY) + [ggx(truth, light, 0.4 * metal, 0.5) for light in MANY]
    surface = rl.recover(rl.Capture(images, MANY))
    assert degrees(surface.normals[metal], truth.normals[metal]) < 0.5
    assert degrees(surface.normals[~metal], truth.normals[~metal]) < 0.2
    assert np.median(surface.gloss.strength[metal]) == pytest.approx(0.4, rel=0.03)
    assert np.median(surface.gloss.roughness[metal]) == pytest.approx(0.5, rel=0.03)
    assert not surface.gloss.strength[~metal].any()
    assert abs(surface.albedo - truth.albedo).mean() < 0.005
    new = rl.Light(10, 30)
    expected = exact_images(truth, [new])[0] + ggx(truth, new, 0.4 * metal, 0.5)
    assert abs(surface.render(new) - expected).mean() < 0.01


@pytest.mark.parametrize(
    ("lights", "height", "exponent"), [(DOME, 0.6, 30), (MANY, 8, 200), (DOME[::2], 0.5, 20)]
)
def test_a_highlight_of_another_shape_still_gives_the_normals(lights, height, exponent):
    truth = hills(depth=0.15)
    capture = rl.Capture(blinn_phong(truth, lights, height, exponent), lights)
    glossy, plain = (
        degrees(rl.recover(capture, m).normals, truth.normals) for m in ("robust", "least_squares")
    )
    assert glossy < 0.35 * plain


def test_saturated_highlights_are_lower_bounds():
    truth = hills(depth=0.15)
    images = 0.2 * exact_images(truth, MANY) + [ggx(truth, light, 0.3, 0.4) for light in MANY]
    assert (images > 1).mean() > 0.05
    surface = rl.recover(rl.Capture(quantised(images), MANY))
    assert degrees(surface.normals, truth.normals) < 0.5
    assert np.median(surface.gloss.strength) == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(("height", "exponent"), [(0.3, 10), (1, 40), (4, 15)])
def test_under_four_lamps_gloss_costs_no_more_than_with_least_squares(height, exponent):
    truth = hills(depth=0.2)
    capture = rl.Capture(blinn_phong(truth, RING, height, exponent), RING)
    robust, plain = (
        degrees(rl.recover(capture, m).normals, truth.normals) for m in ("robust", "least_squares")
    )
    assert robust <= plain + 0.01


def test_only_the_default_method_on_a_glossy_sample_has_gloss():
    truth = hills()
    noise = np.random.default_rng(0).normal(0, 0.004, (12, *truth.shape))
    assert rl.recover(rl.Capture(exact_images(truth, DOME) + noise, DOME)).gloss is None
    glossy = rl.Capture(blinn_phong(truth, DOME, 0.6, 30), DOME)
    assert rl.recover(glossy).gloss.shape == truth.shape
    assert rl.recover(glossy, gloss=False).gloss is rl.recover(glossy, "least_squares").gloss is None


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_wild_samples_leave_every_map_finite(scale):
    rng = np.random.default_rng(0)
    images = scale * blinn_phong(hills(), DOME, 0.6, 30)
    spoilt = rng.random(images.shape) < np.linspace(0, 1, 88) ** 4
    images[spoilt] = rng.choice([0, -scale, np.nan, np.inf, 1e-30, 1e17, 1e30], spoilt.sum())
    surface = rl.recover(rl.Capture(images, DOME))
    maps = (
        surface.p,
        surface.q,
        surface.albedo,
        surface.residual,
        *surface.gloss.for_core,
        surface.render((0, 50)),
    )
    assert all(np.isfinite(each).all() for each in maps)
    assert degrees(surface.normals[:, :10], hills().normals[:, :10]) < 3


@pytest.mark.parametrize(
    ("maps", "message"),
    [((1, 1.5), "above 1"), ((-1, 0.5), "negative"), ((np.nan, 0.5), "not finite")],
)
def test_bad_gloss_is_refused(maps, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Gloss(*(np.full((2, 2), value) for value in maps))


def test_a_false_dome_casts_no_shadow_and_a_true_one_does():
    y, x = np.indices((120, 120)) - 60.0
    bowl = rl.Surface.from_height(0.004 * (x * x + y * y))
    integrated, light = rl.Surface(bowl.p, bowl.q), rl.Light(0, 80)
    assert abs(bowl.render(light) - bowl.render(light, "self")).max() > 0.1
    assert np.allclose(integrated.render(light), oracle.lambert(bowl.p, bowl.q, 1, light).clip(0), atol=1e-5)


def test_sharp_highlights_far_brighter_than_the_paint_do_not_bend_the_normals():
    """In an HDR capture they draw the matte fit far away, so the glossy fit needs more steps."""
    relief = hills(depth=0.6)
    truth = rl.Surface(relief.p, relief.q, np.full(relief.shape, 0.08))
    lights = [rl.Light(18 * k, slant) for slant in (15, 45) for k in range(20)]
    surface = rl.recover(rl.Capture(blinn_phong(truth, lights, 8, 300), lights))
    assert degrees(surface.normals, truth.normals) < 1.3
