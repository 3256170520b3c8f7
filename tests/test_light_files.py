import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
import rakelight as rl
from scenes import exact_images, hills, lp_text, same_lights, write_capture

LIGHTS = [rl.Light(10.5, 40.25), rl.Light(100, 50), rl.Light(200, 30), rl.Light(280, 60), rl.Light(45, 20)]
NAMES = [f"Img {k}.png" for k in (1, 2, 9, 10, 11)]
VECTORS = oracle.vectors(LIGHTS)
LP = lp_text(NAMES, LIGHTS)
CSV = "file,tilt,slant\n" + "".join(
    f"{name},{light.tilt},{light.slant}\n" for name, light in zip(NAMES, LIGHTS, strict=True)
)


def rows(form, scale=1):
    return "".join(
        form.format(*vector * scale, name=name, tilt=light.tilt, slant=light.slant, up=90 - light.slant)
        + "\n"
        for name, vector, light in zip(NAMES, VECTORS, LIGHTS, strict=True)
    )


def decimal_commas(text):
    return text.replace(".", ",").replace(",png", ".png")


@pytest.fixture
def folder(tmp_path):
    for k, name in enumerate(NAMES):
        write_capture(tmp_path, [np.full((4, 4), (k + 1) / 10)], name=name)
    return tmp_path


