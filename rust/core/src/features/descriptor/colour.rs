//! The colour of a patch, and how much it varies.

use crate::image::{View, Window};

/// The side of the cells whose colours are compared. It hides noise, blur and JPEG's coarse chroma.
const CELL: usize = 8;
/// Every so many rows of a cell are read.
const ROW_STEP: usize = 2;
/// Added to a ratio before its logarithm, since the weak channels of a pure colour are mostly noise.
const RATIO_FLOOR: f32 = 0.05;
/// The variation of a log ratio between cells that noise alone can give.
const VARIATION_FLOOR: f32 = 0.02;

/// Of red and of blue over luminance, all as logarithms. A cast moves the first two, and leaves the others.
pub(crate) const COLOUR_FEATURES: [&str; 4] = ["red", "blue", "variation of red", "variation of blue"];
pub(crate) type Colour = [f32; COLOUR_FEATURES.len()];

/// Of a sample without colour.
pub(crate) fn grey() -> Colour {
    [1.0 + RATIO_FLOOR, 1.0 + RATIO_FLOOR, VARIATION_FLOOR, VARIATION_FLOOR].map(f32::ln)
}

/// The features of a window of the planes of red and blue over luminance, from the cells in the mask.
pub(crate) fn measure(chroma: [View; 2], mask: Option<&[bool]>, [down, across]: &Window) -> Option<Colour> {
    let starts = |span: &std::ops::Range<usize>| (span.start..=span.end - CELL).step_by(CELL);
    let rows = |y: usize| (y..y + CELL).step_by(ROW_STEP);
    let inside = |&(y, x): &(usize, usize)| {
        mask.is_none_or(|mask| rows(y).all(|y| !mask[y * chroma[0].cols + x..][..CELL].contains(&false)))
    };
    let cells: Vec<_> =
        starts(down).flat_map(|y| starts(across).map(move |x| (y, x))).filter(inside).collect();
    if cells.is_empty() {
        return None;
    }
    let [red, blue] = chroma.map(|plane| {
        let log_ratio = |&(y, x): &(usize, usize)| {
            let total: f32 = rows(y).map(|y| plane.row(y)[x..x + CELL].iter().sum::<f32>()).sum();
            ((total / (CELL * CELL / ROW_STEP) as f32).max(0.0) + RATIO_FLOOR).ln()
        };
        let values: Vec<f32> = cells.iter().map(log_ratio).collect();
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32;
        (mean, (variance.sqrt() + VARIATION_FLOOR).ln())
    });
    Some([red.0, blue.0, red.1, blue.1])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Plane;

    #[test]
    fn stripes_vary_and_the_mask_hides_them() {
        let red = Plane::from_fn([16, 24], |_, x| [7.0, 1.0, 4.0][x / CELL] - RATIO_FLOOR);
        let blue = Plane::filled([16, 24], 1.0 - RATIO_FLOOR);
        let check = |mask: Option<&[bool]>, expected: Colour| {
            let found = measure([red.view(), blue.view()], mask, &[0..16, 8..24]).unwrap();
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
        };
        let (half, even) = (2f32.ln(), VARIATION_FLOOR.ln());
        check(None, [half, 0.0, (half + VARIATION_FLOOR).ln(), even]);
        check(Some(&(0..16 * 24).map(|at| at % 24 > 12).collect::<Vec<_>>()), [2.0 * half, 0.0, even, even]);
    }
}
