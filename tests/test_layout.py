"""Parts that share print and embossing, each placed a little differently."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import rakelight as rl
from rakelight.models.inspecting.parts import read_part
from rakelight.models.inspecting.registration import Registrar
from rakelight.synthetic import sample

LAMPS = [(0, 45), (120, 45), (240, 45)]
SHAPE = (200, 260)
MIDDLE = (np.array(SHAPE) - 1) / 2
SPOTS = np.random.default_rng(1).permutation([(y, x) for y in range(-60, 61, 30) for x in range(-90, 91, 30)])
DOTS, LETTERS = SPOTS[:9], SPOTS[9:22]


def turning(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def carton(seed, shift=None, turn=None, dots=DOTS, letters=LETTERS):
    """What lies at `place` from the carton's middle is seen at MIDDLE + shift + turning(turn) @ place."""
    rng = np.random.default_rng(seed)
    shift, turn = (
        rng.uniform(-8, 8, 2) if shift is None else shift,
        rng.uniform(-3, 3) if turn is None else turn,
    )
    places = (np.moveaxis(np.indices(SHAPE), 0, -1) - MIDDLE - shift) @ turning(turn)
    height = sum(2 * np.exp(-((places - dot) ** 2).sum(-1) / 32) for dot in dots)
    ink = sum((((places - letter) / (9, 4)) ** 2).sum(-1).clip(0.7, 1.3) - 1.3 for letter in letters)
    paper = ndimage.gaussian_filter(rng.normal(0, 0.1, SHAPE), 1)
    surface = rl.Surface.from_height(height + paper, 0.7 + ink)
    return rl.Capture([surface.render(lamp) + rng.normal(0, 0.003, SHAPE) for lamp in LAMPS], LAMPS)


@pytest.fixture(scope="module")
def inspector():
    return rl.Inspector().fit([carton(seed) for seed in range(6)])


@pytest.mark.parametrize(("shift", "turn"), [((0.3, -0.6), 0.7), ((-25, 31.5), -13), ((9.2, 4), 5.2)])
def test_the_pose_is_found_to_a_tenth_of_a_pixel(shift, turn):
    registrar = Registrar(read_part(carton(0, (0, 0), 0), None).fields)
    pyramid = read_part(carton(1, shift, turn), None).fields.pyramid()
    pose = registrar.refine(pyramid, registrar.search(pyramid))
    for place in SPOTS:
        assert (pose @ [*MIDDLE + place, 1])[:2] == pytest.approx(
            MIDDLE + shift + turning(turn) @ place, abs=0.1
        )


def test_good_parts_pass_wherever_they_lie(inspector):
    assert inspector.has_layout and not inspector.strays
    assert all(inspector.inspect(part).passed for part in (carton(10), carton(11), carton(12, (15, -20), 12)))


def test_what_is_missing_is_found_where_it_should_be(inspector):
    inspector = pickle.loads(pickle.dumps(inspector))
    for lacking, place, kind in (
        ({"dots": DOTS[1:]}, DOTS[0], "dent"),
        ({"letters": LETTERS[1:]}, LETTERS[0], "mark"),
    ):
        (defect,) = inspector.inspect(carton(10, (5, -3), 2, **lacking)).defects
        assert defect.kind == kind
        assert (defect.row, defect.column) == pytest.approx(MIDDLE + (5, -3) + turning(2) @ place, abs=1.5)
        assert defect.depth == (pytest.approx(2, rel=0.15) if kind == "dent" else None)


def test_another_part_or_one_upside_down_is_misplaced(inspector):
    for part in carton(10, turn=180), carton(10, dots=SPOTS[20:29], letters=SPOTS[22:]):
        result = inspector.inspect(part)
        assert not result.passed and result.fault.name == "misplaced"


def test_a_stray_does_not_enter_the_template():
    parts = [carton(0, turn=180), carton(1, dots=DOTS[1:]), *map(carton, range(2, 9))]
    with pytest.warns(rl.InputWarning, match="good parts 1, 2"):
        inspector = rl.Inspector().fit(parts)
    assert inspector.inspect(carton(10)).passed and not inspector.inspect(carton(10, dots=DOTS[1:])).passed


@pytest.mark.parametrize("name", ["basket", "fluted", "cobbles"])
def test_a_repeating_or_a_coarse_material_is_no_layout(name):
    assert not rl.Inspector().fit([sample(name, seed, 128).capture() for seed in range(4)]).has_layout


def test_the_search_for_a_layout_can_be_turned_off():
    assert not rl.Inspector(layout=False).fit([carton(seed) for seed in range(4)]).has_layout


def test_a_plain_material_does_not_pass_for_a_busy_part_whose_layout_is_not_known():
    inspector = rl.Inspector(layout=False).fit([carton(seed) for seed in range(4)])
    assert inspector.inspect(carton(10)).passed
    rough = sample("fracture4", 0, 200).capture(LAMPS)
    assert not inspector.inspect(rough).passed
