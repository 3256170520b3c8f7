//! Texture as the local means of rectified derivatives, at each level of a pyramid.
//!
//! Every term is positive, so its logarithm is a feature, and a ratio of terms is a difference of features.
//! `g` is the gradient, `u` its direction, and `l` the Laplacian.

use std::f32::consts::FRAC_1_SQRT_2;

use super::pyramid::{Level, Line, Slot, cell_means};
use crate::runtime::simd::*;

/// Sixteen terms that are measured together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bank {
    /// How strong the texture is in each direction, and how it is skewed.
    Energy,
    /// Whether it consists of edges, lines or blobs.
    Shape,
    /// What only a wider neighbourhood shows.
    Extent,
}

/// The bank and the level of each sixteen features. The levels have samples 1, 2, 4 and 8 pixels apart.
pub(crate) const BANKS: [(Bank, usize); 10] = [
    (Bank::Energy, 0),
    (Bank::Energy, 1),
    (Bank::Energy, 2),
    (Bank::Energy, 3),
    (Bank::Shape, 1),
    (Bank::Extent, 1),
    (Bank::Shape, 0),
    (Bank::Extent, 0),
    (Bank::Shape, 2),
    (Bank::Extent, 2),
];

impl Bank {
    /// The name of each term, and the power of the contrast that it grows with.
    pub fn terms(self) -> [(&'static str, f32); LANES] {
        match self {
            Self::Energy => [
                ("first derivative at 0 degrees", 1.0),
                ("first derivative at 45 degrees", 1.0),
                ("first derivative at 90 degrees", 1.0),
                ("first derivative at 135 degrees", 1.0),
                ("second derivative at 0 degrees", 1.0),
                ("second derivative at 45 degrees", 1.0),
                ("second derivative at 90 degrees", 1.0),
                ("second derivative at 135 degrees", 1.0),
                ("mixed derivative", 1.0),
                ("g squared", 2.0),
                // With a known light, the skew of the gradient tells bumps from pits.
                ("skew to the right: g squared (1 + ux)", 2.0),
                ("skew upward: g squared (1 + uy)", 2.0),
                ("positive l, squared", 2.0),
                ("negative l, squared", 2.0),
                ("g times positive l", 2.0),
                ("g times negative l", 2.0),
            ],
            Self::Shape => [
                ("second derivative along u", 1.0),
                ("positive second derivative across u", 1.0),
                ("negative second derivative across u", 1.0),
                ("mixed derivative along and across u", 1.0),
                ("root of g", 0.5),
                ("root of l", 0.5),
                ("dark blobs", 1.0),
                ("bright blobs", 1.0),
                ("wide gradient against u", 1.0),
                ("g times the wide gradient along u", 2.0),
                ("g where darker than the surround", 2.0),
                ("g where brighter than the surround", 2.0),
                ("skew to the right: g |l| (1 + ux)", 2.0),
                ("skew upward: g |l| (1 + uy)", 2.0),
                ("l against the wide l", 2.0),
                ("g cubed", 3.0),
            ],
            Self::Extent => [
                ("height of a peak", 1.0),
                ("depth of a pit", 1.0),
                ("rise to the brightest neighbour", 1.0),
                ("drop to the darkest neighbour", 1.0),
                ("wide second derivative at 0 degrees", 1.0),
                ("wide second derivative at 90 degrees", 1.0),
                ("third derivative at 0 degrees", 1.0),
                ("third derivative at 90 degrees", 1.0),
                ("wide gradient across u", 1.0),
                ("wide gradient along u", 1.0),
                ("fourth derivative, twice each way", 1.0),
                ("wide l", 1.0),
                ("positive third derivative along u", 1.0),
                ("negative third derivative along u", 1.0),
                ("the lesser of g and the wide gradient along u", 1.0),
                ("g where darker than the surround at all", 1.0),
            ],
        }
    }
}

/// The levels of one plane, from the finest.
pub(crate) struct Pyramid(pub [Level; 4]);

impl Pyramid {
    /// The sides of `finest` are multiples of eight.
    pub fn new(finest: Level) -> Self {
        let second = finest.halved();
        let third = second.halved();
        let fourth = third.halved();
        Self([finest, second, third, fourth])
    }

