import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

import oracle
import rakelight as rl
from rakelight.io import captures, level_survey
from rakelight.io.images import read_header, read_levels
from scenes import (
    DOME,
    RING,
    degrees,
    exact_images,
    hills,
    lp_text,
    piece,
    quantised,
    read,
    same_lights,
    srgb,
    write,
    write_capture,
)

RGB = np.random.default_rng(0).random((12, 17, 3))
WEIGHTS = np.array([0.2126, 0.7152, 0.0722])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "dtype"),
    [
        ("png", "u1"),
        ("png", "u2"),
        ("tif", "u1"),
        ("tif", "u2"),
        ("tif", "f4"),
        ("bmp", "u1"),
        ("pnm", "u1"),
        ("pnm", "u2"),
        ("exr", "f4"),
    ],
)
def test_every_format_gives_linear_luminance_at_full_depth(tmp_path, suffix, dtype, channels):
    levels = RGB[..., :channels].astype(dtype) if dtype == "f4" else quantised(RGB[..., :channels], dtype)
    expected = levels / (1 if dtype == "f4" else np.iinfo(dtype).max) @ (WEIGHTS if channels == 3 else [1])
    path = write(tmp_path / f"a.{suffix}", levels)
    assert np.allclose(rl.load_image(path, "linear"), expected, atol=1e-5)
    assert np.allclose(rl.load_image(path.rename(tmp_path / "no suffix"), "linear"), expected, atol=1e-5)


def test_srgb_is_decoded_before_the_channels_are_added(tmp_path):
    assert np.allclose(
        rl.load_image(write(tmp_path / "a.png", quantised(srgb(RGB))), "srgb"), RGB @ WEIGHTS, atol=5e-5
    )


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "1"])
def test_alpha_is_ignored_and_palettes_are_looked_up(tmp_path, mode):
    image = Image.fromarray(quantised(RGB, "u1")).convert(mode)
    expected = np.asarray(image.convert("RGB")) / 255 @ WEIGHTS
    if "A" in mode:
        image.putalpha(60)
    image.save(tmp_path / "a.png")
    assert np.allclose(rl.load_image(tmp_path / "a.png", "linear"), expected, atol=1e-4)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_orientation_tags_are_ignored(tmp_path, suffix):
    images = [
        rl.load_image(write(tmp_path / f"{tag}.{suffix}", quantised(RGB, "u1"), Orientation=tag), "srgb")
        for tag in (1, 3, 6)
    ]
    assert np.array_equal(images[0], images[1])
    assert np.array_equal(images[0], images[2])


def test_one_tiff_with_a_page_for_each_light(tmp_path):
    images = exact_images(hills(), RING)
    path = write(tmp_path / "stack.tif", *quantised(images))
    (tmp_path / "lights.lp").write_text(lp_text([""] * 4, RING))
    for source in tmp_path, path:
        assert np.allclose(rl.load_capture(source).images, images, atol=1e-5)
    with pytest.raises(rl.InputError, match="4 pages"):
        rl.load_image(path, "linear")


@pytest.mark.parametrize("colour", [False, True])
def test_twelve_bits_in_sixteen_give_the_same_normals(tmp_path, colour):
    truth = hills(depth=0.1)
    levels = (exact_images(truth, DOME) * 4095).round().astype(np.uint16)
    write_capture(tmp_path, np.repeat(levels[..., None], 3, -1) if colour else levels, DOME)
    unstated, stated = (rl.recover(rl.load_capture(tmp_path, white_level=level)) for level in (None, 4095))
    assert max(degrees(each.normals, truth.normals) for each in (unstated, stated)) < 0.05
    assert np.allclose(stated.albedo, truth.albedo, atol=1e-3)


def test_files_of_different_depths_mix(tmp_path):
    images = exact_images(hills(), RING)
    write_capture(tmp_path, images, RING)
    write(tmp_path / "img2.png", quantised(np.repeat(images[1, ..., None], 3, -1), "u1"))
    assert np.allclose(rl.load_capture(tmp_path, "linear").images, images, atol=0.002)


@pytest.mark.parametrize("response", ["linear", "srgb"])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_the_response_is_found_where_the_slants_differ(tmp_path, response, dtype):
    images = piece("seeds").capture(DOME).images
    capture = rl.load_capture(
        write_capture(tmp_path, quantised(srgb(images) if response == "srgb" else images, dtype), DOME)
    )
    assert capture.response == min(capture.response_residuals, key=capture.response_residuals.get) == response
    assert np.allclose(capture.images, images, atol=0.005)


