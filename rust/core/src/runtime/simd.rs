//! Run-time choice of the instruction set, and the few vector helpers that kernels share.
//!
//! Kernels work on 16 lanes at every level, so sums add in the same order on every machine.
//! Everything called inside `vectorized!` must be `#[inline(always)]` to inherit the level.

use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16, i32x16, mask32x16};

pub(crate) const LANES: usize = 16;
pub(crate) type Lanes<S> = f32x16<S>;
pub(crate) type Flags<S> = mask32x16<S>;

/// The lanes of one vector, in memory.
pub(crate) type Vector = [f32; LANES];

#[inline(always)]
pub(crate) fn vectors(values: &[f32]) -> &[Vector] {
    values.as_chunks().0
}

#[inline(always)]
pub(crate) fn vectors_mut(values: &mut [f32]) -> &mut [Vector] {
    values.as_chunks_mut().0
}

/// Asks for the values to be brought into the cache. The work goes on meanwhile, and the fetches overlap.
#[inline(always)]
pub(crate) fn prefetch<T: bytemuck::NoUninit>(values: &[T]) {
    const CACHE_LINE: usize = 64;
    for line in bytemuck::cast_slice::<T, u8>(values).chunks(CACHE_LINE) {
        prefetch_line(&line[0]);
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn prefetch_line(byte: &u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    fearless_simd::kernel!(
        #[inline(always)]
        fn hint(_level: Sse2, byte: &u8) {
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast());
        }
    );
    if let Some(level) = Level::baseline().as_sse2() {
        hint(level, byte);
    }
}

/// Stable Rust has no such hint for other processors. A read that nothing waits for is the next best.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn prefetch_line(byte: &u8) {
    std::hint::black_box(*byte);
}

/// Index into `ladder()` of the level in use.
static CHOSEN: AtomicUsize = AtomicUsize::new(0);

/// Levels from the best down, `None` where this processor lacks one.
#[cfg(target_arch = "x86_64")]
fn ladder() -> [(&'static str, Option<Level>); 4] {
    let best = Level::new();
    [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("baseline", Some(Level::baseline())),
    ]
}

#[cfg(not(target_arch = "x86_64"))]
fn ladder() -> [(&'static str, Option<Level>); 1] {
    [("baseline", Some(Level::new()))]
}

fn current() -> (&'static str, Level) {
    let mut allowed = ladder().into_iter().skip(CHOSEN.load(Ordering::Relaxed));
    allowed.find_map(|(name, level)| Some((name, level?))).expect("the baseline is always there")
}

/// The levels that this processor runs, best first.
pub fn levels() -> Vec<&'static str> {
    ladder().into_iter().filter_map(|(name, level)| level.map(|_| name)).collect()
}

/// The level in use.
pub fn level_name() -> &'static str {
    current().0
}

/// Uses the named level from now on; false if it is not one of [`levels`].
pub fn set_level(name: &str) -> bool {
    let found = ladder().iter().position(|(known, level)| *known == name && level.is_some());
    found.inspect(|&index| CHOSEN.store(index, Ordering::Relaxed)).is_some()
}

#[inline]
pub(crate) fn level() -> Level {
    if CHOSEN.load(Ordering::Relaxed) == 0 { Level::new() } else { current().1 }
}

/// Compiles the body once for each level, and runs the chosen one.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::runtime::simd::level(), $simd => $body)
    };
}
pub(crate) use vectorized;

/// Where each vector of a run of `len` values starts.
#[inline(always)]
pub(crate) fn steps(len: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(LANES)).map(|block| block * LANES)
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// 0, 1, ... 15.
#[inline(always)]
pub(crate) fn ramp<S: Simd>(simd: S) -> Lanes<S> {
    Lanes::load_array(simd, [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.])
}

