"""Line-scan images of any length. The oracle is the planted flaw, and the same place in a short frame."""

import csv
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import tifffile

import rakelight as rl
from rakelight.models.photographs import as_file
from rakelight.synthetic import flawed, sample
from scenes import RING, quantised, read, write

WIDTH, PIECE = 96, 512


@cache
def images(seed, flaw=None):
    """Under each lamp: a piece that has its flaw in the middle."""
    piece = sample("fracture4", seed, PIECE)
    piece = flawed(piece, flaw, PIECE // 2, WIDTH // 2, 10, 2) if flaw else piece
    return quantised(piece.capture(RING).images[:, :, :WIDTH], np.uint8)


def web(lines, flaw_at=None):
    """A photograph of a piece that is mirrored over and over. A flaw has the same surroundings anywhere."""
    before = 0 if flaw_at is None else -(flaw_at - PIECE // 2) % (2 * PIECE)
    levels = np.pad(images(20)[0], [(0, before + lines), (0, 0)], "symmetric")[before : before + lines]
    if flaw_at is not None:
        levels[flaw_at - 5 : flaw_at + 5, WIDTH // 2 - 5 : WIDTH // 2 + 5] //= 8
    return levels


def good_parts():
    return [part for seed in (0, 1) for part in np.split(images(seed), 4, 1)]


@pytest.fixture(scope="module")
def inspector():
    return rl.Inspector().fit([part[0] for part in good_parts()])


def summary(result):
    return result.score, [(each.row, each.column, each.area, each.strength) for each in result.defects]


def test_a_defect_keeps_its_strength_at_any_length_and_with_per_length_its_score(inspector):
    found = {
        per_length: [inspector.with_settings(per_length=per_length).inspect(web(n, 100)) for n in (256, 8192)]
        for per_length in (0, 50_000)
    }
    short, long = found[0]
    assert long.score < 0.9 * short.score
    assert found[50_000][0].score == pytest.approx(found[50_000][1].score, rel=0.06)
    assert found[50_000][0].score < long.score
    own = inspector.inspect(web(128, 64)).defects[0]
    assert own.strength == pytest.approx(own.score, rel=1e-5)
    strengths = [result.defects[0].strength for results in found.values() for result in results]
    assert strengths == pytest.approx([strengths[0]] * 4, rel=0.06)
    assert inspector.with_settings(0.2, limit=1.5).inspect(web(128, 64)).defects[0].strength == own.strength


@pytest.mark.parametrize("line", [30, *range(1088, 1312, 32), 2590])
def test_a_defect_is_listed_once_and_whole_wherever_the_stretches_meet(inspector, line):
    result, (own,) = inspector.inspect(web(2620, line)), inspector.inspect(web(256, 128)).defects
    (defect,) = result.defects
    assert (defect.row, defect.area) == pytest.approx((own.row - 128 + line, own.area), abs=12)
    assert abs(defect.row - line) < 2 and line in result.pictured
    assert result.mask.sum() == defect.area and result.mask[line, WIDTH // 2]
    assert result.map.shape == (2620, WIDTH) and result.map.min() > 0 and result.map[line].max() > 1


def test_the_verdicts_do_not_depend_on_the_blocks(inspector):
    levels, model = web(3000, 1160), inspector.with_settings(per_length=1e5)
    whole = model.inspect(levels)
    for size in 7, 1280, 3000:
        strip, buffer, stretches = model.strip(), np.empty((size, WIDTH), np.uint8), []
        for block in np.split(levels, range(size, len(levels), size)):
            buffer[: len(block)] = block  # as a camera writes again and again to one place
            stretches += strip.add(buffer[: len(block)])
        stretches.append(strip.finish())
        assert np.array_equal(np.concatenate([each.map for each in stretches]), whole.map)
        assert np.array_equal(np.concatenate([each.mask for each in stretches]), whole.mask)
        (failed,) = (each for each in stretches if not each.passed)
        assert summary(failed) == summary(whole) and failed.first_line == whole.pictured.start > 0
        assert np.array_equal(failed.overlay(), whole.overlay())
    with pytest.raises(rl.InputError, match="finished"):
        strip.add(levels)


def test_a_streak_is_followed_along_the_web_and_a_fault_hides_no_defect_elsewhere(inspector):
    streaked = web(4000)
    streaked[500:3500, 40:44] //= 4
    assert inspector.inspect(streaked).mask[520:3480, 41].mean() > 0.95
    levels = web(6000, 300)
    levels[3000:] = 0
    result = inspector.inspect(levels)
    assert result.fault.name == "blank frame" and f"lines {result.pictured.start} to" in result.fault.message
    assert 2000 < result.pictured.start < 4200 and any(abs(each.row - 300) < 2 for each in result.defects)


def test_a_strip_of_captures_in_colour_gives_depths_in_millimetres():
    def capture(levels):
        return rl.Capture(np.uint8(levels[..., None] * (1, 0.9, 0.8)), RING, pixel_size=0.05)

    model = rl.Inspector(per_length=1000).fit([capture(part) for part in good_parts()])
    assert "lengths of 1,000 mm" in model.summary()
    levels = np.concatenate([images(20), images(20)[:, ::-1][[0, 3, 2, 1]], images(20, "dent")], 1)
    (defect,), (own,) = (model.inspect(capture(each)).defects for each in (levels, levels[:, -PIECE:]))
    assert (defect.kind, defect.y) == ("dent", pytest.approx(own.y + 2 * PIECE * 0.05, abs=0.02))
    assert (defect.depth, defect.score) == pytest.approx((own.depth, own.score), rel=0.03)
    # In millimetres or in lines, the same length of web has the same limit.
    in_lines = rl.Inspector(per_length=20_000).fit([rl.Capture(part, RING) for part in good_parts()])
    in_mm = rl.Inspector(per_length=1000).fit(
        [rl.Capture(part, RING, pixel_size=0.05) for part in good_parts()]
    )
    assert in_lines.inspect(part := rl.Capture(levels, RING)).score == in_mm.inspect(part).score


def test_a_region_of_whole_columns_holds_for_any_length(inspector):
    levels, columns = web(2000, 1500), np.ones((128, WIDTH), bool)
    columns[:, 80:] = False
    levels[:, 84:] = 0
    for part in levels, levels[1400:1700]:
        assert len(inspector.with_settings(region=columns).inspect(part).defects) == 1
    columns[0] = False
    with pytest.raises(rl.InputError, match="whole columns"):
        inspector.with_settings(region=columns, per_length=1e4).strip()


def test_what_cannot_be_a_strip_is_refused(inspector, tmp_path):
    with pytest.raises(rl.InputError, match="per_length"):
        inspector.strip()
    with pytest.raises(rl.InputError, match="per_length"):
        inspector.with_settings(per_length=-1)
    inspector.with_settings(per_length=1e4).save(tmp_path / "web.npz")
    strip = rl.load_model(tmp_path / "web.npz").strip()
    strip.add(levels := web(100))
    for block, cause in [
        (levels[:, 1:], "width"),
        (np.uint16(levels), "bits"),
        (rl.Photograph(levels, mask=levels > 99), "mask"),
    ]:
        with pytest.raises(rl.InputError, match=cause):
            strip.add(block)
    assert summary(strip.finish()) == summary(inspector.with_settings(per_length=1e4).inspect(levels))


def test_a_strip_does_not_go_on_after_a_block_has_failed_halfway(inspector):
    strip = inspector.with_settings(per_length=1e4).strip()
    with pytest.raises(rl.InputError, match="must be a photograph"):
        strip.add(rl.Capture(np.tile(images(20), (1, 3, 1)), RING))
    with pytest.raises(rl.InputError, match="some lines have no verdict"):
        strip.finish()


@pytest.mark.parametrize("name", ["web.png", "web.bmp", "web.pgm", "web.tif", "tiled.tif"])
def test_a_file_that_is_read_in_bands_gives_the_verdict_of_its_levels(inspector, tmp_path, monkeypatch, name):
    monkeypatch.setattr("rakelight.io.images._BAND_BYTES", 30_000)
    levels = web(2000, 1500)
    if name == "tiled.tif":
        tifffile.imwrite(tmp_path / name, levels, tile=(48, 64))
    else:
        write(tmp_path / name, levels)
    found, expected = inspector.inspect(tmp_path / name), inspector.inspect(levels)
    assert summary(found) == summary(expected) and np.array_equal(found.overlay(), expected.overlay())
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-5000])
    with pytest.raises(rl.InputError, match=f"{name}.*damaged"):
        inspector.inspect(tmp_path / name)


def test_a_tiff_may_have_millions_of_lines_unless_it_is_read_whole(tmp_path):
    tifffile.memmap(tmp_path / "web.tif", shape=(6_000_000, WIDTH), dtype=np.uint8)[-1] = 7
    file = as_file(tmp_path / "web.tif", rl.Acquisition())
    assert file.lines(range(5_999_998, 6_000_000)).levels.tolist() == [[0] * WIDTH, [7] * WIDTH]
    with pytest.raises(rl.InputError, match="500 megapixels"):
        file.read()


PEAK = """
import sys, rakelight as rl
from rakelight.cli.frame import run
assert run(["inspect", "model.npz", sys.argv[1], "-o", "out", "--per-length", "1e6"]) == 3
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_the_command_takes_no_more_memory_for_a_longer_strip(inspector, tmp_path):
    inspector.save(tmp_path / "model.npz")
    peaks = []
    for lines in 4000, 180_000:
        tifffile.imwrite(tmp_path / f"{lines}.tif", np.float32(web(lines, lines - 1000) / 255))
        printed = subprocess.check_output([sys.executable, "-c", PEAK, f"{lines}.tif"], cwd=tmp_path)
        peaks.append(int(printed.split()[-1]) * 1024)
    # The longer one has 68 MB more of levels alone.
    assert peaks[1] - peaks[0] < 20e6
    with (tmp_path / "out/defects.csv").open(newline="") as file:
        short, long = csv.DictReader(file)
    assert float(long["row"]) == pytest.approx(179_000, abs=2)
    assert float(long["score"]) == pytest.approx(float(short["score"]), rel=0.06)
    assert float(long["strength"]) > float(long["score"])
    scores, mask = (read(tmp_path / f"out/180000.{kind}") for kind in ("map.tif", "defects.png"))
    assert scores.shape == mask.shape == (22_500, 12) and mask.flat[scores.argmax()] == 255
