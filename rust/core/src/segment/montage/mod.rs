//! One training example: pieces of a few classes side by side, under one light and one camera.

mod canvas;
mod degrade;
mod drift;
mod laying;
mod layout;
#[cfg(test)]
mod tests;

use fastrand::Rng;

use self::canvas::Canvas;
pub(super) use self::drift::Conditions;
use self::laying::Laying;
use self::layout::{SIDE, random_regions, random_strip};
use super::options::Options;
use super::specimen::Piece;
use crate::features::frame::{CELL, Frame};
use crate::runtime::error::Result;
use crate::stats::random::{chance, index};

/// The shares of montages with a plain background, such as a belt, and with a thin strip.
const WITH_BACKGROUND: f32 = 0.1;
const WITH_STRIP: f32 = 0.7;

/// Where a cell of a montage came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin {
    pub class: usize,
    /// The number of its region in the montage.
    pub region: usize,
    /// Whether it shows the montage's light. A photograph that came without its light does not.
    pub light_known: bool,
    /// Which half of its class it comes from, 0 or 1. Each is held out in turn, to learn the limit of novelty.
    pub half: usize,
}

pub(super) struct Montage {
    pub frame: Frame,
    /// For each cell; `None` on a plain background.
    pub origins: Vec<Option<Origin>>,
}

impl Montage {
    /// Each of `members` gets a region, unless another covers it.
    pub fn random(
        classes: &[Vec<Piece>],
        members: &[usize],
        options: Options,
        conditions: &Conditions,
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut canvas = Canvas::plain(options, rng);
        let mut origins = vec![None; (SIDE / CELL).pow(2)];
        let background = usize::from(chance(rng, WITH_BACKGROUND));
        // The last member may lie across the others as a thin strip.
        let strip = usize::from(options.is_detailed() && members.len() > 1 && chance(rng, WITH_STRIP));
        let mut regions = random_regions(members.len() + background - strip, rng);
        regions.truncate(members.len() - strip);
        regions.extend((0..strip).map(|_| random_strip(rng)));
        for (place, (region, &class)) in regions.iter().zip(members).enumerate() {
            let number = by_area(&classes[class], rng);
            let piece = &classes[class][number];
            // Plain photographs cannot be relit, so only one that is held out whole shows how a new one differs.
            let by_piece =
                classes[class].len() > 1 && classes[class].iter().all(|each| each.fields.is_none());
            let laying = Laying { piece, region, options, conditions };
            let (placement, light_known) = laying.lay(&mut canvas, rng)?;
            if options.colour && piece.chroma.is_none() {
                laying.borrow_colour(&mut canvas, &classes[class], classes, rng);
            }
            for (y, span) in region.0.iter().skip(CELL / 2).step_by(CELL).enumerate() {
                let [first, end] = [span.start, span.end].map(|x| (x + CELL / 2 - 1) / CELL);
                for x in first..end {
                    let [row, col] = placement.in_piece(y * CELL, x * CELL, piece.shape);
                    let quarters = 2 * row / piece.shape[0] + 2 * col / piece.shape[1];
                    let half = if by_piece { number } else { quarters } % 2;
                    origins[y * (SIDE / CELL) + x] = Some(Origin { class, region: place, light_known, half });
                }
            }
        }
        Ok(Self { frame: canvas.photographed(conditions, rng)?, origins })
    }
}

/// The number of a piece, with a chance in proportion to its area.
fn by_area(pieces: &[Piece], rng: &mut Rng) -> usize {
    let mut rest = index(rng, pieces.iter().map(|piece| piece.area).sum());
    let passes = |piece: &Piece| rest.checked_sub(piece.area).inspect(|&left| rest = left).is_none();
    pieces.iter().position(passes).unwrap_or(0)
}
