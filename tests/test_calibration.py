from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import rakelight as rl
from near_lamps import near_images
from scenes import DOME, RING, degrees, exact_images, hills, lp_text, quantised, write, write_capture

CIRCLE = (171.3, 118.6, 83.4)


def chrome_ball(lights, ground):
    """Drawn at three times the size and averaged down. Gives the photographs and the mask."""
    y, x = (np.indices((250 * 3, 320 * 3)) - 1) / 3
    right, up = (x - CIRCLE[0]) / CIRCLE[2], (CIRCLE[1] - y) / CIRCLE[2]
    inside, z = right**2 + up**2 < 1, np.sqrt(np.maximum(1 - right**2 - up**2, 0))
    mirrored = np.stack([2 * z * right, 2 * z * up, 2 * z * z - 1], -1)
    window = 0.5 * (np.hypot(right + 0.5, up + 0.6) < 0.1)
    images = [
        np.where(inside, 0.1 + window + 3 * (mirrored @ v > np.cos(0.06)), ground * v[2])
        for v in oracle.vectors(lights)
    ]
    images, mask = (np.reshape(each, (-1, 250, 3, 320, 3)).mean((2, 4)) for each in (images, inside))
    return images + np.random.default_rng(0).normal(0, 0.003, images.shape), mask[0]


@pytest.mark.parametrize(
    ("given", "ground"), [("nothing", 0.02), ("nothing", 0.6), ("mask", 0.1), ("circle", 0.1)]
)
def test_a_chrome_ball_gives_the_lights(tmp_path, given, ground):
    images, mask = chrome_ball(DOME, ground)
    write_capture(tmp_path, quantised(images, "u1"))
    if given == "mask":
        write(tmp_path / "ball.mask.png", quantised(mask, "u1"))
    found = rl.calibrate(tmp_path, circle=CIRCLE if given == "circle" else None)
    assert np.allclose(found.ball.circle, CIRCLE, atol=0.25)
    halfway = oracle.vectors(DOME) + np.array([0, 0, 1])
    spots = CIRCLE[:2] + CIRCLE[2] * halfway[:, :2] * [1, -1] / np.linalg.norm(halfway, axis=1, keepdims=True)
    assert np.allclose(found.ball.highlights, spots, atol=0.25)
    assert degrees(oracle.vectors(found.rig.lights), oracle.vectors(DOME)) < 0.3


def test_a_lamp_that_is_off_and_a_missing_ball_are_named(tmp_path):
    images, _ = chrome_ball(RING, 0.1)
    images[2] = images.min(0)
    with pytest.raises(rl.InputError, match=r"img3\.png: shows no small highlight"):
        rl.calibrate(write_capture(tmp_path, images), circle=CIRCLE)
    with pytest.raises(rl.InputError, match=r"no ball was found|no small highlight"):
        rl.calibrate(write_capture(tmp_path, exact_images(hills((200, 200)), RING)))


