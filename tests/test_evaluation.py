import json

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

import rakelight as rl
from rakelight.evaluation.scores import UNLABELLED, Confusion, Roc, tally
from rakelight.synthetic import flawed
from scenes import NAMES, mixture, piece, quantised, write

LIGHT = rl.Light(40, 50)


def test_the_scores_are_scikit_learns():
    rng = np.random.default_rng(0)
    truth, answers = rng.integers(-2, 3, 1_200_000), rng.integers(-1, 3, 1_200_000)
    answers = np.where(rng.random(len(truth)) < 0.2 * truth, truth, answers)
    found = Confusion(tuple("abcd"), tally(truth, answers, 3))
    pair, order = (truth[truth != UNLABELLED], answers[truth != UNLABELLED]), {"labels": [0, 1, 2, -1]}
    assert np.array_equal(found.counts, metrics.confusion_matrix(*pair, **order))
    assert found.iou == pytest.approx(metrics.jaccard_score(*pair, average=None, **order))
    assert found.precision == pytest.approx(metrics.precision_score(*pair, average=None, **order))
    assert found.recall == pytest.approx(metrics.recall_score(*pair, average=None, **order))


def test_auroc_counts_ties_as_scikit_learn_does():
    good, bad = np.random.default_rng(0).integers([[0], [2]], [[6], [9]], (2, 50))
    assert Roc.of(good, bad).area == pytest.approx(metrics.roc_auc_score([0] * 50 + [1] * 50, [*good, *bad]))
    assert Roc.of(good, []).area is None


@pytest.fixture(scope="module")
def scene(segmenter):
    image, truth = mixture(NAMES, LIGHT)
    return image, truth, segmenter.segment(image).labels == truth


def test_every_form_of_labels_gives_the_same_score(segmenter, scene, tmp_path):
    image, truth, right = scene
    colours = np.uint8([(0, 0, 200), (0, 200, 0), (200, 0, 0), (200, 200, 0)])
    for name, pixels in ("from0", truth), ("from1", truth + 1), ("paint", colours[truth]):
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{name}.png")
    for labels, options in [
        (truth, {}),
        (truth + 1, {"first_label": 1}),
        (3 - truth, {"names": NAMES[::-1]}),
        (tmp_path / "from0.png", {"first_label": 0}),
        (tmp_path / "from1.png", {}),
        (tmp_path / "paint.png", {"names": NAMES}),
    ]:
        assert rl.evaluate(segmenter, [(image, labels)], **options).accuracy == pytest.approx(right.mean())
    for labels, remedy in [
        (tmp_path / "from0.png", "first.label"),
        (truth + 1, "first.label"),
        (tmp_path / "paint.png", "names"),
        (truth[1:], "shape"),
    ]:
        with pytest.raises(rl.InputError, match=remedy):
            rl.evaluate(segmenter, [(image, labels)])


def test_colours_are_not_given_the_wrong_names_where_one_is_missing(segmenter, scene, tmp_path):
    image, truth, _ = scene
    colours = np.uint8([(0, 0, 0), (0, 200, 0), (200, 0, 0), (200, 200, 0)])
    Image.fromarray(colours[truth]).save(tmp_path / "paint.png")
    with pytest.raises(rl.InputError, match="4 names"):
        rl.evaluate(segmenter, [(image, tmp_path / "paint.png")], names=NAMES)


def test_unpainted_pixels_are_not_scored(segmenter, scene):
    image, truth, right = scene
    strokes = np.where(np.arange(len(truth))[:, None] % 40 < 12, truth, -1)
    found = rl.evaluate(segmenter, [(image, strokes)])
    assert found.confusion.counts.sum() == np.count_nonzero(strokes >= 0)
    assert found.accuracy == pytest.approx(right[strokes >= 0].mean())


