"""Threads, SIMD levels, fork and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rakelight as rl
from rakelight import runtime
from scenes import DOME, NAMES, mixture, piece, quantised, write

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and POSIX signals")
LIGHT = rl.Light(40, 50)


@pytest.fixture(autouse=True)
def settings_restored():
    level = runtime.simd_level()
    yield
    rl.set_threads()
    runtime.set_simd_level(level)


@pytest.fixture(scope="module")
def everything(captures):
    """Runs every kernel on fixed input."""
    capture, image = (
        rl.Capture(quantised(piece("grit").capture(DOME).images), DOME, response="srgb"),
        np.tile(mixture(NAMES, LIGHT)[0], (1, 5)),
    )
    small = {name: each.crop(slice(128), slice(128)) for name, each in captures.items()}

    def run():
        surface, features = rl.recover(capture), rl.GaborBank().features(image)
        results = [rl.Segmenter(method).fit(small).segment(image, LIGHT) for method in rl.Segmenter.METHODS]
        matches = [
            rl.Recognizer(method).fit(small).recognize(captures["burlap"]) for method in ("default", "wu2003")
        ]
        return {
            "stereo": surface.normals,
            "height": surface.height(),
            "shadows": surface.render((160, 75)),
            "roughness": np.array([surface.roughness().sq, surface.roughness().sdq]),
            "features": features,
            "gaussian": rl.gaussian(image, 9),
            "covariance": rl.covariance(features.reshape(12, -1).T)[1],
            "spectra": rl.spectra(surface).gradient.radial,
            "labels": np.array([result.labels for result in results]),
            "novelty": np.array([result.novelty for result in results]),
            "matches": np.array([[match.confidence, match.rotation + 1] for match in matches]),
        }

    return run, run()


@pytest.mark.parametrize("count", [1, 3])
def test_results_do_not_depend_on_the_number_of_threads(everything, count):
    run, expected = everything
    rl.set_threads(count)
    assert rl.get_threads() == count
    for name, values in run().items():
        assert np.array_equal(values, expected[name]), name


@pytest.mark.parametrize("level", runtime.simd_levels())
def test_every_simd_level_agrees_within_rounding(everything, level):
    run, expected = everything
    runtime.set_simd_level(level)
    assert runtime.simd_level() == level
    for name, values in run().items():
        assert abs(values - expected[name]).mean() <= 2e-4 * abs(expected[name]).mean(), name


def test_threads_share_a_model(segmenter, published):
    def labels(tilt):
        return [
            model.segment(mixture(NAMES, LIGHT)[0], (tilt, 50)).labels for model in (segmenter, published)
        ]

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(labels, range(0, 240, 10))), list(map(labels, range(0, 240, 10))))


@posix
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_models_and_readers_work_after_fork(segmenter, tmp_path):
    path = write(tmp_path / "a.tif", quantised(np.tile(mixture(NAMES, LIGHT)[0], (3, 3))))
    expected = segmenter.segment(path).labels
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.save(tmp_path / "found", segmenter.segment(path).labels)
    )
    child.start()
    child.join(60)
    child.kill()
    assert np.array_equal(np.load(tmp_path / "found.npy"), expected)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_threads_follow_the_affinity_and_the_environment():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "import rakelight as rl; print(rl.get_threads())"
    )
    for extra, expected in ({}, "1"), ({"RAKELIGHT_THREADS": "5"}, "5"):
        assert (
            subprocess.check_output([sys.executable, "-c", script], text=True, env=os.environ | extra).strip()
            == expected
        )


@posix
def test_a_signal_stops_the_core_midway(segmenter):
    """The labels are written tile by tile, so an unfinished array shows that the call was cut short."""

    def interrupt(*_):
        raise KeyboardInterrupt

    image = np.broadcast_to(np.random.default_rng(0).random(8000, np.float32), (8000, 8000))
    labeller, labels = segmenter._trained.ready.under(LIGHT), np.full(image.shape, 99, np.int16)
    previous = signal.signal(signal.SIGALRM, interrupt)
    rl.set_threads(2)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            labeller.segment((image, (1.0, False)), (labels, *np.empty((2, 2000, 2000), np.float32)))
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert (labels[::100, ::100] == 99).any()
    assert segmenter.segment(mixture(NAMES, LIGHT)[0]).labels.max() == 3
