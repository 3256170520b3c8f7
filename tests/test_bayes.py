import subprocess
import sys
import warnings

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import oracle
import rakelight as rl

RULES = [(rl.LinearBayes, oracle.linear_scores), (rl.QuadraticBayes, oracle.quadratic_scores)]


def clusters(features=5, sizes=(20_000, 2000, 2000)):
    rng = np.random.default_rng(0)
    mixers = np.eye(features) + rng.normal(0, 0.5 / np.sqrt(features), (len(sizes), features, features))
    X = np.vstack([rng.normal(0, k + 1, (size, features)) @ mixers[k] + k for k, size in enumerate(sizes)])
    order = rng.permutation(len(X))
    return X[order], np.repeat(np.arange(len(sizes)) * 7, sizes)[order]


@pytest.mark.parametrize("features", [1, 5, 16, 33])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float32])
def test_covariance_is_numpys(features, layout):
    X, y = clusters(features)
    for found, expected in zip(rl.covariance(layout(X), y), oracle.moments(X, y), strict=True):
        assert np.allclose(found, expected, atol=1e-5, rtol=1e-5)
    mean, covariance = rl.covariance(layout(X))
    assert np.allclose(mean, X.mean(0), atol=1e-6)
    assert np.allclose(covariance, np.cov(X.T), atol=1e-5)


def test_data_far_from_zero_keep_their_digits():
    X, y = clusters()
    assert np.allclose(rl.covariance(X + 1e9, y)[1], oracle.moments(X, y)[1], atol=1e-4)
    assert (
        np.mean(rl.LinearBayes().fit(X + 1e6, y).predict(X + 1e6) == rl.LinearBayes().fit(X, y).predict(X))
        > 0.999
    )


@pytest.mark.parametrize(("kind", "scores"), RULES)
@pytest.mark.parametrize("features", [4, 5])
def test_classes_of_ten_to_one_in_size_have_equal_priors_and_weights(kind, scores, features):
    X, y = clusters(features)
    model, expected = kind().fit(X, y), scores(X, *oracle.moments(X, y))
    found = model.decision_function(X)
    assert np.allclose(found - found[:, :1], expected - expected[:, :1], atol=1e-3, rtol=1e-4)
    assert np.mean(model.predict(X) == 7 * expected.argmax(1)) > 0.9999


@pytest.mark.parametrize("kind", [rl.LinearBayes, rl.QuadraticBayes])
def test_singular_covariances_are_safe(kind):
    X, y = clusters()
    redundant = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], np.full(len(X), 3)])
    assert np.mean(kind().fit(redundant, y).predict(redundant) == kind().fit(X, y).predict(X)) > 0.99
    assert kind().fit([[0, 0], [1, 1]], ["a", "b"]).predict([[0.1, 0], [0.8, 1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", [rl.LinearBayes, rl.QuadraticBayes])
def test_scikit_learn_accepts_them(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(kind())
    assert sum(result["status"] == "passed" for result in results) > 40
    X, y = clusters(sizes=(300, 300))
    assert cross_val_score(make_pipeline(StandardScaler(), kind()), X + y[:, None], y).min() > 0.95


def test_importing_and_fitting_load_nothing_but_numpy():
    heavy = {
        "sklearn",
        "scipy",
        "matplotlib",
        "OpenImageIO",
        "typer",
        "rich",
        "jinja2",
        "dask",
        "PIL",
        "psutil",
    }
    script = (
        "import sys, rakelight as rl; rl.LinearBayes().fit([[0], [1]], [0, 1]); "
        f"rl.Segmenter(); print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("kind", [rl.LinearBayes, rl.QuadraticBayes])
def test_the_columns_of_a_data_frame_must_be_those_of_the_fit(kind):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["depth", "shade"])
    labels = (frame.depth > 0).to_numpy()
    model = kind().fit(frame, labels)
    assert model.feature_names_in_.tolist() == ["depth", "shade"]
    assert model.score(frame, labels) > 0.9
    with pytest.raises(rl.InputError, match="same order"):
        model.predict(frame[["shade", "depth"]])
    with pytest.raises(rl.InputError, match=r"(?s)unseen.*- gloss.*missing.*- shade"):
        model.predict_proba(frame.rename(columns={"shade": "gloss"}))
    with pytest.warns(rl.InputWarning, match="fitted with feature names"):
        model.predict(frame.to_numpy())
    assert not hasattr(model.fit(frame.to_numpy(), labels), "feature_names_in_")
