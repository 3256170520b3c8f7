"""The default recognizer on plain photographs, and what its answers must not depend on."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import rakelight as rl
from rakelight.synthetic import MATERIALS
from scenes import RING, piece

NAMES = ("pumice", "embossed2", "linen", "burlap", "seeds", "abrasive")
LIGHT = (30, 45)


def shot(name, seed, turn=0, light=LIGHT):
    return replace(piece(name, seed), size=128).turned(turn).photograph(light)


def swatches(name):
    return [shot(name, 0, turn) for turn in (0, 55, 110, 165)]


def levels(image):
    return np.uint8(255 * image.clip(0, 1) ** (1 / 2.2) + 0.5)


@pytest.fixture(scope="module")
def model():
    return rl.Recognizer().fit({name: swatches(name) for name in NAMES})


CHANGES = {
    "none": lambda image: image,
    "darker": lambda image: image / 5,
    "out of focus": lambda image: ndimage.gaussian_filter(image, 1),
    "nearer": lambda image: ndimage.zoom(image, 1.2, mode="reflect"),
    "noisy": lambda image: image + np.random.default_rng(0).normal(0, 0.03 * image.mean(), image.shape),
    "small": lambda image: image[:64, :77],
}


@pytest.mark.parametrize("change", CHANGES)
def test_another_piece_is_named_at_any_turn(model, change):
    assert model.uses == ("texture",)
    assert tuple(model.recognize(CHANGES[change](shot(name, 1, 70))).name for name in NAMES) == NAMES


def test_strangers_and_blanks_are_none(model):
    strangers = [name for name in MATERIALS if name not in NAMES]
    assert np.mean([model.recognize(shot(name, 0)).name is None for name in strangers]) > 0.45
    for value in 0, 0.4, np.nan:
        match = model.recognize(np.full((64, 64), value), strictness=0)
        assert (match.name, match.novelty) == (None, np.inf)
    assert model.recognize(np.random.default_rng(0).normal(0.4, 0.004, (128, 128))).name is None


def test_the_turn_is_the_material_s_and_not_the_lamp_s():
    model = rl.Recognizer().fit({name: piece(name).photograph(LIGHT) for name in ("linen", "pumice")})
    linen, pumice = (model.recognize(shot(name, 1, 25), strictness=0) for name in model.names)
    assert (linen.name, linen.rotation) == ("linen", pytest.approx(25, abs=2))
    assert (pumice.name, pumice.rotation) == ("pumice", None)


def test_what_a_mask_hides_or_is_not_finite_does_not_count(model):
    inside = np.hypot(*(np.indices((128, 128)) - 64)) < 60
    for name in NAMES:
        hidden = [np.where(inside, shot(name, 1), other) for other in (shot("grit", 0), 50)]
        first, second = (model.recognize(rl.Photograph(each, mask=inside)) for each in hidden)
        assert (first.name, first.ranking) == (name, second.ranking)
        assert model.recognize(np.where(inside, shot(name, 1), np.nan)).name == name


def test_colour_counts_but_grey_in_three_channels_is_no_colour():
    tints = {"red": (1, 0.55, 0.4), "tan": (0.9, 0.8, 0.55)}
    model = rl.Recognizer().fit(
        {name: piece("seeds").photograph(LIGHT)[..., None] * tints[name] for name in tints}
    )
    query = shot("seeds", 1)[..., None]
    assert [model.recognize(query * tint).name for tint in (*tints.values(), (0.3, 0.5, 1))] == [*tints, None]
    assert model.recognize(query * np.ones(3)).name in tints


@pytest.mark.parametrize("prepare", [lambda capture: capture, rl.recover], ids=["captures", "surfaces"])
def test_a_model_of_relief_answers_for_a_photograph_and_keeps_its_kind(prepare):
    names = NAMES[:4]
    model = rl.Recognizer().fit({name: prepare(piece(name).capture(RING)) for name in names})
    for light in (20, 40), (130, 55):
        assert tuple(model.recognize(shot(name, 1, 33, light)).name for name in names) == names
    with pytest.raises(rl.InputError, match="by their relief"):
        model.add("seeds", swatches("seeds"))


def test_a_model_of_photographs_takes_a_capture_but_no_surface(model):
    capture = piece("seeds", 1).capture(RING)
    assert model.recognize(capture).name == "seeds"
    with pytest.raises(rl.InputError, match="not a surface"):
        model.recognize(rl.recover(capture))
    with pytest.raises(rl.InputError, match="the default one"):
        rl.Recognizer("wu2003").fit({"seeds": capture}).recognize(shot("seeds", 1))
    with pytest.raises(rl.InputError, match=r"small.*64 x 64"):
        rl.Recognizer().fit({"small": shot("seeds", 0)[:50]})


def answers(model, queries):
    return [(match.ranking, match.novelty, match.rotation) for match in map(model.recognize, queries)]


def test_neither_the_order_of_the_classes_nor_a_file_changes_a_digit(model, tmp_path):
    queries = [shot(name, 1, 70) for name in ("seeds", "oats")]
    model.save(tmp_path / "m.npz")
    backward = (
        rl.Recognizer().fit({name: swatches(name) for name in NAMES[:0:-1]}).add(NAMES[0], swatches(NAMES[0]))
    )
    for other in backward, rl.load_model(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model)):
        assert answers(other, queries) == answers(model, queries)


def test_the_pixel_size_is_the_commonest_in_any_order():
    sizes = {"seeds": 0.08, "linen": 0.1, "pumice": 0.1}
    classes = {name: rl.Photograph(shot(name, 0), rl.Acquisition(pixel_size=sizes[name])) for name in sizes}
    one, other = (rl.Recognizer().fit(dict(items)) for items in (classes.items(), reversed(classes.items())))
    assert one.pixel_size == other.pixel_size == pickle.loads(pickle.dumps(one)).pixel_size == 0.1
    assert answers(one, classes.values()) == answers(other, classes.values())


def test_a_small_change_of_the_training_makes_a_small_change(model):
    rng = np.random.default_rng(0)
    nudged = rl.Recognizer().fit(
        {name: [each + rng.normal(0, 3e-4, each.shape) for each in swatches(name)] for name in NAMES}
    )
    for name in *NAMES, "oats", "fracture2":
        before, after = (each.recognize(shot(name, 1, 70)) for each in (model, nudged))
        assert after.novelty == pytest.approx(before.novelty, rel=0.1)
        assert dict(after.ranking) == pytest.approx(dict(before.ranking), abs=0.05)


def test_the_commands_take_folders_of_photographs(cli, tmp_path):
    for name in NAMES[:3]:
        for folder, images in (
            ("known", swatches(name)),
            ("asked", [shot(name, 1, turn) for turn in (10, 70, 100)]),
        ):
            (tmp_path / folder / name).mkdir(parents=True)
            for k, image in enumerate(images):
                Image.fromarray(levels(image)).save(tmp_path / folder / name / f"{k}.png")
    assert cli("train", "known", "--task", "recognize", "-o", "m.npz")["classes"] == sorted(NAMES[:3])
    matches = cli("recognize", "m.npz", "asked", "known/linen/0.png")["matches"]
    assert [match["name"] for match in matches] == [*sorted(NAMES[:3] * 3), "linen"]
    assert cli("evaluate", "m.npz", "asked")["accuracy"] == 1
    array = rl.load_model("m.npz").recognize(levels(shot("linen", 1, 10)))
    assert (array.name, array.novelty) == ("linen", matches[3]["novelty"])
