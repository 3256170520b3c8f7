import numpy as np
import pytest
from scipy import ndimage

import oracle
import rakelight as rl
from scenes import DOME, RING, exact_images, hills, piece


def test_render_is_lamberts_law_unclipped_or_self_shadowed():
    surface, light = hills((190, 211), 0.6), rl.Light(200, 70)
    expected = oracle.lambert(surface.p, surface.q, surface.albedo, light)
    assert expected.min() < 0
    assert np.allclose(surface.render(light, "none"), expected, atol=1e-6)
    assert np.allclose(surface.render(light, "self"), expected.clip(0), atol=1e-6)


def test_the_frame_has_y_up_and_tilt_counter_clockwise():
    rising_to_the_top = rl.Surface.from_height(-0.5 * np.indices((8, 8))[0])
    assert np.allclose(rising_to_the_top.q, 0.5)
    assert rising_to_the_top.render((270, 45)).mean() > rising_to_the_top.render((90, 45)).mean()
    assert np.allclose(rl.Light(90, 90).direction, [0, 1, 0])
    assert rl.Light.from_direction([0, -2, 2]) == rl.Light(-90, 45)


@pytest.mark.parametrize("tilt", [0, 20, 45, 80, 90, 135, 170, 200, 270, 300])
def test_cast_shadows_agree_with_marching_rays(tilt):
    surface, light = hills((90, 117), 0.45), rl.Light(tilt, 75)
    own = surface.render(light, "self")
    lit, hidden = (
        (surface.render(light) / np.maximum(own, 1e-9))[own > 0.02],
        oracle.in_shadow(surface.height(), light, 60)[own > 0.02],
    )
    assert hidden.mean() > 0.15
    assert np.mean((lit < 0.5) != hidden) < 0.07


@pytest.mark.parametrize("tilt", [0, 40, 140, 200, 320])
def test_shadows_from_the_side_are_those_from_above_turned(tilt):
    height = hills((700, 333), 0.5).height()
    from_the_side = rl.Surface.from_height(height).render((tilt, 75))
    from_above = rl.Surface.from_height(np.rot90(height)).render((tilt + 90, 75))
    assert np.allclose(np.rot90(from_the_side), from_above, atol=0.02)


@pytest.mark.parametrize("turns", range(4))
def test_a_wall_casts_its_height_times_the_tangent_across_bands_of_work(turns):
    height = np.zeros((700, 900))
    height[:, 120::170] = 10
    image = np.rot90(rl.Surface.from_height(np.rot90(height, turns)).render((180 + 90 * turns, 80)), -turns)
    for wall in range(120, 830, 170):
        assert np.allclose(
            (image[:, wall + 1 : wall + 100] < 0.08).sum(1), 10 * np.tan(np.radians(80)), atol=1.5
        )


@pytest.mark.parametrize("light", [(0, 0), (33, 40), (100, 50)])
def test_gentle_relief_casts_no_shadow(light):
    surface = hills(depth=0.1)
    assert np.allclose(surface.render(light), surface.render(light, "self"), atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (97, 131), (300, 1100)])
def test_height_is_the_least_squares_integral(shape):
    p, q = np.random.default_rng(0).normal(0.05, 0.3, (2, *shape))
    assert np.allclose(rl.Surface(p, q).height(), oracle.height(p, q), atol=2e-3)


def test_height_is_not_periodic_and_takes_the_pixel_size():
    y, x = np.indices((60, 80))
    truth = 0.3 * x + 0.002 * (60 - y) ** 2
    surface = rl.Surface(np.full(x.shape, 0.3), 0.004 * (60 - y), pixel_size=0.5)
    assert np.allclose(surface.height(), 0.5 * (truth - truth.mean()), atol=1e-3)
    assert np.allclose(surface.height(pixel_size=1), truth - truth.mean(), atol=1e-3)


def test_height_ignores_what_lies_outside_the_mask():
    y, x = np.indices((90, 110)) - 45.0
    mask = (np.hypot(y, x) < 42) & (np.hypot(y, x) > 12) & ~((abs(y) < 2) & (x > 0))
    truth, junk = 0.004 * x * y + 0.2 * x, np.random.default_rng(0).normal(0, 3, x.shape)
    height = rl.Surface(
        np.where(mask, 0.004 * y + 0.2, junk), np.where(mask, -0.004 * x, junk), mask=mask
    ).height()
    assert np.allclose(height, (truth - truth[mask].mean()) * mask, atol=0.01)


def test_curvature_of_a_sphere_and_a_saddle():
    y, x = np.indices((61, 61)) - 30.0
    mean, gaussian = rl.Surface.from_height(np.sqrt(80**2 - x**2 - y**2)).curvature(pixel_size=0.5)
    assert np.allclose(mean[3:-3, 3:-3], 1 / 40, rtol=0.01)
    assert np.allclose(gaussian[3:-3, 3:-3], 1 / 40**2, rtol=0.02)
    saddle = rl.Surface.from_height(0.01 * x * y).curvature()
    assert (saddle.mean[30, 30], saddle.gaussian[30, 30]) == pytest.approx((0, -1e-4), abs=1e-7)


