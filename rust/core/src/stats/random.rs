//! Random draws for training. Every generator is seeded, so training is repeatable.

use std::sync::LazyLock;

use fastrand::Rng;

/// Uniform between two values.
pub(crate) fn between(rng: &mut Rng, [low, high]: [f32; 2]) -> f32 {
    low + (high - low) * rng.f32()
}

/// Uniform in the logarithm.
pub(crate) fn log_between(rng: &mut Rng, ends: [f32; 2]) -> f32 {
    between(rng, ends.map(f32::ln)).exp()
}

/// Ranges to draw from, each after its probability.
pub(crate) struct Mixture(pub &'static [(f32, [f32; 2])]);

impl Mixture {
    fn range(&self, rng: &mut Rng) -> [f32; 2] {
        let mut rest = rng.f32();
        let reached = self.0.iter().find(|(probability, _)| {
            rest -= probability;
            rest < 0.0
        });
        reached.unwrap_or(&self.0[0]).1
    }

    pub fn uniform(&self, rng: &mut Rng) -> f32 {
        let range = self.range(rng);
        between(rng, range)
    }

    pub fn logarithmic(&self, rng: &mut Rng) -> f32 {
        let range = self.range(rng);
        log_between(rng, range)
    }
}

pub(crate) fn chance(rng: &mut Rng, probability: f32) -> bool {
    rng.f32() < probability
}

/// Of unit variance, by Box and Muller's transform.
pub(crate) fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
}

/// A factor about 1 whose logarithm has the standard deviation `spread`.
pub(crate) fn factor(rng: &mut Rng, spread: f32) -> f32 {
    (spread * normal(rng)).exp()
}

/// A run of at most 4,096 normal values, from a random place in one table.
pub(crate) fn noise(rng: &mut Rng, len: usize) -> &'static [f32] {
    static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let mut rng = Rng::with_seed(0);
        (0..1 << 15).map(|_| normal(&mut rng)).collect()
    });
    &TABLE[rng.u32(..(TABLE.len() - len) as u32) as usize..][..len]
}

/// An index below `len`, the same on every platform.
pub(crate) fn index(rng: &mut Rng, len: usize) -> usize {
    rng.u32(..len as u32) as usize
}
