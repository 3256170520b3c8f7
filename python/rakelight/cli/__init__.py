"""The `rakelight` command. Each command has a file of its own name."""

from __future__ import annotations

import os
import signal
import sys

from . import (
    calibrate,
    check,
    demo,
    evaluate,
    experiment,
    inspect,
    paint,
    recognize,
    recover,
    relight,
    segment,
    simulate,
    train,
    view,
)
from .frame import app, run, with_wildcards_expanded

__all__ = ["main"]

for _command in (
    demo.demo,
    simulate.simulate,
    check.check,
    calibrate.calibrate,
    recover.recover,
    relight.relight,
    view.view,
    paint.paint,
    train.train,
    segment.segment,
    recognize.recognize,
    inspect.inspect,
    evaluate.evaluate,
    experiment.experiment,
):
    app.command()(_command)


def main() -> None:
    # A run that is told to stop removes its drafts, as it does after Ctrl-C. The exit code is the shell's.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # The shells of Windows leave wildcards to the program.
    sys.exit(run(with_wildcards_expanded(sys.argv[1:]) if os.name == "nt" else sys.argv[1:]))
