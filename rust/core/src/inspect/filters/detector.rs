//! All channels over all tiles and levels: their values for learning, and the worst of them for a verdict.

use nalgebra::DMatrix;
use ndarray::{ArrayView3, ArrayViewMut3, s};

use super::channel::{Channel, LEVELS, POOLING, cell_side, channels};
use super::matched::{MatchedFilters, band_count};
use super::responses::{Response, Responses};
use super::tile::{Stripe, Tile};
use crate::image::{Plane, Shape};
use crate::inspect::fields::Fields;
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::memory::zeroed;
use crate::runtime::parallel::{for_each, map};
use crate::runtime::simd::*;

/// The strangeness of a high peak on a good part. An ordinary cell has about 0.
pub const HIGH: f32 = 2.0;
/// Rows of cells that one thread merges at a time.
const MERGED_ROWS: usize = 64;
/// Bands by distance from the frame's edge, along each axis. The last is the interior.
pub const ZONES: usize = 4;
/// The least width of a zone, in pixels of the part.
const ZONE_WIDTH: usize = 8;

/// The zone of cell `index` among `len`. Filters see a mirror at the frame's edge, and a part's rim often
/// lies there.
pub fn edge_zone(level: usize, index: usize, len: usize) -> usize {
    let from_edge = index.min(len - 1 - index);
    (from_edge / ZONE_WIDTH.div_ceil(cell_side(level))).min(ZONES - 1)
}

/// How the readings of one level become strangeness: `gain * value + offset`.
///
/// Both are indexed by reading (two for each channel), the zone of the row and the zone of the column.
#[derive(Debug, Clone, Copy)]
pub struct Scaling<'a> {
    /// The factor.
    pub gain: ArrayView3<'a, f32>,
    /// The term that is added.
    pub offset: ArrayView3<'a, f32>,
}

/// The filters that suit one kind of part.
#[derive(Debug, Clone)]
pub struct Detector {
    relief: bool,
    colour: bool,
    filters: Vec<MatchedFilters>,
}

/// For each cell of a tile, the bytes of its zone's lane in a vector that has a value for each zone.
type Zones = Vec<[u8; 4]>;

fn lane_bytes(lane: usize) -> [u8; 4] {
    [0, 1, 2, 3].map(|byte| (4 * lane + byte) as u8)
}

/// The highest strangeness in each cell, and the reading that gave it.
struct Worst {
    strangeness: Plane,
    reading: Plane,
}

/// The worst reading of each cell at each level of one part, as far as its stripes have been scored.
pub struct Scoring {
    /// Of level 0.
    shape: Shape,
    levels: Vec<Worst>,
}

impl Scoring {
    pub fn new(shape: Shape) -> Self {
        let blank = |level| Worst::blank(shape.map(|len| len.div_ceil(cell_side(level))));
        Self { shape, levels: (0..LEVELS).map(blank).collect() }
    }
}

impl Detector {
    /// From the good parts' mean [`band_covariance`](super::band_covariance) at each level.
    pub fn new(covariances: Vec<DMatrix<f64>>, relief: bool, colour: bool) -> Result<Self> {
        expect_shape("the list of covariances", &[covariances.len()], &[LEVELS])?;
        let filters = covariances.into_iter().map(|covariance| {
            let shape = [covariance.nrows(), covariance.ncols()];
            expect_shape("a covariance", &shape, &[band_count(relief, colour); 2])?;
            MatchedFilters::new(covariance, relief)
        });
        Ok(Self { relief, colour, filters: filters.collect::<Result<_>>()? })
    }

    /// The channels of one level, in the order of their readings.
    pub fn channels(&self, level: usize) -> Vec<Channel> {
        channels(level, self.relief, self.colour)
    }

    /// Checks that `fields` are of this detector's kind, and gives the shape of their cells.
    fn grid(&self, level: usize, fields: &Fields) -> Result<Shape> {
        let found = [fields.slopes.is_some(), fields.chroma.is_some()].map(usize::from);
        expect_shape("the part's relief and colour", &found, &[self.relief, self.colour].map(usize::from))?;
        Ok(fields.shape().map(|len| len.div_ceil(POOLING[level])))
    }

