"""A large part is read in stripes, and must get the answers of a piece of it that is read whole."""

import numpy as np
import pytest

import rakelight as rl
from rakelight.synthetic import flawed, sample

LAMPS = [(0, 45), (90, 45), (180, 45), (270, 45)]
TINT = np.float32([1, 0.8, 0.6])
ROWS, WHOLE_COLUMNS, STRIPED_COLUMNS = 768, 2048, 4096


def coloured(material):
    return material.capture(LAMPS).images[..., None] * TINT


def part(images, kind, masked=False):
    mask = np.indices(images.shape[1:3])[0] % 256 // 32 != 3 if masked else None
    return rl.Capture(images, LAMPS, mask) if kind == "capture" else images[0]


@pytest.mark.parametrize(("kind", "side", "masked"), [("capture", 128, True), ("photograph", 512, False)])
def test_stripes_give_the_answers_of_a_piece_that_is_read_whole(kind, side, masked):
    good = [part(coloured(sample("fracture4", seed, side)), kind) for seed in range(4)]
    inspector = rl.Inspector(layout=False).fit(good)
    # The part repeats along its rows, so that each piece has the same statistics. The dent lies on a seam.
    tile = coloured(flawed(sample("fracture4", 20, ROWS), "dent", 256, 100, 12, 3))[:, :, :256]
    # A share of false alarms for each area gives both the same limit.
    piece, large = (
        inspector.with_settings(per_length=ROWS * STRIPED_COLUMNS / columns).inspect(
            part(np.pad(tile, [(0, 0), (0, 0), (0, columns - 256), (0, 0)], "symmetric"), kind, masked)
        )
        for columns in (WHOLE_COLUMNS, STRIPED_COLUMNS)
    )
    assert piece.defects and large.fault is None
    np.testing.assert_allclose(large.map[:, :1024], piece.map[:, :1024], atol=0.05, rtol=0.01)
    found, expected = ({(d.kind, round(d.row), round(d.column)) for d in it.defects} for it in (large, piece))
    assert {each for each in expected if each[2] < 1024} <= found