@pytest.mark.parametrize("response", ["linear", "srgb"])
def test_all_photographs_overrule_a_wrong_first_verdict(tmp_path, monkeypatch, response):
    images = piece("seeds").capture(DOME).images
    colour = np.stack([srgb(images) if response == "srgb" else images] * 3, -1)
    honest = level_survey.misfit
    monkeypatch.setattr(captures, "_HELD_BYTES", 0)
    monkeypatch.setattr(
        level_survey, "misfit", lambda *given: honest(*given) ** (1 if len(given[0]) == len(DOME) else -1)
    )
    capture = rl.load_capture(write_capture(tmp_path, quantised(colour, "u1"), DOME, "{}.jpg"))
    assert capture.response == response
    assert abs(capture.images - images).mean() < 0.01


def test_one_ring_cannot_tell_the_response_of_eight_bits(tmp_path):
    images = exact_images(hills(), RING)
    assert rl.load_capture(write_capture(tmp_path, images, RING)).response == "linear"
    with pytest.raises(rl.InputError, match=r"Industrial cameras.*--response"):
        rl.load_capture(write_capture(tmp_path, quantised(images, "u1"), RING))
    assert rl.load_capture(tmp_path, rig=rl.Rig(RING, response="srgb")).response == "srgb"


def test_the_diligent_layout(tmp_path):
    truth, rng = hills(depth=0.1), np.random.default_rng(0)
    lamps, mask = rng.uniform(0.5, 1.3, (12, 3)), np.indices(truth.shape)[1] > 20
    write_capture(tmp_path, exact_images(truth, DOME)[..., None] * lamps[:, None, None], name="{:03}.png")
    order = rng.permutation(12)
    np.savetxt(tmp_path / "light_directions.txt", oracle.vectors(DOME)[order].T)
    np.savetxt(tmp_path / "light_intensities.txt", lamps[order])
    (tmp_path / "filenames.txt").write_text("".join(f"{k + 1:03}.png\n" for k in order))
    write(tmp_path / "mask.png", quantised(mask, "u1"))
    capture = rl.load_capture(tmp_path)
    assert same_lights(capture.lights, DOME)
    assert np.array_equal(capture.mask, mask)
    assert np.allclose(capture.images, exact_images(truth, DOME), atol=1e-4)


def test_system_files_masks_and_our_outputs_are_not_photographs(tmp_path, cli):
    images = exact_images(hills(), RING)
    folder = write_capture(tmp_path / "capture", images)
    (folder / "lights.lp").write_text(lp_text([""] * 4, RING))
    for name in "Thumbs.db", ".DS_Store", "._img1.png", "README", "notes.txt":
        (folder / name).write_text("not a photograph")
    write(folder / "img.mask.png", np.full(images.shape[1:], 255, np.uint8))
    cli("recover", folder, "-o", folder)
    cli("relight", folder, "--light", "10,60", "-o", folder / "anything.png")
    cli("check", folder, "-o", folder / "looked.png")
    assert np.allclose(rl.load_capture(folder).images, images, atol=1e-5)


def test_a_dark_frame_in_the_folder_is_subtracted(tmp_path):
    truth = hills()
    images, room = exact_images(truth, RING), 0.2 * truth.albedo
    write(write_capture(tmp_path, images + room, RING) / "dark.png", quantised(room))
    assert np.allclose(rl.load_capture(tmp_path).images, images, atol=1e-4)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "pgm"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) * 2 // 3], lambda data: b"", lambda data: b"some text"]
)
def test_damaged_files_are_refused_by_name(tmp_path, suffix, damage):
    folder = write_capture(
        tmp_path, quantised(piece("grit").capture(RING).images, "u1"), RING, "img{}." + suffix
    )
    (path := folder / f"img3.{suffix}").write_bytes(damage(path.read_bytes()))
    with pytest.raises(rl.InputError, match=rf"img3\.{suffix}"):
        rl.load_capture(folder, "linear")


@pytest.mark.parametrize(("progressive", "padding"), [(False, b""), (True, b""), (False, b"\1" * 20)])
def test_a_jpeg_has_its_levels_even_with_a_webcams_padding(tmp_path, progressive, padding):
    levels = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
    Image.fromarray(levels).save(path := tmp_path / "a.jpg", progressive=progressive)
    expected = read(path)
    path.write_bytes(path.read_bytes()[:-2] + padding + b"\xff\xd9")
    assert np.array_equal(read_levels(read_header(path)), expected)


