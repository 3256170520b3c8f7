"""The default recognizer's features, and what it bears: cameras, rigs, holes, colour and blanks."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import oracle_recognizer
import rakelight as rl
from model_files import contents, rewritten
from rakelight.synthetic import Camera
from scenes import RING, hills, piece

NAMES = ("fracture2", "pumice", "embossed2", "fluted", "linen", "burlap", "seeds", "abrasive")
RED, TAN = (1.0, 0.55, 0.4), (0.9, 0.8, 0.55)


@pytest.fixture(scope="module")
def model():
    return rl.Recognizer().fit({name: piece(name, 0, 384).capture(RING) for name in NAMES})


def other(name):
    """Another piece, of which a part is in view."""
    return replace(piece(name, 1, 384), size=256).turned(33)


def magnified(sample, zoom):
    height, albedo = (
        ndimage.zoom(field, zoom, grid_mode=True, mode="grid-wrap")
        for field in (sample.height, sample.albedo)
    )
    return replace(sample, height=height * np.float32(zoom), albedo=albedo)


def noisy_jpeg(sample):
    def through(image):
        Image.fromarray(np.uint8(255 * image.clip(0, 1) + 0.5)).save(file := io.BytesIO(), "JPEG", quality=70)
        return np.array(Image.open(file))

    images = replace(sample, camera=Camera(noise=0.03)).capture(RING).images
    return rl.Capture([through(image) for image in images], RING)


def holed(sample):
    y, x = np.indices((256, 256))
    return rl.Capture(sample.capture(RING).images * (np.hypot(y % 40 - 20, x % 40 - 20) > 5), RING)


def painted(name, seed, colour):
    return rl.Capture(piece(name, seed).capture(RING).images[..., None] * np.float32(colour), RING)


@pytest.mark.parametrize(("name", "side"), [("pumice", 64), ("burlap", 128), ("bark", 256)])
def test_the_features_are_the_plain_form(name, side):
    images = piece(name).turned(20).capture(RING).images[:, :side, :side]
    surface = rl.recover(
        rl.Capture(images[..., None] * (1 + 9 * hills((side, side)).p[..., None] * [0.1, 0, -0.05]), RING)
    )
    found = rl.features(surface, cell=side)
    assert dict(zip(found.names, found.values[0, 0], strict=True)) == pytest.approx(
        oracle_recognizer.features(surface), abs=0.008
    )


CHANGES = {
    "out of focus": lambda sample: replace(sample, camera=Camera(blur=1.7)).capture(RING),
    "further": lambda sample: magnified(sample, 0.8).capture(RING),
    "nearer": lambda sample: magnified(sample, 1.25).capture(RING),
    "noisy JPEG": noisy_jpeg,
    "holes": holed,
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_name_and_the_turn_survive(model, change):
    matches = {name: model.recognize(CHANGES[change](other(name))) for name in NAMES}
    assert tuple(match.name for match in matches.values()) == NAMES
    for name in "embossed2", "fluted", "linen", "burlap":
        assert matches[name].rotation == pytest.approx(33, abs=2.5)


def test_a_steep_material_is_known_under_the_shadows_of_another_rig():
    steep = rl.Recognizer().fit({"grit": piece("grit", 0, 384).capture()})
    assert steep.recognize(other("grit").capture([(tilt, 30) for tilt in (20, 110, 200, 290)])).name == "grit"


def test_a_deeper_piece_with_stronger_markings_is_the_same_material(model):
    deeper = other("fracture2")
    deeper = replace(deeper, height=deeper.height * np.float32(1.25), albedo=deeper.albedo**1.4)
    assert model.recognize(deeper.capture(RING)).novelty < 0.35


def test_a_small_class_knows_another_piece_of_itself():
    for name in NAMES:
        small = rl.Recognizer().fit({name: piece(name).capture().crop(slice(128), slice(128))})
        assert small.recognize(other(name).capture().crop(slice(64), slice(64))).name == name


def test_a_sixfold_pattern_has_a_period_of_60():
    def honeycomb(degrees):
        y, x = np.indices((256, 256))
        height = sum(
            np.cos(0.5 * (x * np.cos(a) - y * np.sin(a)))
            for a in np.radians([0, 60, 120]) + np.radians(degrees)
        )
        waves, ground = rl.Surface.from_height(0.3 * height), hills((256, 256), 0.04, degrees)
        return rl.Surface(waves.p + ground.p, waves.q + ground.q, ground.albedo)

    match = rl.Recognizer().fit({"honeycomb": honeycomb(0)}).recognize(honeycomb(83))
    assert (match.rotation, match.period) == (pytest.approx(23, abs=1), 60)


@pytest.mark.parametrize(("name", "period"), [("embossed2", 180), ("linen", 90)])
def test_turns_count_from_the_first_of_several_pieces(name, period):
    pieces = [piece(name, seed).turned(turn).capture() for seed, turn in ((0, 10), (2, 55), (3, 130))]
    match = rl.Recognizer().fit({name: pieces}).recognize(other(name).capture())
    assert (match.rotation, match.period) == (pytest.approx(23, abs=2), period)


def test_colour_counts_where_both_sides_have_it():
    paints = rl.Recognizer().fit({"red": painted("seeds", 0, RED), "tan": painted("seeds", 0, TAN)})
    paints.add("grey", piece("pumice").capture(RING))
    for restored in paints, pickle.loads(pickle.dumps(paints)):
        for cast in (1.1, 1, 0.9), (0.9, 1, 1.1):
            for name, colour in ("red", RED), ("tan", TAN):
                match = restored.recognize(painted("seeds", 1, np.multiply(colour, cast)))
                assert (match.name, match.confidence > 0.6) == (name, True)
    assert paints.recognize(painted("seeds", 1, (0.3, 0.5, 1))).name is None
    assert paints.recognize(painted("pumice", 1, RED)).name == "grey"
    assert dict(paints.recognize(piece("seeds", 1).capture(RING)).ranking[:2]) == pytest.approx(
        {"red": 0.5, "tan": 0.5}, abs=0.02
    )


@pytest.mark.parametrize("method", ["default", "wu2003"])
def test_a_stated_pixel_size_is_converted_to_the_model_s(method):
    def capture(sample, zoom):
        return rl.Capture(magnified(sample, zoom).capture(RING).images, RING, pixel_size=0.1 / zoom)

    coarse = {"fine": capture(piece("burlap"), 1), "coarse": capture(piece("burlap"), 1)}
    coarse["coarse"] = rl.Capture(coarse["coarse"].images, RING, pixel_size=0.2)
    sized = pickle.loads(pickle.dumps(rl.Recognizer(method).fit(coarse)))
    query = capture(piece("burlap", 1), 2)
    assert sized.recognize(query).name == "fine"
    assert sized.recognize(rl.Capture(query.images, RING, pixel_size=0.1), strictness=0).name == "coarse"
    for pixel_size, cause in (0.01, "too small.*640 pixels"), (0.5, "too coarse"):
        with pytest.raises(rl.InputError, match=cause):
            sized.recognize(rl.Capture(query.images, RING, pixel_size=pixel_size))


@pytest.mark.parametrize("side", [64, 256])
def test_a_blank_is_no_material_however_faint_the_class(side):
    faint = replace(
        piece("linen"), height=piece("linen").height * np.float32(0.1), albedo=np.full((256, 256), 0.6, "f4")
    )
    alone, noise = rl.Recognizer().fit({"faint": faint.capture(RING)}), np.random.default_rng(0).normal
    assert alone.recognize(faint.turned(20).capture(RING).crop(slice(side), slice(side))).name == "faint"
    shape = (4, side, side)
    for images in (
        np.zeros(shape),
        np.full(shape, 255, np.uint8),
        np.full(shape, 0.4),
        noise(0.4, 0.01, shape),
    ):
        match = alone.recognize(rl.Capture(images, RING), strictness=0)
        assert (match.name, match.confidence, match.ranking) == (None, 1, [("faint", 0)])
    assert alone.recognize(rl.Capture(noise(0.002, 0.003, shape), RING)).name is None


def test_strictness_moves_the_limit_and_not_the_chances(model):
    stranger = piece("oats").capture(RING)
    usual = model.recognize(stranger)
    assert (usual.name, usual.novelty > 1, usual.confidence > 0.5) == (None, True, True)
    for strictness, named in (
        (0, True),
        (0.49 / usual.novelty, True),
        (0.51 / usual.novelty, False),
        (1, False),
    ):
        match = model.recognize(stranger, strictness=strictness)
        assert (match.name is not None, match.ranking) == (named, usual.ranking)
    with pytest.raises(rl.InputError, match="from 0 to 1"):
        model.recognize(stranger, strictness=1.5)


def test_a_class_s_cache_is_small_and_is_not_learnt_again_when_another_is_added(tmp_path):
    path, crop = tmp_path / "m.npz", "class0.crop0.p"
    rl.Recognizer().fit({"a": piece(NAMES[0]).capture()}).save(path)
    cache = contents(path)[1]["class0.statistics"]
    assert cache.nbytes < 150_000
    # Learning from this crop again would give other statistics.
    rl.load_model(rewritten(path, lambda _, arrays: arrays[crop].fill(0))).add(
        "b", piece(NAMES[1]).capture()
    ).save(path)
    assert np.array_equal(contents(path)[1]["class0.statistics"], cache)