    /// Every reading in every cell of one level, high and then low for each channel. NaN off the part.
    pub fn readings(&self, level: usize, fields: &Fields, mut out: ArrayViewMut3<f32>) -> Result<()> {
        let (channels, [rows, cols]) = (self.channels(level), self.grid(level, fields)?);
        expect_shape("the output", out.shape(), &[2 * channels.len(), rows, cols])?;
        let tiles = Tile::covering(fields.shape());
        let measured = map(&tiles, |tile| {
            let responses = Responses::new(fields, level, tile, &self.filters[level]);
            let mut readings: Vec<Plane> = channels
                .iter()
                .flat_map(|&channel| responses.of(channel).values().to_planes(responses.cells.shape))
                .collect();
            readings.iter_mut().for_each(|reading| fill_off_part(reading, &responses, f32::NAN));
            readings
        });
        for (tile, readings) in tiles.iter().zip(measured) {
            let [top, left] = first_cell(level, tile);
            for (index, reading) in readings.iter().enumerate() {
                let place = s![index, top..top + reading.rows, left..left + reading.cols];
                out.slice_mut(place).assign(&reading.view().array());
            }
        }
        Ok(())
    }

    /// Scores some stripes, of any levels. There is a scaling for each level.
    pub fn score(&self, stripes: &[Stripe], scalings: &[Scaling], scoring: &mut Scoring) -> Result<()> {
        expect_shape("the list of scalings", &[scalings.len()], &[LEVELS])?;
        let mut tiles = Vec::new();
        for stripe @ Stripe { level, fields, rows, .. } in stripes {
            self.grid(*level, fields)?;
            for table in [scalings[*level].gain, scalings[*level].offset] {
                expect_shape("a scaling", table.shape(), &[2 * self.channels(*level).len(), ZONES, ZONES])?;
            }
            let all = Tile::covering(scoring.shape.map(|len| len.div_ceil(1 << level))).into_iter();
            tiles.extend(all.filter(|tile| rows.contains(&tile.rows.start)).map(|tile| (stripe, tile)));
        }
        let measured = map(&tiles, |&(&Stripe { level, ref fields, top, .. }, ref tile)| {
            let in_stripe =
                Tile { rows: tile.rows.start - top..tile.rows.end - top, cols: tile.cols.clone() };
            let responses = Responses::new(fields, level, &in_stripe, &self.filters[level]);
            let grid = scoring.levels[level].strangeness.shape();
            self.worst_in_tile(&responses, level, first_cell(level, tile), grid, &scalings[level])
        });
        for ((stripe, tile), worst) in tiles.iter().zip(measured) {
            scoring.levels[stripe.level].paste(first_cell(stripe.level, tile), &worst);
        }
        Ok(())
    }

    /// The strangeness of each cell of the finest level, which is 0 or more, and the reading that gave it.
    /// Readings are numbered through all levels.
    pub fn merged(&self, scoring: Scoring) -> (Plane, Vec<u16>) {
        let mut out = Plane::scratch(scoring.levels[0].strangeness.shape());
        let (mut readings, cols) = (zeroed(out.len()), out.cols);
        let first_reading = |level| (0..level).map(|finer| 2 * self.channels(finer).len() as u16).sum();
        let levels: Vec<(Worst, u16)> =
            scoring.levels.into_iter().zip((0..LEVELS).map(first_reading)).collect();
        let bands = out.chunks_mut(MERGED_ROWS * cols).zip(readings.chunks_mut(MERGED_ROWS * cols));
        for_each(bands.enumerate(), |(band, (out, readings))| {
            for (y, (out, readings)) in out.chunks_mut(cols).zip(readings.chunks_mut(cols)).enumerate() {
                merge_row(&levels, band * MERGED_ROWS + y, out, readings);
            }
        });
        (out, readings)
    }

