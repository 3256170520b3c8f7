import csv
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import rakelight as rl
from rakelight.cli.frame import app
from scenes import DOME, NAMES, RING, mixture, piece, quantised, read, srgb, write, write_capture

COMMANDS = [each.callback.__name__ for each in app.registered_commands]
LIGHT = rl.Light(40, 50)


def test_demo_tells_the_story(cli):
    errors = cli("demo", "-o", "shown")["errors"]
    assert errors["default"] < errors["model_based"] < errors["naive"] / 3
    assert read("shown/demo.png").shape[1] > 900


def test_from_simulated_photographs_to_a_class_map(cli, tmp_path):
    made = cli("simulate", "-o", "sim", "--size", 256)
    trained = cli("train", *made["captures"], "-o", "model.npz")
    assert trained["classes"] == made["classes"]
    assert np.diag(trained["held_out"]["confusion"]).min() > 0.9
    (entry,) = cli("segment", "model.npz", made["montage"], "-o", "maps", "--pixel-size", 0.5)["images"]
    labels = read("maps/montage.labels.png")
    assert np.mean(labels == read(made["truth"])) > 0.94
    assert abs(entry["light"]["tilt"] % 180 - made["light"]["tilt"]) < 8
    with (tmp_path / "maps/areas.csv").open() as file:
        areas = list(csv.DictReader(file))
    assert [int(row["pixels"]) for row in areas] == [np.count_nonzero(labels == k) for k in (0, 1, 2, 3, 255)]
    assert float(areas[0]["area_mm2"]) == pytest.approx(int(areas[0]["pixels"]) / 4)
    result = rl.load_model("model.npz").segment(made["montage"])
    assert np.allclose(read("maps/montage.confidence.png") / 255, result.confidence, atol=0.005)
    assert np.allclose(read("maps/montage.novelty.png") / 100, result.novelty, atol=0.01)
    assert read("maps/montage.overlay.png").shape[0] > 256


def test_one_bad_file_does_not_stop_a_batch_and_a_second_run_goes_on(cli, segmenter, tmp_path):
    segmenter.save("m.npz")
    for name, seed in ("a.png", 1), ("a.tif", 2), ("c.png", 3):
        write(tmp_path / "in" / name, quantised(mixture(NAMES, LIGHT, seed)[0]))
    (tmp_path / "in/b.png").write_text("broken")

    def resumed(*options, code=2):
        return [
            entry.get("resumed")
            for entry in cli("segment", "m.npz", "in", "-o", "in", *options, code=code)["images"]
        ]

    assert resumed() == [False, False, None, False]
    assert not np.array_equal(read("in/a.png.labels.png"), read("in/a.tif.labels.png"))
    (tmp_path / "in/c.overlay.png").unlink()
    write(tmp_path / "in/b.png", np.zeros((64, 64), np.uint8))
    assert resumed(code=0) == [True, True, False, False]
    assert (read("in/b.labels.png") == 255).all()
    assert resumed("--light", "40,50", code=0) == [False] * 4


def test_segment_does_not_import_matplotlib(segmenter, tmp_path):
    segmenter.save(tmp_path / "m.npz")
    write(tmp_path / "a.png", quantised(mixture(NAMES, LIGHT)[0]))
    script = (
        "import sys; from rakelight.cli.frame import run; "
        "print(run(sys.argv[1:]), 'matplotlib' in sys.modules)"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", script, "segment", "m.npz", "a.png", "-o", "."], cwd=tmp_path, text=True
    )
    assert said.splitlines()[-1] == "0 False"


@pytest.mark.skipif(sys.platform == "win32", reason="such names are not allowed there")
def test_recognize_keeps_names_as_text_in_a_table_csv_and_json(cli, tmp_path):
    names = {"=1+1": "burlap", "[bold]\x1b[2J": "seeds"}
    for name, material in names.items():
        write_capture(tmp_path / "known" / name, piece(material).capture().images, RING[:3])
    for material in "burlap", "seeds", "ribbed":
        write_capture(tmp_path / "asked" / material, piece(material, 1).turned(25).capture(RING).images, RING)
    cli("train", "known", "--task", "recognize", "-o", "m.npz")
    burlap, ribbed, seeds, missing = cli("recognize", "m.npz", "asked", "nowhere", "-o", "out.csv", code=2)[
        "matches"
    ]
    assert [burlap["name"], seeds["name"], ribbed["name"]] == [*names, None]
    assert (burlap["rotation"], burlap["period"], seeds["rotation"]) == (pytest.approx(25, abs=1), 180, None)
    assert "nowhere" in missing["error"]
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()
    assert ",'=1+1," in cli("recognize", "m.npz", "asked", "--csv", text=True)[0]
    assert "[bold]\\x1b[2J" in cli("recognize", "m.npz", "asked", text=True)[0]
    assert cli("train", "asked/ribbed", "--add-to", "m.npz", "-o", "m.npz")["classes"] == [*names, "ribbed"]


def test_train_says_where_the_responses_differ(cli, tmp_path):
    for name in NAMES[:3]:
        images = piece(name).capture(DOME).images
        write_capture(tmp_path / name, srgb(images) if name == NAMES[0] else images, DOME)
    said = cli("train", *NAMES[:3], "--method", "gonzalez2002", "--no-assess", "-o", "m.npz")
    assert said["response"] == "linear"
    assert f"{NAMES[0]} had the other" in said["warnings"][-1]


def test_relight_writes_an_image_or_a_sweep_and_spares_the_photographs(cli, tmp_path):
    capture = piece("seeds").capture(RING)
    write_capture(tmp_path / "c", srgb(capture.images), RING)
    cli("relight", "c", "--response", "srgb", "--light", "-30,70", "-o", "a.png")
    assert np.allclose(rl.load_image("a.png", "srgb"), rl.recover(capture).render((330, 70)), atol=0.01)
    cli("relight", "c", "--sweep", 6, "-o", "a.gif")
    with Image.open("a.gif") as animation:
        assert animation.n_frames == 6
    assert (
        "one of the capture's" in cli("relight", "c", "--light", "0,0", "-o", "c/img1.png", code=2)["error"]
    )


@pytest.mark.parametrize(
    "line",
    [
        "recover nowhere -o out",
        "recover c",
        "recover c -o out --method best",
        "recover c -o out --pixel-size -1",
        "recover c -o out --cutoff 0",
        "recover c -o out --flip z",
        "recover c -o c/img1.png",
        "recover c/img1.png -o out",
        "recover c -o out --rig m.npz",
        "relight c --light 40 -o a.png",
        "relight c --light 40,100 -o a.png",
        "relight c --light 40,50 -o a.doc",
        "train c -o m2.npz --task recognize --method gonzalez2002",
        "train c -o m2.npz --method gonzalez2002 --any-rotation",
        "train c -o c",
        "segment m.npz c/img1.png -o out",
        "segment m.npz nowhere.png -o out --light 1,2",
        "segment c/img1.png c/img1.png -o out",
        "recognize m.npz c",
        "calibrate c -o rig.json --circle 1,2",
        "simulate -o . --material steel",
        "experiment everything -o out",
        "experiment rotation c -o out",
        "demo --threads 0",
        "frobnicate",
    ],
)
def test_bad_input_gets_one_line_and_exit_2(cli, published, tmp_path, line):
    write_capture(tmp_path / "c", piece("seeds").capture(RING).images, RING)
    published.save("m.npz")
    out, err = cli(*line.split(), code=2, text=True)
    assert (out, len(err.splitlines())) == ("", 1)
    assert err.startswith("error: ")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"rakelight {command} " in cli(command, "--help", text=True)[0].split("Example:")[1]
