import pickle

import numpy as np
import pytest
from scipy import ndimage

import rakelight as rl
from rakelight import _core
from rakelight.data.alignment import estimate_shifts
from scenes import DOME, RING, degrees, piece, quantised, srgb, write_capture

MARGIN = 20


def planted(count, reach=15):
    return np.random.default_rng(count).uniform(-reach, reach, (count, 2)) * (np.arange(count) > 0)[:, None]


def moved(images, shifts, margin=MARGIN):
    shifted = [ndimage.shift(image, (*by, 0)[: image.ndim]) for image, by in zip(images, shifts, strict=True)]
    return np.array(shifted)[:, margin:-margin, margin:-margin]


@pytest.mark.parametrize("name", ["fracture2", "burlap", "seeds"])
@pytest.mark.parametrize("lights", [RING[:3], RING, DOME])
def test_shifts_are_found_and_undone(name, lights):
    still, shifts = piece(name).capture(lights), planted(len(lights))
    capture = rl.Capture(moved(still.images, shifts), lights)
    assert estimate_shifts(capture).moved
    aligned = capture.aligned()
    assert np.hypot(*(aligned.shifts - shifts).T).max() < 0.6
    assert aligned.shape == capture.shape
    expected = rl.recover(still).normals[MARGIN:-MARGIN, MARGIN:-MARGIN]
    assert degrees(rl.recover(aligned).normals[aligned.mask], expected[aligned.mask]) < 2


@pytest.mark.parametrize("name", ["fracture2", "burlap", "grit"])
def test_a_still_sample_has_not_moved(name):
    movement = estimate_shifts(piece(name).capture(DOME))
    assert movement.certain
    assert not movement.moved
    assert abs(movement.shifts).max() < 0.7


def test_a_large_frame_with_a_blank_middle_is_matched_as_a_whole():
    images = np.array(piece("seeds", size=1024).capture(RING).images)
    images[:, 260:-260, 260:-260] = 0.4
    shifts = planted(4, 25).round()
    movement = estimate_shifts(
        rl.Capture([np.roll(i, s, (0, 1)) for i, s in zip(images, shifts.astype(int), strict=True)], RING)
    )
    assert movement.moved
    assert abs(movement.shifts - shifts).max() < 0.7


@pytest.mark.parametrize(
    "images", [np.ones((4, 64, 64)), np.random.default_rng(0).random((4, 99, 99)), np.ones((4, 5, 5))]
)
def test_photographs_that_share_nothing_are_refused(images):
    with pytest.raises(rl.InputError, match="too little detail"):
        rl.Capture(images, RING).aligned()


def test_the_mask_loses_what_left_the_frame():
    mask = np.indices((30, 40))[1] < 30
    aligned = rl.Capture(np.ones((3, 30, 40)), RING[:3], mask).aligned([(0, 0), (4, -2.2), (-1, 0.3)])
    expected = np.zeros((30, 40), bool)
    expected[1:26, 2:30] = True
    assert np.array_equal(aligned.mask, expected)
    for shifts, message in ([(0, 0), (0, 0)], "each of the 3"), ([(0, 0), (30, 0), (0, 0)], "no part"):
        with pytest.raises(rl.InputError, match=message):
            aligned.aligned(shifts)


@pytest.mark.parametrize(
    ("dtype", "response"), [(np.uint8, "srgb"), (np.uint8, "linear"), (np.uint16, "srgb")]
)
def test_levels_and_saturation_move_together(dtype, response):
    images = np.array(piece("seeds").capture(RING).images)
    images[1, 100, 50] = 1
    capture = rl.Capture(
        quantised(srgb(images) if response == "srgb" else images, dtype), RING, response=response
    )
    aligned = capture.aligned([(0, 0), (7, -3), (0, 0), (0, 0)])
    assert np.allclose(aligned.image(1)[:-7, 3:], capture.image(1)[7:, :-3], atol=1e-4)
    before, after = (rl.recover(each, "least_squares").valid for each in (capture, aligned))
    assert (before[100, 50], before[93, 53], after[100, 50], after[93, 53]) == (False, True, True, False)


def test_the_dark_frame_and_the_flat_field_stay_with_the_camera():
    rng = np.random.default_rng(0)
    rig = rl.Rig(RING, flat_field=rng.uniform(0.7, 1.3, (4, 3, 3)))
    capture = rl.Capture(rng.uniform(0.3, 1, (4, 64, 64)), rig=rig, dark=rng.uniform(0, 0.2, (64, 64)))
    aligned = capture.aligned([(0, 0), (7, -3), (0, 0), (0, 0)])
    assert np.allclose(aligned.image(1)[:-7, 3:], capture.image(1)[7:, :-3], rtol=0.005)


@pytest.mark.parametrize("from_files", [False, True])
def test_colour_is_not_left_with_ghosts(from_files, tmp_path):
    squares = (np.indices((256, 256)) // 16).sum(0) % 2
    paint = np.array([(0.9, 0.3, 0.2), (0.2, 0.4, 0.9)])[squares]
    still, shifts = piece("fracture2").capture(RING).images[..., None] * paint, planted(4).round()
    levels = quantised(moved(still, shifts))
    capture = (
        rl.load_capture(write_capture(tmp_path, levels, RING), "linear")
        if from_files
        else rl.Capture(levels, RING)
    )
    crop = np.s_[10:200, 20:]
    aligned = pickle.loads(pickle.dumps(capture)).crop(*crop).aligned()
    expected = rl.recover(rl.Capture(still, RING)).colour[MARGIN:-MARGIN, MARGIN:-MARGIN][crop]
    assert abs(rl.recover(aligned).colour - expected)[aligned.mask].mean() < 0.01


def test_the_cores_correlation_is_the_plain_form():
    capture = piece("leather").capture(RING)
    images, lamps = capture.images[:2, :128, :96].copy(), capture.vectors[:2]
    down, across = np.meshgrid(np.fft.fftfreq(128), np.fft.fftfreq(96), indexing="ij")
    frequency = np.hypot(down, across) + 1e-9
    tapers = [np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / (0.1 * n), 1) for n in (128, 96)]
    window = np.outer(*(np.sin(np.pi / 2 * each) ** 2 for each in tapers))

    def product(planes):
        details = [(plane - ndimage.gaussian_filter(plane, 4)) * window for plane in planes]
        first, second = (np.fft.fft2(each / each.std()) for each in details)
        power = ndimage.gaussian_filter((abs(first) ** 2 + abs(second) ** 2) / 2, 2, mode="wrap")
        return second * first.conj() * np.exp(-2 * (0.6 * np.pi * frequency) ** 2) / power

    logarithms = [np.log(image / image.mean() + 0.05) for image in images]
    facing = np.prod([(across * x - down * y) / np.hypot(x, y) / frequency for x, y, _ in lamps], 0)
    edges = product(np.sqrt(np.hypot(*np.gradient(each))) for each in logarithms)
    plain = np.fft.ifft2(product(logarithms) * (0.5 + 2 * facing) + 2 * edges).real
    assert _core.ShiftMatcher(list(images), lamps).matches()[0][1] == pytest.approx(
        plain.max() / plain.std(), rel=0.02
    )
