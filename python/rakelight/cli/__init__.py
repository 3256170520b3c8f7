"""The `rakelight` command."""

from __future__ import annotations

import sys

from . import classify, rigs, showcase, surfaces, training
from .frame import app, run

__all__ = ["main"]

for _command in (
    showcase.demo,
    showcase.simulate,
    rigs.check,
    rigs.calibrate,
    surfaces.recover,
    surfaces.relight,
    training.train,
    classify.segment,
    classify.recognize,
    showcase.experiment,
):
    app.command()(_command)


def main() -> None:
    sys.exit(run(sys.argv[1:]))
