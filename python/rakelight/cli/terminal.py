"""Text for the terminal. Names from files and folders are never taken for markup or control codes."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager


def printable(text: object) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr)


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[printable("-" if cell is None else cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def read_as(responses: Iterable[str]) -> str:
    """Which response the inputs were read with."""
    counts = Counter(responses)
    if len(counts) == 1:
        return f"read as {next(iter(counts))}"
    return "read as " + " and as ".join(f"{response} ({count})" for response, count in counts.items())


def command_line(command: str, path: object, **options: object) -> str:
    """To be pasted into a shell. An option that is True has no value, and a list repeats its option."""
    words = ["rakelight", command, str(path)]
    for name, value in options.items():
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{name.replace('_', '-')}", *([] if each is True else [str(each)])]
    return printable(subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words))


def wrote(*paths: object) -> str:
    return printable(f"wrote {', '.join(map(str, paths))}")


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """A bar on a terminal. Call what it yields with (done, total), or with anything else for a step."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)

        def step(*state: object) -> None:
            match state:
                case int(done), int(steps):
                    bar.update(task, completed=done, total=steps)
                case _:
                    bar.advance(task)

        yield step