    fn worst_in_tile(
        &self,
        responses: &Responses,
        level: usize,
        [top, left]: Shape,
        grid: Shape,
        scaling: &Scaling,
    ) -> Worst {
        let [rows, cols] = responses.cells.shape;
        let across: Vec<usize> = (0..cols).map(|x| edge_zone(level, left + x, grid[1])).collect();
        let mut zones = Zones::with_capacity(rows * cols);
        for down in (0..rows).map(|y| edge_zone(level, top + y, grid[0])) {
            zones.extend(across.iter().map(|across| lane_bytes(down * ZONES + across)));
        }
        zones.resize(zones.len().next_multiple_of(LANES), lane_bytes(0));
        let mut worst = Worst::blank([rows, cols]);
        for (index, channel) in self.channels(level).into_iter().enumerate() {
            let tables = |table: ArrayView3<f32>| {
                [2 * index, 2 * index + 1]
                    .map(|reading| std::array::from_fn(|zone| table[[reading, zone / ZONES, zone % ZONES]]))
            };
            worst.raise(
                &responses.of(channel),
                &zones,
                tables(scaling.gain),
                tables(scaling.offset),
                2 * index,
            );
        }
        fill_off_part(&mut worst.strangeness, responses, 0.0);
        worst
    }
}

fn first_cell(level: usize, tile: &Tile) -> Shape {
    [tile.rows.start, tile.cols.start].map(|start| start / POOLING[level])
}

fn fill_off_part(cells: &mut Plane, responses: &Responses, value: f32) {
    if let Some(cover) = &responses.cells.cover {
        cells
            .iter_mut()
            .zip(cover.iter())
            .for_each(|(cell, &cover)| *cell = if cover > 0.5 { *cell } else { value });
    }
}

impl Worst {
    fn blank(shape: Shape) -> Self {
        Self { strangeness: Plane::filled(shape, 0.0), reading: Plane::filled(shape, 0.0) }
    }

    /// Takes each sign of a channel wherever it is stranger. Each has a gain and an offset for each zone.
    fn raise(
        &mut self,
        response: &Response,
        zones: &Zones,
        gains: [Vector; 2],
        offsets: [Vector; 2],
        first_reading: usize,
    ) {
        let (worst, readings) = (&mut self.strangeness[..], &mut self.reading[..]);
        let (zones, values) = (zones.as_flattened().as_chunks::<{ 4 * LANES }>().0, response.values());
        vectorized!(simd => for (at, &zones) in steps(worst.len()).zip(zones) {
            let (mut highest, mut reading) = (load(simd, worst, at), load(simd, readings, at));
            let values = values.at(simd, at);
            for sign in 0..2 {
                let gain = Lanes::load_array(simd, gains[sign]).swizzle_dyn(zones);
                let new = values[sign].mul_add(gain, Lanes::load_array(simd, offsets[sign]).swizzle_dyn(zones));
                let worse = new.simd_gt(highest);
                highest = worse.select(new, highest);
                reading = worse.select(splat(simd, (first_reading + sign) as f32), reading);
            }
            store(highest, worst, at);
            store(reading, readings, at);
        });
    }

    fn paste(&mut self, [top, left]: Shape, tile: &Self) {
        for (whole, part) in [(&mut self.strangeness, &tile.strangeness), (&mut self.reading, &tile.reading)]
        {
            for y in 0..part.rows {
                whole.row_mut(top + y)[left..left + part.cols].copy_from_slice(part.row(y));
            }
        }
    }
}

