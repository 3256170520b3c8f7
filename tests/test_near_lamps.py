import numpy as np
import pytest
from scipy import ndimage

import rakelight as rl
from scenes import DOME, RING, degrees

PIXEL = 0.1


def saddle(shape=(90, 120)):
    """A rough sample that is far from flat."""
    y, x = np.indices(shape) - (np.array(shape)[:, None, None] - 1) / 2
    bumps = 8 * ndimage.gaussian_filter(np.random.default_rng(0).standard_normal(shape), 3)
    return rl.Surface.from_height(
        PIXEL * (bumps + 0.3 * (x * x - y * y) / shape[1] + 0.1 * x), pixel_size=PIXEL
    )


def near(lights, surface):
    return [rl.Light(light.tilt, light.slant, 1.5 * PIXEL * surface.shape[1]) for light in lights]


def lit(surface, light):
    y, x = PIXEL * (np.indices(surface.shape) - (np.array(surface.shape)[:, None, None] - 1) / 2)
    if light.distance is None:
        return (surface.normals @ light.direction).clip(0)
    rays = light.distance * light.direction - np.dstack([x, -y, surface.height()])
    return light.distance**2 * (rays * surface.normals).sum(-1).clip(0) / np.linalg.norm(rays, axis=-1) ** 3


def capture_of(surface, lights, gains=1):
    images = np.array([lit(surface, light) for light in lights]) * np.reshape(gains, (-1, 1, 1))
    return rl.Capture(images, lights, pixel_size=PIXEL)


@pytest.mark.parametrize(
    ("lights", "method", "shape"),
    [(RING[:3], "robust", (90, 120)), (RING, "least_squares", (500, 610)), (DOME, "robust", (90, 120))],
)
def test_near_lamps_give_the_surface_that_distant_ones_would(lights, method, shape):
    truth = saddle(shape)
    capture = capture_of(truth, near(lights, truth))
    surface = rl.recover(capture, method)
    assert degrees(surface.normals, truth.normals) < 0.1
    assert abs(surface.albedo - 1).mean() < 0.003
    assert surface.gloss is None
    assert degrees(rl.recover(capture.with_lights(lights), method).normals, truth.normals) > 10


def test_some_lamps_may_be_distant_and_one_dim():
    truth = saddle()
    capture = capture_of(truth, [*near(DOME[:9], truth), *DOME[9:]], np.where(np.arange(12) == 4, 0.7, 1))
    surface = rl.recover(capture)
    assert surface.gains[4] / np.median(surface.gains) == pytest.approx(0.7, abs=0.02)
    assert degrees(surface.normals, truth.normals) < 0.5


def test_a_crop_keeps_the_lamps_where_they_are():
    truth = saddle()
    crop = np.s_[:44:2, 30:90:2]
    surface = rl.recover(capture_of(truth, near(RING, truth)).crop(*crop))
    assert degrees(surface.normals, truth.normals[crop]) < 0.5


def test_render_under_a_near_lamp():
    truth = saddle()
    (lamp,) = near([rl.Light(120, 50)], truth)
    assert np.allclose(truth.render(lamp, "self"), lit(truth, lamp), atol=1e-5)


def test_a_distance_needs_a_pixel_size_and_a_method_that_can_use_it():
    lights = [rl.Light(tilt, 45, 50) for tilt in (0, 90, 180)]
    far = rl.Capture(np.ones((3, 4, 4)), RING[:3])
    for attempt in (
        lambda: rl.Capture(np.ones((3, 4, 4)), lights),
        lambda: far.with_lights(lights),
        lambda: rl.recover(far).render(lights[0]),
    ):
        with pytest.raises(rl.InputError, match="pixel_size"):
            attempt()
    with pytest.raises(rl.InputError, match="least_squares"):
        rl.recover(rl.Capture(np.ones((3, 4, 4)), lights, pixel_size=1), "simple")
