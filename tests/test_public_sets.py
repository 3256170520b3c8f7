"""`train` and `evaluate` on simulated data in the forms of Outex, UHCS and DiLiGenT."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy.io import savemat

import rakelight as rl
from scenes import RING, hills, piece, quantised, write, write_capture

MATERIALS = ("burlap", "seeds")


@pytest.fixture
def suite(cli):
    """The lists name Sun rasters, of which only converted copies can be read."""
    Path("suite/000").mkdir(parents=True)
    for seed, purpose in enumerate(["train", "test"]):
        rows = []
        for k, material in enumerate(MATERIALS):
            name = f"{2 * seed + k:06}"
            write(Path(f"suite/images/{name}.png"), quantised(piece(material, seed, 128).photograph(RING[0])))
            Path(f"suite/images/{name}.ras").write_bytes(b"not read")
            rows.append(f"{name}.ras {k}")
        Path(f"suite/000/{purpose}.txt").write_text("\r\n".join(["2", *rows, ""]))


def test_lists_of_files_and_classes_train_and_test(cli, suite):
    trained = cli("train", "suite/000/train.txt", "--task", "recognize", "--no-assess", "-o", "m.npz")
    assert trained["classes"] == ["0", "1"]
    found = cli("evaluate", "m.npz", "suite/000/test.txt", "--strictness", 0)
    answers = [(Path(case["case"]).name, case["truth"], case["answer"]) for case in found["cases"]]
    assert answers == [("000002.png", "0", "0"), ("000003.png", "1", "1")]


@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        ("3\n000000.ras 0\n000001.ras 1", [], "states 3 photographs, and lists 2"),
        ("000000.ras 0\n000001.ras", [], "is not the name of a file and its class"),
        ("000000.ras 0\n000009.ras 1", [], "000009.ras is neither beside the list"),
        ("000000.ras 0\n000003.ras 1", [], "convert the photographs to PNG"),
        ("000000.ras 0", ["suite/images"], "give it without"),
        ("000000.ras 0", ["-o", "suite/images/000000.png"], "is one of the inputs"),
    ],
)
def test_a_wrong_list_is_refused_with_its_cause(cli, suite, rows, more, cause):
    Path("suite/images/000003.png").unlink()
    Path("suite/000/train.txt").write_text(rows)
    assert cause in cli("train", "suite/000/train.txt", "-o", "m.npz", *more, code=2)["error"]


def test_a_light_list_is_no_list_of_classes(cli):
    write_capture(Path("seeds"), piece("seeds", 0, 128).capture(RING).images, RING)
    Path("seeds/lights.lp").rename("seeds/lights.txt")
    options = "--task", "recognize", "--no-assess", "-o", "m.npz"
    assert cli("train", "seeds/lights.txt", *options)["classes"] == ["seeds"]


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_a_scale_bar_that_is_labelled_minus_one_is_not_scored(cli, segmenter, dtype):
    labels = np.zeros((128, 128), dtype)
    labels[-38:] = -1
    write(Path("images/a.tif"), quantised(piece(segmenter.names[0], 1, 128).photograph(RING[0])))
    Path("labels").mkdir()
    tifffile.imwrite("labels/a.tif", labels)
    found = rl.evaluate(segmenter, "images", labels="labels", first_label=0)
    assert found.confusion.counts.sum(1).tolist() == [90 * 128, 0, 0, 0, 0]


@pytest.mark.parametrize("truth", ["Normal_gt.mat", "normals.npy"])
def test_the_angle_to_true_normals_counts_the_pixels_that_have_one(cli, truth):
    surface = hills()
    normals, *_ = rl.save_surface(surface, "found")
    sideways = np.cross(surface.normals, (0, 1, 0))
    sideways /= np.linalg.norm(sideways, axis=-1, keepdims=True)
    angles = np.radians(np.where(np.arange(88) < 66, 4, 40))[:, None]  # a quarter is far off
    true = np.cos(angles) * surface.normals + np.sin(angles) * sideways
    true[:10], true[10:12] = 0, np.nan
    savemat("Normal_gt.mat", {"Normal_gt": true})
    np.save("normals.npy", true)
    found = cli("evaluate", normals, truth)
    assert (found["mean"], found["median"]) == pytest.approx((13, 4), abs=0.01)
    assert found["pixels"] == 60 * 88


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "give one file of true normals"),
        ("small.npy", "have the shape"),
        ("flat.npy", "must hold one array"),
        ("blank.npy", "no pixel has a true normal"),
        ("text.mat", "cannot be read"),
        ("found/normals.png", "in a .mat or a .npy file"),
        ("blank.npy --strictness 0", "--strictness is only for a model"),
    ],
)
def test_a_wrong_truth_for_normals_is_refused_with_its_cause(cli, given, cause):
    normals, *_ = rl.save_surface(hills(), "found")
    for name, shape in {"small": (8, 8, 3), "flat": (72, 88), "blank": (72, 88, 3)}.items():
        np.save(name, np.zeros(shape))
    Path("text.mat").write_text("no matrix")
    assert cause in cli("evaluate", normals, *given.split(), code=2)["error"]
