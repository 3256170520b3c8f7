//! Texture as the local means of rectified derivatives, at each level of a pyramid.
//!
//! Every term is positive, so its logarithm is a feature, and a ratio of terms is a difference of features.
//! `g` is the gradient, `u` its direction, and `l` the Laplacian.

use std::f32::consts::FRAC_1_SQRT_2;
use std::slice::from_mut;

use super::frame::NODE;
use super::pyramid::{Around, Level, Slot, column_sums, write_means};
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

/// So many of them reach least far across a border, and are measured on each cell.
pub(crate) const LOCAL_BANKS: usize = 2;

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

/// Which pixels the terms of the finest level are averaged over.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Sampling {
    Every,
    /// Half of them. Unlike every other row, it favours no direction, and no stripes can hide from it.
    Checkerboard,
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

    /// Writes the mean of each term of [`BANKS`], for one row of nodes of sixteen pixels.
    ///
    /// The first [`LOCAL_BANKS`] are written to the row's upper and lower `cells` instead, of eight pixels.
    pub fn measure<'a>(&self, node_row: usize, sampling: Sampling, nodes: Slot<'a>, cells: [Slot<'a>; 2]) {
        let mut out = (nodes, cells);
        for (level, plane) in self.0.iter().enumerate() {
            match (level, sampling) {
                (0, Sampling::Checkerboard) => measure_level::<2>(plane, level, node_row, &mut out),
                _ => measure_level::<1>(plane, level, node_row, &mut out),
            }
        }
    }
}

/// The banks of one level. Each vector of samples stands for `ROWS` rows.
fn measure_level<'a, const ROWS: usize>(
    plane: &Level,
    level: usize,
    node_row: usize,
    (nodes, cells): &mut (Slot<'a>, [Slot<'a>; 2]),
) {
    let banks: Vec<usize> = (0..BANKS.len()).filter(|&index| BANKS[index].1 == level).collect();
    let (side, top) = (NODE >> level, node_row * (NODE >> level));
    vectorized!(simd => {
        // The banks share the derivatives. Apart, each loop also keeps its sums in registers.
        let mut column = [Derivatives::at(simd, plane.around::<ROWS>(top, 0)); NODE];
        for x in steps(plane.cols) {
            plane.prefetch_ahead(top..top + side, x);
            for y in 0..side / ROWS {
                column[y] = Derivatives::at(simd, plane.around::<ROWS>(top + ROWS * y, x));
            }
            for &index in &banks {
                let (parts, side) = if index < LOCAL_BANKS { (&mut cells[..], side / 2) } else { (from_mut(nodes), side) };
                for (part, Slot { cells, depth, offset }) in parts.iter_mut().enumerate() {
                    let rows = part * side / ROWS..(part + 1) * side / ROWS;
                    let sums = match BANKS[index].0 {
                        Bank::Energy => column_sums(simd, rows, #[inline(always)] |y| column[y].energy()),
                        Bank::Shape => column_sums(simd, rows, #[inline(always)] |y| column[y].shape()),
                        Bank::Extent => column_sums(simd, rows, #[inline(always)] |y| {
                            column[y].extent(plane.around::<ROWS>(top + ROWS * y, x))
                        }),
                    };
                    let cells = &mut cells[(x >> side.ilog2()) * *depth..];
                    write_means(sums, [side / ROWS, side], Slot { cells, depth: *depth, offset: *offset + index * LANES });
                }
            }
        }
    })
}

/// Those of sixteen samples. They hold only what is quick to find: a late write holds up the reads after it.
#[derive(Clone, Copy)]
struct Derivatives<S: Simd> {
    gx: Lanes<S>,
    gy: Lanes<S>,
    /// The Hessian: half the sum and half the difference of its diagonal, and its mixed term.
    l: Lanes<S>,
    sideways: Lanes<S>,
    gxy: Lanes<S>,
    /// The gradient and `l` from the corners two samples away.
    wide_x: Lanes<S>,
    wide_y: Lanes<S>,
    wide_l: Lanes<S>,
}

#[inline(always)]
fn positive<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    value.max(0.0)
}

#[inline(always)]
fn negative<S: Simd>(value: Lanes<S>) -> Lanes<S> {
    positive(value) - value
}

/// The samples to the left, in the middle and to the right, in the row that lies `up`.
#[inline(always)]
fn three<S: Simd, const ROWS: usize>(simd: S, around: Around<ROWS>, up: isize) -> [Lanes<S>; 3] {
    [around.at(simd, -1, up), around.at(simd, 0, up), around.at(simd, 1, up)]
}

/// Keeps the direction of a zero gradient finite.
const TINY: f32 = 1e-14;

