"""One frame through Python, Rust and C, on one model file. It fails unless their answers are the same."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import rakelight as rl
from rakelight.arrays import quantised
from rakelight.synthetic import flawed, sample
from timing import ms, table, times

ROOT = Path(__file__).resolve().parent.parent
NAMES, LAMP, SIDE = ("fracture2", "linen", "oats", "bark"), (40, 45), 512
ROUNDS, WARMING, CALLS = 15, 10, 40
"""Each round is a fresh process, since where its memory happens to lie moves its times by a few percent."""


def frame_of(piece):
    return quantised(piece.photograph(LAMP), np.uint8)


def jobs():
    """For each row: its model, and the frame that is put to it."""
    pieces = {name: sample(name, 0, SIDE, colour=True) for name in NAMES}
    captures = {name: piece.capture() for name, piece in pieces.items()}
    frames = list(map(frame_of, pieces.values()))
    _, labels = rl.montage([frame[..., 0] for frame in frames], "cells")
    scene = np.choose(labels[..., None], frames)
    good = [sample(NAMES[0], seed, SIDE, colour=True) for seed in range(1, 9)]
    inspector = rl.Inspector().fit(map(frame_of, good))
    return {
        "segment, from samples": (rl.Segmenter().fit(captures), scene),
        "segment, from scenes": (rl.Segmenter().fit(rl.painted(scene, labels + 1)), scene),
        "recognize": (rl.Recognizer().fit(captures), frame_of(good[0])),
        "inspect, a good part": (inspector, frame_of(pieces[NAMES[0]])),
        "inspect, a stained part": (inspector, frame_of(flawed(pieces[NAMES[0]], "stain", 200, 300, 20))),
    }


def answer_of(result):
    """A checksum of the labels and one score, as the two programs print them."""
    if hasattr(result, "labels"):
        labels = result.labels.ravel()
        return int(np.arange(1, labels.size + 1) @ labels), result.novelty_cells[0, 0]
    return 0, np.float32(result.novelty if hasattr(result, "novelty") else result.score)


def programs(folder):
    """Those in Rust and in C, from one build of the core."""
    built = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
    subprocess.run(
        ["cargo", "build", "--locked", "--release", "--lib", "--example", "frame"], cwd=ROOT, check=True
    )
    linking = ["-Irust/capi/include", f"-L{built}", f"-Wl,-rpath,{built}", "-lrakelight"]
    subprocess.run(["cc", "-O2", "benches/frame.c", "-o", folder / "frame", *linking], cwd=ROOT, check=True)
    return built / "examples/frame", folder / "frame"


def medians(path, frame, others):
    """Seconds through Python and through each of the `others`, which take turns."""
    call = getattr(model := rl.load_model(path), model.TASK)
    expected, rounds = answer_of(call(frame)), []
    for _ in range(ROUNDS):
        taken = [times(lambda: call(frame), WARMING + CALLS)]
        for program in others:
            command = [program, path, str(SIDE), str(WARMING + CALLS)]
            checksum, score, *seconds = subprocess.check_output(command, input=frame.tobytes()).split()
            assert (int(checksum), np.float32(score)) == expected, f"{program} gives another answer"
            taken.append(list(map(float, seconds)))
        rounds.append(np.median(np.array(taken)[:, WARMING:], 1))
    return np.median(rounds, 0)


def interfaces():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        others, path = programs(Path(name)), Path(name, "model.npz")
        for job, (model, frame) in jobs().items():
            model.save(path)
            python, rust, c = medians(path, frame, others)
            rows.append([job, ms(python), ms(rust), ms(c), f"{c / rust - 1:+.1%}"])
    return table(["512 x 512 colour bytes", "Python, ms", "Rust, ms", "C, ms", "C over Rust"], rows)
