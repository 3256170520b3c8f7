//! Sets of pixels in a small window: their pieces, their size and their outline.

use crate::image::{Plane, Shape, Window};

/// Some of the pixels of a window.
#[derive(Debug, Clone, PartialEq)]
pub struct Region {
    pub shape: Shape,
    /// Row after row.
    pub inside: Vec<bool>,
}

impl Region {
    pub fn from_fn(shape: Shape, holds: impl Fn(usize, usize) -> bool) -> Self {
        let mut inside = Vec::with_capacity(shape[0] * shape[1]);
        (0..shape[0]).for_each(|y| inside.extend((0..shape[1]).map(|x| holds(y, x))));
        Self { shape, inside }
    }

    /// Of the pixels, counted row after row, for which `holds` is true.
    pub fn of(shape: Shape, holds: impl Fn(usize) -> bool) -> Self {
        Self { shape, inside: (0..shape[0] * shape[1]).map(holds).collect() }
    }

    /// The pixels for which `holds` is true and that are joined to `seed`, which is always one of them.
    pub fn joined(shape: Shape, seed: usize, holds: impl Fn(usize) -> bool) -> Self {
        let mut inside = vec![false; shape[0] * shape[1]];
        flood(shape, seed, |at| (at == seed || holds(at)) && !std::mem::replace(&mut inside[at], true));
        Self { shape, inside }
    }

    /// False outside the window.
    pub fn has(&self, y: isize, x: isize) -> bool {
        (y as usize) < self.shape[0]
            && (x as usize) < self.shape[1]
            && self.inside[y as usize * self.shape[1] + x as usize]
    }

    pub fn members(&self) -> impl Iterator<Item = usize> + Clone {
        self.inside.iter().enumerate().filter_map(|(at, &inside)| inside.then_some(at))
    }

    /// The members at some places in their order, without a list of all.
    pub fn nth_members(&self, ranks: impl Iterator<Item = usize>) -> Vec<usize> {
        let (cols, mut count) = (self.shape[1], 0);
        let before_row = |row: &[bool]| {
            let own = row.iter().filter(|&&inside| inside).count();
            count += own;
            count - own
        };
        let before: Vec<usize> = self.inside.chunks(cols).map(before_row).collect();
        let member = |rank: usize| {
            let y = before.partition_point(|&count| count <= rank) - 1;
            (y * cols..(y + 1) * cols).filter(|&at| self.inside[at]).nth(rank - before[y])
        };
        ranks.filter_map(member).collect()
    }

    /// The row and the column of each pixel.
    pub fn places(&self) -> impl Iterator<Item = [usize; 2]> + Clone {
        self.members().map(|at| [at / self.shape[1], at % self.shape[1]])
    }

    pub fn count(&self) -> usize {
        self.inside.iter().filter(|&&inside| inside).count()
    }

    /// Ones and zeros.
    pub fn to_plane(&self) -> Plane {
        let mut plane = Plane::scratch(self.shape);
        plane.iter_mut().zip(&self.inside).for_each(|(out, &inside)| *out = f32::from(inside));
        plane
    }

    /// The smallest rectangle around it, which must not be empty.
    pub fn bounds(&self) -> Window {
        crate::image::bounds(Some(&self.inside), self.shape)
    }

    pub fn crop(&self, [rows, cols]: &Window) -> Self {
        let pieces: Vec<&[bool]> =
            rows.clone().map(|y| &self.inside[y * self.shape[1]..][cols.clone()]).collect();
        Self { shape: [rows.len(), cols.len()], inside: pieces.concat() }
    }

    /// The same columns in a frame of so many rows, if it is made of whole columns.
    pub fn lengthened(&self, rows: usize) -> Option<Self> {
        let first = self.inside.get(..self.shape[1]).filter(|row| !row.is_empty())?;
        let is_columns = self.inside.chunks(first.len()).all(|row| row == first);
        is_columns.then(|| Self { shape: [rows, first.len()], inside: first.repeat(rows) })
    }

    /// The mean of its places.
    pub fn middle(&self) -> [f32; 2] {
        let sums = self.places().fold([0, 0], |sums, [y, x]| [sums[0] + y, sums[1] + x]);
        sums.map(|sum| (sum as f64 / self.count().max(1) as f64) as f32)
    }

    /// Its extent along its principal axes, the longer first.
    pub fn axes(&self) -> [f32; 2] {
        let middle = self.middle();
        let centred: Vec<[f32; 2]> =
            self.places().map(|[y, x]| [y as f32 - middle[0], x as f32 - middle[1]]).collect();
        let [difference, product] = centred.iter().fold([0.0_f64; 2], |sums, [y, x]| {
            [sums[0] + f64::from(x * x - y * y), sums[1] + f64::from(x * y)]
        });
        let (sin, cos) = ((2.0 * product).atan2(difference) as f32 / 2.0).sin_cos();
        [[sin, cos], [cos, -sin]].map(|[down, right]| {
            let along = centred.iter().map(|[y, x]| y * down + x * right);
            along.clone().fold(0.0, f32::max) - along.fold(0.0, f32::min) + 1.0
        })
    }