    /// Writes the mean of each term of [`BANKS`], for one row of cells of eight pixels.
    pub fn measure(&self, cell_row: usize, out: Slot) {
        let Slot { cells, depth, offset } = out;
        for (index, (bank, level)) in BANKS.into_iter().enumerate() {
            let (plane, side) = (&self.0[level], 8 >> level);
            let out = Slot { cells, depth, offset: offset + index * LANES };
            macro_rules! measure {
                ($terms:ident) => {
                    vectorized!(simd => cell_means(simd, side, cell_row, out, #[inline(always)] |y, x| {
                        Neighbourhood::read(simd, plane.lines(y), x).$terms()
                    }))
                };
            }
            match bank {
                Bank::Energy => measure!(energy),
                Bank::Shape => measure!(shape),
                Bank::Extent => measure!(extent),
            }
        }
    }
}

/// Sixteen samples with their derivatives. Whatever a bank does not use is never computed.
struct Neighbourhood<S: Simd> {
    /// Five rows by five columns, from the top left.
    around: [[Lanes<S>; 5]; 5],
    gx: Lanes<S>,
    gy: Lanes<S>,
    /// The gradient's length and direction.
    g: Lanes<S>,
    ux: Lanes<S>,
    uy: Lanes<S>,
    /// Half the Laplacian.
    l: Lanes<S>,
    gxx: Lanes<S>,
    gyy: Lanes<S>,
    gxy: Lanes<S>,
}

#[inline(always)]
fn positive<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value.max(0.0)
}

#[inline(always)]
fn negative<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    (-value).max(0.0)
}

/// Keeps the direction of a zero gradient finite.
const TINY: f32 = 1e-14;

impl<S: Simd> Neighbourhood<S> {
    #[inline(always)]
    fn read(simd: S, lines: [Line; 5], x: usize) -> Self {
        let around = [
            lines[0].five(simd, x),
            lines[1].five(simd, x),
            lines[2].five(simd, x),
            lines[3].five(simd, x),
            lines[4].five(simd, x),
        ];
        let [_, north_west, north, north_east, _] = around[1];
        let [_, west, centre, east, _] = around[2];
        let [_, south_west, south, south_east, _] = around[3];
        // Each derivative is averaged across its direction, which keeps lines and halves the noise.
        let (rising, falling) = (north_east - south_west, south_east - north_west);
        let gx = (east - west).mul_add(0.5, (rising + falling) * 0.25);
        let gy = (north - south).mul_add(0.5, (rising - falling) * 0.25);
        let (corners_rising, corners_falling) = (north_east + south_west, north_west + south_east);
        let l = (corners_rising + corners_falling).mul_add(0.25, -centre);
        let sideways = (east + west - north - south) * 0.5;
        let square = gx.mul_add(gx, gy * gy);
        let inverse = inverse_root(square + TINY);
        let (g, ux, uy) = (square * inverse, gx * inverse, gy * inverse);
        let gxy = (corners_rising - corners_falling) * 0.25;
        Self { around, gx, gy, g, ux, uy, l, gxx: l + sideways, gyy: l - sideways, gxy }
    }

    /// From the corners two samples away: the Laplacian, and the gradient along and across `u`.
    #[inline(always)]
    fn wide(&self) -> [Lanes<S>; 3] {
        let ([north_west, .., north_east], [south_west, .., south_east]) = (self.around[0], self.around[4]);
        let (rising, falling) = ((north_east - south_west) * 0.25, (south_east - north_west) * 0.25);
        let (wx, wy) = (rising + falling, rising - falling);
        let l = (north_west + north_east + south_west + south_east).mul_add(0.25, -self.around[2][2]);
        [l, wx.mul_add(self.ux, wy * self.uy), wx.mul_add(self.uy, -wy * self.ux)]
    }

