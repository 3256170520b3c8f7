"""Programs in C and C++ open what Python saved, and give the same answers. Valgrind finds nothing in them."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rakelight as rl
from near_lamps import near_images
from rakelight import runtime
from rakelight.synthetic import flawed, sample
from scenes import DOME, RING, degrees, hills, piece, quantised, srgb

ROOT = Path(__file__).parents[1]
CAPI, ANSWERS = ROOT / "rust/capi", ROOT / "tests/answers"
VALGRIND = ["valgrind", "--quiet", "--error-exitcode=99", "--leak-check=full"]
SIDE, TINT = 96, (1, 0.9, 0.8)

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["cargo", "cmake", "cc", "valgrind"])), reason="needs Rust, CMake and Valgrind"
)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    assert runtime.simd_level() == runtime.simd_levels()[0]
    folder, warnings = tmp_path_factory.mktemp("c"), "-Wall -Wextra -pedantic -Werror"
    library = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
    flags = [f"-DCMAKE_{language}_FLAGS={warnings}" for language in ("C", "CXX")]
    linking = [f"-I{CAPI / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lrakelight", "-pthread"]
    for command in (
        # With this profile and the examples, the core is built as `cargo test` has built it.
        ["cargo", "build", "--locked", "--quiet", "--profile", "test", "--lib", "--examples"],
        ["cmake", "-S", CAPI / "examples", "-B", folder, f"-DRAKELIGHT_DIR={library}", *flags],
        ["cmake", "--build", folder],
        ["cc", "tests/c_calls.c", "-o", folder / "calls", *warnings.split(), *linking],
    ):
        subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture
def answer(programs, tmp_path, monkeypatch):
    """Runs the C example on some frames, and gives its lines."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, frames, rig=None, under=(), code=0):
        for k, frame in enumerate(frames):
            header = f"P{frame.ndim + 3} {frame.shape[1]} {frame.shape[0]} {np.iinfo(frame.dtype).max}\n"
            Path(f"{k}.pnm").write_bytes(
                header.encode() + frame.astype(frame.dtype.newbyteorder(">")).tobytes()
            )
        if rig:
            rl.save_rig(rig, "rig.json")
        paths = [f"{k}.pnm" for k in range(len(frames))]
        command = [*under, programs / "answer", *(["--rig", "rig.json"] if rig else []), *arguments, *paths]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return (done.stderr if code else done.stdout).splitlines()

    return call


def in_colour(images, dtype=np.uint8):
    return quantised(np.asarray(images)[..., :SIDE, :SIDE, None] * TINT, dtype)


def two_materials():
    return in_colour(
        np.concatenate([piece(name, 1).capture(RING).images[:, :48] for name in ("linen", "dust")], 1)
    )


def lines_of(result):
    """As the C example prints it. Nine digits tell any two floats apart."""
    lines = [f"{'pass' if result.passed else 'fail'}, score {result.score:.9g}"]
    return (
        lines
        + [str(result.fault)] * bool(result.fault)
        + [
            f"{each.kind} at {each.x:.9g}, {each.y:.9g} {result.unit}: length {each.length:.9g}, "
            f"depth {each.depth or np.nan:.9g}, strength {each.strength:.9g}"
            for each in result.defects
        ]
    )


@pytest.mark.parametrize(
    ("method", "lamps"), [("default", 0), ("default", 4), ("scenes", 0), ("scenes", 4), ("gonzalez2002", 1)]
)
def test_labels_are_those_of_python(answer, method, lamps):
    frames, rig = two_materials()[: lamps or 1], lamps and rl.Rig(RING[:lamps])
    model = rl.load_model(path := ANSWERS / f"segment-{method}.model.npz")
    printed = answer("segment", path, "labels", frames=frames, rig=rig)
    expected = (
        model.segment(rl.Capture(frames, RING)) if lamps > 1 else model.segment(frames[0], *RING[:lamps])
    )
    assert np.array_equal(np.fromfile("labels", np.int16).reshape(SIDE, SIDE), expected.labels)
    assert printed == [f"{name}: {expected.areas()[name]} pixels" for name in model.names]
    assert len(np.unique(expected.labels)) > 1


@pytest.mark.parametrize(("dtype", "lamps"), [(np.uint8, 4), (np.uint16, 4), (np.uint8, 1)])
def test_a_match_is_that_of_python(answer, dtype, lamps):
    frames = in_colour(piece("linen", 1).turned(20).capture(RING).images, dtype)[:lamps]
    model = rl.load_model(path := ANSWERS / "recognize-default.model.npz")
    match = model.recognize(rl.Capture(frames, RING) if lamps > 1 else frames[0])
    assert answer("recognize", path, frames=frames, rig=rl.Rig(RING)) == [
        f"linen, confidence {match.confidence:.9g}, novelty {match.novelty:.9g}, "
        f"turned by {match.rotation:.9g}"
    ]


def stained(seed, flaw="stain"):
    return flawed(sample("fracture4", seed, SIDE), flaw, 40, 50, 10, 2)


