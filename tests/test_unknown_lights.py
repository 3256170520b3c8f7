import shlex
from pathlib import Path

import numpy as np
import pytest

import oracle
import rakelight as rl
from rakelight.cli.reading import Reading
from rakelight.synthetic import sample
from scenes import degrees, exact_images, hills, quantised, srgb, write, write_capture

SPIRAL = [rl.Light(137.5 * k, 15 + 4 * k) for k in range(12)]
"""The ninth is lit from about the right."""
BALL = (150.3, 40.6, 25.4)


def error(found, true=SPIRAL):
    return degrees(oracle.vectors(found), oracle.vectors(true))


@pytest.fixture(scope="module")
def images():
    return exact_images(hills((96, 192)), SPIRAL)


@pytest.fixture
def folder(images, tmp_path):
    return write_capture(tmp_path / "hills", images)


def test_a_matte_surface_gives_its_lights(images):
    assert error(rl.estimate_lights(images, tilts={8: 0})) < 2
    assert error(rl.estimate_lights(images[4:], tilts={4: 0}), SPIRAL[4:]) < 2
    assert error(rl.estimate_lights(quantised(srgb(images), "u1"), tilts={8: 0}, response="srgb")) < 2


def test_a_glossy_relief_under_unequal_lamps_gives_its_lights():
    gains = np.random.default_rng(0).lognormal(0, 0.05, (len(SPIRAL), 1, 1))
    photographs = sample("leather", size=128).capture(SPIRAL).images * gains
    assert error(rl.estimate_lights(photographs, tilts={8: 0})) < 6


def test_a_masked_ball_gives_its_lights_whatever_lies_around_it():
    y, x = (np.indices((90, 120)) - np.reshape([45, 70], (2, 1, 1))) / 40
    mask = x**2 + y**2 < 0.95
    normals = np.stack([x, -y, np.sqrt(np.maximum(1 - x**2 - y**2, 0))])
    shading = np.tensordot(oracle.vectors(SPIRAL), normals, 1).clip(0)
    photographs = np.where(mask, shading, np.random.default_rng(0).random(shading.shape))
    assert error(rl.estimate_lights(photographs, mask, {8: 0})) < 3


def test_mirroring_the_photographs_mirrors_the_lights(images):
    found = rl.estimate_lights(images[..., ::-1], tilts={8: 180})
    assert error(found, [rl.Light(180 - light.tilt, light.slant) for light in SPIRAL]) < 2


def test_the_hint_chooses_between_bumps_and_pits(images):
    opposite = [light.turned(180) for light in SPIRAL]
    assert error(rl.estimate_lights(images, tilts={8: 180}), opposite) < 2
    with pytest.warns(rl.InputWarning, match="bumps from pits"):
        found = rl.estimate_lights(images)
    assert min(error(found), error(found, opposite)) < 2


@pytest.mark.parametrize(
    ("tilts", "message"),
    [
        ({8: 110}, "settles nothing"),
        ({8: 0, 9: 340}, "contradict"),
        ({12: 0}, "0 to 11"),
        ({1: "up"}, "a tilt"),
    ],
)
def test_a_useless_hint_is_refused(images, tilts, message):
    with pytest.raises(rl.InputError, match=message):
        rl.estimate_lights(images, tilts=tilts)


def test_photographs_that_do_not_fix_their_lights_are_refused(images):
    rng = np.random.default_rng(0)
    moved = [np.roll(image, rng.integers(-20, 20, 2), (0, 1)) for image in images]
    paint = oracle.vectors(SPIRAL)[:, 2, None, None] * hills().albedo
    ring = exact_images(hills(), [rl.Light(30 * k, 45) for k in range(12)])
    for photographs in moved, paint, ring, rng.random((9, 64, 64)), np.zeros((9, 64, 64)), images[:, :2, :9]:
        with pytest.raises(rl.InputError, match="--lights ball"):
            rl.estimate_lights(photographs, tilts={8: 0})
    with pytest.raises(rl.InputError, match="needs 8 photographs, and there are 7"):
        rl.estimate_lights(images[:7])


def test_a_capture_without_lights_names_the_ways_on(cli, folder):
    message = cli("recover", folder, "-o", "out", code=2)["error"]
    assert "--lights ball" in message
    assert "--lights estimate" in message


