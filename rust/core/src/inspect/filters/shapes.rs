//! The filters of every channel on the pixels of one tile, and what its cells keep of them.

use std::f32::consts::PI;

use super::cells::{Filter, Pooled};
use super::channel::{Channel, DIRECTIONS, Field, LINE_LEVELS, Measure, POOLING, channels};
use super::derivatives::{Across, Derivatives};
use super::matched::MatchedFilters;
use super::pipeline::{Node, Operation, Tap};
use super::tile::Tile;
use crate::image::Shape;
use crate::inspect::fields::Fields;

/// Half the length of a line at each level, in its pixels: 25, 42 and 68 pixels of the part in all.
const HALF_LINES: [isize; LINE_LEVELS] = [12, 10, 8];

/// What is filtered and pooled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The shape that a channel looks for.
    Shape(Channel),
    /// How much a field is curved at all.
    Curvature(Field),
    /// The same without smoothing.
    Grain,
    /// 1 on the part, and 0 elsewhere.
    Cover,
}

/// The cells of each source that the channels of one level need.
pub(super) struct Shapes {
    pub pooled: Vec<(Source, Pooled)>,
    /// Rows and columns of cells.
    pub grid: Shape,
}

impl Shapes {
    pub fn measure(fields: &Fields, level: usize, tile: &Tile, matched: &MatchedFilters) -> Self {
        let (mut derivatives, side) = (Derivatives::of(fields), POOLING[level]);
        let channels = channels(level, fields.slopes.is_some(), fields.chroma.is_some());
        let filters = filters_of(&channels, level, matched, &mut derivatives);
        let grid = tile.shape().map(|len| len.div_ceil(side));
        let mut pooled: Vec<_> = filters.iter().map(|&(source, _)| (source, Pooled::scratch(grid))).collect();
        let plan =
            derivatives.pipeline.plan(tile, filters.iter().flat_map(|(_, it)| it.taps.iter().copied()));
        let placed = |(_, Filter { taps, row_step }): (Source, Filter)| Filter {
            taps: taps.into_iter().map(|tap| plan.place(tap)).collect(),
            row_step,
        };
        let filters: Vec<_> = filters.into_iter().map(placed).collect();
        derivatives.pipeline.run(&plan, |rows, pixels| {
            for (filter, (_, cells)) in filters.iter().zip(&mut pooled) {
                cells.fill(side, filter, pixels, &rows);
            }
        });
        Self { pooled, grid }
    }
}

/// The filter of each source that some channels need.
fn filters_of(
    channels: &[Channel],
    level: usize,
    matched: &MatchedFilters,
    derivatives: &mut Derivatives,
) -> Vec<(Source, Filter)> {
    let itself = |node: Node| Filter::of_every_row(vec![node.times(1.0)]);
    let mut filters = Vec::from_iter(derivatives.inside.map(|inside| (Source::Cover, itself(inside))));
    let steps = derivatives.steps();
    for &channel in channels {
        let (shape, field) = (Source::Shape(channel), channel.field);
        let curvatures = derivatives.curvatures[usize::from(field == Field::Relief)];
        match channel.measure {
            Measure::Blob(size) => {
                let weighted = derivatives.bands.iter().zip(matched.weights(field, size));
                let taps = weighted.map(|(band, weight)| band.times(weight)).collect();
                filters.push((shape, Filter::of_every_row(taps)));
            }
            Measure::Spot => {
                filters.push((shape, itself(derivatives.pipeline.add(Operation::Spot(curvatures)))));
                let size = derivatives.pipeline.add(Operation::Size(curvatures));
                filters.push((Source::Curvature(field), itself(size)));
            }
            Measure::Line(direction) => filters.push((shape, line(curvatures, direction, level))),
            Measure::Step(direction) => filters.push((shape, line(steps, direction, level))),
            Measure::Mean => filters.push((shape, itself(derivatives.values(field)))),
            Measure::Grain(0) => {
                filters.push((Source::Grain, Filter::of_every_row(derivatives.grain.clone())))
            }
            // These read the cells of the grain or of the curvature.
            Measure::Grain(_) | Measure::Texture(_) | Measure::Energy => {}
        }
    }
    // Those that read the same rows follow one another, and find them in the nearest cache.
    filters.sort_by_key(|(_, filter)| filter.taps[0].node);
    filters
}

/// The mean along a line of what lies `across` it. The plane is smooth, so every other pixel is enough.
fn line(across: Across, direction: usize, level: usize) -> Filter {
    // From the x axis towards the bottom of the frame.
    let (sin, cos) = (PI * direction as f32 / DIRECTIONS as f32).sin_cos();
    let (node, half_length) = (across[nearest_of_four(direction)], HALF_LINES[level]);
    let tap = |along: isize| {
        let [down, right] = [sin, cos].map(|share| (along as f32 * share).round() as isize);
        Tap { node, down, right, weight: ((half_length + 1) as f32).recip() }
    };
    // A line crosses every row, unless it runs along them. So the steeper it is, the fewer rows need a look.
    let turns_from_level = direction.min(DIRECTIONS - direction);
    let row_step = (1 << turns_from_level).min(POOLING[level]);
    Filter { taps: (-half_length..=half_length).step_by(2).map(tap).collect(), row_step }
}

/// Which of 0, 45, 90 and 135 degrees is nearest. A derivative 15 degrees off loses under a tenth.
fn nearest_of_four(direction: usize) -> usize {
    (4 * direction + DIRECTIONS / 2) / DIRECTIONS % 4
}