/// The sum of each two neighbouring lanes, of `first` and then of `second`.
#[inline(always)]
pub(crate) fn pair_sums<S: Simd>(first: Lanes<S>, second: Lanes<S>) -> Lanes<S> {
    let (even, odd) = first.deinterleave(second);
    even + odd
}

/// Sixteen values from `at`, with zeros past the end.
#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Lanes<S> {
    match values.get(at..at + LANES) {
        Some(whole) => Lanes::from_slice(simd, whole),
        None => Lanes::load_array(simd, padded(values, at)),
    }
}

#[cold]
fn padded(values: &[f32], at: usize) -> [f32; LANES] {
    let (mut lanes, rest) = ([0.0; LANES], values.get(at..).unwrap_or(&[]));
    lanes[..rest.len()].copy_from_slice(rest);
    lanes
}

/// Writes as many of the lanes as fit from `at`.
#[inline(always)]
pub(crate) fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f32], at: usize) {
    match values.get_mut(at..at + LANES) {
        Some(whole) => lanes.store_slice(whole),
        None => store_tail(lanes.to_array(), values, at),
    }
}

#[cold]
fn store_tail(lanes: [f32; LANES], values: &mut [f32], at: usize) {
    let rest = values.get_mut(at..).unwrap_or(&mut []);
    rest.copy_from_slice(&lanes[..rest.len()]);
}

/// `out[i] = formula(inputs[0][i], ...)`, sixteen at a time: `each_lane!(out, |a, b| a * b)`,
/// where `a` and `b` name slices outside the formula and their lanes within it.
/// `each_lane!(out, old, |a| old + a)` also names what `out` held.
macro_rules! each_lane {
    ($out:expr, |$($input:ident),*| $formula:expr) => {
        $crate::runtime::simd::each_lane!($out, _old, |$($input),*| $formula)
    };
    ($out:expr, $old:ident, || $formula:expr) => {
        $crate::runtime::simd::each_lane!($out, $old, | | $formula)
    };
    ($out:expr, $old:ident, |$($input:ident),*| $formula:expr) => {{
        let out: &mut [f32] = $out;
        $(let $input: &[f32] = &$input[..];)*
        $crate::runtime::simd::vectorized!(simd => {
            // Whole vectors of one known count need no checks of their bounds.
            let (whole, rest) = out.as_chunks_mut::<{ $crate::runtime::simd::LANES }>();
            let done = whole.len();
            {
                $(let $input = &$input.as_chunks::<{ $crate::runtime::simd::LANES }>().0[..done];)*
                for i in 0..done {
                    let $old = $crate::runtime::simd::Lanes::load_array(simd, whole[i]);
                    $(let $input = $crate::runtime::simd::Lanes::load_array(simd, $input[i]);)*
                    whole[i] = $formula.to_array();
                }
            }
            if !rest.is_empty() {
                let $old = $crate::runtime::simd::load(simd, rest, 0);
                $(let $input = $crate::runtime::simd::load(simd, $input, done * $crate::runtime::simd::LANES);)*
                $crate::runtime::simd::store($formula, rest, 0);
            }
        })
    }};
}
pub(crate) use each_lane;

/// 1 / sqrt(x) to rounding, from an estimate and a refinement: far quicker than a root and a division.
#[inline(always)]
pub(crate) fn inverse_root<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(near) = estimated_inverse_root(x) {
        return (near * 0.5).mul_add((x * near).mul_add(-near, 1.0), near);
    }
    let guess = (-(x.bitcast::<i32x16<S>>() >> 1) + 0x5F1F_FFF9).bitcast::<Lanes<S>>();
    let near = guess * (x * guess).mul_add(guess * -0.703_952_25, 1.681_914_1);
    let error = (x * near).mul_add(-near, 1.0);
    (near * error).mul_add(error.mul_add(0.375, 0.5), near)
}

/// The square root of values that are not negative, to rounding. It is quicker than the instruction.
#[inline(always)]
pub(crate) fn root<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    x * inverse_root(x.max(f32::MIN_POSITIVE))
}