def test_a_command_shows_both_ways_until_it_has_a_hint(cli, folder):
    said = " ".join(cli("recover", folder, "-o", "out", "--lights", "estimate")["warnings"])
    assert "estimated" in said
    assert "bumps-or-pits.png" in said
    assert Path("out/bumps-or-pits.png").exists()
    cli("recover", folder, "-o", "out", "--lights", "estimate", "--lit-from", "img9.png=right")
    assert not Path("out/bumps-or-pits.png").exists()
    assert error(rl.load_capture(folder, lights="out/found-lights.csv").lights) < 2


def test_a_stack_takes_a_hint_by_number_and_leaves_out_a_page(cli, images):
    write(Path("stack.tif"), *quantised(images))
    first = rl.load_capture("stack.tif", rig=rl.Rig(SPIRAL)).names[0]
    cli(
        "view",
        "stack.tif",
        "-o",
        "a.html",
        "--lights",
        "estimate",
        "--lit-from",
        "8=20",
        "--leave-out",
        first,
    )
    assert error(rl.load_lights("a.found-lights.csv"), SPIRAL[1:]) < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--lit-from", "9=left"], "only for --lights estimate"),
        (["--lights", "estimate", "--circle", "1,2,3"], "only for --lights ball"),
        (["--lights", "estimate", "--lit-from", "13=left"], "from 1 to 12"),
        (["--lights", "estimate", "--lit-from", "9=aside"], "right, top, left, bottom"),
    ],
)
def test_bad_options_are_named(cli, folder, options, message):
    assert message in cli("check", folder, *options, code=2)["error"]


def test_a_command_on_many_captures_asks_for_a_list(cli, folder):
    assert "give the list" in cli("train", folder, "-o", "a.model", "--lights", "estimate", code=2)["error"]


@pytest.mark.parametrize("repeats", [1, 12])
def test_a_ball_in_the_frame_gives_the_lights_and_is_masked_out(cli, images, tmp_path, repeats):
    images = np.tile(images, repeats)
    y, x = np.indices(images.shape[1:])
    right, up = (x - BALL[0]) / BALL[2], (BALL[1] - y) / BALL[2]
    inside, z = right**2 + up**2 < 1, np.sqrt(np.maximum(1 - right**2 - up**2, 0))
    mirrored = np.stack([2 * z * right, 2 * z * up, 2 * z * z - 1])
    ball = 0.03 + 0.95 * np.exp(80 * (np.tensordot(oracle.vectors(SPIRAL), mirrored, 1) - 1))
    folder = write_capture(tmp_path / "with ball", np.where(inside, ball, 0.5 * images))
    cli("recover", folder, "-o", "out", "--lights", "ball")
    assert error(rl.load_lights("out/found-lights.csv")) < 2
    valid = rl.load_image("out/valid.png", "linear") > 0
    assert not valid[inside].any()
    assert valid[:, :110].mean() > 0.95
    assert Path("out/ball.png").exists()


@pytest.mark.parametrize("options", [[], ["--circle", "40,40,20"]])
def test_a_search_that_fails_still_writes_its_picture(cli, folder, options):
    assert "ball.png" in cli("recover", folder, "-o", "out", "--lights", "ball", *options, code=2)["error"]
    assert [path.name for path in Path("out").iterdir()] == ["ball.png"]


def test_recover_ends_with_a_command_that_can_be_pasted(cli, images):
    write_capture(Path("two words"), images)
    said, _ = cli(
        "recover", "two words", "--lights", "estimate", "--lit-from", "9=right", "-o", "out", text=True
    )
    again = cli(*shlex.split(said.splitlines()[-1].partition("rakelight")[2]))
    assert Path("view.html").exists() and not any("bumps from pits" in each for each in again["warnings"])


def test_estimated_lamps_take_a_stated_distance(folder):
    reading = Reading(lights=Path("estimate"), lit_from=["9=right"], distance=500, pixel_size=0.1)
    with pytest.warns(rl.InputWarning, match="estimated"):
        lights = reading.finding_lights(f"{folder}.").load(folder).lights
    assert {light.distance for light in lights} == {500} and error(lights).mean() < 5
