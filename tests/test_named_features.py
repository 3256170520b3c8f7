"""`rl.features`, its transformer, and scikit-learn's `clone`."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rakelight as rl
from scenes import piece

LIGHT = (30, 45)


def test_stripes_have_the_statistics_of_a_sine_at_any_angle():
    (y, x), amplitude, step = np.indices((250, 250)), 0.05, 2 * np.pi / 25
    for angle in np.radians([0, 20, 45]):
        found = rl.features(np.exp(amplitude * np.sin(step * (x * np.cos(angle) + y * np.sin(angle)))))
        # The floor under shadows takes 8% off every contrast, and that for noise is 0.002.
        slope = amplitude * step / 1.08
        assert np.exp(found["gradient, level 0"]) == pytest.approx(2 / np.pi * slope + 0.002, rel=0.02)
        assert np.exp(2 * found["gradient squared, level 0"]) == pytest.approx(
            slope**2 / 2 + 0.002**2, rel=0.04
        )
        assert np.exp(found["twist, level 0"]) == pytest.approx(slope * step / np.pi + 0.002, rel=0.02)
        assert np.exp(found["dark blobs, level 1"]) == pytest.approx(0.0015, rel=0.05)
        assert found["twofold direction of edges, level 2"] > 0.9


def test_exposure_a_quarter_turn_and_a_mirror_change_no_feature():
    image = piece("bark").photograph(LIGHT)[:101, :120]
    for other in 7 * image, np.rot90(image), image[::-1]:
        assert np.allclose(rl.features(other), rl.features(image), atol=2e-3)


def test_a_negative_swaps_dark_and_bright():
    spots = 0.05 * (np.random.default_rng(0).random((128, 128)) > 0.98)
    bright, dark = rl.features(1 + spots), rl.features(1 - spots)
    for one, other in ("bright blobs", "dark blobs"), ("light squared", "dark squared"):
        assert bright[f"{one}, level 0"] == pytest.approx(dark[f"{other}, level 0"], abs=0.06)
    assert bright["light squared, level 0"] > bright["dark squared, level 0"] + 0.5


def test_a_cell_has_the_features_of_the_window_around_it():
    image, mask = (
        piece("seeds").photograph(LIGHT)[:150, :200, None] * (1, 0.7, 0.4),
        np.ones((150, 200), bool),
    )
    mask[:32, :20] = False
    found = rl.features(rl.Photograph(image, mask=mask), cell=32)
    assert found.values.shape == (5, 7, len(set(found.names)))
    assert np.argwhere(np.isnan(found.values).any(-1)).tolist() == [[0, 0]]
    assert np.allclose(found.values[2, 3], rl.features(image[48:112, 80:144]), atol=1e-5)
    assert np.allclose(found.values[4, 6], rl.features(image[-64:, -64:]), atol=1e-5)
    assert found.names == rl.features(image[..., 0]).names


def test_a_capture_has_the_features_of_its_surface():
    capture = piece("seeds").capture()
    assert np.allclose(rl.features(capture), rl.features(rl.recover(capture)), atol=1e-4)


@pytest.mark.parametrize(
    ("side", "cell", "cause"),
    [(63, None, "64 x 64"), (63, 16, "64 x 64"), (64, 4, "8 pixels"), (64, 9.5, "whole")],
)
def test_bad_sizes_are_refused(side, cell, cause):
    with pytest.raises(rl.InputError, match=cause):
        rl.features(np.ones((side, 100)), cell)


def test_the_transformer_works_in_a_pipeline():
    names = np.repeat(["seeds", "pumice", "linen"], 4)
    images = np.concatenate([np.split(piece(name).photograph(LIGHT)[:, :64], 4) for name in names[::4]])
    pipeline = make_pipeline(rl.FeatureExtractor(), StandardScaler(), LogisticRegression())
    for sources in images, list(map(rl.Photograph, images)):
        assert cross_val_score(pipeline, sources, names, cv=2).mean() == 1
    assert tuple(pipeline.fit(images, names)[:-1].get_feature_names_out()) == rl.features(images[0]).names
    assert clone(pipeline).set_params(featureextractor__response="srgb")[0].response == "srgb"
    with pytest.raises(rl.InputError, match=r"source 2.*mixed"):
        pipeline.predict([images[0], piece("seeds").capture()])


def test_the_transformer_gives_a_data_frame_when_asked():
    pandas, image = pytest.importorskip("pandas"), piece("seeds").photograph(LIGHT)
    table = clone(rl.FeatureExtractor().set_output(transform="pandas")).fit_transform(
        pandas.Series([rl.Photograph(image)], ["a"])
    )
    assert table.loc["a", "saddles, level 1"] == rl.features(image)["saddles, level 1"]


def test_clone_gives_an_untrained_model_with_the_same_settings(recognizer):
    assert clone(recognizer).names == ()
    inspector = rl.Inspector(0.05, 3, np.eye(64), layout=False, limit=1.2)
    for model in rl.Recognizer("wu2003"), rl.Segmenter(any_rotation=True), inspector, rl.LinearBayes():
        copy = clone(model)
        assert type(copy) is type(model) and copy is not model
        np.testing.assert_equal(copy.get_params(), model.get_params())
    assert (
        clone(inspector).limit == pytest.approx(1.2) and clone(rl.Segmenter(any_rotation=True)).any_rotation
    )


def test_scikit_learn_is_not_needed():
    code = "import sys, numpy, rakelight; rakelight.FeatureExtractor().fit_transform(numpy.ones((1, 64, 64)))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'sklearn' not in sys.modules"], check=True)
