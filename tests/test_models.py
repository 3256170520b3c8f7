import io
import json
import pickle

import numpy as np
import pcodec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rakelight as rl
from rakelight.models.rounding import rounded
from scenes import NAMES, hills, mixture, piece

LIGHT = rl.Light(40, 45)
KINDS = [
    (rl.Segmenter, "default"),
    (rl.Segmenter, "gonzalez2002"),
    (rl.Recognizer, "default"),
    (rl.Recognizer, "wu2003-1d"),
]


def answer(model):
    if isinstance(model, rl.Segmenter):
        return model.segment(mixture(NAMES, LIGHT)[0], LIGHT).labels.tolist()
    return model.recognize(piece("burlap", 1).capture()).ranking


def contents(path):
    """The header and the arrays, read as docs/models.md describes."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    for name, (_, shape) in header.pop("compressed").items():
        arrays[name] = pcodec.standalone.simple_decompress(arrays[name].tobytes()).reshape(shape)
    return header, arrays


def rewritten(path, change):
    header, arrays = contents(path)
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


@pytest.mark.parametrize(("kind", "method"), KINDS)
def test_a_model_survives_its_file_a_pickle_new_features_and_add(kind, method, captures, tmp_path):
    whole, path = kind(method).fit(captures), tmp_path / "model"
    expected = answer(whole)
    kind(method).fit({name: captures[name] for name in NAMES[:3]}).save(path)
    rl.load_model(path).add(NAMES[3], captures[NAMES[3]]).save(path)
    assert answer(rl.load_model(path)) == expected
    assert answer(pickle.loads(pickle.dumps(whole))) == expected

    def outdated(header, arrays):
        header["feature_set"] = "an older one"
        arrays.update({name: np.zeros(3) for name in arrays if "statistics" in name})

    assert answer(rl.load_model(rewritten(path, outdated))) == expected


def test_a_model_keeps_a_bounded_part_of_a_large_surface(tmp_path):
    large = hills((1600, 2100))
    rl.Segmenter("gonzalez2002").fit({"large": large, "small": hills((512, 300))}).save(tmp_path / "m.npz")
    _, arrays = contents(tmp_path / "m.npz")
    kept = [each.size for name, each in arrays.items() if name.startswith("class0") and name.endswith(".p")]
    assert 512**2 < sum(kept) <= 4 * 512**2
    small = hills((512, 300)).p
    assert np.std(arrays["class1.crop0.p"] - small) < 0.1 * np.diff(small, 2).std()


def test_a_crop_takes_under_a_byte_for_each_value(captures, tmp_path):
    rl.Segmenter("gonzalez2002").fit(captures).save(tmp_path / "m.npz")
    values = sum(3 * np.prod(each.shape) for each in captures.values())
    assert (tmp_path / "m.npz").stat().st_size < 0.8 * values


@pytest.mark.parametrize("scale", [1e-9, 1, 1e6])
def test_rounding_keeps_the_finest_detail_of_the_calmest_part_that_counts(scale):
    noise = np.random.default_rng(0).normal(size=(128, 128)).astype(np.float32)
    rough, inside = scale * noise, np.arange(128) < 20
    planes = [
        (rough, None),
        (np.where(inside, rough / 100, rough), np.tile(inside, (128, 1))),
        (rough[:1] + rough / 30, None),
        (rough[:, :1] + rough / 30, None),
    ]
    for plane, mask in planes:
        lost = (rounded(plane, mask) - plane)[:, :20]
        finest = min(np.diff(plane[:, :20], 2, axis).var() for axis in (0, 1))
        # A second difference multiplies the variance of white noise by six.
        assert 0.001 < 6 * lost.var() / finest < 0.016


def test_rounding_leaves_a_plane_without_detail_as_it_is():
    all_but_flat = np.full((9, 9), 1e-34, np.float32)
    all_but_flat[4, 4] = 100
    for plane in np.zeros((9, 9), np.float32), np.full((9, 2), 0.3, np.float32), all_but_flat:
        assert np.array_equal(rounded(plane, None), plane)


def test_a_saved_segmenter_labels_captures_without_training(captures, tmp_path):
    rl.Segmenter().fit({name: captures[name] for name in NAMES[:2]}).save(tmp_path / "m.npz")
    assert {"statistics.photographs", "statistics.surfaces"} <= contents(tmp_path / "m.npz")[1].keys()


def test_an_array_that_is_shorter_than_its_shape_is_refused(small_model, tmp_path):
    with np.load(small_model) as archive:
        arrays = dict(archive)
    longer = arrays["header"].tobytes().replace(b"[128, 128]", b"[129, 128]")
    np.savez(tmp_path / "m.npz", **arrays | {"header": np.frombuffer(longer, np.uint8)})
    with pytest.raises(rl.InputError, match="cut short"):
        rl.load_model(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=4), "upgrade rakelight"),
        (lambda header, arrays: header["options"].update(colour=True), "upgrade rakelight"),
        (lambda header, arrays: arrays.pop("class0.crop0.q"), "damaged"),
        (lambda header, arrays: arrays.update({"class0.crop0.p": np.array([print], object)}), "damaged"),
        (lambda header, arrays: arrays["class1.crop0.p"].fill(np.nan), "not finite"),
        (lambda header, arrays: arrays.update({"class0.statistics": np.ones(5)}), "statistics"),
    ],
)
def test_bad_files_are_refused_by_name(recognizer, tmp_path, change, message):
    recognizer.save(tmp_path / "m.npz")
    with pytest.raises(rl.InputError, match=rf"m\.npz.*{message}"):
        rl.load_model(rewritten(tmp_path / "m.npz", change))


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.npz"
    rl.Recognizer().fit({"a": hills((128, 128))}).save(path)
    return path


@given(st.data())
def test_any_bytes_give_a_model_or_a_refusal(small_model, data):
    content = bytearray(small_model.read_bytes())
    at = data.draw(
        st.integers(0, 700) | st.integers(len(content) - 500, len(content)) | st.integers(0, len(content))
    )
    content[at : at + data.draw(st.sampled_from([0, 1, 4, 10**9]))] = data.draw(st.binary(max_size=8))
    (path := small_model.with_name("fuzzed.npz")).write_bytes(content)
    try:
        assert rl.load_model(path).names == ("a",)
    except rl.InputError as error:
        assert "fuzzed.npz" in str(error)


@given(
    st.sampled_from(["task", "method", "options", "classes", "version", "feature_set"]),
    st.recursive(
        st.none() | st.integers() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "crops", "x"]), inner)
        ),
    ),
)
def test_any_header_gives_a_model_or_a_refusal(small_model, key, value):
    (path := small_model.with_name("edited.npz")).write_bytes(small_model.read_bytes())
    try:
        assert rl.load_model(rewritten(path, lambda header, _: header.update({key: value}))).names == ("a",)
    except rl.InputError as error:
        assert "edited.npz" in str(error)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_the_older_file_whole(recognizer, tmp_path, monkeypatch, failure):
    def half_written(file, **_):
        file.write(b"half")
        raise failure

    (path := tmp_path / "m.npz").write_bytes(b"older")
    monkeypatch.setattr(np, "savez", half_written)
    with pytest.raises(failure):
        recognizer.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"older"]


def test_a_failed_add_leaves_the_model_as_it_was(captures):
    model = rl.Recognizer().fit(captures)
    with pytest.raises(rl.InputError):
        model.add("tiny", hills((20, 20)))
    assert model.names == NAMES


def test_results_show_as_pictures_in_a_notebook(segmenter):
    from PIL import Image

    for result in (
        segmenter.segment(mixture(NAMES, LIGHT)[0]),
        hills(),
        rl.spectra(hills()),
        piece("seeds").capture(),
    ):
        assert np.asarray(Image.open(io.BytesIO(result._repr_png_()))).std() > 5
