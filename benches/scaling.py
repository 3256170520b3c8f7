"""How each task uses a second thread, and the memory that it needs for 100 megapixels. All in colour."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

import rakelight as rl
from inputs import NAMES
from rakelight.synthetic import sample
from scenes import quantised, srgb
from timing import figure, in_fresh_process, ms, table

LAMPS = [(tilt, 45) for tilt in (0, 90, 180, 270)]
EXPOSURE = 0.7
"""At 1, a third of the pixels of one material are saturated in red."""
ROUNDS = 41


@cache
def photographs(name, seed=0):
    """One for each lamp, as a camera's bytes."""
    piece = sample(name, seed, colour=True)
    return quantised(srgb(EXPOSURE * np.array([piece.photograph(lamp) for lamp in LAMPS])), "u1")


def capture(levels):
    return rl.Capture(levels, LAMPS, response="srgb")


def jobs():
    """For each row: the model, the name of its call, and the photographs of 512 x 512 that are repeated."""
    captures = {name: capture(photographs(name)) for name in NAMES}
    _, labels = rl.montage([photographs(name)[0, ..., 0] for name in NAMES], "cells")
    mixed = np.choose(labels[..., None], [photographs(name, 1) for name in NAMES])
    good, part = [photographs(NAMES[0], seed) for seed in range(1, 5)], photographs(NAMES[0])
    of_samples, recognizer = rl.Segmenter().fit(captures), rl.Recognizer().fit(captures)
    of_scenes = rl.Segmenter().fit(rl.painted(mixed[0], labels + 1))
    return {
        "`segment` a photograph, from samples": (of_samples, "segment", mixed[0]),
        "`segment` a capture, from samples": (of_samples, "segment", mixed),
        "`segment` a photograph, from scenes": (of_scenes, "segment", mixed[0]),
        "`recognize` a photograph": (recognizer, "recognize", part[0]),
        "`recognize` a capture": (recognizer, "recognize", part),
        "`inspect` a photograph": (rl.Inspector().fit([each[0] for each in good]), "inspect", part[0]),
        "`inspect` a capture": (rl.Inspector().fit(map(capture, good)), "inspect", part),
        "`recover`": (None, "recover", part),
    }


def threads():
    """The serial share is Karp and Flatt's: the one for which Amdahl's law gives the measured gain.

    Two calls at once, on one thread each, share no work. So their gain shows what the machine itself allows.
    """

    def on(count, call, copies=1):
        rl.set_threads(count)
        start = time.perf_counter()
        others = [beside.submit(call) for _ in range(copies - 1)]
        call()
        for other in others:
            other.result()
        return (time.perf_counter() - start) / copies

    rows = []
    with ThreadPoolExecutor(1) as beside:
        for job, (model, verb, levels) in jobs().items():
            large = np.tile(levels, (4, 5, 1))[..., :2448, :].copy()
            call = partial(getattr(model or rl, verb), capture(large) if large.ndim == 4 else large)
            # A shared machine changes its speed within seconds, so each ratio is that of calls in a row.
            one, two, unshared = np.transpose(
                [(on(1, call), on(2, call), on(1, call, 2)) for _ in range(ROUNDS)]
            )
            gain, unshared_gain = np.median(one / two), np.median(one / unshared)
            rows.append(
                [job, ms(np.median(two)), f"{gain:.2f}", f"{2 / gain - 1:.0%}", f"{unshared_gain:.2f}"]
            )
    rl.set_threads()
    return table(
        ["2448 x 2048", "two threads, ms", "gain over one", "serial share", "gain of two calls at once"], rows
    )


LARGE = f"""
import numpy as np, psutil, rakelight as rl
verb, source = sys.argv[1], np.tile(np.load(sys.argv[2]), (20, 20, 1))
call = getattr(rl.load_model(sys.argv[3]) if sys.argv[3:] else rl, verb)
if source.ndim == 4:
    source = rl.Capture(source, {LAMPS}, response="srgb")
with open("/proc/self/clear_refs", "w") as counters:
    counters.write("5")  # Linux starts the peak again.
before, start = psutil.Process().memory_info().rss, time.perf_counter()
answer = call(source)
result = time.perf_counter() - start, before / 1e9, (psutil.Process().memory_info().rss - before) / 1e9
"""


def large():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        tile, saved = Path(name, "tile.npy"), Path(name, "model.npz")
        for job, (model, verb, levels) in jobs().items():
            np.save(tile, levels)
            if model:
                model.save(saved)
            (taken, before, held), peak = in_fresh_process(LARGE, verb, tile, *[saved] * bool(model))
            rows.append(
                [job, figure(taken), *(f"{size:.2f}" for size in (before, held, peak - before - held))]
            )
    return table(
        ["105 megapixels", "seconds", "before the call, GB", "more after it", "the peak, beyond both"], rows
    )
