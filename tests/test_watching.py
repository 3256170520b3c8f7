"""`--watch` takes each item once, and only when it is whole, whenever it is killed."""

import json
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import watchfiles

import rakelight as rl
from rakelight.cli import arrivals, watching
from rakelight.cli.batch_tables import BatchTables
from rakelight.cli.records import Records
from rakelight.io.logs import Log
from scenes import RING, piece, quantised, rows_of, write, write_capture
from watches import Watch

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open")
SETTLED, OVERDUE = 2.5, 25
"""Seconds."""


def levels(seed=20):
    return quantised(piece("fracture2", seed, 64).photograph((40, 50)), np.uint8)


def frame(path, seed=20):
    return write(Path(path), levels(seed))


def capture(seed=20):
    return piece("fracture2", seed, 64).capture(RING)


@pytest.fixture(scope="module")
def models(tmp_path_factory, segmenter):
    folder = tmp_path_factory.mktemp("models")
    rl.Inspector().fit([levels(seed) for seed in range(8)]).save(folder / "inspect.npz")
    rl.Inspector().fit([capture(seed) for seed in range(6)]).save(folder / "captures.npz")
    segmenter.save(folder / "segment.npz")
    return folder


@pytest.fixture
def watch(cli, models, monkeypatch):
    """Watches in/ while a `story` goes on, and gives the lines. The story yields the seconds that pass.

    The clock is the story's own, and the folder is searched so often that no event is waited for.
    """
    Path("in").mkdir()
    clock = SimpleNamespace(now=0)
    for module in arrivals, watching:
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)

    def run(task, story, *options, model=None, output="out", code=143):
        def changes(*_, **__):
            yield set()
            for seconds in story:
                for step in 0, seconds:
                    clock.now += step
                    yield from [set()] * 5
            signal.raise_signal(signal.SIGTERM)
            yield set()

        monkeypatch.setattr(watchfiles, "watch", changes)
        model = models / f"{model or task}.npz"
        printed, _ = cli(task, model, "in", "--watch", "-o", output, *options, code=code, text=True)
        return list(map(json.loads, printed.splitlines()))

    return run


def done(task="inspect"):
    """The name in each item's row."""
    if not (table := Path("out", "verdicts.csv" if task == "inspect" else "areas.csv")).exists():
        return []
    return [
        Path(row.get("part") or row["file"]).name for row in rows_of(table) if row.get("label", "0") == "0"
    ]


def names(lines):
    return [Path(line["file"]).name for line in lines]


@pytest.mark.parametrize("task", ["inspect", "segment"])
def test_a_watch_gives_the_tables_and_the_files_of_a_batch(watch, cli, models, task):
    def story():
        frame("in/b.png", 21)
        yield SETTLED
        assert done(task) == ["a.png", "b.png"]

    frame("in/a.png")
    lines = watch(task, story())
    assert watch(task, [OVERDUE]) == []
    *_, entries = (
        each
        for each in cli(task, models / f"{task}.npz", "in", "-o", "batch").values()
        if each and isinstance(each, list)
    )
    assert [line.get("score") for line in lines] == [entry.get("score") for entry in entries]
    for path in Path("batch").glob("[!.]*"):
        if path.suffix == ".csv":
            ours, theirs = (
                [row | {"time": ""} for row in rows_of(folder / path.name)]
                for folder in (Path("out"), path.parent)
            )
            assert ours == theirs
        elif path.suffix == ".png":
            assert Path("out", path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".pgm"])
def test_a_file_that_grows_is_taken_once_it_is_whole(watch, suffix):
    whole = frame(f"whole{suffix}").read_bytes()

    def story():
        for length in 0, 20, len(whole) // 2, len(whole) - 20, len(whole) - 1, len(whole):
            assert not done()
            Path(f"in/a{suffix}").write_bytes(whole[:length])
            yield SETTLED

    (line,) = watch("inspect", story())
    assert line["passed"]


