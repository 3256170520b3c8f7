"""Sizes, memory, files and commands."""

import cProfile
import pstats
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import rakelight as rl
from inputs import LIGHTS, NAMES, frame, segmenter
from rakelight.synthetic import sample
from scenes import quantised, srgb, write, write_capture
from timing import figure, in_fresh_process, ms, seconds, table


def sizes():
    shapes = (2048, 2048), (6464, 6464), (2003, 2111), (300, 16384), (16384, 300), (1009, 1013), (251, 257)
    images, columns = [frame(shape) for shape in shapes], []
    for method in rl.Segmenter.METHODS:
        taken = seconds(*(partial(segmenter(method).segment, image, LIGHTS[0]) for image in images), least=1)
        rates = np.divide(taken, [image.size for image in images])
        columns.append([f"{ms(1e6 * rate)} ({rate / rates[0]:.2f})" for rate in rates])
    return table(
        ["pixels", *(f"{method}, ms a megapixel (over the first row)" for method in rl.Segmenter.METHODS)],
        zip([f"{cols} x {rows}" for rows, cols in shapes], *columns, strict=True),
    )


SEGMENT = """
import numpy as np, rakelight as rl
image = np.tile(np.load(sys.argv[2]), (20, 20))
start = time.perf_counter()
rl.load_model(sys.argv[1]).segment(image)
result = time.perf_counter() - start
"""
COMMAND = """
from rakelight.cli.frame import run
start = time.perf_counter()
assert run(sys.argv[1:]) == 0
result = time.perf_counter() - start
"""
FRAMES = """
import numpy as np, psutil, rakelight as rl
models, image = [rl.load_model(path) for path in sys.argv[2:]], np.load(sys.argv[1])
rng, result = np.random.default_rng(0), []
for k in range(10_000):
    frame = image[: rng.integers(64, 512), : rng.integers(64, 512)]
    models[k % 10 == 0].segment(frame, rng.uniform([0, 20], [360, 70]))
    if k + 1 in (1000, 5000, 10_000):
        result.append(psutil.Process().memory_info().rss / 1e9)
"""


def memory():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in rl.Segmenter.METHODS:
            segmenter(method).save(folder / method)
        np.save(folder / "tile.npy", frame((512, 512)))
        write(folder / "large.tif", np.tile(quantised(frame((512, 512))), (20, 20)), compression="none")
        tiles = quantised(sample("oats", size=1000).capture(LIGHTS).images, "u1")
        for k, tile in enumerate(tiles):
            write(folder / "stack" / f"{k}.tif", np.tile(tile, (4, 6)), compression="none")
        rl.save_rig(rl.Rig(LIGHTS, response="linear"), folder / "rig.json")
        jobs = {
            "`segment` on 105 megapixels of float32, input included": (
                SEGMENT,
                folder / "default",
                folder / "tile.npy",
            ),
            "`rakelight segment` on 105 megapixels of 16 bits": (
                COMMAND,
                "segment",
                folder / "default",
                folder / "large.tif",
                "-o",
                folder / "maps",
            ),
            "`rakelight recover` on 50 8-bit photographs of 24 megapixels": (
                COMMAND,
                "recover",
                folder / "stack",
                "--rig",
                folder / "rig.json",
                "-o",
                folder / "out",
            ),
        }
        rows = [[job, *map(figure, in_fresh_process(*arguments))] for job, arguments in jobs.items()]
        held, _ = in_fresh_process(
            FRAMES, folder / "tile.npy", *(folder / method for method in rl.Segmenter.METHODS)
        )
    rows.append(
        [
            "frames of changing size and light: after 1,000, 5,000 and 10,000",
            "",
            ", ".join(f"{each:.3f}" for each in held),
        ]
    )
    return table(["job", "seconds", "memory, GB"], rows)


def loading():
    rows, images = [], sample("oats", size=1600).capture(LIGHTS[:12]).images
    colour = images[..., None] * np.float32([1, 0.9, 0.7])
    encoded = quantised(srgb(colour), "u1")
    stacks = {
        "colour JPEG, 1600 x 1600": (encoded, "{}.jpg"),
        "colour JPEG, 480 x 480": (encoded[:, :480, :480], "{}.jpg"),
        "16-bit grey PNG, 1600 x 1600": (images, "{}.png"),
        "16-bit colour PNG, 1600 x 1600": (colour, "{}.png"),
    }
    for kind, (levels, name) in stacks.items():
        with tempfile.TemporaryDirectory() as folder:
            write_capture(Path(folder), levels, LIGHTS[:12], name)
            files = [str(Path(folder, name.format(k + 1))) for k in range(12)]
            theirs, *ours = seconds(
                lambda: [cv2.imread(file, cv2.IMREAD_UNCHANGED) for file in files],
                partial(rl.load_capture, folder),
                partial(rl.load_capture, folder, rl.load_capture(folder).response),
            )
        rows.append([kind, ms(theirs), *(f"{ms(t)} (**{figure(theirs / t)}**)" for t in ours)])
    return table(
        [
            "12 files",
            "`cv2.imread` loop, ms",
            "`load_capture`, ms (the loop over it)",
            "with the response stated",
        ],
        rows,
    )


def commands():
    def imported(first, second):
        script = (
            f"import {first}\nat = time.perf_counter()\nimport {second}\nresult = time.perf_counter() - at"
        )
        return f"{np.median([in_fresh_process(script)[0] for _ in range(9)]):.3f}"

    rows = [
        ["`import numpy`", imported("sys", "numpy")],
        ["`import rakelight`, after it", imported("numpy", "rakelight")],
    ]
    lines = [
        "demo",
        "simulate -o sim " + " ".join(f"--material {name}" for name in NAMES),
        f"check sim/{NAMES[0]}",
        f"recover sim/{NAMES[0]} -o out",
        f"relight sim/{NAMES[0]} --light 30,70 -o relit.png",
        "train sim -o model.npz",
        "train sim --any-rotation --no-assess -o turned.npz",
        "segment model.npz sim/montage.png -o maps",
        "train sim --task recognize -o names.npz",
        "recognize names.npz sim",
    ]
    with tempfile.TemporaryDirectory() as folder:
        for line in lines:
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "rakelight", *line.split()],
                cwd=folder,
                check=True,
                capture_output=True,
            )
            rows.append([f"`rakelight {line.split(' --material')[0]}`", f"{time.perf_counter() - start:.2f}"])
    return table(["command", "seconds"], rows)


def overhead():
    """On one thread, so that the profiler sees all of the work."""
    rl.set_threads(1)
    rows = []
    for name in "prediction", "classification", "rotation":
        (profile := cProfile.Profile()).runcall(rl.experiment, name)
        own = {function: entry[2] for (_, _, function), entry in pstats.Stats(profile).stats.items()}
        core = sum(
            t
            for function, t in own.items()
            if "rakelight._core" in function or function.endswith((" learn>", " from_image>"))
        )
        rows.append([name, figure(sum(own.values())), figure(core), figure(sum(own.values()) / core)])
    rl.set_threads()
    return table(["experiment, without its report", "seconds", "of them in the core", "ratio"], rows)
