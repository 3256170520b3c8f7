import numpy as np
import pytest

import oracle
import rakelight as rl
from scenes import NAMES, RING, error, mixture, piece, quantised, srgb, write

LIGHTS = [rl.Light(40, 45), rl.Light(270, 45), rl.Light(70, 30), rl.Light(200, 60)]


def test_gonzalez2002_is_the_plain_form(published, captures):
    bank, light = rl.GaborBank(border="wrap"), LIGHTS[0]
    image, _ = mixture(NAMES, light)
    renders = [
        np.tensordot(light.direction, oracle.least_squares(each.images, each.lights), 1)
        for each in captures.values()
    ]
    X = np.hstack([oracle.gabor_features(render, bank).reshape(12, -1) for render in renders]).T.astype(float)
    seen = oracle.gabor_features(image, bank).reshape(12, -1).T.astype(float)
    scores = oracle.linear_scores(seen, *oracle.moments(X, np.repeat(range(4), image.size)))
    result = published.segment(image, light)
    assert error(result, scores.argmax(1).reshape(image.shape)) < 0.01
    posterior = 1 / np.exp(scores - scores.max(1, keepdims=True)).sum(1)
    assert abs(result.confidence.ravel() - posterior).mean() < 0.02


def test_gonzalez2002_says_that_it_needs_the_light(published):
    with pytest.raises(rl.InputError, match="needs the light"):
        published.segment(np.ones((64, 64)))


@pytest.mark.parametrize("light", LIGHTS)
def test_the_default_beats_the_published_method_with_or_without_the_light(segmenter, published, light):
    image, truth = mixture(NAMES, light)
    known, blind = segmenter.segment(image, light), segmenter.segment(image)
    assert known.labels.dtype == np.int16
    assert max(error(known, truth), error(blind, truth)) < min(
        0.05, 0.5 * error(published.segment(image, light), truth)
    )
    assert abs((blind.light.tilt - light.tilt + 90) % 180 - 90) < 8
    assert abs(blind.light.slant - light.slant) < 10
    assert (known.light, known.tilt_period) == (light, 360)


def test_noise_far_below_a_cameras_in_the_training_photographs_hardly_moves_the_answers(segmenter, captures):
    rng, image = np.random.default_rng(0), mixture(NAMES, (200, 60))[0]
    noisy = {
        name: rl.Capture(each.images + rng.normal(0, 1e-5, each.images.shape), each.lights)
        for name, each in reversed(captures.items())
    }
    before, after = segmenter.segment(image), rl.Segmenter().fit(noisy).segment(image)
    assert np.mean(before.labels != len(NAMES) - 1 - after.labels) < 0.02
    assert np.median(np.abs(before.novelty - after.novelty)) < 0.04


def test_a_symmetric_material_leaves_the_side_of_the_light_open_and_others_tell_it():
    for name, period in ("fracture4", 180), ("dust", 360):
        result = (
            rl.Segmenter()
            .fit({name: piece(name).capture(RING)})
            .segment(piece(name, 1).photograph((250, 50)))
        )
        assert result.tilt_period == period
        assert abs((result.light.tilt - 250 + period / 2) % period - period / 2) < 8


def test_exposure_and_an_uneven_lamp_change_next_to_nothing(segmenter):
    image, _ = mixture(NAMES, LIGHTS[0])
    labels = segmenter.segment(image, LIGHTS[0]).labels
    assert error(segmenter.segment(image * 1e-3, LIGHTS[0]), labels) < 1e-3
    assert error(segmenter.segment(image * np.linspace(0.3, 0.7, 256), LIGHTS[0]), labels) < 0.025


def test_a_step_in_brightness_is_where_the_border_is(segmenter):
    image, truth = mixture(NAMES, LIGHTS[0])
    labels = segmenter.segment(image * np.array([1, 0.4, 0.7, 0.25])[truth], LIGHTS[0]).labels
    assert np.mean(labels != truth) < 0.05
    assert np.mean(labels == -1) < 0.005


def test_a_small_sample_does_not_make_its_own_material_strange():
    crops = {name: piece(name).capture().crop(slice(64), slice(64)) for name in NAMES}
    with pytest.warns(rl.InputWarning, match="too small"):
        model = rl.Segmenter().fit(crops)
    image, truth = mixture(NAMES, LIGHTS[0])
    assert np.mean(model.segment(image, LIGHTS[0]).labels != truth) < 0.1


def test_turned_pieces_need_any_rotation(segmenter, captures):
    image, truth = mixture(NAMES, LIGHTS[0], turns=(20, 127, 52, 300))
    model = rl.Segmenter(any_rotation=True).fit(
        {name: capture.crop(slice(192), slice(192)) for name, capture in captures.items()}
    )
    assert (
        error(model.segment(image, LIGHTS[0]), truth)
        < 0.06
        < 0.2
        < error(segmenter.segment(image, LIGHTS[0]), truth)
    )


