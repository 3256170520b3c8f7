import numpy as np
import pytest
from scipy import ndimage

import oracle
import rakelight as rl
from scenes import piece

WRAP = rl.GaborBank(border="wrap")


def photograph(shape):
    image = piece("seeds").photograph((30, 50))
    return np.pad(image, [(0, max(side - 256, 0)) for side in shape], "symmetric")[: shape[0], : shape[1]]


def worst_error(found, expected):
    return (np.sqrt(((found - expected) ** 2).mean((1, 2))) / expected.mean((1, 2))).max()


@pytest.mark.parametrize("shape", [(256, 256), (160, 224), (251, 127), (61, 40), (96, 2531)])
def test_gabor_features_are_the_plain_form(shape):
    image = photograph(shape)
    assert worst_error(WRAP.features(image), oracle.gabor_features(image, WRAP)) < 0.01


def test_the_mirrored_border_is_that_of_a_padded_image():
    image = photograph((150, 203))
    expected = oracle.gabor_features(np.pad(image, 100, "symmetric"), WRAP)[:, 100:-100, 100:-100]
    assert worst_error(rl.GaborBank().features(image), expected) < 0.01


@pytest.mark.parametrize(
    "options",
    [
        {"frequencies": [0.02, 0.4], "orientations": [10, 200, -70]},
        {"bandwidth": 0.5, "angular_bandwidth": 20, "smoothing": 5},
        {"bandwidth": 2, "angular_bandwidth": 90, "smoothing": 30},
        {"frequencies": [0.1], "smoothing": 0},
    ],
)
def test_other_banks_are_the_plain_form(options):
    bank, image = rl.GaborBank(border="wrap", **options), photograph((256, 256))
    assert worst_error(bank.features(image), oracle.gabor_features(image, bank)) < 0.01


@pytest.mark.parametrize("channel", range(12))
def test_a_matched_grating_responds_most_with_half_its_amplitude(channel):
    y, x = np.indices((200, 200))
    frequency, angle = WRAP.frequencies[channel // 4], np.radians(45 * (channel % 4))
    grating = np.cos(2 * np.pi * frequency * (x * np.cos(angle) - y * np.sin(angle)))
    response = rl.GaborBank().features(grating)[:, 100, 100]
    assert (response.argmax(), response.max()) == (channel, pytest.approx(0.5, abs=0.005))


def test_a_constant_gives_no_response():
    assert abs(rl.GaborBank().features(np.full((33, 1), 7.0))).max() < 1e-6


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (131, 257)])
@pytest.mark.parametrize("sigma", [0, 0.4, 2, 4.4, 4.6, 12, 70])
def test_gaussian_is_scipys(shape, sigma):
    image = np.random.default_rng(0).random(shape)
    assert np.allclose(
        rl.gaussian(image, sigma), ndimage.gaussian_filter(image, sigma, truncate=6), atol=5e-5
    )


@pytest.mark.parametrize(
    "options",
    [
        {"bandwidth": 0},
        {"frequencies": [0.51]},
        {"frequencies": []},
        {"frequencies": [1e-9]},
        {"angular_bandwidth": 0},
        {"smoothing": -1},
        {"orientations": [np.nan]},
        {"border": "zero"},
    ],
)
def test_impossible_banks_are_refused(options):
    with pytest.raises(rl.InputError):
        rl.GaborBank(**options)


def test_pixels_that_are_not_finite_spoil_nothing_far_away():
    clean = photograph((256, 256))
    spoilt = clean.copy()
    spoilt[5, 7], spoilt[9], spoilt[20, 0] = np.inf, np.nan, np.nan
    assert np.isfinite(features := rl.GaborBank().features(spoilt)).all()
    assert worst_error(features[:, 128:], rl.GaborBank().features(clean)[:, 128:]) < 1e-3
    assert np.allclose(rl.gaussian(spoilt, 3), rl.gaussian(clean, 3), atol=0.05)