def test_the_page_shows_the_worst_case_first_and_names_stay_text(cli, segmenter, tmp_path):
    segmenter.save("m.npz")
    for path, material in (f"{NAMES[0]}/a", 0), (f"{NAMES[0]}/x&y", 1), (f"{NAMES[1]}/a", 1):
        write(tmp_path / f"data/{path}.png", quantised(piece(NAMES[material], 1).photograph(LIGHT)))
    for _ in range(2):
        said = cli("evaluate", "m.npz", "data", "-o", "out")
    assert said["accuracy"] == pytest.approx(2 / 3, abs=0.05)
    assert [each["iou"] for each in said["classes"]] == pytest.approx([0.5, 0.5], abs=0.05)
    assert json.loads((tmp_path / "out/evaluation.json").read_text())["cases"] == said["cases"]
    page = (tmp_path / "out/evaluation.html").read_text("utf-8")
    assert page.index("x&amp;y.png") < page.index("a.png")
    assert page.count("data:image/png") == 3


def test_an_untrained_material_is_right_when_it_is_rejected(recognizer):
    classes = {name: piece(name, 1).capture() for name in (NAMES[0], "ribbed")}
    with pytest.warns(rl.InputWarning, match="no class ribbed"):
        found = rl.evaluate(recognizer, {**classes, NAMES[1]: [piece(NAMES[2], 1).capture()]})
    assert [case.wrong for case in found.cases] == [0, 0, 1]
    assert found.worst[0][0].answer == NAMES[2]
    assert found.confusions() == [f"{NAMES[1]} is taken for {NAMES[2]} in 100%"]


def test_an_inspector_on_mvtecs_layout(tmp_path):
    def photograph(path, sample):
        write(tmp_path / path, quantised(sample.photograph(LIGHT)))
        return tmp_path / path

    model = rl.Inspector().fit([photograph(f"train/good/{k}.png", piece("fracture2", k)) for k in range(4)])
    mask = np.hypot(*(np.indices((256, 256)) - 100)) < 6
    parts = [photograph(f"test/good/{k}.png", piece("fracture2", 4 + k)) for k in range(2)]
    for k, strength in enumerate([3, 1e-6]):
        part = flawed(piece("fracture2", 6 + k), "stain", 100, 100, strength=strength)
        parts.append(photograph(f"test/stain/{k}.png", part))
        write(tmp_path / f"ground_truth/stain/{k}_mask.png", mask * np.uint8(255))
    found, results = rl.evaluate(model, tmp_path, tmp_path / "out"), list(map(model.inspect, parts))
    assert found.auroc == pytest.approx(metrics.roc_auc_score([0, 0, 1, 1], [each.score for each in results]))
    pixels = np.ravel([0 * mask, 0 * mask, mask, mask]), np.ravel([each.map for each in results])
    assert found.pixel_auroc == pytest.approx(metrics.roc_auc_score(*pixels), abs=1e-3)
    assert [(row["kind"], row["failed"]) for row in found.kinds()] == [("good", 0), ("stain", 0.5)]
    assert found.worst[0][0].case == str(parts[3])


def test_painted_classes_are_assessed_and_keep_their_numbers(tmp_path):
    image, truth = mixture(NAMES[2:], LIGHT)
    strokes = np.where(np.arange(256)[:, None] % 48 < 12, 2 + 3 * truth, 0).astype(np.uint8)
    classes = rl.painted(image, strokes)
    assert rl.assess(rl.Segmenter(), classes).confusion.diagonal().min() > 0.8
    Image.fromarray(strokes).save(tmp_path / "strokes.png")
    found = rl.evaluate(rl.Segmenter().fit(classes), [(image, tmp_path / "strokes.png")])
    assert list(found.iou) == ["2", "5"] and found.accuracy > 0.9


@pytest.mark.parametrize("form", ["captures", "surface", "arrays", "files"])
def test_assess_takes_what_fit_takes(form, tmp_path):
    def source(name):
        if form in ("captures", "surface"):
            return [piece(name, k).capture() for k in (0, 1)] if form == "captures" else piece(name).surface
        images = [piece(name, k).photograph(LIGHT) for k in range(3)]
        for k, image in enumerate(images):
            write(tmp_path / f"{name}{k}.png", quantised(image))
        return images if form == "arrays" else sorted(tmp_path.glob(f"{name}*"))

    found = rl.assess(rl.Segmenter(), {name: source(name) for name in ("burlap", "seeds")})
    assert (found.names, found.confused()) == (("burlap", "seeds"), [])
    assert found.confusion.diagonal().min() > 0.9