def test_a_mask_limits_what_a_class_learns():
    stack, truth = zip(
        *(rl.montage([piece(name).photograph(light) for name in NAMES[:2]]) for light in RING), strict=True
    )
    for method, limit in ("default", 0.03), ("gonzalez2002", 0.15):
        model = rl.Segmenter(method).fit({NAMES[k]: rl.Capture(stack, RING, truth[0] == k) for k in (0, 1)})
        image, labels = mixture(NAMES[:2], LIGHTS[0])
        assert error(model.segment(image, LIGHTS[0]), labels) < limit


@pytest.mark.parametrize("method", ["segmenter", "published"])
def test_tiles_leave_no_seams(method, request):
    """A periodic image must give periodic labels, wherever the tiles fall."""
    model, worst = request.getfixturevalue(method), []
    for seed in 1, 2, 3:
        image, _ = mixture(NAMES, LIGHTS[0], seed)
        result = model.segment(np.tile(image, (7, 10))[:-3, :-5], LIGHTS[0])
        for values, tolerance in (result.labels, 0), (result.novelty, 0.2):
            periods = values[256:-253, 256:-251].reshape(5, 256, 8, 256).swapaxes(1, 2)
            worst.append((abs(periods - periods[0, 0]) > tolerance).mean((2, 3)).max())
    assert np.reshape(worst, (3, 2)).mean(0).max() < 0.02


def test_a_large_image_has_one_light(segmenter):
    image, truth = mixture(NAMES, LIGHTS[3])
    result = segmenter.segment(np.tile(image, (2, 6)))
    assert abs((result.light.tilt - 200 + 90) % 180 - 90) < 8
    assert error(result, np.tile(truth, (2, 6))) < 0.08


def test_a_file_is_read_with_the_response_of_the_training_captures(captures, tmp_path):
    encoded = {
        name: rl.Capture(quantised(srgb(each.images)), each.lights, response="srgb")
        for name, each in captures.items()
    }
    model, (image, _) = (
        rl.Segmenter("gonzalez2002").fit({**encoded, "seeds": captures["seeds"]}),
        mixture(NAMES, LIGHTS[0]),
    )
    path = write(tmp_path / "a.png", quantised(srgb(image)))
    assert model.response == "srgb"
    assert error(model.segment(path, LIGHTS[0]), model.segment(image, LIGHTS[0]).labels) < 1e-3
    assert (
        error(model.segment(path, LIGHTS[0], response="linear"), model.segment(image, LIGHTS[0]).labels)
        > 0.05
    )


def test_training_says_what_is_too_small_or_too_flat(captures):
    with pytest.warns(rl.InputWarning, match="'a' is too small"):
        rl.Segmenter().fit({"a": captures["seeds"].crop(slice(80), slice(80))})
    with pytest.raises(rl.InputError, match=r"class 'a'.*too small"):
        rl.Segmenter().fit({"a": captures["seeds"].crop(slice(30), slice(30))})
    with pytest.warns(rl.InputWarning, match="'a' is too flat"):
        rl.Segmenter().fit(
            {"a": rl.Capture(np.random.default_rng(0).normal(0.5, 0.004, (4, 130, 130)), RING)}
        )


def test_assessment_names_the_classes_that_will_be_confused():
    captures = {
        "a": piece("fracture2", 0).capture(),
        "b": piece("fracture2", 1).capture(),
        "c": piece("burlap").capture(),
    }
    found = rl.assess(rl.Segmenter(), {**captures, "tiny": captures["c"].crop(slice(90), slice(90))})
    assert found.confused()
    assert {name for pair in found.confused() for name in pair[:2]} == {"a", "b"}
    assert found.confusion[2, 2] > 0.95
    assert found.untested == ("tiny",)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: rl.Segmenter().segment(np.ones((64, 64))),
        lambda model: rl.Segmenter().fit({}),
        lambda model: rl.Segmenter().fit({"a": "a/folder"}),
        lambda model: rl.Segmenter("gonzalez2002", any_rotation=True),
        lambda model: rl.Segmenter("best"),
        lambda model: model.add("seeds", piece("seeds").capture()),
        lambda model: model.segment(np.ones((5, 64))),
        lambda model: model.segment(np.ones((64, 64, 2))),
        lambda model: model.segment(np.ones((64, 64)), strictness=1.5),
        lambda model: model.segment(np.ones((64, 64)), mask=np.ones((64, 32), bool)),
        lambda model: model.segment(np.ones((64, 64)), pixel_size=-1),
        lambda model: model.segment(np.ones((64, 64)), "left"),
        lambda model: model.segment(np.broadcast_to(np.uint8(0), (30_000, 30_000))),
    ],
)
def test_misuse_is_refused(segmenter, call):
    with pytest.raises(rl.InputError):
        call(segmenter)