@pytest.mark.parametrize(
    ("encoded", "acquisition", "queried"),
    [
        (lambda image: in_colour(srgb(image)), rl.Acquisition("srgb", pixel_size=0.1), lambda levels: levels),
        # Twelve bits, which the camera then puts at the other end of sixteen.
        (lambda image: quantised(image) >> 4, rl.Acquisition(white_level=4095), lambda levels: levels << 4),
    ],
)
def test_a_frame_is_read_as_the_good_parts_were(answer, encoded, acquisition, queried):
    good = [encoded(sample("fracture4", seed, SIDE).photograph((0, 45))) for seed in range(6)]
    model = rl.Inspector().fit([rl.Photograph(levels, acquisition) for levels in good])
    model.save("model.npz")
    flaw, verdicts = encoded(stained(9).photograph((0, 45))), []
    for frame in map(queried, [good[0], flaw, 0 * flaw]):
        verdicts.append(result := model.inspect(frame))
        assert answer("inspect", "model.npz", frames=[frame]) == lines_of(result)
    assert [(each.passed, bool(each.fault)) for each in verdicts] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_a_verdict_on_a_capture_is_that_of_python(answer):
    rig = rl.Rig(RING, gains=(1, 0.75, 1, 0.5), response="linear", pixel_size=0.05)

    def frames(part):
        return quantised(part.capture(RING).images * np.reshape(rig.gains, (4, 1, 1)), np.uint8)

    model = rl.Inspector().fit([rl.Capture(frames(sample("fracture4", k, SIDE)), rig=rig) for k in range(6)])
    model.save("model.npz")
    dented = frames(stained(9, "dent"))
    for levels, seen in (
        (dented, "dent at"),
        (dented * np.uint8([[[1]], [[0]], [[1]], [[1]]]), "photograph 2"),
    ):
        printed = answer("inspect", "model.npz", frames=levels, rig=rig)
        assert printed == lines_of(model.inspect(rl.Capture(levels, rig=rig))) and seen in printed[1]


def test_a_surface_under_a_calibrated_rig_is_that_of_python(answer):
    surface, lights = hills(), [rl.Light(each.tilt, each.slant, 40) for each in DOME]
    gains = np.linspace(0.75, 1.25, len(lights)).round(2)
    lit = near_images(surface, lights, 40 / 0.1) * gains[:, None, None]
    cards = near_images(rl.Surface.from_height(np.zeros(surface.shape)), lights, 40 / 0.1)[:, ::71, ::29]
    flat_field = cards / cards.mean((1, 2), keepdims=True)
    rig = rl.Rig(lights, tuple(gains), flat_field, surface.shape, 0.01, 0.02, "linear", 4095, 0.1)
    frames = quantised(0.8 * (lit + 0.01 * surface.albedo) + 0.02) >> 4
    answer("recover", "surface", frames=frames, rig=rig)
    expected = rl.recover(rl.Capture(frames, rig=rl.load_rig("rig.json")))
    assert np.array_equal(
        np.fromfile("surface", np.float32), np.r_[expected.normals.flat, expected.albedo.flat]
    )
    assert degrees(expected.normals, surface.normals) < 1.5


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_rig_opens_and_a_misspelt_one_is_refused(answer, version):
    rig = rl.load_rig(path := ROOT / f"tests/saved/rig-{version}.json")
    frames = np.full((len(rig.lights), *(rig.shape or (8, 8))), 100, np.uint16)
    answer("--rig", path, "recover", "surface", frames=frames)
    albedo = rl.recover(rl.Capture(frames, rig=rig)).albedo
    assert np.array_equal(np.fromfile("surface", np.float32)[-albedo.size :], albedo.ravel())
    Path("typed.json").write_text(path.read_text().replace('"gain"', '"gains"'), "utf-8-sig")
    assert "`gains`" in answer("--rig", "typed.json", "recover", "surface", frames=frames, code=1)[0]


def test_the_cpp_example_gives_the_stretches_of_python(programs, tmp_path):
    web = quantised(sample("fracture4", 9, 256).photograph((0, 45))[:, :SIDE], np.uint8)
    model = rl.Inspector().fit(
        [quantised(sample("fracture4", seed, SIDE).photograph((0, 45)), np.uint8) for seed in range(6)]
    )
    model.save(tmp_path / "model.npz")
    web = np.pad(web, [(0, 1300), (0, 0)], "symmetric")
    web[1400:1410, 40:50] //= 4
    strip = model.with_settings(per_length=5000).strip()
    expected = []
    for stretch in *strip.add(web), strip.finish():
        expected.append(f"from line {stretch.first_line}: {'pass' if stretch.passed else 'fail'}")
        expected += [
            f"  {each.kind} at line {each.row:.9g}, score {each.score:.9g}" for each in stretch.defects
        ]
    command = [programs / "web", tmp_path / "model.npz", str(SIDE), "5000"]
    assert subprocess.check_output(command, input=web.tobytes()).decode().splitlines() == expected
    assert len(expected) == 3


def test_valgrind_finds_nothing_in_the_example(answer):
    path, frames = ANSWERS / "segment-scenes.model.npz", two_materials()
    answer("segment", path, "labels", frames=frames[:1], under=VALGRIND)
    answer(
        "recognize", ANSWERS / "recognize-default.model.npz", frames=frames, rig=rl.Rig(RING), under=VALGRIND
    )


def test_valgrind_finds_nothing_when_the_calls_are_wrong(programs, tmp_path):
    side = 64  # as in c_calls.c
    model = rl.Inspector().fit(
        [in_colour(sample("fracture4", k, side).photograph((0, 45))) for k in range(6)]
    )
    model.save(tmp_path / "model.npz")
    content = bytearray((tmp_path / "model.npz").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "damaged.npz").write_bytes(content)
    frame = in_colour(stained(9).photograph((0, 45))[8 : 8 + side, 16 : 16 + side])
    paths = [ANSWERS / f"{task}-default.model.npz" for task in ("segment", "recognize")]
    command = [*VALGRIND, programs / "calls", *paths, tmp_path / "model.npz", tmp_path / "damaged.npz"]
    written = subprocess.check_output(command, input=frame.tobytes())
    expected = model.inspect(frame)
    # Valgrind has no AVX-512, and another SIMD level rounds otherwise.
    assert np.frombuffer(written, np.float32, side**2) == pytest.approx(expected.map.ravel(), abs=1e-3)
    assert written[-(side**2) :] == (expected.mask * np.uint8(255)).tobytes() and expected.mask.any()