/// One row of the finest grid from all levels, each with the number of its first reading.
///
/// A defect shows at several levels, and a chance peak at one. So the levels' excesses over [`HIGH`] add in
/// quadrature.
fn merge_row(levels: &[(Worst, u16)], y: usize, out: &mut [f32], readings: &mut [u16]) {
    let [mut squares, mut winners] = [(); 2].map(|()| Buffer::filled(out.len(), 0.0));
    out.fill(0.0);
    vectorized!(simd => for (level, (worst, first_reading)) in levels.iter().enumerate() {
        let shift = (cell_side(level) / cell_side(0)).ilog2();
        let (strangeness, reading) = (worst.strangeness.row(y >> shift), worst.reading.row(y >> shift));
        for x in steps(out.len()) {
            let (mut new, mut reading) = (load(simd, strangeness, x >> shift), load(simd, reading, x >> shift));
            for _ in 0..shift {
                (new, reading) = (new.zip_low(new), reading.zip_low(reading));
            }
            let (old, excess) = (load(simd, out, x), (new - HIGH).max(0.0));
            store(new.simd_gt(old).select(reading + f32::from(*first_reading), load(simd, &winners, x)), &mut winners, x);
            store(new.max(old), out, x);
            store(excess.mul_add(excess, load(simd, &squares, x)), &mut squares, x);
        }
    });
    readings.iter_mut().zip(winners.iter()).for_each(|(reading, &winner)| *reading = winner as u16);
    each_lane!(out, highest, |squares| highest.min(HIGH) + squares.sqrt());
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::Array3;

    use crate::inspect::filters::{Field, Measure};

    #[test]
    fn zones_count_eight_pixels_or_one_cell_from_either_edge() {
        let zones = |level, len| (0..len).map(|index| edge_zone(level, index, len)).collect::<Vec<_>>();
        assert_eq!(zones(0, 14), [0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 1, 1, 0, 0]);
        assert_eq!(zones(4, 9), [0, 1, 2, 3, 3, 3, 2, 1, 0]);
    }

    #[test]
    fn strangeness_is_the_scaled_readings_joined_over_the_levels() {
        let planes: Vec<Plane> = (0..LEVELS)
            .map(|level| [70, 300].map(|len: usize| len.div_ceil(1 << level)))
            .map(|shape| Plane::from_fn(shape, |y, x| ((y * y * 7 + x * x * 3 + x * y) % 19) as f32))
            .collect();
        let pyramid: Vec<Fields> =
            planes.iter().map(|plane| Fields::new(plane.view(), None, None, None).unwrap()).collect();
        let detector = Detector::new(vec![DMatrix::identity(3, 3); LEVELS], false, false).unwrap();
        assert_eq!(detector.channels(0)[0], Channel { field: Field::Brightness, measure: Measure::Blob(0) });
        let (mut readings, mut gains) = (Vec::new(), Vec::new());
        for (level, fields) in pyramid.iter().enumerate() {
            let ([rows, cols], count) =
                (detector.grid(level, fields).unwrap(), 2 * detector.channels(level).len());
            readings.push(Array3::zeros((count, rows, cols)));
            detector.readings(level, fields, readings[level].view_mut()).unwrap();
            gains.push(Array3::from_shape_fn((count, ZONES, ZONES), |(k, y, x)| {
                0.02 * (k + 8 * y + 3 * x) as f32
            }));
        }
        let scalings: Vec<Scaling> =
            gains.iter().map(|gain| Scaling { gain: gain.view(), offset: gain.view() }).collect();
        let whole =
            |level: usize| Stripe { level, fields: pyramid[level], top: 0, rows: 0..planes[level].rows };
        let mut scoring = Scoring::new([70, 300]);
        detector.score(&Vec::from_iter((0..LEVELS).map(whole)), &scalings, &mut scoring).unwrap();
        let (found, winners) = detector.merged(scoring);

        for (cell, &found) in found.iter().enumerate() {
            let (mut all, mut squares) = (Vec::new(), 0.0);
            for (level, values) in readings.iter().enumerate() {
                let (count, rows, cols) = values.dim();
                let [y, x] = [cell / 75, cell % 75].map(|index| 4 * index / cell_side(level));
                let gain = |k| gains[level][[k, edge_zone(level, y, rows), edge_zone(level, x, cols)]];
                let scaled: Vec<f32> = (0..count).map(|k| gain(k) * (values[[k, y, x]] + 1.0)).collect();
                squares += scaled.iter().fold(0.0_f32, |excess, value| excess.max(value - 2.0)).powi(2);
                all.extend(scaled);
            }
            let highest = all.iter().copied().fold(0.0, f32::max);
            assert!((found - highest.min(2.0) - squares.sqrt()).abs() < 1e-4);
            assert!((all[usize::from(winners[cell])] - highest).abs() < 1e-4);
        }
    }
}
