"""Verdicts and defects on simulated materials, where the planted flaw is the oracle."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rakelight as rl
from rakelight.io import inspections
from rakelight.io.archives import Archive, read_archive, write_archive
from rakelight.models.inspecting import good_parts, learning
from rakelight.models.inspecting.limit import HeldOut, Tail, strays_among
from rakelight.synthetic import Camera, flawed, sample

LAMPS = [(0, 45), (90, 45), (180, 45), (270, 45)]
MATERIAL, SIDE = "fracture4", 160


def piece(seed=20, **options):
    return sample(MATERIAL, seed, SIDE, **options)


def dented(seed=20):
    return flawed(piece(seed), "dent", 70, 90).capture(LAMPS)


@pytest.fixture(scope="module")
def good():
    return [piece(seed).capture(LAMPS) for seed in range(8)]


@pytest.fixture(scope="module")
def inspector(good):
    return rl.Inspector().fit(good)


@pytest.fixture(scope="module")
def photographs():
    return [sample("linen", seed, 256).photograph((40, 30))[: 150 + 9 * seed] for seed in range(8)]


def test_good_parts_pass_whatever_their_size_and_exposure(inspector):
    assert not inspector.has_layout and not inspector.strays
    for seed, side, gain in (30, 160, 1), (31, 33, 0.7), (32, 257, 1.3), (33, 600, 1):
        result = inspector.inspect(
            rl.Capture(sample(MATERIAL, seed, side).capture(LAMPS).images * gain, LAMPS)
        )
        assert result.passed and result.defects == ()
        assert result.map.shape == (side, side) and result.map.max() == result.score


@pytest.mark.parametrize(
    ("flaw", "radius", "kind"),
    [
        ("dent", 10, "dent"),
        ("bump", 10, "bump"),
        ("stain", 2, "mark"),
        ("stain", 55, "mark"),
        ("wear", 24, "texture"),
    ],
)
def test_a_flaw_is_one_defect_of_its_kind_place_and_size(inspector, flaw, radius, kind):
    result = inspector.inspect(flawed(piece(), flaw, 70, 90, radius).capture(LAMPS))
    (defect,) = result.defects
    assert not result.passed and defect.kind == kind and defect.score == result.score
    assert np.hypot(defect.row - 70, defect.column - 90) < 1 + radius / 8
    # A squared cosine has a quarter of its depth at two thirds of its radius.
    # The lens and the smoothing make a point about three pixels wide.
    across = np.hypot(4 / 3 * radius, 3)
    assert defect.length == pytest.approx(across, rel=0.3)
    assert np.sqrt(defect.area * 4 / np.pi) == pytest.approx(across, rel=0.3)
    assert np.hypot(*(defect.outline - (70, 90)).T).mean() == pytest.approx(across / 2, rel=0.3)


def test_a_scratch_is_long_and_narrow(inspector):
    (defect,) = inspector.inspect(flawed(piece(), "scratch", 80, 80, 15, 1.5).capture(LAMPS)).defects
    assert defect.kind == "dent" and 40 < defect.length < 90 and defect.area < 8 * defect.length


@pytest.mark.parametrize("radius", [8, 14, 24])
def test_depth_and_place_are_in_millimetres(inspector, radius):
    images = flawed(piece(), "dent", 70, 90, radius).capture(LAMPS).images
    result = inspector.inspect(rl.Capture(images, LAMPS, pixel_size=0.05))
    (defect,) = result.defects
    assert result.unit == "mm" and defect.depth == pytest.approx(0.4 * radius * 0.05, rel=0.15)
    assert (defect.x, defect.y) == pytest.approx((4.525, 3.525), abs=0.1)


def test_defects_are_listed_apart_and_small_ones_or_those_outside_the_region_are_ignored(inspector):
    part = flawed(flawed(piece(), "dent", 50, 40, 14), "stain", 110, 120, 3).capture(LAMPS)
    assert sorted(defect.kind for defect in inspector.inspect(part).defects) == ["dent", "mark"]
    assert [defect.kind for defect in inspector.with_settings(smallest=10).inspect(part).defects] == ["dent"]
    assert inspector.with_settings(smallest=40).inspect(part).passed
    region = np.zeros((SIDE, SIDE), bool)
    region[:, 80:] = True
    result = inspector.with_settings(region=region).inspect(part)
    assert [defect.kind for defect in result.defects] == ["mark"] and not result.map[:, :64].any()


def test_what_lies_outside_a_mask_does_not_matter(good):
    disc = np.hypot(*(np.indices((SIDE, SIDE)) - 80)) < 70
    masked = rl.Inspector().fit([rl.Capture(each.images, LAMPS, disc) for each in good])
    images = piece().capture(LAMPS).images
    plain, cluttered = (masked.inspect(rl.Capture(each, LAMPS, disc)) for each in (images, images * disc))
    assert plain.passed and cluttered.score == pytest.approx(plain.score, abs=0.02)
    assert not masked.inspect(rl.Capture(dented().images, LAMPS, disc)).passed


def test_a_flawed_or_dark_good_part_is_left_out(good):
    dark = rl.Capture(good[0].images * [[[1]], [[0.02]], [[1]], [[1]]], LAMPS)
    with pytest.warns(rl.InputWarning, match="good parts 3, 10"):
        inspector = rl.Inspector().fit([*good[:2], dented(21), *good[2:], dark])
    assert inspector.strays == (2, 9) and not inspector.inspect(dented()).passed


def test_a_fault_of_the_rig_is_named_and_never_passes(inspector):
    images = piece().capture(LAMPS).images
    noise = np.random.default_rng(0).normal(0, 0.0005, images.shape)
    frames = {
        "dead lamp": [images * [[[1]], [[1]], [[0.05]], [[1]]]],
        "blank frame": [0 * images, 0 * images + 1, abs(noise), 0.4 + noise],
        "exposure": [images / 6],
        "lost focus": [piece(camera=Camera(blur=2.5)).capture(LAMPS).images],
    }
    for name, stacks in frames.items():
        for stack in stacks:
            result = inspector.with_settings(smallest=1000).inspect(rl.Capture(stack, LAMPS))
            assert (result.fault.name, result.passed, result.defects) == (name, False, ())
            assert np.isfinite(result.map).all()
    assert "photograph 3" in inspector.inspect(rl.Capture(frames["dead lamp"][0], LAMPS)).fault.message


@pytest.mark.parametrize("name", ["fracture1", "linen", "oats"])
def test_another_material_fails(inspector, name):
    assert not inspector.inspect(sample(name, 0, SIDE).capture(LAMPS)).passed


def test_photographs_of_any_sizes_as_arrays_or_files(photographs, tmp_path):
    def saved(name, image):
        Image.fromarray(np.uint8(255 * image.clip(0, 1) ** (1 / 2.2))).save(tmp_path / name)
        return tmp_path / name

    clean = sample("linen", 20, 200)
    tests = [each.photograph((40, 30)) for each in (clean, flawed(clean, "stain", 60, 140))]
    from_files = rl.Inspector().fit([saved(f"{k}.png", each) for k, each in enumerate(photographs)])
    for inspector, parts in (
        (rl.Inspector().fit(iter(photographs)), tests),
        (from_files, [saved("good.png", tests[0]), saved("bad.png", tests[1])]),
    ):
        assert not inspector.takes_captures and inspector.inspect(parts[0]).passed
        (defect,) = inspector.inspect(parts[1]).defects
        assert (defect.kind, defect.depth) == ("mark", None)


def test_a_change_of_colour_alone_is_a_mark(photographs):
    rng = np.random.default_rng(0)

    def tinted(image, tint=0):
        colour = np.add(np.multiply.outer(tint + 0 * image, [1, -0.2126 / 0.7152, 0]), [0.9, 0.8, 0.6])
        return image[..., None] * colour + rng.normal(0, 0.003, colour.shape)

    inspector, image = (
        rl.Inspector().fit(map(tinted, photographs)),
        sample("linen", 20, 160).photograph((40, 30)),
    )
    spot = 0.1 * np.exp(-(np.hypot(*(np.indices(image.shape) - 80)) ** 2) / 72)
    assert inspector.inspect(tinted(image)).passed
    assert [(d.kind, round(d.row)) for d in inspector.inspect(tinted(image, spot)).defects] == [("mark", 80)]
    with pytest.raises(rl.InputError, match="must be in colour"):
        inspector.inspect(image)


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
def test_pixels_without_a_value_hide_no_defect(photographs, value):
    image = flawed(sample("linen", 20, 200), "stain", 60, 140).photograph((40, 30))
    image[150, 30] = value
    result = rl.Inspector().fit(photographs).inspect(image)
    assert np.isfinite(result.map).all() and result.map[60, 140] > 1


@pytest.mark.parametrize("area", [0.1, 1, 100])
def test_the_limit_gives_the_stated_share_and_no_more_in_a_larger_frame(area):
    """With Gumbel peaks in each block, the chance that a part exceeds a limit is known exactly."""
    rng, chances = np.random.default_rng(0), []
    for _ in range(300):
        limit = Tail.of([HeldOut(rng.gumbel(2, 0.3, 200), 200) for _ in range(10)]).limit(0.02, 200 * area)
        chances.append(1 - np.exp(-200 * area * np.exp(-(limit - 2) / 0.3)))
    assert np.mean(chances) == pytest.approx(0.02 / max(area, 1), rel=0.25 if area <= 1 else 0.5)


def test_a_weave_learnt_from_small_frames_passes_in_a_large_one():
    inspector = rl.Inspector().fit([sample("burlap", seed, 256).capture(LAMPS) for seed in range(8)])
    assert inspector.inspect(sample("burlap", 50, 1024).capture(LAMPS)).passed


def test_two_strays_do_not_vouch_for_each_other():
    parts = [HeldOut(np.random.default_rng(k).gumbel(2, 0.3, 16), 16) for k in range(16)]
    assert strays_among(parts) == []
    parts[3].peaks[:4] = parts[7].peaks[:4] = 12
    assert strays_among(parts) == [3, 7]


def test_a_stricter_share_raises_the_limit(inspector):
    scores = [
        inspector.with_settings(false_alarms=share).inspect(dented()).score for share in (0.1, 0.01, 1e-4)
    ]
    assert scores[0] > scores[1] > scores[2]
    assert 0.01 < inspector.expected_false_alarms < 0.1


def test_parts_too_large_to_keep_are_cropped_and_read_again(monkeypatch):
    monkeypatch.setattr(learning, "KEPT_PIXELS", 3 * 256**2)
    monkeypatch.setattr(good_parts, "_HELD_BYTES", 0)
    inspector = rl.Inspector().fit([sample(MATERIAL, seed, 400).capture(LAMPS) for seed in range(4)])
    assert len(pickle.dumps(inspector)) < 3 * 256**2 * 3 * 4 + 100_000
    assert inspector.inspect(piece().capture(LAMPS)).passed and not inspector.inspect(dented()).passed


def test_a_saved_or_pickled_inspector_gives_the_same_even_if_its_cache_is_stale(inspector, tmp_path):
    inspector = inspector.with_settings(0.05, 3, np.indices((SIDE, SIDE))[0] > 9)
    inspector.save(tmp_path / "model.npz")
    saved = read_archive(tmp_path / "model.npz", lambda found: Archive(found.header, dict(found.arrays)))
    stale = {name: 0 * array if "scaling" in name else array for name, array in saved.arrays.items()}
    del stale["header"]
    write_archive(tmp_path / "old.npz", Archive({**saved.header, "feature_set": "older"}, stale))
    expected = inspector.inspect(dented())
    copies = [rl.load_model(tmp_path / name) for name in ("model.npz", "old.npz")]
    for copy in *copies, pickle.loads(pickle.dumps(inspector)):
        assert copy.smallest == 3 and np.array_equal(copy.inspect(dented()).map, expected.map)


def test_threads_change_nothing(inspector):
    part, before = flawed(sample(MATERIAL, 20, 600), "dent", 300, 200).capture(LAMPS), rl.get_threads()
    try:
        rl.set_threads(1)
        expected = inspector.inspect(part).map
        rl.set_threads(3)
        with ThreadPoolExecutor(2) as pool:
            assert all(np.array_equal(each.map, expected) for each in pool.map(inspector.inspect, [part] * 3))
    finally:
        rl.set_threads(before)


def test_a_result_is_drawn_tabled_and_pickled(inspector, tmp_path):
    result = pickle.loads(pickle.dumps(inspector.inspect(dented())))
    inspections.write_inspection(result, tmp_path / "overlay.png", tmp_path / "map.tif")
    assert np.array_equal(Image.open(tmp_path / "map.tif"), result.map)
    overlay = np.asarray(Image.open(tmp_path / "overlay.png"), int)[:SIDE]
    red = np.argwhere((overlay == (230, 20, 30)).all(-1))
    assert np.median(red, 0) == pytest.approx((70, 90), abs=4) and result._repr_png_().startswith(b"\x89PNG")
    row = dict(zip(inspections.DEFECT_COLUMNS, inspections.defect_rows(result)[0], strict=True))
    assert (row["kind"], row["unit"], round(float(row["column"]))) == ("dent", "px", 90)
    assert inspections.verdict_row(result)[::2] == ["fail", "1"]


def test_bad_input_is_refused_by_its_cause(inspector, good, photographs):
    def sized(capture, size):
        return capture.replace(acquisition=replace(capture.acquisition, pixel_size=size))

    refusals = {
        "call fit first": lambda: rl.Inspector().inspect(good[0]),
        "at least one": lambda: rl.Inspector().fit([]),
        "list of good parts": lambda: rl.Inspector().fit(photographs[0]),
        "good part 2: it is a photograph": lambda: rl.Inspector().fit([good[0], photographs[0]]),
        "blank": lambda: rl.Inspector().fit([np.zeros((64, 64))] * 4),
        "must be a capture": lambda: inspector.inspect(photographs[0]),
        "each side needs": lambda: inspector.inspect(good[0].crop(np.s_[:20], np.s_[:])),
        "region of interest has": lambda: inspector.with_settings(region=np.eye(50)).inspect(good[0]),
        "must be 0.1 mm": lambda: rl.Inspector().fit([sized(good[0], 0.1), sized(good[1], 0.2)]),
        "such as 0.01": lambda: rl.Inspector(false_alarms=1),
    }
    for message, call in refusals.items():
        with pytest.raises(rl.InputError, match=message):
            call()
