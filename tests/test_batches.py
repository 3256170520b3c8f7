"""What `segment` and `inspect` keep in their folder over many runs: nothing is lost, repeated or unseen."""

import hashlib
import json
import os
import shutil
from contextvars import Context
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import rakelight as rl
from rakelight.cli.batch_tables import BatchTables
from rakelight.cli.jobs import InspectJob, SegmentJob
from rakelight.cli.records import Records
from rakelight.io.logs import Log
from scenes import NAMES, RING, mixture, piece, quantised, read, rows_of, write, write_capture

LIGHT = rl.Light(40, 50)


def frame(path, seed=20, holed=False):
    """Always of one size and date, as from a camera without a clock."""
    levels = quantised(piece("fracture2", seed, 128).photograph(LIGHT), np.uint8)
    levels[50:75, 50:75] *= not holed
    os.utime(write(Path(path), levels), (315532800, 315532800))
    return levels


def capture(seed):
    return piece("fracture2", seed, 128).capture(RING)


@pytest.fixture(scope="module")
def models(tmp_path_factory, segmenter):
    folder = tmp_path_factory.mktemp("models")
    rl.Inspector().fit([frame(folder / "frame.bmp", seed) for seed in range(8)]).save(folder / "frames.npz")
    rl.Inspector().fit([capture(seed) for seed in range(6)]).save(folder / "captures.npz")
    segmenter.save(folder / "classes.npz")
    return folder


@pytest.fixture
def inspect(cli, models):
    def run(*parts, code=0, model="frames.npz"):
        return cli("inspect", models / model, *parts, "-o", "out", code=code)

    return run


@pytest.fixture
def segment(cli, models):
    return lambda *images, code=0: cli("segment", models / "classes.npz", *images, "-o", "out", code=code)


def verdicts():
    return [(Path(row["part"]).stem, row["verdict"]) for row in rows_of("out/verdicts.csv")]


def files_with_areas():
    return [row["file"] for row in rows_of("out/areas.csv") if row["label"] == "0"]


def test_each_new_content_at_a_path_gains_one_row(inspect, models):
    for holed, code in (False, 0), (True, 3), (True, 3), (False, 0):
        frame("a.bmp", holed=holed)
        inspect("a.bmp", code=code)
    Path("out/a.overlay.png").unlink()
    inspect(Path("a.bmp").absolute())
    assert verdicts() == [("a", "pass"), ("a", "fail"), ("a", "pass")]
    failure, defects = rows_of("out/verdicts.csv")[1], rows_of("out/defects.csv")
    assert [row["id"] for row in defects] == [failure["id"]] * int(failure["defects"]) != []
    assert abs(datetime.now(UTC) - datetime.fromisoformat(failure["time"])).total_seconds() < 600
    digest = hashlib.sha256((models / "frames.npz").read_bytes()).hexdigest()
    assert failure["model"] == f"sha256:{digest[:16]}"


def test_another_model_of_the_same_name_and_date_is_not_done_before(cli, models):
    frame("a.bmp")
    for false_alarms in 0.01, 0.02:
        rl.load_model(models / "frames.npz").with_settings(false_alarms).save("m.npz")
        os.utime("m.npz", (315532800, 315532800))
        assert not cli("inspect", "m.npz", "a.bmp", "-o", "out")["parts"][0]["resumed"]
    assert len({row["model"] for row in rows_of("out/verdicts.csv")}) == 2


def test_a_frame_that_is_replaced_while_it_is_read_gets_no_verdict(inspect, monkeypatch):
    work = InspectJob.work

    def overtaken(*arguments):
        result = work(*arguments)
        frame("next.bmp", holed=True)
        Path("next.bmp").replace("a.bmp")
        return result

    frame("a.bmp")
    with monkeypatch.context() as patch:
        patch.setattr(InspectJob, "work", overtaken)
        inspect("a.bmp", code=2)
    inspect("a.bmp", code=3)
    assert verdicts() == [("a", "error"), ("a", "fail")]


