"""A camera's frames through `inspect --watch`, with kills on the way."""

import signal
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import rakelight as rl
from rakelight.synthetic import sample
from scenes import quantised, rows_of, write
from timing import ms, table
from watches import Watch

FRAMES, PER_SECOND, SIDE = 10_000, 100, 64
KILLED_AT = (1500, 3000)
"""Early, so that the last run is long enough to show a leak."""
SPANS = ((500, 1500), (4000, 5000), (9000, 10_000))
IN_MEMORY = "/dev/shm"
"""Linux's. The 50,000 files take 400 MB, and a disk may need minutes only to delete them."""
KINDS, HOLED_EVERY = 100, 20


def frame(seed):
    levels = quantised(sample("fracture2", seed, SIDE).photograph((40, 50)), np.uint8)
    levels[20:36, 20:36] *= seed % HOLED_EVERY != 0 or seed >= KINDS
    return levels


def watch():
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as name:
        folder = Path(name)
        rl.Inspector().fit([frame(KINDS + seed) for seed in range(20)]).save(folder / "model.npz")
        files = [write(folder / "frame.png", frame(seed)).read_bytes() for seed in range(KINDS)]
        (folder / "in").mkdir()
        written, used = [], {}

        def camera():
            start = time.monotonic()
            for k in range(FRAMES):
                time.sleep(max(0, start + k / PER_SECOND - time.monotonic()))
                (folder / f"in/{k}.png").write_bytes(files[k % KINDS])
                written.append(time.monotonic())

        with Watch("inspect", folder / "model.npz", folder / "in", "-o", folder / "out") as run:
            threading.Thread(target=camera, daemon=True).start()
            for count in sorted({*KILLED_AT, *np.ravel(SPANS)}):
                run.wait_for(lambda: len(run.lines) >= count)
                process = psutil.Process(run.process.pid)
                used[count] = sum(process.cpu_times()[:2]), process.memory_info().rss
                if count in KILLED_AT:
                    run.stop(signal.SIGKILL)
                    run.start()
            run.wait_for(lambda: len({line["file"] for line in run.lines[:]}) == FRAMES)
            run.stop(signal.SIGTERM)
        rows = Counter(Path(row["part"]).stem for row in rows_of(folder / "out/verdicts.csv"))
    heard = {int(Path(line["file"]).stem): line["heard"] for line in reversed(run.lines)}
    delays = np.array([heard[k] for k in range(FRAMES)]) - written

    def timed(first, last):
        return ms(np.median(delays[first:last])), ms(delays[first:last].max())

    spans = [
        (
            f"{first + 1:,} to {last:,}",
            sum(rows[str(k)] == 1 for k in range(first, last)),
            *timed(first, last),
            ms((used[last][0] - used[first][0]) / (last - first)),
            f"{used[last][1] / 1e6:.1f}",
        )
        for first, last in SPANS
    ]
    whole = (
        f"all, with {len(KILLED_AT)} kills",
        sum(count == 1 for count in rows.values()),
        *timed(0, FRAMES),
    )
    header = [
        "frames",
        "with exactly one row",
        "median delay, ms",
        "worst, ms",
        "processor, ms a frame",
        "memory, MB",
    ]
    repeated = f"{len(run.lines) - FRAMES} of the lines of JSON came twice."
    return f"{table(header, [*spans, (*whole, '', '')])}\n\n{repeated}"
