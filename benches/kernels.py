"""Each kernel from Rust, through the bindings, and by a peer, on the same megapixel."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import oracle
import peers
import rakelight as rl
from inputs import LIGHTS
from rakelight.synthetic import sample
from timing import figure, ms, seconds, table

ROOT = Path(__file__).resolve().parent.parent


@cache
def photographs():
    return sample("oats", size=1024).capture(LIGHTS).images


@cache
def rust_seconds():
    """Runs criterion on `photographs`."""
    with tempfile.TemporaryDirectory() as folder:
        photographs().astype("<f4").tofile(path := Path(folder, "photographs"))
        extra = {"RAKELIGHT_BENCH_INPUT": str(path), "CRITERION_HOME": folder}
        subprocess.run(
            ["cargo", "bench", "--quiet", "--bench", "kernels"],
            cwd=ROOT,
            env=os.environ | extra,
            check=True,
            capture_output=True,
        )
        runs = [
            [json.loads((run / f"{name}.json").read_text()) for name in ("benchmark", "estimates")]
            for run in Path(folder).glob("*/new")
        ]
    return {about["full_id"]: estimates["median"]["point_estimate"] * 1e-9 for about, estimates in runs}


def cases():
    """Name, our call, and the peers' calls by name."""
    images, light = photographs(), rl.Light(30, 70)
    three, image = rl.Capture(images[:3], LIGHTS[:3]), images[0]
    surface = rl.recover(three)
    fields = surface.p, surface.q, surface.albedo
    yield (
        "three-light stereo",
        lambda: rl.recover(three, "simple"),
        {
            "NumPy": lambda: oracle.three_light_stereo(*images[:3], 45),
            "memory": lambda: peers.streamed(*images[:3], 3),
        },
    )
    for count in 12, 50:
        capture = rl.Capture(images[:count], LIGHTS[:count])
        yield (
            f"least squares, {count} lights",
            lambda: rl.recover(capture, "least_squares"),
            {"BLAS": lambda: oracle.least_squares(images[:count], LIGHTS[:count])},
        )
        yield (
            f"robust stereo, {count} lights",
            lambda: rl.recover(capture, gloss=False),
            {"NumPy": lambda: oracle.robust(images[:count], LIGHTS[:count])},
        )
    yield (
        "render",
        lambda: surface.render(light, "none"),
        {"NumPy": lambda: oracle.lambert(*fields, light), "memory": lambda: peers.streamed(*fields, 1)},
    )
    for tilt in 30, 100:
        yield (
            f"cast shadows, tilt {tilt}",
            lambda: surface.render((tilt, 70)),
            {"our render": lambda: surface.render(light, "none")},
        )

    def fresh_height():
        vars(surface).pop("height_in_pixels", None)
        return surface.height()

    yield "height", fresh_height, {"SciPy": lambda: oracle.height(surface.p, surface.q, peers.CORES)}
    yield "curvature", surface.curvature, {"memory": lambda: peers.streamed(*fields, 2)}
    yield "roughness", surface.roughness, {}
    yield "spectra", lambda: rl.spectra(surface), {"SciPy": lambda: oracle.polar_power(surface)}
    for sigma in 2, 12:
        yield (
            f"Gaussian, sigma {sigma}",
            lambda: rl.gaussian(image, sigma),
            {"OpenCV": lambda: cv2.GaussianBlur(image, (0, 0), sigma)},
        )
    with_fftw = peers.fftw_features(image.shape)
    yield "Gabor features", lambda: peers.BANK.features(image), {"FFTW": lambda: with_fftw(image)}
    X, y = images[:12].reshape(-1, 12), np.arange(image.size) * 4 // image.size
    yield "covariance by class", lambda: rl.covariance(X, y), {"NumPy": lambda: oracle.moments(X, y)}
    pieces = {str(at): surface.crop(*[slice(at, at + 256)] * 2) for at in (0, 256, 512, 768)}
    for method in "gonzalez2002", "default":
        segmenter = rl.Segmenter(method).fit(pieces)
        yield (
            f"segment, {method}",
            lambda: segmenter.segment(image, light if method != "default" else LIGHTS[0]),
            {},
        )
    for method in "wu2003", "default":
        recognizer = rl.Recognizer(method).fit(pieces)
        yield f"recognize 256 px, {method}", lambda: recognizer.recognize(pieces["0"]), {}


def kernels():
    rust, rows = rust_seconds(), []
    for name, ours, others in cases():
        mine, *rest = seconds(ours, *others.values(), least=1)
        theirs = dict(zip(others, rest, strict=True))
        rows.append(
            [
                name,
                ms(rust[name]) if name in rust else "",
                ms(mine),
                "; ".join(f"{peer} {ms(t)} (**{figure(t / mine)}**)" for peer, t in theirs.items()),
            ]
        )
    return table(["kernel", "Rust, ms", "Python, ms", "peer, ms (its time over ours)"], rows)