@pytest.mark.parametrize(
    ("owner", "step", "calls"), [(Log, "add", 2), (Log, "add", 3), (Records, "write", 1)]
)
def test_a_run_that_is_stopped_between_any_two_steps_loses_and_repeats_nothing(
    inspect, monkeypatch, owner, step, calls
):
    for name in "abc":
        frame(f"in/{name}.bmp", holed=name == "b")
    real, left = getattr(owner, step), iter(range(calls))

    def stopped(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(json.JSONDecodeError):  # it prints nothing
        patch.setattr(owner, step, stopped)
        inspect("in", code=130)
    inspect("in", code=3)
    assert verdicts() == [("a", "pass"), ("b", "fail"), ("c", "pass")]
    assert len(rows_of("out/defects.csv")) == int(rows_of("out/verdicts.csv")[1]["defects"])


def test_an_empty_part_or_one_that_lacks_a_photograph_never_passes(inspect):
    for name in "1", "3", "4", "day2/5":
        write_capture(Path("line", name), capture(20).images, RING)
    for name in "2", "day2/6":
        Path("line", name).mkdir()
    Path("line/2/Thumbs.db").touch()
    Path("line/3/img2.png").unlink()
    rl.save_surface(piece("seeds", 0, 64).surface, "line/an earlier result")
    for _ in range(2):
        said = inspect("line", code=2, model="captures.npz")
    assert verdicts() == list(zip("123456", ["pass", "error", "error", "pass", "pass", "error"], strict=True))
    assert "lacks img2.png" in said["parts"][2]["error"]


def test_an_empty_folder_of_photographs_gets_a_row_and_the_rest_go_on(inspect):
    frame("b/b.bmp")
    Path("a").mkdir()
    inspect("a", "b", code=2)
    assert verdicts() == [("a", "error"), ("b", "pass")]


def test_a_new_stack_beside_another_does_not_make_that_one_new(inspect):
    import tifffile

    rl.save_rig(rl.Rig(tuple(RING)), "rig.json")
    Path("in").mkdir()
    for seed in 20, 21:
        tifffile.imwrite(f"in/{seed}.tif", quantised(capture(seed).images), photometric="minisblack")
        inspect(*sorted(Path("in").iterdir()), "--rig", "rig.json", model="captures.npz")
    assert verdicts() == [("20", "pass"), ("21", "pass")]


def test_archiving_an_input_deletes_nothing(segment):
    write_capture(Path("line/a"), piece(NAMES[0], 1, 128).capture(RING).images, RING)
    for name in "bc":
        frame(f"{name}.bmp")
    segment("line", "--capture")
    segment("b.bmp")
    before = {path: path.read_bytes() for path in Path("out").glob("*.*") if path.is_file()}
    Path("b.bmp").unlink()
    for path in sorted(Path("line/a").iterdir()):
        path.unlink()
        if path.name == "img3.png":
            segment("line", "--capture", code=2)
    segment("line", "--capture", code=2)
    assert {path: path.read_bytes() for path in before} == before
    segment("b.bmp", "c.bmp", code=2)
    assert files_with_areas() == [str(Path("line/a")), "b.bmp", "c.bmp"] and Path("out/b.labels.png").exists()


@pytest.mark.parametrize("first", ["segment", "inspect"])
def test_two_commands_share_a_folder(segment, inspect, first):
    frame("a.bmp")
    runs = {"segment": segment, "inspect": inspect}
    run_first = runs.pop(first)
    ((second, run_second),) = runs.items()
    run_first("a.bmp")
    before = {path: path.read_bytes() for path in Path("out").iterdir() if path.is_file()}
    run_second("a.bmp")
    assert all(path.read_bytes() == content for path, content in before.items())
    assert Path(f"out/a.{second}.overlay.png").exists()
    assert all('"resumed": true' in json.dumps(run("a.bmp")) for run in (run_first, run_second))


@pytest.mark.parametrize("first", ["segment", "inspect"])
def test_a_command_that_overtakes_the_other_on_one_stem_keeps_its_overlay(
    segment, inspect, monkeypatch, first
):
    frame("a.bmp")
    runs, jobs = {"segment": segment, "inspect": inspect}, {"segment": SegmentJob, "inspect": InspectJob}
    run_first, work = runs.pop(first), jobs[first].work
    ((second, run_second),) = runs.items()

    def overtaken(*arguments):
        Context().run(run_second, "a.bmp")
        return work(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(jobs[first], "work", overtaken)
        run_first("a.bmp")
    assert {path.name for path in Path("out").glob("*overlay*")} == {
        "a.overlay.png",
        f"a.{second}.overlay.png",
    }
    assert all('"resumed": true' in json.dumps(run("a.bmp")) for run in (run_first, run_second))


def test_areas_hold_the_latest_of_every_path_even_after_a_kill(segment, monkeypatch):
    for name, material in zip("abc", NAMES, strict=False):
        write(Path(f"{name}.png"), quantised(piece(material, 1, 128).photograph(LIGHT)))
    segment("a.png")
    header, *lines = Path("out/areas.csv").read_text().splitlines()
    Path("out/areas.csv").write_text("\n".join([f"{header},notes", f"{lines[0]},checked", *lines[1:]]))
    with monkeypatch.context() as patch:
        patch.setattr(BatchTables, "finish", lambda _: None)
        segment("b.png")
    shutil.copy("c.png", "a.png")
    segment(Path("a.png").absolute(), "c.png")
    rows = rows_of("out/areas.csv")
    assert files_with_areas() == ["a.png", "b.png", "c.png"] and rows[0]["notes"] == "checked"
    of_a, of_c = ([row["pixels"] for row in rows if row["file"] == name] for name in ("a.png", "c.png"))
    assert of_a == of_c


def test_the_regions_are_those_of_the_written_labels(segment):
    write(Path("a.png"), quantised(mixture(NAMES, LIGHT)[0]))
    inside = np.indices((256, 256))[1] % 128 < 110
    write(Path("mask.png"), inside.astype(np.uint8) * 255)
    segment("a.png", "--mask", "mask.png", "--pixel-size", 0.5)
    labels, regions = read("out/a.labels.png"), rows_of("out/regions.csv")
    assert len(regions) > len(NAMES)
    for area in rows_of("out/areas.csv"):
        numbers, count = ndimage.label((labels == int(area["label"]) % 256) & inside, np.ones((3, 3)))
        own = [row for row in regions if row["class"] == area["class"]]
        assert int(area["regions"]) == count and [int(row["region"]) for row in own] == [*range(1, count + 1)]
        sizes = sorted(np.bincount(numbers.ravel())[1:], reverse=True)
        assert [(int(row["pixels"]), float(row["area_mm2"])) for row in own] == [(n, n / 4) for n in sizes]


def as_an_earlier_release_left_it(task, table, text):
    """It had one record for each stem, and tables of the last run alone."""
    for path in Path("out/.rakelight", task).glob("*.json"):
        new = json.loads(path.read_text())
        result = {name: value for name, value in new["result"].items() if name != "rows"}
        source = ["0.1.0", "m.npz", 1, 1, new["item"]]
        old = {"source": source, "digest": new["digest"], "outputs": new["outputs"], "result": result}
        Path("out/.rakelight", path.name).write_text(json.dumps(old))
    shutil.rmtree(Path("out/.rakelight", task))
    Path("out", table).write_text(text)


def test_a_log_of_an_earlier_release_is_continued(inspect):
    for path, seed in ("monday/a.bmp", 20), ("tuesday/a.bmp", 21), ("b.bmp", 22):
        frame(path, seed)
    inspect("monday")
    as_an_earlier_release_left_it(
        "inspect", "verdicts.csv", "part,verdict,score,defects,fault\na.bmp,fail,2,1,\n"
    )
    assert "holds the results of" in inspect("tuesday", code=2)["error"]
    inspect("b.bmp")
    assert verdicts() == [("a", "fail"), ("b", "pass")]


def test_areas_of_an_earlier_release_are_continued_and_those_that_it_dropped_come_back(segment):
    for name in "abc":
        frame(f"{name}.bmp")
    segment("a.bmp", "b.bmp")
    old = f"file,label,class,pixels,percent,area_mm2\nb.bmp,0,{NAMES[0]},5,1,\n"
    as_an_earlier_release_left_it("segment", "areas.csv", old)
    segment("b.bmp", "c.bmp")
    assert [Path(name).name for name in files_with_areas()] == ["b.bmp", "a.bmp", "c.bmp"]


def test_the_options_of_inspect_reach_the_verdict_and_the_mask(inspect):
    frame("a.bmp", holed=True)
    score = inspect("a.bmp", code=3)["parts"][0]["score"]
    assert read("out/a.defects.png")[55:70, 55:70].all() and not read("out/a.defects.png")[:20].any()
    assert inspect("a.bmp", "--limit", 0.5, code=3)["parts"][0]["score"] == pytest.approx(2 * score, rel=0.01)
    for columns, code in (np.s_[40:], 3), (np.s_[96:], 0):
        region = np.zeros((128, 128), np.uint8)
        region[:, columns] = 255
        inspect("a.bmp", "--region", write(Path("region.png"), region), code=code)
    assert [verdict for _, verdict in verdicts()] == ["fail", "fail", "fail", "pass"]