def test_roughness_of_a_leaning_sinusoid_has_its_closed_forms():
    amplitude, k = 2.0, 2 * np.pi / 50
    x = np.indices((40, 1000))[1] + 0.5
    found = rl.Surface(-amplitude * k * np.sin(k * x) + 0.1, np.full(x.shape, 0.2), pixel_size=0.1).roughness(
        None
    )
    slope, root = amplitude * k, np.sqrt(2)
    expected = {
        "rms": 0.2 / root,
        "sq": 0.2 / root,
        "cla": 0.4 / np.pi,
        "sa": 0.4 / np.pi,
        "sku": 1.5,
        "aasr": slope / np.pi,
    }
    expected |= {"sdq": slope / root, "sdr": 100 * (slope**2 / 4 - 3 * slope**4 / 64)}
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, rel=0.005)
    assert abs(found.ssk) < 0.01
    assert found.unit == "mm"
    assert found.p_histogram.sum() == pytest.approx(1)
    assert found.p_histogram[abs(found.slope_edges[1:]) > slope + 0.01].sum() == 0


def test_the_cut_off_passes_half_at_its_own_wavelength():
    wave = rl.Surface.from_height(np.cos(2 * np.pi * (np.indices((64, 1200))[1] + 0.5) / 60))
    assert wave.roughness(60).sq / wave.roughness(None).sq == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("cutoff", [None, 60])
def test_iso_parameters_agree_with_surfalize(cutoff):
    import surfalize

    height = ndimage.gaussian_filter(piece("spatter").height, 2).astype(float)
    theirs = surfalize.Surface(height, 1, 1).level()
    theirs = theirs.filter("highpass", cutoff) if cutoff else theirs
    ours = rl.Surface.from_height(height).roughness(cutoff)
    for name in "Sa", "Sq", "Ssk", "Sku", "Sdq", "Sdr":
        assert getattr(ours, name.lower()) == pytest.approx(getattr(theirs, name)(), rel=0.04), name


def test_roughness_counts_only_the_mask():
    whole, mask = hills((100, 160)), np.indices((100, 160))[1] < 80
    masked = rl.Surface(np.where(mask, whole.p, 4), whole.q, mask=mask).roughness(None)
    cropped = rl.Surface(whole.p, whole.q).crop(slice(None), slice(80)).roughness(None)
    for name in "rms", "cla", "aasr", "sa", "sq", "ssk", "sku", "sdq", "sdr":
        assert getattr(masked, name) == pytest.approx(getattr(cropped, name), rel=0.01), name


def test_a_height_converges_along_a_long_thin_path():
    y, x = np.indices((121, 120))
    path = (y % 4 < 2) | np.where(y % 8 < 4, x > 117, x < 2)
    truth = 0.3 * x + 0.1 * y
    height = rl.Surface(np.full(x.shape, 0.3), np.full(x.shape, -0.1), mask=path).height()
    assert np.allclose(height, (truth - truth[path].mean()) * path, atol=0.02)


def test_a_large_offset_does_not_round_the_relief_away():
    truth = hills()
    raised = rl.Surface.from_height(300 + 1e-5 * truth.height().astype(float), pixel_size=1e-5)
    assert np.allclose(raised.p, truth.p, atol=1e-5)


@pytest.mark.parametrize("fault", ["black", "saturated", "nan"])
@pytest.mark.parametrize("lights", [RING[:3], DOME])
def test_what_was_not_measured_stays_out_of_height_and_roughness(fault, lights):
    truth, hole = hills(depth=0.1), np.hypot(*(np.indices((72, 88)) - 30)) < 5
    images = exact_images(truth, lights)
    whole = rl.recover(rl.Capture(images, lights))
    noise = np.random.default_rng(0).normal(0, 0.002, images[1:, hole].shape)
    images[1:, hole] = {"black": noise, "saturated": 1, "nan": np.nan}[fault]
    images[0, hole] *= fault != "black"
    surface = rl.recover(rl.Capture(images, lights, white_level=1))
    assert whole.measured is surface.mask is None
    assert np.array_equal(surface.measured, ~hole)
    assert not surface.valid[hole].any()
    assert abs(surface.height() - whole.height())[~hole].max() < 0.02
    assert surface.roughness().sdq == pytest.approx(whole.roughness().sdq, rel=0.02)


@pytest.mark.parametrize("crop", [np.s_[3:50, 7:41], np.s_[1::3, 2::3], np.s_[-9:, :]])
def test_a_crop_keeps_all_that_is_known_of_its_pixels(crop):
    images = exact_images(hills((61, 67)), DOME)[..., None] * [1, 0.5, 0.2]
    images[:, 20:30, 10:20] = 0
    images[3] += np.random.default_rng(0).random((61, 67, 1))
    whole = rl.recover(rl.Capture(images, DOME, np.indices((61, 67))[1] > 2, pixel_size=0.1))
    whole.gloss = rl.Gloss(*np.random.default_rng(1).random((3, 61, 67)))
    part = whole.crop(*crop)
    for name in "valid", "measured", "mask", "residual", "colour":
        kept = getattr(part, name)
        assert np.array_equal(np.ones(part.shape) if kept is None else kept, getattr(whole, name)[crop]), name
    assert np.array_equal(part.render((20, 30), "self"), whole.render((20, 30), "self")[crop])
    assert part.pixel_size == pytest.approx(0.1 * (crop[0].step or 1))


def test_a_capture_with_nothing_in_it_has_a_level_height_and_no_roughness():
    surface = rl.recover(rl.Capture(np.zeros((4, 20, 20)), RING))
    assert not surface.measured.any()
    assert not surface.height().any()
    assert np.isfinite(surface.detrended_height() + surface.render((0, 70))).all()
    with pytest.raises(rl.InputError, match="no pixel could be measured"):
        surface.roughness()
