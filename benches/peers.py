"""The published pipeline as one would write it with other libraries, with all planning done beforehand."""

import os

import cv2
import numba
import numpy as np
import pyfftw
from scipy import fft, ndimage

import oracle
import rakelight as rl

CORES = os.cpu_count()
BANK = rl.GaborBank(border="wrap")


def fftw_features(shape):
    gains = list(oracle.gabor_gains(shape, BANK))
    plan = {"threads": CORES, "planner_effort": "FFTW_MEASURE", "overwrite_input": True}
    forward, inverse = (
        build(pyfftw.empty_aligned(shape, "c8"), **plan)
        for build in (pyfftw.builders.fft2, pyfftw.builders.ifft2)
    )
    to_half = pyfftw.builders.rfft2(pyfftw.empty_aligned(shape, "f4"), **plan)
    from_half = pyfftw.builders.irfft2(
        to_half.output_array, shape, threads=CORES, planner_effort="FFTW_MEASURE"
    )
    blur = (
        ndimage.fourier_gaussian(np.ones(to_half.output_shape, "f4"), BANK.smoothing, shape[1])
        / np.float32(np.prod(shape)) ** 2
    )

    def features(image):
        spectrum, out = forward(image), np.empty((len(gains), *shape), "f4")
        for plane, gain in zip(out, gains, strict=True):
            np.multiply(spectrum, gain, out=inverse.input_array)
            inverse.execute()
            np.abs(inverse.output_array, out=to_half.input_array)
            to_half.execute()
            np.multiply(to_half.output_array, blur, out=from_half.input_array)
            from_half.execute()
            plane[:] = from_half.output_array
        return out

    return features


def linear_labeller(images):
    """Trained on one image for each class."""
    samples = [BANK.features(image)[:, ::8, ::8].reshape(12, -1).T for image in images]
    moments = oracle.moments(
        np.vstack(samples).astype(float), np.repeat(range(len(samples)), len(samples[0]))
    )
    return lambda planes: (
        oracle.linear_scores(planes.reshape(12, -1).T, *moments).argmax(1).reshape(planes.shape[1:])
    )


def narrow_band(shape, label):
    """Our algorithm in SciPy and OpenCV: windows of the spectrum, and scores on a grid of 8 pixels."""
    plans = []
    for channel, gain in enumerate(oracle.gabor_gains(shape, BANK)):
        step, peak = 8 >> channel // 4, np.unravel_index(gain.argmax(), shape)
        rows, columns = (
            (at - side // step // 2 + np.arange(side // step)) % side
            for at, side in zip(peak, shape, strict=True)
        )
        plans.append((rows[:, None] * shape[1] + columns, gain[rows][:, columns] / step**2))

    def segment(image):
        spectrum, grid = fft.fft2(image, workers=CORES).ravel(), (shape[1] // 8, shape[0] // 8)
        cells = [
            cv2.resize(abs(fft.ifft2(spectrum[at] * gain)), grid, interpolation=cv2.INTER_AREA)
            for at, gain in plans
        ]
        labels = label(np.array([cv2.GaussianBlur(each, (0, 0), BANK.smoothing / 8) for each in cells]))
        return cv2.resize(labels.astype("u1"), shape[::-1], interpolation=cv2.INTER_NEAREST)

    return segment


@numba.njit(parallel=True)
def streamed(a, b, c, outputs):
    """Reads three planes and writes some, with next to no arithmetic: the speed of memory."""
    out = np.empty((outputs, *a.shape), np.float32)
    for y in numba.prange(len(a)):
        for k in range(outputs):
            for x in range(a.shape[1]):
                out[k, y, x] = a[y, x] + b[y, x] + c[y, x]
    return out
