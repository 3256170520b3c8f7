"""From a photograph to a class map, and from a capture to a name."""

from itertools import count

import numpy as np
from threadpoolctl import threadpool_limits

import oracle
import peers
import rakelight as rl
from inputs import LIGHTS, captures, frame, segmenter
from kernels import rust_seconds
from rakelight.synthetic import MATERIALS, sample
from timing import figure, in_turns, ms, seconds, table, times

SHAPES = (512, 512), (1024, 1280), (2048, 2560)


def limit(transforms, traffic):
    """Seconds for transforms of these sizes at RustFFT's best rate, and to stream these bytes."""
    rate = rust_seconds()["FFT of 512"] / (512 * 9) / rl.get_threads()
    planes = np.zeros((3, 512, traffic // 16 // 512), np.float32) + 1
    [streaming] = seconds(lambda: peers.streamed(*planes, 1), rounds=1)
    return rate * sum(points * np.log2(points) for points in transforms) + streaming


def spread(taken, bound):
    return [
        ms(np.median(taken)),
        ms(np.percentile(taken, 99)),
        figure(np.median(taken) / bound) if bound else "",
    ]


@threadpool_limits.wrap(1, "blas")  # idle BLAS threads spin, and would slow the peers' transforms
def pipelines():
    label, rows, turns = peers.linear_labeller([each.image(0) for each in captures().values()]), [], count()
    for shape in SHAPES:
        image, features, shortcut = frame(shape), peers.fftw_features(shape), peers.narrow_band(shape, label)
        published, default = segmenter("gonzalez2002"), segmenter("default")
        calls = [
            ("gonzalez2002", lambda: published.segment(image, LIGHTS[0]), [2, 4, 8]),
            ("default, new light", lambda: default.segment(image, (next(turns) / 1000, 45)), None),
            ("default, light unknown", lambda: default.segment(image), None),
        ]
        others = [lambda: label(features(image)), lambda: shortcut(image)]
        measured = in_turns([call for _, call, _ in calls] + others, least=10, rounds=10)
        plain, narrow = map(np.median, measured[-2:])
        for (name, _, steps), taken in zip(calls, measured[:-2], strict=True):
            # Only the published method is bound by its transforms.
            bound = steps and limit(
                [image.size / 2, *[image.size / step**2 for step in steps] * 4], 6 * image.size
            )
            gains = [
                figure(plain / np.median(taken)),
                figure(narrow / np.median(taken)) if name == "gonzalez2002" else "",
            ]
            rows.append([name, f"{shape[1]} x {shape[0]}", *spread(taken, bound), *gains])
    return table(
        [
            "segmenter",
            "pixels",
            "median, ms",
            "99%, ms",
            "over the limit",
            "FFTW over ours",
            "narrow-band SciPy over ours",
        ],
        rows,
    )


@threadpool_limits.wrap(1, "blas")
def recognition():
    surfaces = [rl.recover(sample(name).capture()) for name in list(MATERIALS)[:30]]
    images, rows = sample("burlap", 1, 256).turned(40).capture().images, []
    templates = [np.sqrt(oracle.polar_power(each.crop(slice(256), slice(256)))) for each in surfaces]
    [plain] = seconds(
        lambda: oracle.wu_match(
            np.sqrt(oracle.polar_power(rl.recover(rl.Capture(images, LIGHTS[:3])))), templates, [0, 1], True
        )
    )
    for method, classes in ("wu2003", 30), ("default", 30), ("default", 300):
        known = {
            str(k): surfaces[k % 30].crop(*[slice(k // 30 * 3, k // 30 * 3 + 384)] * 2)
            for k in range(classes)
        }
        model = rl.Recognizer(method).fit(known)
        taken = times(lambda: model.recognize(rl.Capture(images, LIGHTS[:3])), least=300)
        rows.append(
            [
                method,
                classes,
                *spread(taken, limit([images[0].size / 2] * 3, 2 * images.nbytes)),
                figure(plain / np.median(taken)) if classes == 30 else "",
            ]
        )
    return table(
        ["recognizer", "classes", "median, ms", "99%, ms", "over the limit", "plain wu2003 over ours"], rows
    )
