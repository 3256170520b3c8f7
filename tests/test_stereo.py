import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import rakelight as rl
from scenes import DOME, RING, degrees, exact_images, hills, piece, quantised, srgb


@pytest.mark.parametrize("slant", [30, 45, 70])
def test_simple_is_the_thesis_closed_form_in_any_order(slant):
    images = np.random.default_rng(0).uniform(0.2, 1, (3, 21, 35))
    lights = [rl.Light(tilt, slant) for tilt in (180, 0, 90)]
    surface = rl.recover(rl.Capture(images[[2, 0, 1]], lights), "simple")
    assert np.allclose(
        [surface.p, surface.q, surface.albedo], oracle.three_light_stereo(*images, slant), atol=1e-5
    )


@pytest.mark.parametrize("lights", [RING, DOME[:3], [(0, 45), (90, 50), (180, 45)]])
def test_simple_refuses_other_geometries_by_name(lights):
    with pytest.raises(rl.InputError, match=r"'simple'.*least_squares"):
        rl.recover(rl.Capture(np.ones((len(lights), 4, 4)), lights), "simple")


@pytest.mark.parametrize("lights", [RING[:3], RING, DOME])
def test_least_squares_is_the_pseudo_inverse(lights):
    images = np.random.default_rng(1).uniform(0.4, 1, (len(lights), 203, 331))
    surface = rl.recover(rl.Capture(images, lights), "least_squares")
    expected = np.moveaxis(oracle.least_squares(images, lights), 0, -1)
    assert np.allclose(surface.normals * surface.albedo[..., None], expected, atol=1e-5)


def test_robust_is_the_documented_reweighting():
    capture = piece("grit").capture(DOME)
    surface = rl.recover(capture, estimate_gains=False, gloss=False)
    assert (
        degrees(surface.normals, np.moveaxis(oracle.robust(capture.images.astype(float), DOME), 0, -1)) < 0.02
    )


def test_robust_with_three_lights_is_least_squares():
    capture = piece("grit").capture()
    assert np.array_equal(rl.recover(capture).normals, rl.recover(capture, "least_squares").normals)


@pytest.mark.parametrize("lights", [RING, DOME[::2], DOME])
def test_exact_photographs_give_the_exact_surface_and_no_gains(lights):
    truth = hills(depth=0.08)
    surface = rl.recover(rl.Capture(exact_images(truth, lights), lights))
    assert degrees(surface.normals, truth.normals) < 0.01
    assert np.allclose(surface.albedo, truth.albedo, atol=1e-4)
    assert surface.valid.all()
    assert surface.residual.max() < 1e-4
    assert set(surface.gains) == {1}


@pytest.mark.parametrize(("lights", "spoil"), [(DOME, 0.05), (DOME, 2.5), (RING, 0.02)])
def test_a_shadow_or_a_highlight_loses_its_weight(lights, spoil):
    truth = hills(depth=0.1)
    images = exact_images(truth, lights)
    images[1, :20] *= spoil
    robust, plain = (rl.recover(rl.Capture(images, lights), method) for method in ("robust", "least_squares"))
    assert (
        degrees(robust.normals[:20], truth.normals[:20])
        < 0.5
        < 5
        < degrees(plain.normals[:20], truth.normals[:20])
    )


def test_saturation_is_judged_by_the_white_level():
    truth = hills(depth=0.1)
    levels = np.minimum(exact_images(truth, DOME) * 2 * 4095, 4095).round().astype(np.uint16)
    assert (levels == 4095).mean() > 0.1
    surface = rl.recover(rl.Capture(levels, DOME, white_level=4095))
    assert degrees(surface.normals, truth.normals) < 0.1
    plain = rl.recover(rl.Capture(levels, DOME, white_level=4095), "least_squares")
    assert np.array_equal(plain.valid, (levels < 4087).all(0))


@pytest.mark.parametrize(
    ("method", "lights"), [("robust", DOME), ("least_squares", DOME), ("robust", RING), ("simple", RING[:3])]
)
def test_bad_samples_are_left_out_and_everything_stays_finite(method, lights):
    truth = hills(depth=0.08)
    images = exact_images(truth, lights)
    images[:, 0, 0], images[:, 1, 1], images[:, 4, 4], images[0, 2, 2], images[1, 3, 3] = (
        0,
        np.nan,
        1e35,
        np.inf,
        np.nan,
    )
    surface = rl.recover(rl.Capture(images, lights), method)
    lost = [0, 1, 4] if len(lights) > 3 else range(5)
    assert np.flatnonzero(~surface.valid).tolist() == [k * 89 for k in lost]
    assert degrees(surface.normals[surface.valid], truth.normals[surface.valid]) < 0.01
    outputs = (
        surface.normals,
        surface.albedo,
        surface.residual,
        surface.height(),
        surface.render((10, 70)),
        *surface.curvature(),
    )
    assert all(np.isfinite(each).all() for each in outputs)


def test_the_residual_and_valid_show_a_poor_fit():
    images = exact_images(hills(), DOME)
    images[:, :10] = np.random.default_rng(0).random(images[:, :10].shape)
    surface = rl.recover(rl.Capture(images, DOME))
    assert surface.residual[:10].mean() > 0.15 > 0.01 > surface.residual[10:].mean()
    assert surface.valid[:10].mean() < 0.5 < surface.valid[10:].mean()


def test_a_mask_leaves_the_outside_flat_black_and_not_valid():
    truth, mask = hills(), np.indices((72, 88)).sum(0) < 80
    surface = rl.recover(rl.Capture(exact_images(truth, RING[:3]), RING[:3], mask))
    assert np.array_equal(surface.valid, mask)
    assert np.allclose([surface.p, surface.albedo], [truth.p * mask, truth.albedo * mask], atol=1e-5)


