"""Accuracy, on simulated surfaces and on folders of real captures."""

import time
from itertools import product

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

import rakelight as rl
from rakelight.data.light import nearest
from rakelight.synthetic import MATERIALS, sample
from timing import figure, ms, table

TEST_LIGHTS = [
    rl.Light(tilt, slant) for tilt, slant in zip(range(25, 360, 60), (35, 45, 58) * 2, strict=True)
]


def clocked(call, *arguments):
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def forest(captures):
    """scikit-image's recipe for trainable segmentation, on 4,000 pixels of every training photograph."""

    def features(image):
        return multiscale_basic_features(image, sigma_min=1, sigma_max=16).reshape(image.size, -1)

    rng = np.random.default_rng(0)
    parts = [
        (rng.choice(features(image), 4000), k)
        for k, capture in enumerate(captures.values())
        for image in capture.images
    ]
    model = RandomForestClassifier(50, max_depth=14, n_jobs=-1, random_state=0)
    model.fit(np.vstack([X for X, _ in parts]), np.repeat([k for _, k in parts], 4000))
    return lambda image, _: model.predict(features(image)).reshape(image.shape)


def contenders(training, scenes):
    """Rows for each method, on scenes of (light, image, truth)."""

    def ours(method, told=True):
        model = rl.Segmenter(method).fit(training)
        return lambda image, light: model.segment(image, light if told else None).labels

    trainers = {
        "default": lambda: ours("default"),
        "default, light unknown": lambda: ours("default", False),
        "gonzalez2002": lambda: ours("gonzalez2002"),
        "random forest": lambda: forest(training),
    }
    for name, train in trainers.items():
        label, training_time = clocked(train)
        runs = [(*clocked(label, image, light), truth) for light, image, truth in scenes]
        error = np.mean([np.mean(labels != truth) for labels, _, truth in runs])
        yield [name, f"{100 * error:.1f}", figure(training_time), ms(np.median([run[1] for run in runs]))]


def simulated_scenes(names, turned=False):
    pieces, rng = [sample(name, 11) for name in names], np.random.default_rng(0)
    for k, light in enumerate(TEST_LIGHTS):
        lying = [piece.turned(rng.uniform(0, 360)) for piece in pieces] if turned else pieces
        yield light, *rl.montage([piece.photograph(light) for piece in lying], "cells", k)


def segmenters(real):
    names = list(MATERIALS)[1::4]
    rows = [
        ["8 simulated", *row]
        for row in contenders(
            {name: sample(name, 10).capture() for name in names}, list(simulated_scenes(names))
        )
    ]
    middles = {
        name: each.crop(*(slice(side // 2 - 128, side // 2 + 128) for side in each.shape))
        for name, each in real.items()
    }
    taken = {
        name: [nearest(each.lights, rl.Light(tilt, 45)) for tilt in (0, 90, 180, 270)]
        for name, each in middles.items()
    }
    rest = [each.select(set(range(len(each))) - set(taken[name])) for name, each in middles.items()]
    truth = np.repeat(np.arange(len(rest)), 256)
    scenes = [
        (light, np.hstack([each.image(nearest(each.lights, light)) for each in rest]), truth)
        for light in TEST_LIGHTS
    ]
    rows += [
        [f"{len(real)} real", *row]
        for row in contenders({name: each.select(taken[name]) for name, each in middles.items()}, scenes)
    ]
    return table(["materials", "method", "wrong pixels, %", "training, s", "labelling, ms"], rows)


def honesty():
    """Confidence, rejection and turned pieces, on four groups of eight simulated materials."""
    said, right, rejected, strange, turned = [], [], [], [], []
    for first in range(4):
        names = list(MATERIALS)[first::4]
        training = {name: sample(name, 10).capture() for name in names}
        model, half = (
            rl.Segmenter().fit(training),
            rl.Segmenter().fit({name: training[name] for name in names[::2]}),
        )
        for light, image, truth in simulated_scenes(names):
            result = model.segment(image, light)
            said.append(result.confidence)
            right.append(result.labels == truth)
            rejected.append(half.segment(image, light).labels < 0)
            strange.append(truth % 2 == 1)
        model = rl.Segmenter(any_rotation=True).fit(training)
        turned += [
            model.segment(image, light).labels != truth
            for light, image, truth in simulated_scenes(names, True)
        ]
    said, right, rejected, strange = map(np.array, (said, right, rejected, strange))
    rows = [
        ["wrong pixels", np.mean(~right)],
        ["wrong pixels, each piece turned, with `any_rotation`", np.mean(turned)],
    ]
    rows += [
        ["pixels of untrained materials rejected", rejected[strange].mean()],
        ["pixels of trained ones rejected beside them", rejected[~strange].mean()],
    ]
    for low, high in (0.55, 0.65), (0.75, 0.85), (0.85, 0.95), (0.98, 1):
        rows.append(
            [f"right, where the confidence is {low} to {high}", right[(said >= low) & (said <= high)].mean()]
        )
    return table(["measure", "percent"], [[name, f"{100 * share:.1f}"] for name, share in rows])


def held_out(real):
    rows = []
    for name, capture in real.items():
        errors, inside = np.zeros((2, 2)), ... if capture.mask is None else capture.mask
        for fold in range(4):
            known = capture.select(k for k in range(len(capture)) if k % 4 != fold)
            surfaces = rl.recover(known), rl.recover(known, "least_squares")
            for k in range(fold, len(capture), 4):
                errors += [
                    [
                        abs(each.render(capture.lights[k], shadows) - capture.image(k))[inside].mean()
                        for each in surfaces
                    ]
                    for shadows in ("self", "cast")
                ]
        rows.append(
            [
                name,
                len(capture),
                *(f"{error / len(capture):.4f}" for error in errors[0]),
                *(f"{ratio:.3f}" for ratio in errors[:, 0] / errors[:, 1]),
            ]
        )
    return table(["capture", "lights", "robust", "least squares", "ratio", "ratio with cast shadows"], rows)


def turned_halves(real):
    """Turns by interpolation, with the lights turned alike."""
    from scipy import ndimage

    training = {
        name: each.select(range(0, len(each), 2)).crop(slice(None), slice(each.shape[1] // 2))
        for name, each in real.items()
    }
    models = {method: rl.Recognizer(method).fit(training) for method in ("default", "wu2003")}
    answers = {method: [] for method in models}
    for (name, whole), angle in product(real.items(), (0, 35, 80, 150)):
        half = whole.select(range(1, len(whole), 2)).crop(slice(None), slice(whole.shape[1] // 2, None))
        inside = ndimage.rotate(np.ones(half.shape), angle, order=1) > 0.999
        images = [ndimage.rotate(image, angle, order=3, mode="nearest") for image in half.images]
        query = rl.Capture(images, [light.turned(angle) for light in half.lights], inside)
        for method, model in models.items():
            match = model.recognize(query)
            answers[method].append([match.name == name, match.name is None, match.name not in (name, None)])
    return table(
        ["method", "queries", "right", "answered None", "wrong"],
        [[method, len(rows), *np.sum(rows, 0)] for method, rows in answers.items()],
    )
