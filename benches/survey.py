"""Every public function and command, at an odd small size and a large one, to find the next gap."""

import shutil
import subprocess
import sys
import tempfile
from functools import cached_property, partial
from pathlib import Path

import numpy as np

import rakelight as rl
from inputs import LIGHTS, NAMES
from rakelight.synthetic import sample
from scenes import quantised, srgb, write, write_capture
from timing import figure, ms, table, times

SHAPES = (301, 437), (1999, 3001)
LAMPS, RAKING = LIGHTS[:8], rl.Light(30, 70)


class Scene:
    """A simulated colour sample of one shape, in each form that a function takes. Each is made once."""

    def __init__(self, shape, folder):
        self.shape, self.folder = shape, Path(folder)

    def photographed(self, seed):
        tiles = [sample(NAMES[0], seed, colour=True).photograph(light) for light in LAMPS]
        extra = [(0, max(side - 512, 0)) for side in self.shape]
        tiles = np.pad(quantised(srgb(np.array(tiles)), "u1"), [(0, 0), *extra, (0, 0)], "wrap")
        return tiles[:, : self.shape[0], : self.shape[1]].copy()

    @cached_property
    def levels(self):
        return self.photographed(1)

    @cached_property
    def capture(self):
        return rl.Capture(self.levels, LAMPS, response="srgb")

    @cached_property
    def image(self):
        return self.capture.image(0)

    @cached_property
    def surface(self):
        return rl.recover(self.capture)

    @cached_property
    def normals(self):
        return self.surface.normals

    @cached_property
    def segmentation(self):
        return rl.load_model(self.made("train", *self.classes)).segment(self.image)

    @cached_property
    def classes(self):
        return [
            write_capture(self.folder / name, sample(name).capture(LAMPS).images, LAMPS) for name in NAMES[:3]
        ]

    def fresh(self, mask=None):
        """The surface without what it has remembered."""
        surface = self.surface
        return rl.Surface.unchecked(p=surface.p, q=surface.q, albedo=surface.albedo, mask=mask)

    def disc(self):
        y, x = np.ogrid[-1 : 1 : self.shape[0] * 1j, -1 : 1 : self.shape[1] * 1j]
        return x**2 + y**2 < 0.9

    def specks(self):
        return np.random.default_rng(0).random(self.shape) > 1e-4

    def files(self, suffix, seed=1):
        if not (folder := self.folder / f"{suffix}{seed}").exists():
            write_capture(folder, self.photographed(seed), LAMPS, "{}." + suffix)
        return folder

    def normal_map(self):
        if not (path := self.folder / "normals.png").exists():
            write(path, quantised(self.normals / 2 + 0.5))
        return path

    def made(self, *arguments):
        """The model that a command writes."""
        if not (path := self.folder / f"{arguments[-1]}.npz").exists():
            run_command(*arguments, "-o", path)
        return path


def run_command(*arguments):
    done = subprocess.run([sys.executable, "-m", "rakelight", *map(str, arguments)], capture_output=True)
    assert done.returncode in (0, 3), done.stderr.decode()