def test_a_rig_makes_bare_photographs_under_poor_lamps_enough(tmp_path, cli):
    y, x = np.indices((120, 160)) / 160 - 0.45
    lamps = np.array(
        [
            gain * np.exp(0.4 * (x * v[0] - y * v[1]) - 0.3 * x * x)
            for gain, v in zip((1, 0.8, 1.2, 0.9), oracle.vectors(RING), strict=True)
        ]
    )

    def photographed(surface, lit=1):
        room = 0.1 * surface.albedo * surface.normals[..., 2]
        return ((lit * lamps * exact_images(surface, RING) + room + 0.03) * 4095).round().astype(np.uint16)

    truth, card = hills((120, 160)), rl.Surface(0 * x, 0 * x, 0.7 + 0 * x)
    write_capture(tmp_path / "ball", chrome_ball(RING, 0.02)[0])
    write_capture(tmp_path / "card", photographed(card))
    write_capture(tmp_path / "sample", photographed(truth))
    write(tmp_path / "off.png", photographed(card, 0)[0])
    write(tmp_path / "cap.png", np.full(x.shape, 123, np.uint16))
    options = "--white card --dark off.png --black cap.png --white-level 4095 --pixel-size 0.05"
    said = cli("calibrate", "ball", "-o", "rig.json", *options.split())
    assert said["ambient"] == pytest.approx(0.105, abs=0.01)
    assert degrees(oracle.vectors(rl.load_lights("rig.lp")), oracle.vectors(RING)) < 0.3
    assert (tmp_path / "rig.png").stat().st_size > 1000

    corrected = rl.load_capture("sample", rig="rig.json")
    assert degrees(rl.recover(corrected).normals, truth.normals) < 1
    assert degrees(rl.recover(rl.load_capture("sample", rig=rl.Rig(RING))).normals, truth.normals) > 5
    assert np.allclose(
        corrected.crop(slice(10, 70), slice(90, None)).images, corrected.images[:, 10:70, 90:], rtol=1e-3
    )
    assert np.allclose(
        rl.load_capture("sample", rig="rig.json", leave_out=["img2"]).images, corrected.images[[0, 2, 3]]
    )
    assert cli("recover", "sample", "--rig", "rig.json", "-o", "out")["roughness"]["unit"] == "mm"
    write_capture(tmp_path / "small", photographed(truth)[:, :50])
    with pytest.raises(rl.InputError, match="calibrate again"):
        rl.load_capture("small", rig="rig.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "upgrade"),
        ('"gain"', '"gian"', "gian"),
        ("45.0", "45,0", "line"),
        ("0.9", "-1", "gain"),
    ],
)
def test_an_edited_rig_is_refused_with_the_cause(tmp_path, old, new, message):
    rl.save_rig(rl.Rig(RING, (1, 0.9, 1, 1)), path := tmp_path / "rig.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(rl.InputError, match=rf"rig\.json.*{message}"):
        rl.load_rig(path)


@given(st.integers(0, 500), st.integers(0, 5), st.text('019.,-[]{}"el', max_size=4))
def test_any_edit_gives_a_rig_or_a_refusal(tmp_path, at, length, new):
    rl.save_rig(rl.Rig(RING, (1, 0.9, 1, 1), np.ones((4, 1, 2)), (5, 5)), path := tmp_path / "rig.json")
    text = path.read_text()
    path.write_text(text[:at] + new + text[at + length :])
    try:
        assert len(rl.load_rig(path).lights) == 4
    except rl.InputError as error:
        assert "rig.json" in str(error)


def near_rig(folder, lights, distances):
    """A card and a sample behind a lens that vignettes, under unequal lamps, with pixels of 0.5 mm."""
    y, x = np.indices((120, 160)) / 160 - 0.45
    camera = np.linspace(0.5, 0.7, len(lights))[:, None, None] * np.exp(-0.4 * (x * x + y * y))
    truth, card = hills((120, 160)), rl.Surface(0 * x, 0 * x, 0.7 + 0 * x)
    for name, surface in ("card", card), ("sample", truth):
        write_capture(folder / name, camera * near_images(surface, lights, 2 * np.array(distances)))
    (folder / "lights.lp").write_text(lp_text([""] * len(lights), lights))
    return truth


@pytest.mark.parametrize(("lights", "distances"), [(RING, [150] * 4), (DOME, [200, 160, 130] * 4)])
def test_a_white_card_gives_the_distances_and_nothing_is_corrected_twice(tmp_path, lights, distances):
    truth = near_rig(tmp_path, lights, distances)
    rig = rl.calibrate(tmp_path / "lights.lp", white=tmp_path / "card", response="linear", pixel_size=0.5).rig
    assert [light.distance for light in rig.lights] == pytest.approx(distances, rel=0.03)
    rl.save_rig(rig, tmp_path / "rig.json")
    for name, normals in ("card", np.array([0, 0, 1])), ("sample", truth.normals):
        capture = rl.load_capture(tmp_path / name, rig=tmp_path / "rig.json")
        assert degrees(rl.recover(capture).normals, normals) < 0.5


def test_a_distance_that_is_given_later_is_not_corrected_twice(tmp_path):
    truth = near_rig(tmp_path, RING, [150] * 4)
    rig = rl.calibrate(tmp_path / "lights.lp", white=tmp_path / "card").rig
    capture = rl.load_capture(tmp_path / "sample", rig=rig, distance=150, pixel_size=0.5)
    from_arrays = rl.Capture(
        rl.load_capture(tmp_path / "sample", rig=rl.Rig(RING)).images, capture.lights, rig=rig, pixel_size=0.5
    )
    for each in capture, from_arrays:
        assert degrees(rl.recover(each).normals, truth.normals) < 0.5


def test_far_lamps_get_no_distance_unless_the_dome_is_measured(tmp_path):
    near_rig(tmp_path, RING, [1e6] * 4)
    for radius in None, 9000:
        rig = rl.calibrate(
            tmp_path / "lights.lp", white=tmp_path / "card", pixel_size=0.5, dome_radius=radius
        ).rig
        assert [light.distance for light in rig.lights] == [radius] * 4


def test_a_stray_image_can_be_left_out(tmp_path):
    write_capture(tmp_path, quantised(chrome_ball(RING, 0.1)[0], "u1"))
    write(tmp_path / "overview.png", np.zeros((9, 9), np.uint8))
    with pytest.warns(rl.InputWarning, match="--leave-out overview"), pytest.raises(rl.InputError):
        rl.calibrate(tmp_path, circle=CIRCLE)
    assert len(rl.calibrate(tmp_path, circle=CIRCLE, leave_out=["overview"]).rig.lights) == 4


@pytest.mark.parametrize(("version", "distance"), [(1, None), (2, 250)])
def test_saved_rigs_of_every_format_open_whole(version, distance):
    rig = rl.load_rig(Path(__file__).parent / f"saved/rig-{version}.json")
    assert rig.lights == tuple(rl.Light(tilt, 45, distance) for tilt in (0, 90, 180))
    assert (rig.gains, rig.shape, rig.ambient) == ((1, 0.9, 1.1), (480, 640), 0.05)
    assert rig.acquisition == rl.Acquisition("linear", 4095, 0.01, 0.05)
    assert rig.flat_field[2].tolist() == [[0.75, 1.25]]


def test_a_rig_needs_lamps():
    with pytest.raises(rl.InputError, match="no lamps"):
        rl.Rig(())
