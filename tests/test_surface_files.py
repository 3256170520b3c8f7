import io

import numpy as np
import pytest
from PIL import Image

import rakelight as rl
from rakelight.io.surfaces import SURFACE_FILES
from rakelight.views.sheets import contact_sheet
from scenes import RING, degrees, exact_images, hills, piece, quantised, read, srgb, write


def gilded():
    """Red paint, with a glossy top half."""
    truth, top = hills(), np.indices((72, 88))[0] < 36
    surface = rl.recover(
        rl.Capture(exact_images(truth, RING)[..., None] * [1, 0.4, 0.2], RING, pixel_size=0.5)
    )
    surface.gloss = rl.Gloss(surface.albedo * top / 3, np.full(truth.shape, 0.4))
    return surface


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("green", [1, -1])
def test_a_normal_map_loads_in_either_convention(dtype, green, tmp_path):
    truth = hills(depth=0.3)
    image = (truth.normals * [1, green, 1] + 1) / 2
    path = write(
        tmp_path / "normals.tif", np.float32(image) if dtype == np.float32 else quantised(image, dtype)
    )
    assert degrees(rl.load_surface(path).normals, truth.normals) < (0.3 if dtype == np.uint8 else 0.01)
    stated = rl.load_surface(path, "opengl", pixel_size=0.2)
    assert np.allclose(stated.q, green * truth.q, atol=0.03)
    assert stated.unit == "mm"


@pytest.mark.parametrize("background", [0, 128])
def test_a_background_is_masked_out(background):
    truth, inside = hills(), np.hypot(*(np.indices((72, 88)) - 36)) < 33
    levels = np.where(inside[..., None], quantised((truth.normals + 1) / 2, np.uint8), np.uint8(background))
    surface = rl.Surface.from_normals(levels)
    assert np.array_equal(surface.mask, inside)
    assert np.corrcoef(surface.height()[inside], truth.height()[inside])[0, 1] > 0.99


def test_what_is_no_normal_map_or_shows_no_convention_is_refused():
    photograph = quantised(piece("seeds").photograph((0, 45))[..., None] * [1, 0.9, 0.8], np.uint8)
    ribs = rl.Surface.from_height(np.sin(np.indices((64, 64))[0] / 3)).normals
    for normals, message in (
        (photograph, "not a normal map"),
        (photograph[..., 0], "shape"),
        (ribs, "up or down"),
    ):
        with pytest.raises(rl.InputError, match=message):
            rl.Surface.from_normals(normals)
    assert not rl.Surface.from_normals(np.tile([0.0, 0, 1], (4, 4, 1))).q.any()


def test_colour_and_gloss_are_written_and_do_not_outlive_their_surface(tmp_path):
    surface = gilded()
    assert [path.name for path in rl.save_surface(surface, tmp_path)] == list(SURFACE_FILES)
    assert np.array_equal(read(tmp_path / "colour.tif"), surface.colour)
    assert np.array_equal(read(tmp_path / "gloss-strength.tif"), surface.gloss.strength)
    body = (tmp_path / "mesh.ply").read_bytes().partition(b"end_header\n")[2]
    red, green, blue = np.frombuffer(body, [("at", "<f4", 3), ("rgb", "u1", 3)], surface.p.size)["rgb"].mean(
        0
    )
    assert red > 1.4 * green > 1.8 * blue
    matte = rl.save_surface(hills(), tmp_path)
    assert sorted(tmp_path.iterdir()) == sorted(matte)
    assert len(matte) == len(SURFACE_FILES) - 4


def test_another_reader_finds_the_material_the_right_way_up(tmp_path):
    import pygltflib

    surface = gilded()
    gltf = pygltflib.GLTF2.load(rl.save_surface(surface, tmp_path)[-1])

    def content(view):
        return gltf.binary_blob()[gltf.bufferViews[view].byteOffset :][: gltf.bufferViews[view].byteLength]

    def texture(info):
        return (
            np.array(
                Image.open(io.BytesIO(content(gltf.images[gltf.textures[info.index].source].bufferView)))
            )
            / 255
        )

    def attribute(index, size):
        return np.frombuffer(content(gltf.accessors[index].bufferView), "<f4").reshape(-1, size)

    (material,), (primitive,) = gltf.materials, gltf.meshes[0].primitives
    corners, places = (
        attribute(primitive.attributes.POSITION, 3),
        attribute(primitive.attributes.TEXCOORD_0, 2),
    )
    # In glTF, (0, 0) is the top left of an image, and the unit is the metre.
    assert np.allclose(corners[(places == 0).all(1)], [-0.022, 0.018, 0])
    assert np.allclose(attribute(primitive.attributes.NORMAL, 3), [0, 0, 1])
    assert np.allclose(2 * texture(material.normalTexture) - 1, surface.normals, atol=0.005)
    pbr = material.pbrMetallicRoughness
    assert (pbr.metallicFactor, pbr.roughnessFactor) == (1, 1)
    assert np.allclose(texture(pbr.baseColorTexture)[36:], srgb(surface.colour[36:]), atol=0.003)
    assert np.allclose(
        texture(pbr.metallicRoughnessTexture)[[0, -1], 0, 1:], [(0.4, 0.25), (1, 0)], atol=0.003
    )


def test_a_mesh_library_finds_a_tile_that_faces_the_camera(tmp_path):
    import trimesh

    (tile,) = trimesh.load(rl.save_surface(gilded(), tmp_path)[-1]).geometry.values()
    assert np.allclose(tile.face_normals, [0, 0, 1])
    assert tile.area == pytest.approx(0.044 * 0.036)
    assert tile.visual.material.normalTexture.size == (88, 72)


def test_the_sheet_gains_a_row_for_gloss_and_shows_the_colour():
    glossy, matte = contact_sheet(gilded()), contact_sheet(hills())
    assert len(glossy) == pytest.approx(1.5 * len(matte), rel=0.02)
    red, _, blue = glossy[100:400, 50:450].mean((0, 1))
    assert red > 1.8 * blue