def load(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return rl.load_capture(folder, "linear")


def lights_by_photograph(capture):
    return [capture.lights[k] for k in capture.images[:, 0, 0].argsort()]


LP_FORMS = {
    "plain": LP,
    "not normalised": rows("{name} {} {} {}", 7),
    "tabs": rows("{name}\t{}\t{}\t{}\t"),
    "CRLF and a BOM": "\ufeff" + LP.replace("\n", "\r\n"),
    "old Mac lines": LP.replace("\n", "\r"),
    "blank lines, spaces and comments": "# dome 2\n\n" + LP.replace("\n", "  \n\n"),
    "exponents": rows("{name} {:+e} {:E} {:e}"),
    "decimal commas": decimal_commas(LP),
    "mixed decimals": LP.replace(" 0.", " 0,"),
    "typeset minus": LP.replace("-", "\N{MINUS SIGN}"),
    "quoted": rows('"{name}" {} {} {}'),
    "letter case": LP.upper(),
    "Windows paths": rows("C:\\My Work\\jpeg-exports\\{name} {} {} {}"),
    "network paths": rows("\\\\server\\share\\{name} {} {} {}"),
    "a path in a legacy code page": rows("C:\\J\u00fcrgen\\{name} {} {} {}").encode("cp1252"),
    "another suffix": LP.replace(".png", ".jpg"),
    "rows in any order": "\n".join(LP.splitlines()[:0:-1]),
    "no names": rows("{} {} {}"),
    "no names, with commas": rows("{}, {}, {}"),
    "a count and no names": "5\n" + rows("{} {} {}"),
    "3 x N": "\n".join(" ".join(map(str, row)) for row in VECTORS.T),
}
CSV_FORMS = {
    "plain": CSV,
    "letter case and units": CSV.replace("file,tilt,slant", "File Name, Tilt (deg), SLANT [\u00b0]"),
    "semicolons and decimal commas": decimal_commas(CSV.replace(",", ";")),
    "quoted decimal commas": decimal_commas(rows('{name}|"{tilt}"|"{slant}"'))
    .replace("|", ",")
    .join(["file,tilt,slant\n", ""]),
    "tabs": CSV.replace(",", "\t"),
    "a title, empty rows and a remark": "sep=,\nLamps, March\n,,\n"
    + CSV.replace("\n", "\r\n,,\r\n")
    + "measured twice,,\n",
    "azimuth and elevation": "elevation,image,azimuth,note\n" + rows("{up},{name},{tilt},x"),
    "a row of units and a total": "file,tilt,slant\n,rad,deg\n"
    + "".join(f"{n},{np.radians(each.tilt)},{each.slant}\n" for n, each in zip(NAMES, LIGHTS, strict=True))
    + "Total,1,2\n",
    "vectors": "file,X,Y,Z\n" + rows("{name},{},{},{}"),
    "degree signs in a legacy code page": (
        "file,tilt,slant\n" + rows("{name},{tilt}\u00b0,{slant}\u00b0")
    ).encode("cp1252"),
    "radians": "tilt (rad),slant (rad)\n"
    + "".join(f"{np.radians(each.tilt)},{np.radians(each.slant)}\n" for each in LIGHTS),
}


@pytest.mark.parametrize(
    ("name", "forms", "form"),
    [
        (name, forms, form)
        for name, forms in (("a.LP", LP_FORMS), ("Lights.csv", CSV_FORMS))
        for form in forms
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_lists_as_people_save_them_give_the_same_lights(folder, name, forms, form):
    assert same_lights(lights_by_photograph(load(folder, name, forms[form])), LIGHTS)


def test_images_in_a_subfolder_are_found_and_names_steer_no_path(folder):
    inner = folder / "capture"
    write_capture(inner / "jpg", np.full((3, 4, 4), 0.9), name="Img {}.png")
    (inner / "a.lp").write_text(
        lp_text(["../Img 1.png", str(folder / "Img 2.png"), "jpg/Img 3.png", "../Img 9.png"], LIGHTS[:4])
    )
    with pytest.warns(rl.InputWarning, match=r"missing: \.\./Img 9"):
        assert np.allclose(rl.load_capture(inner, "linear").images, 0.9, atol=1e-4)


def test_a_wrong_count_or_a_missing_image_gives_a_warning(folder):
    with pytest.warns(rl.InputWarning, match="declares 4 lights and lists 5"):
        assert len(load(folder, "a.lp", "4" + LP[1:])) == 5
    (folder / NAMES[1]).unlink()
    with pytest.warns(rl.InputWarning, match=r"missing: Img 2\.png"):
        assert same_lights(lights_by_photograph(load(folder, "a.lp", LP)), LIGHTS[:1] + LIGHTS[2:])


def test_a_light_just_below_the_horizon_is_left_out(folder):
    with pytest.warns(rl.InputWarning, match=r"Img 11\.png.*below the horizon"):
        assert same_lights(
            load(folder, "a.lp", "\n".join([*LP.splitlines()[:-1], "Img 11.png 1 0 -0.02"])).lights,
            LIGHTS[:4],
        )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.lp", LP + "x.png 0 0 0", r"a\.lp: line 7.*no direction"),
        ("a.lp", LP + "x.png nan 0 1", "line 7.*no direction"),
        ("a.lp", LP + "x.png 1 0 -0.1", "line 7.*no light above"),
        ("a.lp", LP + "x.png 1 0", "line 7.*not a light"),
        ("a.lp", LP + "x.png 1 0 1 1", "line 7.*more than three"),
        ("a.lp", "6" + LP[1:] + "img 1.PNG 1 0 1", "line 2 and line 7 both"),
        ("a.lp", "\n".join(LP.splitlines()[1:3]), "three or more"),
        ("a.lp", rows("{name} {0} 0 {2}"), "one plane"),
        ("a.lp", rows("{} {} {}") + "0 0 1", "6 lights.*5 photographs"),
        ("a.lp", LP.encode("utf-16"), "save it as UTF-8"),
        ("a.lp", "0 0 1\n" * 1100, "limit of 1024"),
        ("a.lp", " " * (16 * 2**20 + 1), "16 MB"),
        ("lights.csv", CSV.replace("10.5", "10,5"), "line 2.*decimal commas"),
        ("lights.csv", CSV.replace("100.0", "n/a"), "line 3: tilt is 'n/a'"),
        ("lights.csv", CSV.replace("100.0,50.0", ","), "line 3: tilt is ''"),
        ("lights.csv", "tilt;slant;distance\n" + rows("{tilt};{slant};1.250"), "line 2.*two ways"),
        ("lights.csv", CSV.replace("slant", "height"), "no header"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_broken_lists_are_refused_with_their_line(folder, name, text, message):
    with pytest.raises(rl.InputError, match=message):
        load(folder, name, text)


def test_two_different_lists_are_ambiguous_until_one_is_named(folder):
    (folder / "a.lp").write_text(LP)
    with pytest.raises(rl.InputError, match=r"a\.lp, lights\.csv"):
        load(folder, "lights.csv", CSV)
    assert same_lights(rl.load_capture(folder / "lights.csv", "linear").lights, LIGHTS)


def test_three_by_three_is_read_the_way_that_gives_unit_vectors(tmp_path):
    path = tmp_path / "light_directions.txt"
    for matrix in VECTORS[:3], VECTORS[:3].T:
        np.savetxt(path, matrix)
        assert same_lights(rl.load_lights(path), LIGHTS[:3])
    for matrix, message in (np.eye(3)[[1, 2, 0]], "both"), (2 * VECTORS[:3], "neither"):
        np.savetxt(path, matrix)
        with pytest.raises(rl.InputError, match=message):
            rl.load_lights(path)


def test_photex_and_bonn_names_give_the_lights(tmp_path):
    whole = [rl.Light(round(light.tilt), round(light.slant)) for light in LIGHTS]
    for light in whole:
        tilt, slant = int(light.tilt), int(light.slant)
        write_capture(
            tmp_path / "bonn", np.ones((1, 4, 4)), name=f"00081 tl{slant:03} pl{tilt:03} tv000 pv000.png"
        )
        write_capture(
            tmp_path / "bonn", np.ones((1, 4, 4)), name=f"00082 tl{slant:03} pl{tilt:03} tv015 pv000.png"
        )
        for rotation, tail in (0, ""), (0, "_RED"), (30, ""):
            write_capture(
                tmp_path / "a1b",
                np.full((1, 4, 4), 0.9 if tail else rotation / 100),
                name=f"1.a1b.{rotation}.{slant}.{tilt}{tail}.tif",
            )
    for path in (tmp_path / "a1b").glob("1.a1b.30.*"):
        path.rename(path.with_suffix(""))
    with pytest.warns(rl.InputWarning, match="did not use.*tv015"):
        assert set(rl.load_capture(tmp_path / "bonn", "linear").lights) == set(whole)
    with pytest.warns(rl.InputWarning, match=r"rotations \[0, 30\]|did not use.*_RED"):
        upright = rl.load_capture(tmp_path / "a1b", "linear")
    turned = rl.load_capture(tmp_path / "a1b", "linear", rotation=30)
    assert set(upright.lights) == set(turned.lights) == set(whole)
    assert (upright.images.max(), turned.images.min()) == pytest.approx((0, 0.3), abs=1e-4)


def mutations(text):
    edits = st.lists(
        st.tuples(
            st.integers(0, len(text)), st.integers(0, 4), st.text('0159.,;-e"\n\t #x\u00b2\u0663', max_size=4)
        ),
        max_size=4,
    )

    def apply(edits):
        result = text
        for at, length, new in edits:
            result = result[:at] + new + result[at + length :]
        return result.encode()

    return st.binary(max_size=200) | edits.map(apply)


@pytest.mark.filterwarnings("ignore::rakelight.InputWarning")
@pytest.mark.parametrize(
    ("name", "text"),
    [("a.lp", LP), ("a.txt", LP_FORMS["3 x N"]), ("a.csv", CSV)],
    ids=["lp", "columns", "csv"],
)
@given(data=st.data())
def test_any_bytes_give_lights_or_a_refusal(tmp_path, name, text, data):
    (tmp_path / name).write_bytes(data.draw(mutations(text)))
    try:
        assert all(0 <= light.slant <= 90 for light in rl.load_lights(tmp_path / name))
    except rl.InputError as error:
        assert name in str(error)


def test_names_of_which_none_matches_are_paired_in_natural_order_with_a_warning(folder):
    backwards = "\n".join(LP.replace("Img", "DSC").splitlines()[:0:-1])
    with pytest.warns(rl.InputWarning, match=r"natural order, from DSC 1\.png with Img 1\.png"):
        assert same_lights(lights_by_photograph(load(folder, "a.lp", backwards)), LIGHTS)


def test_names_that_partly_match_are_from_another_run(folder):
    with pytest.raises(rl.InputError, match=r"Img 3\.png.*lacks Img 1\.png.*another run"):
        load(folder, "a.lp", LP.replace("Img 1.png", "Img 3.png"))
    with pytest.warns(rl.InputWarning, match=r"missing: Img 3\.png"):
        assert same_lights(rl.load_capture(folder, "linear", leave_out=["img 1"]).lights, LIGHTS[1:])


@pytest.mark.parametrize("stray", ["overview.png", "sheet.png", "normals.png", "Img 12.gif", "IMG_7.CR2"])
def test_an_image_without_a_row_is_named(folder, stray):
    (folder / stray).write_bytes((folder / NAMES[0]).read_bytes())
    with pytest.warns(rl.InputWarning, match=f"did not use {stray}"):
        assert len(load(folder, "a.lp", LP)) == 5
    assert len(rl.load_capture(folder, "linear", leave_out=[stray])) == 5


def test_a_stray_among_unnamed_rows_is_named_and_can_be_left_out(folder):
    write_capture(folder, np.ones((1, 4, 4)), name="card.png")
    with pytest.raises(rl.InputError, match=r"--leave-out card\.png"):
        load(folder, "lights.txt", rows("{} {} {}"))
    assert same_lights(lights_by_photograph(rl.load_capture(folder, leave_out=["card"])), LIGHTS)
    (folder / NAMES[1]).write_text("damaged")
    both = rl.load_capture(folder, leave_out=["card", NAMES[1]])
    assert same_lights(lights_by_photograph(both), LIGHTS[:1] + LIGHTS[2:])


def test_a_stray_that_makes_up_for_a_missing_photograph_is_named(folder):
    (folder / NAMES[1]).rename(folder / "card.png")
    with pytest.warns(rl.InputWarning, match=r"took card\.png for a photograph"):
        load(folder, "a.lp", rows("{} {} {}"))


@pytest.mark.filterwarnings("ignore:.*took valid.png")
def test_a_photograph_is_used_whatever_it_is_called(folder):
    (folder / NAMES[-1]).rename(folder / "valid.png")
    assert same_lights(lights_by_photograph(load(folder, "a.lp", rows("{} {} {}"))), LIGHTS)


@pytest.mark.filterwarnings("ignore:.*took solder_mask.png")
def test_a_photograph_is_not_taken_for_the_mask_or_the_dark_frame(tmp_path):
    images = exact_images(hills(), LIGHTS)
    write_capture(tmp_path, images[:4])
    write_capture(tmp_path, images[4:], name="solder_mask.png")
    capture = load(tmp_path, "a.lp", rows("{} {} {}"))
    assert (len(capture), capture.mask) == (5, None)
    write_capture(tmp_path, images)
    with pytest.raises(rl.InputError, match=r"solder_mask\.png: looks like a photograph"):
        rl.load_capture(tmp_path)
    (tmp_path / "solder_mask.png").rename(tmp_path / "part.dark.png")
    with pytest.raises(rl.InputError, match=r"part\.dark\.png.*as bright as"):
        rl.load_capture(tmp_path)


def test_a_row_that_is_no_light_can_be_left_out(folder):
    with pytest.raises(rl.InputError, match=r'line 5.*--leave-out "Img 11\.png"'):
        load(folder, "a.lp", "\n".join([*LP.splitlines()[1:-1], "Img 11.png 1 0 -1"]))
    assert same_lights(rl.load_capture(folder, leave_out=["Img 11"]).lights, LIGHTS[:4])


@pytest.mark.parametrize("place", ["dome.txt", "notes/dome.lp"])
def test_a_list_elsewhere_is_named_with_the_way_to_give_it(folder, place):
    (folder / "notes").mkdir()
    with pytest.raises(rl.InputError, match=f"{place[-8:]} is its list.*--lights"):
        load(folder, place, "\n".join(LP.splitlines()[:0:-1]))
    for how in "lights", "rig":
        assert same_lights(lights_by_photograph(rl.load_capture(folder, **{how: folder / place})), LIGHTS)


def test_a_table_without_a_header_holds_vectors_and_never_angles(folder):
    assert same_lights(load(folder, "lights.csv", rows("{name},{},{},{}")).lights, LIGHTS)
    for form in "{tilt},{slant}", "{tilt},{slant},300", "{name},{tilt},{slant}":
        with pytest.raises(rl.InputError, match="no header"):
            load(folder, "lights.csv", rows(form))


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("distance", "254"), ("Distance (cm)", "25.4"), ("distance_m", "0.254"), ("dist", "10 in")],
)
def test_a_distance_column_gives_millimetres_and_needs_a_pixel_size(folder, heading, cell):
    with pytest.raises(rl.InputError, match="--pixel-size"):
        load(folder, "lights.csv", f"file,x,y,z,{heading}\n" + rows("{name},{},{},{}," + cell, 7))
    assert [light.distance for light in rl.load_capture(folder, pixel_size=0.1).lights] == [
        pytest.approx(254)
    ] * 5


def test_a_second_investigation_is_named_and_can_be_chosen(tmp_path):
    for investigation, tilts in (1, (0, 90, 180, 270)), (2, (0, 120, 240)):
        for tilt in tilts:
            write_capture(tmp_path, np.ones((1, 4, 4)), name=f"{investigation}.aab.0.45.{tilt}.tif")
    with pytest.warns(rl.InputWarning, match=r"2\.aab\.0\.45\.120.*--investigation 2"):
        assert len(rl.load_capture(tmp_path)) == 4
    assert len(rl.load_capture(tmp_path, investigation="2")) == 3
