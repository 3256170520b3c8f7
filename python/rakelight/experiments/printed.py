"""The numbers that the papers print, to show beside ours."""

ROUGHNESS_CORRELATION = 0.90
"""Gonzalez, experiment 6.2, at slant 60."""

TABLE_6_2 = {
    "deposit5": [
        [55.26, 192.2, 246.0, 385.1],
        [204.2, 93.66, 160.1, 344.8],
        [363.4, 209.1, 124.7, 313.3],
        [1145, 828.1, 527.5, 193.5],
    ],
    "ripple2": [
        [46.53, 83.55, 157.1, 250.5],
        [52.54, 71.74, 153.3, 248.7],
        [348.6, 246.4, 70.26, 172.2],
        [881.0, 678.3, 366.4, 62.25],
    ],
}
"""Mean square errors: a row for each input slant, a column for each output slant, of 30, 45, 60 and 75."""

LOBES = "k1 = 0.405 and k2 = 0.414 for peanuts, and k3 = 0.022 for plaster2"
AASR_RANGE = (0.038, 0.482)
"""Gonzalez, Table B.1."""

TABLES_7 = {
    "montage2A": (2.34, 2.36, 2.65, 0.109, 0.992, 1.132),
    "montage4B": (4.28, 4.46, 13.3, 0.665, 0.960, 3.114),
    "montage5E": (5.96, 6.96, 13.5, 0.486, 0.856, 2.274),
    "montage5F": (4.93, 6.63, 24.0, 0.724, None, None),
    "montage8G": (16.6, 19.3, 30.9, 0.377, 0.863, 1.860),
    "montage12H": (24.1, 30.0, 37.4, 0.200, 0.805, 1.553),
}
"""Gonzalez, Tables 7.2 and 7.3: best, model-based and naive errors in percent, then R, E and S."""

ACCURACY = {
    "wu2003-1d-albedo": 77,
    "wu2003-1d-gradient": 86,
    "wu2003-1d": 91,
    "wu2003-albedo": 93,
    "wu2003-gradient": 95,
    "wu2003": 99,
}
"""Wu and Chantler, sections 4.2 and 4.3, in percent."""