    /// How far each pixel lies from the nearest that is `inside`, or that is not, to within 8% (a chamfer distance).
    pub fn distances_to(&self, inside: bool) -> Vec<f32> {
        let ([rows, cols], diagonal) = (self.shape, std::f32::consts::SQRT_2);
        let far = (rows + cols) as f32;
        let mut distances: Vec<f32> =
            self.inside.iter().map(|&own| if own == inside { 0.0 } else { far }).collect();
        let least = |a: f32, b: f32| if b < a { b } else { a };
        // The second pass runs backward, as a forward one over the reversed pixels.
        for _ in 0..2 {
            for y in 0..rows {
                let (before, rest) = distances.split_at_mut(y * cols);
                let row = &mut rest[..cols];
                if y > 0 {
                    let above = &before[(y - 1) * cols..];
                    for (own, other, step) in [(0, 0, 1.0), (1, 0, diagonal), (0, 1, diagonal)] {
                        let pairs = row[own..].iter_mut().zip(&above[other..]);
                        pairs.for_each(|(own, above)| *own = least(*own, above + step));
                    }
                }
                (1..cols).for_each(|x| row[x] = least(row[x], row[x - 1] + 1.0));
            }
            distances.reverse();
        }
        distances
    }

    /// A closed line around its first piece, through the middles of its pixels' outer sides.
    ///
    /// Pixels that touch at a corner are joined.
    pub fn outline(&self) -> Vec<[f32; 2]> {
        let Some(first) = self.places().next() else { return Vec::new() };
        // A pixel on the border, and the way from it to the outside.
        let start = (first.map(|at| at as isize), [-1, 0]);
        let (mut at, mut line) = (start, Vec::new());
        loop {
            let ([y, x], [down, right]) = at;
            line.push([y as f32 + down as f32 / 2.0, x as f32 + right as f32 / 2.0]);
            if at == start && line.len() > 1 {
                return line;
            }
            let ahead = [y + right, x - down];
            at = if self.has(ahead[0] + down, ahead[1] + right) {
                ([ahead[0] + down, ahead[1] + right], [-right, down])
            } else if self.has(ahead[0], ahead[1]) {
                (ahead, [down, right])
            } else {
                ([y, x], [right, -down])
            };
        }
    }
}

/// Visits `seed`, and then the eight neighbours of every pixel that `enter` accepts. It must accept none twice.
pub fn flood([rows, cols]: Shape, seed: usize, mut enter: impl FnMut(usize) -> bool) {
    let mut open = if enter(seed) { vec![seed] } else { Vec::new() };
    while let Some(at) = open.pop() {
        let (y, x) = (at / cols, at % cols);
        for y in y.saturating_sub(1)..rows.min(y + 2) {
            open.extend((x.saturating_sub(1)..cols.min(x + 2)).map(|x| y * cols + x).filter(|&at| enter(at)));
        }
    }
}

/// The smallest rectangle around some places.
pub fn bounds(places: impl Iterator<Item = [usize; 2]>) -> Window {
    let (low, high) = places.fold(([usize::MAX; 2], [0; 2]), |(low, high), [y, x]| {
        ([low[0].min(y), low[1].min(x)], [high[0].max(y + 1), high[1].max(x + 1)])
    });
    [0, 1].map(|axis| low[axis].min(high[axis])..high[axis])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ellipse(turn: f32) -> Region {
        let (sin, cos) = turn.sin_cos();
        Region::from_fn([61, 71], |y, x| {
            let (y, x) = (y as f32 - 30.0, x as f32 - 35.0);
            ((x * cos + y * sin) / 25.0).hypot((y * cos - x * sin) / 8.0) < 1.0
        })
    }

    #[test]
    fn an_ellipse_has_its_axes_and_its_area_at_any_turn() {
        for region in [0.0, 0.7, 1.6, 2.5].map(ellipse) {
            let ([length, width], outline) = (region.axes(), region.outline());
            assert!(
                (length - 50.0).abs() < 1.5 && (width - 16.0).abs() < 1.5 && region.middle() == [30.0, 35.0]
            );
            let shoelace: f32 =
                outline.windows(2).map(|pair| pair[0][1] * pair[1][0] - pair[0][0] * pair[1][1]).sum();
            assert!((shoelace.abs() / 2.0 - region.count() as f32).abs() < 1.0);
        }
    }

    #[test]
    fn distances_are_nearly_euclidean() {
        let distances = Region::from_fn([21, 31], |y, x| [y, x] == [8, 20]).distances_to(true);
        for (at, found) in distances.iter().enumerate() {
            let expected = ((at / 31) as f32 - 8.0).hypot((at % 31) as f32 - 20.0);
            assert!((expected - 1e-4..=1.083 * expected).contains(found));
        }
    }

    #[test]
    fn pixels_are_joined_across_corners_and_not_across_gaps() {
        let diagonal = Region::joined([6, 6], 0, |at| at / 6 == at % 6 && at != 21);
        assert_eq!((diagonal.count(), diagonal.bounds(), diagonal.outline().len()), (3, [0..3, 0..3], 13));
    }
}