def functions(s):
    """For each row, a function that prepares its inputs and gives the call to time."""

    def of_fresh(work, mask=lambda: None):
        return lambda: partial(lambda inside: work(s.fresh(inside)), mask())

    def near():
        lights = [rl.Light(light.tilt, light.slant, 100 * s.shape[1]) for light in LAMPS]
        return rl.Capture(s.levels, lights, response="srgb", pixel_size=1)

    def features():
        return np.random.default_rng(0).random((s.image.size, 12), "f4"), np.arange(s.image.size) % 4

    def predicting(kind):
        X, y = features()
        return partial(kind().fit(X, y).predict, X)

    shifts = np.linspace((0, 0), (2.5, -3.5), len(LAMPS))
    return {
        "`load_capture`, JPEG": lambda: partial(rl.load_capture, s.files("jpg"), "srgb"),
        "`load_capture`, PNG": lambda: partial(rl.load_capture, s.files("png"), "srgb"),
        "`load_image`, JPEG": lambda: partial(rl.load_image, s.files("jpg") / "1.jpg", "srgb"),
        "`Capture`": lambda: partial(rl.Capture, s.levels, LAMPS, response="srgb"),
        "`Capture`, with a rig's black level": lambda: partial(
            rl.load_capture, s.files("jpg"), "srgb", rig=rl.Rig(LAMPS, black_level=0.002)
        ),
        "`capture.images`": lambda: partial(getattr, s.capture, "images"),
        "`capture.crop`": lambda: partial(s.capture.crop, np.s_[1:], np.s_[1:]),
        "`capture.aligned`": lambda: s.capture.aligned,
        "`capture.aligned`, given the shifts": lambda: partial(s.capture.aligned, shifts),
        "`check`": lambda: partial(rl.check, s.capture),
        "`recover`": lambda: partial(rl.recover, s.capture),
        "`recover`, least squares": lambda: partial(rl.recover, s.capture, "least_squares"),
        "`recover`, flattened": lambda: partial(rl.recover, s.capture, flatten=True),
        "`recover`, near lamps": lambda: partial(rl.recover, near()),
        "`Surface.from_height`": lambda: partial(rl.Surface.from_height, s.image),
        "`Surface.from_normals`": lambda: partial(rl.Surface.from_normals, s.normals),
        "`load_surface`": lambda: partial(rl.load_surface, s.normal_map()),
        "`normals`": of_fresh(lambda surface: surface.normals),
        "`curvature`": of_fresh(rl.Surface.curvature),
        "`height`": of_fresh(rl.Surface.height),
        "`height`, a few pixels masked": of_fresh(rl.Surface.height, s.specks),
        "`height`, within a disc": of_fresh(rl.Surface.height, s.disc),
        "`detrended_height`": lambda: s.surface.detrended_height,
        "`roughness`": lambda: s.surface.roughness,
        "`render`, the first": of_fresh(lambda surface: surface.render(RAKING)),
        "`render`, in colour": lambda: partial(s.surface.render, RAKING, colour=True),
        "`save_surface`": lambda: partial(rl.save_surface, s.surface, s.folder / "saved"),
        "`spectra`": lambda: partial(rl.spectra, s.surface),
        "`gaussian`": lambda: partial(rl.gaussian, s.image, 3),
        "`GaborBank.features`": lambda: partial(rl.GaborBank().features, s.image),
        "`montage`": lambda: partial(rl.montage, [s.image] * 8, "cells"),
        "`covariance`": lambda: partial(rl.covariance, *features()),
        "`LinearBayes.predict`": lambda: predicting(rl.LinearBayes),
        "`QuadraticBayes.predict`": lambda: predicting(rl.QuadraticBayes),
        "`segmentation.areas`": lambda: s.segmentation.areas,
        "`segmentation.overlay`": lambda: partial(s.segmentation.overlay, s.image),
        "`sample`": lambda: partial(sample, "oats", size=int(np.sqrt(s.image.size))),
    }


def commands(s):
    """The same for the commands, from start to exit."""

    def command(name, *arguments):
        output = s.folder / (f"{name}.png" if name in ("check", "relight") else f"{name}.out")
        return partial(fresh_command, output, name, *arguments)

    def capture(seed=1):
        return s.files("jpg", seed), "--response", "srgb"

    def segmenter():
        return s.made("train", *s.classes)

    def recognizer():
        return s.made("train", *s.classes, "--task", "recognize")

    def inspector():
        return s.made("train", *(s.files("jpg", seed) for seed in (2, 3)), *capture(4), "--task", "inspect")

    return {
        "`rakelight --version`": lambda: partial(run_command, "--version"),
        "`rakelight check`": lambda: command("check", *capture()),
        "`rakelight recover`": lambda: command("recover", *capture()),
        "`rakelight relight`": lambda: command("relight", *capture(), "--light", "30,70"),
        "`rakelight segment`": lambda: command("segment", segmenter(), s.files("jpg") / "1.jpg"),
        "`rakelight segment --capture`": lambda: command("segment", segmenter(), *capture(), "--capture"),
        "`rakelight recognize`": lambda: command("recognize", recognizer(), *capture()),
        "`rakelight inspect`": lambda: command("inspect", inspector(), *capture()),
    }


def fresh_command(output, *arguments):
    """Without the earlier results, which a batch would skip."""
    shutil.rmtree(output, ignore_errors=True)
    run_command(*arguments, "-o", output)


def survey():
    """The last column shows what is worth a look: few jobs need to read and write a plane so often."""
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        scenes = [Scene(shape, folder) for shape, folder in zip(SHAPES, (small, large), strict=True)]
        jobs = [functions(scene) | commands(scene) for scene in scenes]
        copy, rows = np.median(times(scenes[1].image.copy, 9)), []
        for name in jobs[0]:
            taken = [np.median(times(each[name](), 3, 0.2)) for each in jobs]
            rows.append([name, *map(ms, taken), figure(taken[1] / copy)])
    sizes = [f"{columns} x {rows}, ms" for rows, columns in SHAPES]
    return table(["8 colour photographs", *sizes, "the larger, in copies of a float image"], rows)
