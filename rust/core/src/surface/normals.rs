//! From slopes to unit normals, and back.

use super::fields::Surface;
use crate::runtime::error::{Result, expect_shape};
use crate::runtime::parallel::{GRAIN, for_each, for_runs};
use crate::runtime::simd::*;

/// A vector shorter than this is the grey background of a normal map.
const SHORTEST: f32 = 0.25;
/// The z of a normal at the horizon, which eight bits round to just below zero.
const LOWEST_Z: f32 = -0.02;
/// The least cosine of a slant, so that slopes stay finite.
const GRAZING: f32 = 1e-3;

/// Unit normals, with x, y and z interleaved.
pub fn normals(surface: Surface, out: &mut [f32]) -> Result<()> {
    expect_shape("the output", &[out.len()], &[3 * surface.pixels()])?;
    for_runs(out.as_chunks_mut::<3>().0, |span, out| {
        let [p, q, _] = surface.run(span);
        vectorized!(_ => for (normal, (p, q)) in out.iter_mut().zip(p.iter().zip(q)) {
            let z = (p * p + q * q + 1.0).sqrt().recip();
            *normal = [-p * z, -q * z, z];
        })
    });
    Ok(())
}

/// The slopes of interleaved normals, whose parts are `level * scale + offset`.
///
/// `present` is false, and the slopes are zero, where a vector is not finite, is short or faces away.
pub fn slopes_of_normals<T: Copy + Sync + Into<f32>>(
    levels: &[T],
    [scale, offset]: [f32; 2],
    [p, q]: [&mut [f32]; 2],
    present: &mut [bool],
) -> Result<()> {
    expect_shape("the output", &[3 * p.len(), 3 * q.len(), 3 * present.len()], &[levels.len(); 3])?;
    let outputs = p.chunks_mut(GRAIN).zip(q.chunks_mut(GRAIN)).zip(present.chunks_mut(GRAIN));
    for_each(levels.as_chunks::<3>().0.chunks(GRAIN).zip(outputs), |(levels, ((p, q), present))| {
        let (p, q, present) = (&mut p[..levels.len()], &mut q[..levels.len()], &mut present[..levels.len()]);
        // There is no branch, so that the compiler can use vectors.
        vectorized!(_ => for i in 0..levels.len() {
            let [x, y, z] = levels[i];
            let (x, y, z) = (x.into() * scale + offset, y.into() * scale + offset, z.into() * scale + offset);
            let length = (x * x + y * y + z * z).sqrt();
            let is_normal = length.is_finite() & (length > SHORTEST) & (z > LOWEST_Z);
            let z = z.max(GRAZING * length);
            p[i] = if is_normal { -x / z } else { 0.0 };
            q[i] = if is_normal { -y / z } else { 0.0 };
            present[i] = is_normal;
        })
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::View;

    #[test]
    fn a_normal_leans_away_from_the_rise() {
        let [p, q] = [&[0.75], &[-2.0]].map(|slope| View::new([1, 1], slope));
        let mut normal = [0.0; 3];
        normals(Surface::new(p, q, p, None).unwrap(), &mut normal).unwrap();
        let length = (0.75f32 * 0.75 + 5.0).sqrt();
        assert!(
            normal.iter().zip([-0.75, 2.0, 1.0]).all(|(found, part)| (found * length - part).abs() < 1e-6)
        );
    }

    #[test]
    fn black_and_grey_are_background() {
        let levels: [u8; 9] = [0, 0, 0, 100, 100, 100, 160, 70, 180];
        let (mut p, mut q, mut present) = ([9.0; 3], [9.0; 3], [true; 3]);
        slopes_of_normals(&levels, [0.01, -1.0], [&mut p, &mut q], &mut present).unwrap();
        assert_eq!((present, &p[..2], &q[..2]), ([false, false, true], &[0.0; 2][..], &[0.0; 2][..]));
        assert!((p[2] + 0.75).abs() < 1e-5 && (q[2] - 0.375).abs() < 1e-5);
    }
}
