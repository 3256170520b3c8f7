"""The shared encoder against plain NumPy, on its own weights."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from rakelight import _core, runtime

WEIGHTS = Path(__file__).parents[1] / "rust/core/src/network/encoder.f32"
LAYERS = [(4, 2, 16), (3, 2, 32), (3, 1, 32), (3, 2, 64), (3, 1, 64), (3, 2, 96), (3, 1, 96)]
"""The side, the stride and the channels of each."""


def plain_stages(picture):
    values, maps, outputs = np.fromfile(WEIGHTS, "<f4").astype(float), (picture - 0.45) / 0.225, []
    for side, stride, count in LAYERS:
        weights, biases, values = np.split(values, np.cumsum([side * side * maps.shape[2] * count, count]))
        windows = sliding_window_view(np.pad(maps, [(1, 1), (1, 1), (0, 0)]), (side, side), (0, 1))
        sums = np.einsum(
            "yxcij,ijco->yxo", windows[::stride, ::stride], weights.reshape(side, side, -1, count)
        )
        outputs.append(maps := np.maximum(sums + biases, 0))
    assert not values.size
    return outputs[::2]


@pytest.fixture(params=runtime.simd_levels())
def simd_level(request):
    usual = runtime.simd_level()
    runtime.set_simd_level(request.param)
    yield
    runtime.set_simd_level(usual)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("white", "tolerance"), [(1, 6e-3), (1e4, 2e-5)], ids=["whole numbers", "floats"])
def test_the_forward_pass_is_the_plain_one(simd_level, channels, white, tolerance):
    """A picture that is far too bright for the whole numbers is not clipped."""
    planes = white * np.random.default_rng(0).random((channels, 45, 139), np.float32)
    mirrored = np.pad(np.broadcast_to(planes, (3, 45, 139)), [(0, 0), (0, 3), (0, 5)], "symmetric")
    for found, expected in zip(_core.encode(list(planes)), plain_stages(np.dstack(mirrored)), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance * expected.max())


def test_every_simd_level_gives_the_same_bits(simd_level):
    planes = list(np.random.default_rng(0).random((3, 45, 139), np.float32))
    found = _core.encode(planes)
    runtime.set_simd_level(runtime.simd_levels()[0])
    assert all(map(np.array_equal, found, _core.encode(planes)))
