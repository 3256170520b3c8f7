import csv
import html
import json
import re
import sys

import numpy as np
import pytest

import oracle
import rakelight as rl
from rakelight.experiments.prediction_findings import determinant, fit_lobes
from rakelight.experiments.report.page import REPORTS
from rakelight.io.authorship import is_ours
from scenes import DOME, RING, piece, write_capture


@pytest.mark.parametrize("name", ["prediction", "classification", "rotation"])
def test_each_experiment_writes_a_report_that_stands_alone_and_repeats(cli, tmp_path, name):
    cli("experiment", name, "--quick", "--seed", 3, "-o", "out")
    page, summary = (
        (tmp_path / "out/report.html").read_text("utf-8"),
        json.loads((tmp_path / "out/summary.json").read_text()),
    )
    assert "not the paper's samples" in html.unescape(page)
    assert f"Seed 3. rakelight {rl.__version__}" in page
    assert (
        re.findall(r'(?:src|href)="(.{5})', page)
        == ["data:"] * len(list((tmp_path / "out").glob("*.png")))
        != []
    )
    again = rl.experiment(name, quick=True, seed=3)
    with (tmp_path / "out/results.csv").open() as file:
        assert np.allclose(
            [float(row["value"]) for row in csv.DictReader(file)], again.table.values(), rtol=1e-5
        )
    assert summary["findings"] == again.summary["findings"]
    assert {each["verdict"] for each in summary["findings"]} == {"cannot tell"}
    assert "Andreu Gonzalez" in page and "Mike J. Chantler" in page
    assert all(map(is_ours, (tmp_path / "out").iterdir()))
    assert all(any(map(path.match, REPORTS[name].FIGURES)) for path in (tmp_path / "out").glob("*.png"))


def test_prediction_measures_equation_6_1():
    table = rl.experiment("prediction", quick=True).table.where(
        experiment="6.3-6.4", material="fracture1", metric="mse"
    )
    sample, light = piece("fracture1", 0, 192), rl.Light(40, 45)
    predicted = np.tensordot(light.direction, oracle.least_squares(sample.capture().images, RING[:3]), 1)
    assert table.where(method="published", tilt=40).mean() == pytest.approx(
        np.mean((255 * (predicted - sample.photograph(light))) ** 2), rel=1e-3
    )
    assert table.where(method="published", tilt=90).mean() < 1e-6


def test_the_fits_of_6_2_and_6_3_and_the_determinant_6_5():
    tilts = np.arange(0, 360, 10.0)
    errors = np.select(
        [tilts < 90, tilts < 180],
        [0.4 * tilts * (90 - tilts), 0.5 * (tilts - 90) * (180 - tilts)],
        0.02 * (tilts - 180) * (360 - tilts),
    )
    assert fit_lobes(tilts, errors) == pytest.approx({"k1": 0.4, "k2": 0.5, "k3": 0.02, "r_squared": 1})
    assert determinant(37) == pytest.approx(
        np.linalg.det(oracle.vectors([rl.Light(tilt, 37) for tilt in (0, 90, 180)]))
    )


def test_the_summary_of_classification():
    montages = rl.experiment("classification", quick=True).summary["montages"]
    assert [(each["name"], each["classes"]) for each in montages] == [("montage2A", 2), ("montage4B", 4)]
    for each in montages:
        assert 0 < each["best"] < each["naive"] < 100
        assert each["reduction"] == pytest.approx(1 - each["model_based"] / each["naive"])
        assert each["efficiency"] * each["sensitivity"] == pytest.approx(each["naive"] / each["model_based"])


@pytest.mark.skipif(sys.platform == "win32", reason="such names are not allowed there")
@pytest.mark.parametrize("name", ["prediction", "classification"])
def test_a_dataset_uses_the_lights_that_it_has_and_its_names_stay_text(tmp_path, name):
    lights = RING + DOME[:3]
    for folder, material in ("<b>x", "burlap"), ("=1+1", "seeds"), ("$\\bad{$", "dust"):
        write_capture(tmp_path / "data" / folder, piece(material).capture(lights).images, lights)
    results = rl.experiment(name, tmp_path / "data", tmp_path / "out")
    page, table = ((tmp_path / "out" / file).read_text("utf-8") for file in ("report.html", "results.csv"))
    assert results.summary["unsupported"]
    assert "&lt;b&gt;x" in page
    assert "<b>" not in page
    assert not re.search(r"(^|,)=", table, re.M)
    assert {row["tilt"] for row in results.table.where(slant=45).rows} == {0, 30, 90, 180, 270} - (
        {270} if name == "classification" else set()
    )


def test_rotation_on_a_photex_folder(tmp_path):
    for name, material in ("aaa", "burlap"), ("ab2", "noodles"):
        for rotation in 0, 40:
            for light, image in zip(RING[:3], piece(material).turned(rotation).capture().images, strict=True):
                write_capture(tmp_path / name, [image], name=f"1.{name}.{rotation}.45.{light.tilt:.0f}.tif")
    summary = rl.experiment("rotation", tmp_path).summary
    assert (summary["queries"], summary["accuracy"]["same"]["default"]) == (18, 100)
    assert summary["angle_error"]["default"]["median"] < 1


@pytest.mark.parametrize("masked", [False, True])
def test_the_prediction_error_is_equation_6_1(masked):
    actual, predicted, lot = np.random.default_rng(0).random((3, 131, 77), np.float32)
    inside = lot > 0.3 * masked
    measured = rl._core.prediction_error(actual, predicted, inside if masked else None)
    assert measured == pytest.approx([np.mean((predicted - actual)[inside] ** 2), actual[inside].var()], 1e-4)