def test_sizes_that_differ_are_refused_by_name(tmp_path):
    write(write_capture(tmp_path, np.ones((4, 8, 8)), RING) / "img3.png", np.ones((8, 9), np.uint16))
    with pytest.raises(rl.InputError, match=r"img3\.png is 9 x 8"):
        rl.load_capture(tmp_path)


def claim_size(path, side):
    """Rewrites a PNG's header, and leaves its pixels few."""
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(("side", "message"), [(23_000, "500 megapixels"), (20_000, "GB of memory")])
def test_limits_are_refused_from_the_headers_under_a_cap_on_memory(tmp_path, side, message):
    for path in write_capture(tmp_path, np.ones((4, 8, 8)), RING).glob("*.png"):
        claim_size(path, side)
    script = (
        "import psutil, resource, sys; from rakelight.cli import main; import rakelight as rl, OpenImageIO;"
        "resource.setrlimit(resource.RLIMIT_AS, [psutil.Process().memory_info().vms + 10**9] * 2); main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "recover", tmp_path, "-o", tmp_path / "out"],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr


def test_a_surface_is_saved_for_other_programs(tmp_path):
    mask = np.indices((72, 88))[1] < 50
    whole = hills()
    surface = rl.Surface(whole.p, whole.q, whole.albedo, mask, pixel_size=0.1)
    for convention, green in ("opengl", 1), ("directx", -1):
        rl.save_surface(surface, tmp_path, convention)
        assert np.allclose(
            read(tmp_path / "normals.png") / 65535 * 2 - 1, surface.normals * [1, green, 1], atol=3e-5
        )
    assert np.array_equal(np.asarray(Image.open(tmp_path / "height.tif")), surface.height())
    assert np.array_equal(read(tmp_path / "mean-curvature.tif"), surface.curvature().mean)
    header, body = (tmp_path / "mesh.ply").read_bytes().split(b"end_header\n")
    assert b"vertex 3600\n" in header
    vertices = np.frombuffer(body, [("at", "<f4", 3), ("colour", "u1", 3)], 3600)["at"]
    faces = np.frombuffer(body, [("count", "u1"), ("corners", "<i4", 3)], offset=3600 * 15)["corners"]
    a, b, c = vertices[faces].swapaxes(0, 1)
    assert len(faces) == 2 * 71 * 49
    assert (np.cross(b - a, c - a)[:, 2] > 0).all()
    assert np.allclose(vertices[0], [0, 7.1, surface.height()[0, 0]])


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_large_file_is_read_in_bands_and_still_refused_if_cut_short(tmp_path, monkeypatch, suffix):
    levels = np.random.default_rng(0).integers(0, 256, (101, 53, 3), np.uint8)
    path = write(tmp_path / f"a.{suffix}", levels)
    whole = read_levels(read_header(path))
    monkeypatch.setattr("rakelight.io.images._BAND_BYTES", 3000)
    assert np.array_equal(read_levels(read_header(path)), whole)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(rl.InputError, match="damaged"):
        read_levels(read_header(path))


@pytest.mark.parametrize("unlit", ["frame", "black level"])
def test_what_the_camera_gives_without_the_lamps_tints_no_pixel(tmp_path, unlit):
    """The frame is large enough for several pieces of work."""
    rng, grey = np.random.default_rng(0), np.tile(exact_images(hills(), RING), (1, 3, 3))
    paint = rng.uniform(0.2, 0.7, (*grey.shape[1:], 3))
    room = rng.uniform(0, 0.2, paint.shape) if unlit == "frame" else 0.1
    write_capture(tmp_path, grey[..., None] * paint + room, RING)
    if unlit == "frame":
        write(tmp_path / "dark.png", quantised(room))
    rig = None if unlit == "frame" else rl.Rig(RING, black_level=room)
    colour = rl.load_capture(tmp_path, "linear", rig=rig).image(0, colour=True)
    assert np.allclose(colour, grey[0, ..., None] * paint, atol=1e-3)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 13}, {"rowsperstrip": 101}, {"tile": (16, 16)}])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_a_large_compressed_tiff_is_read_in_any_layout(tmp_path, monkeypatch, layout, planes):
    monkeypatch.setattr("rakelight.io.images._BAND_BYTES", 3000)
    levels = np.random.default_rng(0).integers(0, 2**16, (101, 53, 3), np.uint16)
    stored = levels if planes == "contig" else np.moveaxis(levels, 2, 0)
    options = {"photometric": "rgb", "planarconfig": planes, "compression": "zlib", **layout}
    tifffile.imwrite(path := tmp_path / "a.tif", stored, **options)
    assert np.array_equal(read_levels(read_header(path)), levels)
