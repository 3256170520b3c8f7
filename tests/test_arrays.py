"""Arrays in any form give what a clean float32 array gives, and are never written to."""

import numpy as np
import pytest

import rakelight as rl
from rakelight.arrays import quantised
from scenes import RING, piece, srgb


class Wrapped:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


def unaligned(values):
    copy = np.frombuffer(bytearray(values.nbytes + 1), values.dtype, offset=1).reshape(values.shape)
    copy[:] = values
    return copy


FORMS = {
    **{
        name: lambda values, name=name: values.astype(name)
        for name in ("f2", "f8", "g", "i2", "i8", "u4", ">f4", ">i4")
    },
    "fortran": np.asfortranarray,
    "sliced": lambda values: np.repeat(values, 2, -1)[..., ::2],
    "negative strides": lambda values: np.flip(np.flip(values).copy()),
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "wrapped": Wrapped,
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_array(form, segmenter):
    stack = (piece("seeds").capture(RING).images[:, :67, :101] * 200).round()
    calls = [
        (stack, lambda values: rl.recover(rl.Capture(values, RING)).normals),
        (stack[0], lambda values: rl.GaborBank().features(values)),
        (stack[0], lambda values: rl.gaussian(values, 6)),
        (stack[0], lambda values: segmenter.segment(values).novelty),
        (stack[0], lambda values: rl.Surface(values, values, mask=values).height()),
        (stack[0], lambda values: rl.covariance(values)[1]),
    ]
    for clean, call in calls:
        given = FORMS[form](clean)
        if isinstance(given, np.ndarray):
            given.flags.writeable = False
        assert np.array_equal(call(given), call(clean))


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
def test_unsigned_images_are_scaled_by_their_range(dtype):
    assert np.allclose(rl.gaussian(np.full((5, 5), np.iinfo(dtype).max, dtype), 1), 1)


@pytest.mark.parametrize(
    "values", [np.ones((0, 4)), np.ones(4), np.ones((2, 2, 2)), [["a"]], None, np.ones((4, 4), complex)]
)
def test_empty_arrays_and_wrong_ranks_are_refused(values):
    for call in (
        rl.GaborBank().features,
        lambda image: rl.gaussian(image, 1),
        rl.covariance,
        rl.Surface.from_height,
    ):
        with pytest.raises(rl.InputError):
            call(values)


def test_a_mapped_file_is_not_copied(segmenter, tmp_path):
    import tracemalloc

    image = np.memmap(tmp_path / "image", np.float64, "w+", shape=(700, 1500))
    image[:] = np.tile(piece("seeds").photograph(RING[0]), (3, 6))[:700, :1500]
    tracemalloc.start()
    labels = segmenter.segment(image[:, 7:], RING[0]).labels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(labels == 3) > 0.99
    assert peak < 1.5 * labels.nbytes


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(("curve", "plain"), [("linear", np.positive), ("root", np.sqrt), ("srgb", srgb)])
def test_quantised_levels_are_the_nearest_on_their_curve(dtype, curve, plain):
    values, top = np.linspace(-3, 5, 70_001, dtype=np.float32), np.iinfo(dtype).max
    expected = top * plain(np.clip((values.astype(float) + 2) / 6, 0, 1))
    assert abs(quantised(values, dtype, -2, 4, curve) - expected).max() < 0.6
    assert quantised(np.array([np.nan, -np.inf, np.inf]), dtype, curve=curve).tolist() == [0, 0, top]