@linux
def test_a_file_is_not_taken_while_it_is_open_and_at_once_when_it_is_closed(watch):
    whole = frame("whole.bmp").read_bytes()

    def story():
        with Path("in/a.bmp").open("wb", buffering=0) as file:
            file.truncate(len(whole))  # it can be read, with a black half
            file.write(whole[: len(whole) // 2])
            yield OVERDUE
            file.write(whole[len(whole) // 2 :])
        yield 0.1

    (line,) = watch("inspect", story())
    assert line["passed"]


def test_a_file_from_another_machine_is_taken_when_it_has_settled(watch, monkeypatch):
    def story():
        frame("in/a.png")
        yield 1
        assert not done()
        yield SETTLED

    mounts = [
        SimpleNamespace(mountpoint=at, fstype=kind) for at, kind in ((str(Path.cwd()), "cifs"), ("/", "ext4"))
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert names(watch("inspect", story())) == ["a.png"]


@pytest.mark.parametrize("list_first", [True, False])
@pytest.mark.parametrize("task", ["inspect", "segment"])
def test_a_capture_is_taken_when_all_its_files_are_there(watch, task, list_first):
    files = sorted(write_capture(Path("whole"), capture().images, RING).iterdir(), reverse=list_first)

    def story():
        Path("in/part").mkdir()
        for file in files:
            yield SETTLED
            assert not done(task) and not list(Path("out").glob("*.png"))
            shutil.copy(file, "in/part")
        yield SETTLED

    lines = watch(task, story(), model="captures") if task == "inspect" else watch(task, story(), "--capture")
    assert names(lines) == done(task) == ["part"] and "error" not in lines[0]


def test_what_stays_unreadable_gets_one_error_and_holds_nothing_up(watch):
    def story():
        Path("in/a.png").write_bytes(b"no picture")
        frame("in/b.png")
        yield SETTLED
        assert done() == ["b.png"]
        yield OVERDUE

    assert ["error" in line for line in watch("inspect", story())] == [False, True]
    assert watch("inspect", [OVERDUE]) == [] and done() == ["b.png", "a.png"]


def test_only_photographs_are_taken_even_among_the_results(watch):
    def story():
        for name in ".a.png", "a.png.part", "notes.txt", "a.CR2":
            shutil.copy(frame("whole.png"), Path("in", name))
        yield SETTLED
        Path("in/a.png.part").rename("in/a.png")
        yield from (SETTLED, OVERDUE)

    write(Path("in/region.png"), np.full((64, 64), 255, np.uint8))
    assert names(watch("inspect", story(), "--region", "in/region.png", output="in")) == ["a.png"]


def test_items_of_one_stem_keep_their_own_results(watch):
    def story():
        frame("in/a.tif", 22)
        yield SETTLED

    frame("in/a.png"), frame("in/a.bmp", 21)
    assert len({line["outputs"]["overlay"] for line in watch("inspect", story())}) == 3
    assert watch("inspect", [SETTLED]) == []


def test_what_a_batch_has_done_under_longer_stems_is_not_done_again(watch, cli, models):
    frame("in/a.png"), frame("in/a.bmp", 21)
    cli("segment", models / "segment.npz", "in", "-o", "out")
    assert watch("segment", [SETTLED]) == [] and done("segment") == ["a.bmp", "a.png"]


def test_the_areas_are_written_anew_only_when_a_path_has_new_content(watch, monkeypatch):
    finish, finished = BatchTables.finish, []
    monkeypatch.setattr(BatchTables, "finish", lambda tables: finished.append(finish(tables)))

    def story():
        for seed, name in enumerate("aba"):
            assert not finished
            frame(f"in/{name}.png", seed)
            yield SETTLED

    *_, last = watch("segment", story())
    assert done("segment") == ["a.png", "b.png"]
    areas = [int(row["pixels"]) for row in rows_of("out/areas.csv") if row["file"] == last["file"]]
    assert areas == [area["pixels"] for area in last["areas"]]


@pytest.mark.parametrize("task", ["inspect", "segment"])
@pytest.mark.parametrize(("owner", "step"), [(Log, "_write"), (Records, "write"), (watching, "_say")])
def test_a_watch_that_dies_before_any_step_loses_and_repeats_nothing(watch, monkeypatch, task, owner, step):
    real, left = getattr(owner, step), iter([1])

    def dying(*arguments):
        if not next(left, None):
            raise KeyboardInterrupt
        real(*arguments)

    for name in "abc":
        frame(f"in/{name}.png")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, dying)
        lines = watch(task, [SETTLED], code=130)
    assert names(lines + watch(task, [SETTLED])) == done(task) == ["a.png", "b.png", "c.png"]


@pytest.mark.parametrize(
    "name", ["a.png", pytest.param("pr\udcfcf.png", marks=linux)], ids=["event", "not UTF-8"]
)
def test_the_library_tells_of_a_frame_or_else_the_search_does(cli, models, monkeypatch, name):
    Path("in").mkdir()
    if name.isascii():
        monkeypatch.setattr(watching._Watcher, "_search_on", lambda _: None)
    # It comes when the command says that it is watching.
    monkeypatch.setattr(watching, "complain", lambda _: frame("whole.png").rename(Path("in", name)))
    monkeypatch.setattr(watching, "_say", lambda _: signal.raise_signal(signal.SIGINT))
    cli("inspect", models / "inspect.npz", "in", "--watch", "--settle", 0, "-o", "out", code=130, text=True)
    assert len(done()) == 1


@linux
@pytest.mark.parametrize("task", ["inspect", "segment"])
def test_each_frame_has_one_row_and_a_line_after_two_kills(models, tmp_path, monkeypatch, task):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    whole, expected = frame("whole.png"), [f"{k:02}.png" for k in range(60)]
    with Watch(task, models / f"{task}.npz", "in", "-o", "out") as run:
        for first in 0, 20, 40:
            for name in expected[first : first + 20]:
                shutil.copy(whole, Path("in", name))
            if first < 40:
                run.wait_for(lambda first=first: len(run.lines) > first + 5)
                run.stop(signal.SIGKILL)
                run.start()
        run.wait_for(lambda: set(names(run.lines[:])) == set(expected))
        assert run.stop(signal.SIGTERM) == 143
    assert sorted(done(task)) == expected and len({line["id"] for line in run.lines}) == len(expected)
