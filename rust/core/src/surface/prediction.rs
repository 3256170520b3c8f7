//! How far a rendering is from the photograph (thesis 6.1).

use crate::image::View;
use crate::runtime::buffer::Buffer;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{GRAIN, total};
use crate::runtime::simd::*;

/// The mean square error and the photograph's variance, both inside `mask`.
pub fn prediction_error(actual: View, predicted: View, mask: Option<&[bool]>) -> Result<[f64; 2]> {
    let pixels = actual.values.len();
    expect_shape("the prediction", &predicted.shape(), &actual.shape())?;
    expect_shape("the mask", &[mask.map_or(pixels, <[bool]>::len)], &[pixels])?;
    let [errors, values, squares, count] = total(pixels, GRAIN / 8, |span| {
        let [actual, predicted] = [actual, predicted].map(|image| &image.values[span.clone()]);
        let ([mut gap, mut seen], mut count) = ([(); 2].map(|_| Buffer::scratch(span.len())), span.len());
        each_lane!(&mut gap, |actual, predicted| predicted - actual);
        seen.copy_from_slice(actual);
        for (at, _) in
            mask.map_or(&[][..], |mask| &mask[span]).iter().enumerate().filter(|(_, inside)| !**inside)
        {
            (gap[at], seen[at], count) = (0.0, 0.0, count - 1);
        }
        [dot(&gap, &gap), sum(&seen), dot(&seen, &seen), count as f64]
    });
    let count = count.max(1.0);
    Ok([errors / count, (squares / count - (values / count).powi(2)).max(0.0)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_mask_counts() {
        let (actual, predicted) = (View::new([1, 3], &[1.0, 5.0, 9.0]), View::new([1, 3], &[2.0, 2.0, 0.0]));
        assert_eq!(prediction_error(actual, predicted, Some(&[true, true, false])), Ok([5.0, 4.0]));
    }
}