    #[inline(always)]
    fn energy(self) -> [Lanes<S>; LANES] {
        let Self { gx, gy, g, l, gxx, gyy, gxy, .. } = self;
        let (square, dark, bright) = (g * g, positive(l), negative(l));
        [
            gx.abs(),
            (gx + gy).abs() * FRAC_1_SQRT_2,
            gy.abs(),
            (gx - gy).abs() * FRAC_1_SQRT_2,
            gxx.abs(),
            (l + gxy).abs(),
            gyy.abs(),
            (l - gxy).abs(),
            gxy.abs(),
            square,
            gx.mul_add(g, square),
            gy.mul_add(g, square),
            dark * dark,
            bright * bright,
            g * dark,
            g * bright,
        ]
    }

    #[inline(always)]
    fn shape(self) -> [Lanes<S>; LANES] {
        let (Self { g, ux, uy, l, gxx, gyy, gxy, .. }, [wide_l, wide_along, _]) = (&self, self.wide());
        let (g, ux, uy, l, gxy) = (*g, *ux, *uy, *l, *gxy);
        // The Hessian, turned into the frame of the gradient.
        let (cos2, sin2, sideways) = ((ux - uy) * (ux + uy), ux * uy * 2.0, *gxx - l);
        let turned = sideways.mul_add(cos2, gxy * sin2);
        let blob = root(positive(gxx.mul_add(*gyy, -gxy * gxy)));
        let dark_blob = l.simd_gt(0.0).select(blob, splat(l.simd, 0.0));
        [
            (l + turned).abs(),
            positive(l - turned),
            negative(l - turned),
            gxy.mul_add(cos2, -sideways * sin2).abs(),
            root(g),
            root(l.abs()),
            dark_blob,
            blob - dark_blob,
            negative(wide_along),
            g * positive(wide_along),
            g * positive(wide_l),
            g * negative(wide_l),
            g * l.abs() * (ux + 1.0),
            g * l.abs() * (uy + 1.0),
            negative(l * wide_l),
            g * g * g,
        ]
    }

    #[inline(always)]
    fn extent(self) -> [Lanes<S>; LANES] {
        let (Self { around, g, ux, uy, l, .. }, [wide_l, wide_along, wide_across]) = (&self, self.wide());
        let [_, north_west, north, north_east, _] = around[1];
        let [far_west, west, centre, east, far_east] = around[2];
        let [_, south_west, south, south_east, _] = around[3];
        let (far_north, far_south) = (around[0][2], around[4][2]);
        let (mut highest, mut lowest) = (north, north);
        for neighbour in [south, east, west, north_west, north_east, south_west, south_east] {
            (highest, lowest) = (highest.max(neighbour), lowest.min(neighbour));
        }
        let third_x = (far_east - far_west).mul_add(0.5, west - east);
        let third_y = (far_north - far_south).mul_add(0.5, south - north);
        let third_along = third_x.mul_add(*ux, third_y * *uy);
        [
            positive(centre - highest),
            negative(centre - lowest),
            negative(centre - highest),
            positive(centre - lowest),
            centre.mul_add(-2.0, far_west + far_east).abs(),
            centre.mul_add(-2.0, far_north + far_south).abs(),
            third_x.abs(),
            third_y.abs(),
            wide_across.abs(),
            wide_along.abs(),
            (east + west + north + south).mul_add(-0.5, centre.mul_add(2.0, *l)).abs(),
            wide_l.abs(),
            positive(third_along),
            negative(third_along),
            g.min(wide_along.abs()),
            wide_l.simd_gt(0.0).select(*g, splat(g.simd, 0.0)),
        ]
    }
}