@pytest.mark.parametrize(
    "gains", [np.where(np.arange(12) == 4, 0.7, 1), np.random.default_rng(0).normal(1, 0.1, 12)]
)
def test_lamp_gains_are_found(gains):
    truth = hills(depth=0.25)
    capture = rl.Capture(exact_images(truth, DOME) * gains[:, None, None], DOME)
    surface = rl.recover(capture)
    assert np.std(surface.gains / gains) < 0.02
    assert degrees(surface.normals, truth.normals) < 0.4 * degrees(
        rl.recover(capture, "least_squares").normals, truth.normals
    )


@pytest.mark.parametrize("lights", [RING, DOME])
def test_a_leaning_plane_is_not_taken_for_lamp_gains(lights):
    truth = rl.Surface(np.full((40, 40), 0.2), np.full((40, 40), -0.1))
    noisy = exact_images(truth, lights) + np.random.default_rng(0).normal(0, 0.004, (len(lights), 40, 40))
    surface = rl.recover(rl.Capture(noisy, lights))
    assert np.allclose(surface.gains, 1, atol=0.005)
    assert np.allclose([surface.p.mean(), surface.q.mean()], [0.2, -0.1], atol=0.004)


def test_flatten_removes_the_dome_of_near_lamps_and_roughness_does_not_need_it():
    truth = hills((160, 200), 0.1)
    y, x = (np.indices(truth.shape) - np.array([80, 100])[:, None, None]) / 200
    falloff = np.array([np.exp(0.5 * (x * v[0] - y * v[1])) for v in oracle.vectors(RING)])
    capture = rl.Capture(exact_images(truth, RING) * falloff, RING)
    domed, flat = rl.recover(capture), rl.recover(capture, flatten=True)
    assert flat.height().std() < 1.2 * truth.height().std() < 0.3 * domed.height().std()
    assert domed.roughness().sq == pytest.approx(flat.roughness().sq, rel=0.05)
    assert domed.roughness().aasr == pytest.approx(truth.roughness().aasr, rel=0.05)


def test_integer_levels_are_scaled_and_decoded():
    images = np.random.default_rng(0).random((3, 9, 9))
    assert np.allclose(rl.Capture(quantised(images), RING[:3]).images, images, atol=1e-5)
    assert np.allclose(
        rl.Capture(quantised(srgb(images)), RING[:3], response="srgb").images, images, atol=3e-5
    )
    assert np.array_equal(
        rl.Capture(np.full((3, 2, 2), 700, np.int32), RING[:3]).images, np.full((3, 2, 2), 700)
    )


@pytest.mark.parametrize(
    ("images", "lights", "message"),
    [
        (np.ones((2, 4, 4)), RING[:2], "three or more"),
        (np.ones((3, 4, 4)), [(0, 30), (0, 60), (180, 45)], "one plane"),
        (np.ones((3, 4, 4)), RING, "3 photographs and 4 lights"),
        (np.ones((3, 0, 4)), RING[:3], "empty"),
        (np.ones((3, 4, 4), complex), RING[:3], "real numbers"),
        ([np.ones((4, 4)), np.ones((4, 5)), np.ones((4, 4))], RING[:3], "equal size"),
        (np.ones((3, 4, 4)), [(0, 45), (90, 45), (180, 95)], "slant is 95"),
        (np.ones((3, 4, 4)), [(0, 45), (90, 45), (0, 0, 0)], "direction"),
        (np.ones((1025, 1, 1)), RING * 256 + RING[:1], "limit of 1024"),
    ],
)
def test_bad_captures_are_refused(images, lights, message):
    with pytest.raises(rl.InputError, match=message):
        rl.Capture(images, lights)


shots = st.builds(
    lambda name, lights: piece(name).capture(lights).crop(slice(50), slice(67)),
    st.sampled_from(["grit", "leather", "burlap"]),
    st.sampled_from([RING[:3], RING, DOME]),
)


def assert_alike(found, expected, gloss, **tolerance):
    """Rounding can tip the choice between two equally good glossy fits, in one pixel of a thousand."""
    assert np.isclose(found, expected, **tolerance).mean() >= (0.999 if gloss else 1)


@given(shots, st.integers(0, 3), st.booleans())
def test_turning_or_mirroring_lights_and_images_turns_or_mirrors_the_surface(capture, quarters, mirror):
    def moved(array):
        return np.rot90(array[:, ::-1] if mirror else array, quarters)

    lights = [(light.flipped("x") if mirror else light).turned(90 * quarters) for light in capture.lights]
    before, after = (
        rl.recover(capture),
        rl.recover(rl.Capture([moved(image) for image in capture.images], lights)),
    )
    slope = ((-1 if mirror else 1) * before.p + 1j * before.q) * 1j**quarters
    assert_alike(after.p + 1j * after.q, moved(slope), after.gloss, atol=2e-3, rtol=2e-3)
    assert np.allclose(after.height(), moved(before.height()), atol=0.05 if after.gloss else 5e-3)


@given(shots, st.floats(-4, 4))
def test_exposure_scales_only_the_albedo(capture, decades):
    before, after = rl.recover(capture), rl.recover(rl.Capture(capture.images * 10**decades, capture.lights))
    assert_alike(after.normals, before.normals, after.gloss, atol=1e-3)
    assert_alike(after.albedo / 10**decades, before.albedo, after.gloss, rtol=1e-3)


@given(shots, st.randoms())
def test_the_order_of_the_photographs_changes_nothing(capture, random):
    shuffled = capture.select(random.sample(range(len(capture)), len(capture)))
    before, after = rl.recover(capture), rl.recover(shuffled)
    assert_alike(after.normals, before.normals, after.gloss, atol=1e-3)
