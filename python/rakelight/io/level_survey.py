"""What a capture's levels mean, judged from a few pixels of each photograph: its response and its white."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from .. import _core
from ..arrays import RESPONSES, Array
from ..data.acquisition import Acquisition
from ..errors import InputError
from ..stereo.response import JUDGED_PIXELS, can_tell_response, misfit, winner
from .assembly import Assembly

_AGAINST_USUAL = 1.5
"""Deep files without a tag are seldom sRGB. Light that bounces can favour sRGB by up to this ratio."""
_DOME = 24
"""Lights from which a capture of JPEG files is taken for one of RTI."""


@dataclass(frozen=True)
class Verdict:
    """What the survey found."""

    acquisition: Acquisition
    residuals: dict[str, float] = field(default_factory=dict)
    """Of each response, where they were compared."""
    doubt: str | None = None
    """Why the response is only the usual one, where the user should know."""
    refusal: str | None = None
    """Why the response cannot be told. `acquisition` then has the one that fits better."""


class LevelSurvey:
    """Keeps a few pixels of each photograph as it is read."""

    def __init__(
        self, assembly: Assembly, response: str, white: float | None, pixel_size: float | None
    ) -> None:
        """`response` may be "auto", and `white` is as it was stated."""
        headers = [shot.header for shot in assembly.shots]
        deepest = max(headers, key=lambda header: header.dtype.itemsize)
        self._assembly, self._response = assembly, response
        self._stated = Acquisition(white_level=deepest.as_read(white), pixel_size=pixel_size)
        self._seeks_white = deepest.dtype == np.uint16 and not deepest.declared_white
        self._has_profile = any(header.profile is not None for header in headers)
        self._compares = response == "auto" and can_tell_response(shot.light for shot in assembly.shots)
        rows, columns = assembly.shape
        area = rows * columns if assembly.mask is None else np.count_nonzero(assembly.mask)
        step = max(int(np.sqrt(area / JUDGED_PIXELS)), 1)
        self._pixels = slice(min(step, rows) // 2, None, step), slice(min(step, columns) // 2, None, step)
        self._samples: dict[int, Array] = {}
        self._peaks: dict[int, int] = {}

    @property
    def needs_pixels(self) -> bool:
        """Whether the verdict depends on the photographs' levels."""
        return self._compares or self._seeks_white

    def note(self, index: int, levels: Array) -> None:
        """Takes the (H, W, 1 or 3) levels of the shot at `index`. Threads may call it at once."""
        if self.needs_pixels:
            self._samples[index] = levels[self._pixels].copy()
        if self._seeks_white and levels.dtype == np.uint16:
            self._peaks[index] = int(levels.max())

    def verdict(self) -> Verdict:
        """From the photographs that have been noted so far."""
        if self._response != "auto":
            return Verdict(self._acquisition(self._response))
        shots, residuals = self._assembly.shots, self._residuals() if self._compares else {}
        headers = [shot.header for shot in shots]
        usually_linear = not any(header.dtype == np.uint8 or header.is_tagged_srgb for header in headers)
        response = winner(residuals, len(self._samples)) if residuals else None
        if usually_linear and not (response and residuals["linear"] > _AGAINST_USUAL * residuals["srgb"]):
            response = "linear"
        if response:
            return Verdict(self._acquisition(response), residuals)
        if residuals and len(shots) >= _DOME and all(header.format == "jpeg" for header in headers):
            doubt = (
                "read as sRGB, which JPEG files usually are, although linear fits about as well; "
                "if the camera's gamma was off, use --response linear"
            )
            return Verdict(self._acquisition("srgb"), residuals, doubt)
        is_bytes = headers[0].dtype == np.uint8
        kind = "8-bit photographs" if is_bytes else "photographs with a colour profile or sRGB chunk"
        refusal = (
            f"{'the fit' if residuals else 'these lights'} cannot tell whether the response of these {kind} "
            "is linear or sRGB. Industrial cameras with gamma off give linear, and phones, webcams, raw "
            "converters and JPEG from other cameras give sRGB; state it with --response linear or "
            "--response srgb (response= in Python), or once for all in the rig"
        )
        better = min(residuals, key=residuals.__getitem__, default="linear")
        return Verdict(self._acquisition(better), residuals, refusal=refusal)

    def _acquisition(self, response: str) -> Acquisition:
        white = self._stated.white_level
        if self._peaks:
            sample = np.concatenate([self._samples[k].ravel() for k in sorted(self._peaks)])
            if white is None:
                # A converter that adds a profile also fills the range.
                white = _core.white_level(
                    sample, max(self._peaks.values()), response == "srgb", not self._has_profile
                )
            else:
                white = _core.stated_white_level(white, sample)
        return replace(self._stated, response=response, white_level=white)

    def _residuals(self) -> dict[str, float]:
        noted, small = sorted(self._samples), self._assembly.thinned(self._pixels)
        small = replace(small, shots=[small.shots[k] for k in noted])
        residuals = {}
        for response in RESPONSES:
            acquisition = replace(self._acquisition(response), pixel_size=None)
            try:
                capture = small.capture((self._samples[k] for k in noted), acquisition)
            except InputError:  # the lights that have been noted so far lie in one plane
                return {}
            residuals[response] = misfit(capture.sample(4 * JUDGED_PIXELS), capture.vectors, response)
        return residuals