impl<S: Simd> Derivatives<S> {
    #[inline(always)]
    fn at<const ROWS: usize>(simd: S, around: Around<ROWS>) -> Self {
        let [north_west, north, north_east] = three(simd, around, 1);
        let [west, centre, east] = three(simd, around, 0);
        let [south_west, south, south_east] = three(simd, around, -1);
        // Each derivative is averaged across its direction, which keeps lines and halves the noise.
        let (rising, falling) = (north_east - south_west, south_east - north_west);
        let gx = (east - west).mul_add(0.5, (rising + falling) * 0.25);
        let gy = (north - south).mul_add(0.5, (rising - falling) * 0.25);
        let (corners_rising, corners_falling) = (north_east + south_west, north_west + south_east);
        let l = (corners_rising + corners_falling).mul_add(0.25, -centre);
        let sideways = (east + west - north - south) * 0.5;
        let gxy = (corners_rising - corners_falling) * 0.25;

        let (north_west, north_east) = (around.at(simd, -2, 2), around.at(simd, 2, 2));
        let (south_west, south_east) = (around.at(simd, -2, -2), around.at(simd, 2, -2));
        let (rising, falling) = ((north_east - south_west) * 0.25, (south_east - north_west) * 0.25);
        let wide_l = (north_west + north_east + south_west + south_east).mul_add(0.25, -centre);
        Self { gx, gy, l, sideways, gxy, wide_x: rising + falling, wide_y: rising - falling, wide_l }
    }

    /// The gradient's length, and its direction along x and y.
    #[inline(always)]
    fn polar(self) -> [Lanes<S>; 3] {
        let square = self.gx.mul_add(self.gx, self.gy * self.gy);
        let inverse = inverse_root(square + TINY);
        [square * inverse, self.gx * inverse, self.gy * inverse]
    }

    #[inline(always)]
    fn energy(self) -> [Lanes<S>; LANES] {
        let Self { gx, gy, l, sideways, gxy, .. } = self;
        let square = gx.mul_add(gx, gy * gy);
        let (g, dark, bright) = (square.sqrt(), positive(l), negative(l));
        [
            gx.abs(),
            (gx + gy).abs() * FRAC_1_SQRT_2,
            gy.abs(),
            (gx - gy).abs() * FRAC_1_SQRT_2,
            (l + sideways).abs(),
            (l + gxy).abs(),
            (l - sideways).abs(),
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
        let (Self { l, sideways, gxy, wide_x, wide_y, wide_l, .. }, [g, ux, uy]) = (self, self.polar());
        let wide_along = wide_x.mul_add(ux, wide_y * uy);
        // The Hessian, turned into the frame of the gradient.
        let (cos2, sin2) = ((ux - uy) * (ux + uy), ux * uy * 2.0);
        let turned = sideways.mul_add(cos2, gxy * sin2);
        let blob = positive((l + sideways).mul_add(l - sideways, -gxy * gxy)).sqrt();
        let dark_blob = l.simd_gt(0.0).select(blob, splat(l.simd, 0.0));
        [
            (l + turned).abs(),
            positive(l - turned),
            negative(l - turned),
            gxy.mul_add(cos2, -sideways * sin2).abs(),
            g.sqrt(),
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
    fn extent<const ROWS: usize>(self, around: Around<ROWS>) -> [Lanes<S>; LANES] {
        let (Self { l, wide_x, wide_y, wide_l, .. }, [g, ux, uy], simd) = (self, self.polar(), self.l.simd);
        let (wide_along, wide_across) = (wide_x.mul_add(ux, wide_y * uy), wide_x.mul_add(uy, -wide_y * ux));
        let [north_west, north, north_east] = three(simd, around, 1);
        let [west, centre, east] = three(simd, around, 0);
        let [south_west, south, south_east] = three(simd, around, -1);
        let (far_west, far_east) = (around.at(simd, -2, 0), around.at(simd, 2, 0));
        let (far_north, far_south) = (around.at(simd, 0, 2), around.at(simd, 0, -2));
        let (mut highest, mut lowest) = (north, north);
        for neighbour in [south, east, west, north_west, north_east, south_west, south_east] {
            (highest, lowest) = (highest.max(neighbour), lowest.min(neighbour));
        }
        let third_x = (far_east - far_west).mul_add(0.5, west - east);
        let third_y = (far_north - far_south).mul_add(0.5, south - north);
        let third_along = third_x.mul_add(ux, third_y * uy);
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
            (east + west + north + south).mul_add(-0.5, centre.mul_add(2.0, l)).abs(),
            wide_l.abs(),
            positive(third_along),
            negative(third_along),
            g.min(wide_along.abs()),
            wide_l.simd_gt(0.0).select(g, splat(simd, 0.0)),
        ]
    }
}