/// To twelve bits or more, at the levels that have an instruction for it.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn estimated_inverse_root<S: Simd>(x: Lanes<S>) -> Option<Lanes<S>> {
    use std::arch::x86_64::{_mm256_rsqrt_ps, _mm512_rsqrt14_ps};

    use bytemuck::cast;
    use fearless_simd::kernel;
    kernel!(
        #[inline(always)]
        fn whole(_level: Avx512, x: [f32; LANES]) -> [f32; LANES] {
            cast(_mm512_rsqrt14_ps(cast(x)))
        }
    );
    kernel!(
        #[inline(always)]
        fn by_halves(_level: Avx2, x: [f32; LANES]) -> [f32; LANES] {
            let [low, high] = cast(x);
            cast([_mm256_rsqrt_ps(low), _mm256_rsqrt_ps(high)])
        }
    );
    let near = match x.simd.level() {
        Level::Avx512(level) => whole(level, x.to_array()),
        Level::Avx2(level) => by_halves(level, x.to_array()),
        _ => return None,
    };
    Some(Lanes::load_array(x.simd, near))
}

/// e^x to 2e-7, with x held to where the result is a normal number.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(-60.0).min(80.0) * std::f32::consts::LOG2_E;
    let whole = x.round_ties_even();
    let rest = (x - whole) * std::f32::consts::LN_2;
    let mut series = rest.mul_add(1.0 / 720.0, 1.0 / 120.0);
    for term in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(rest, term);
    }
    series * ((whole.to_int::<i32x16<S>>() + 127) << 23).bitcast::<Lanes<S>>()
}

/// The natural logarithm of positive normal numbers, to 1e-7.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let bits = x.bitcast::<i32x16<S>>();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = (bits - (exponent << 23)).bitcast::<Lanes<S>>();
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let square = t * t;
    let series = square.mul_add(2.0 / 7.0, 0.4).mul_add(square, 2.0 / 3.0).mul_add(square, 2.0);
    exponent.to_float::<Lanes<S>>().mul_add(std::f32::consts::LN_2, series * t)
}

/// The sum of `a[i] * b[i]`, ending in double precision.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f64 {
    vectorized!(simd => {
        let mut total = 0.0;
        for (a, b) in a.chunks(4096).zip(b.chunks(4096)) {
            let mut sums = [splat(simd, 0.0); 2];
            for at in (0..a.len()).step_by(2 * LANES) {
                sums[0] = load(simd, a, at).mul_add(load(simd, b, at), sums[0]);
                sums[1] = load(simd, a, at + LANES).mul_add(load(simd, b, at + LANES), sums[1]);
            }
            total += f64::from((sums[0] + sums[1]).reduce_sum());
        }
        total
    })
}

/// The sum of the values, ending in double precision.
pub(crate) fn sum(values: &[f32]) -> f64 {
    static ONES: [f32; 4096] = [1.0; 4096];
    values.chunks(ONES.len()).map(|run| dot(run, &ONES)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_arch = "aarch64")]
    fn arm_runs_on_neon() {
        assert!(level().as_neon().is_some());
    }

    #[test]
    fn approximations_match_the_standard_library() {
        let x: Vec<f32> = (1..999).map(|i| i as f32 * 0.05).collect();
        let (mut powers, mut logarithms) = (x.clone(), x.clone());
        each_lane!(&mut powers, |x| exp(-x));
        each_lane!(&mut logarithms, |x| ln(x));
        let mut roots = x.clone();
        each_lane!(&mut roots, |x| inverse_root(x));
        for i in 0..x.len() {
            assert!((roots[i] * x[i].sqrt() - 1.0).abs() < 3e-7);
            assert!((powers[i] / (-x[i]).exp() - 1.0).abs() < 4e-6);
            assert!((logarithms[i] - x[i].ln()).abs() < 5e-7);
        }
    }
}
