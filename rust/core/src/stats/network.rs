//! A small multilayer perceptron, and its training by Adam.
//!
//! Its rectifiers bend smoothly (Shamir and others 2020). With sharp ones, training makes the least change of its
//! input into another network.

use fastrand::Rng;

use super::adam::Adam;
use super::matrix::{Strided, add_product};
use super::random::normal;
use crate::filter::resample::weighted_sum;
use crate::filter::transpose::transposed;
use crate::image::{Plane, View};
use crate::runtime::simd::*;

/// One row of weights for each input, and a last row of biases. The outputs fill whole vectors.
pub(crate) struct Layer(pub Plane);

impl Layer {
    pub fn inputs(&self) -> usize {
        self.0.rows - 1
    }

    pub fn outputs(&self) -> usize {
        self.0.cols
    }

    pub fn weights(&self) -> View<'_> {
        View::new([self.inputs(), self.outputs()], &self.0)
    }

    /// One row a sample.
    pub fn apply(&self, samples: View) -> Plane {
        let (mut out, biases) = (Plane::scratch([samples.rows, self.outputs()]), self.0.row(self.inputs()));
        vectorized!(_ => for row in out.chunks_exact_mut(biases.len()) {
            vectors_mut(row).iter_mut().zip(vectors(biases)).for_each(|(out, biases)| *out = *biases);
        });
        add_product(
            Strided::rows(samples.values, samples.cols),
            self.weights().values,
            self.outputs(),
            &mut out,
        );
        out
    }
}

pub(crate) struct Network {
    pub layers: Vec<Layer>,
}

impl Network {
    /// With random weights. `widths` are those of the input and of each layer.
    pub fn random(widths: &[usize], rng: &mut Rng) -> Self {
        /// Over the number of inputs. A quarter of He's, so that little of the random start outlasts short training.
        const FIRST_VARIANCE: f32 = 0.5;
        let layer = |pair: &[usize]| {
            let mut values = Plane::filled([pair[0] + 1, pair[1]], 0.0);
            let spread = (FIRST_VARIANCE / pair[0] as f32).sqrt();
            values[..pair[0] * pair[1]].fill_with(|| normal(rng) * spread);
            Layer(values)
        };
        Self { layers: widths.windows(2).map(layer).collect() }
    }

    /// What each layer gives, from what the first gives before it is rectified. All but the last are rectified.
    fn activations(&self, first: Plane) -> Vec<Plane> {
        let (mut all, mut out) = (Vec::new(), first);
        for layer in &self.layers[1..] {
            // 0 up to -1, the value itself from 1, and a parabola between.
            each_lane!(&mut out, value, || {
                let bend = (value + 1.0).max(0.0).min(2.0);
                (bend * bend).mul_add(0.25, (value - 1.0).max(0.0))
            });
            let next = layer.apply(out.view());
            all.push(std::mem::replace(&mut out, next));
        }
        all.push(out);
        all
    }

    /// One row of outputs for each row of `samples`.
    pub fn apply(&self, samples: View) -> Plane {
        self.after_first_layer(self.layers[0].apply(samples))
    }

    /// The same, from what the first layer gives.
    pub fn after_first_layer(&self, first: Plane) -> Plane {
        self.activations(first).pop().expect("there is a layer")
    }
}

pub(crate) struct Trainer {
    pub network: Network,
    /// One for each layer.
    optimisers: Vec<Adam>,
}

impl Trainer {
    pub fn new(network: Network) -> Self {
        Self { optimisers: network.layers.iter().map(|layer| Adam::new(layer.0.len())).collect(), network }
    }

    /// The gradient for each layer. `differentiate` replaces the outputs by the loss's derivatives in them.
    fn gradients(&self, samples: View, differentiate: impl FnOnce(&mut Plane)) -> Vec<Plane> {
        let mut activations = self.network.activations(self.network.layers[0].apply(samples));
        let mut error = activations.pop().expect("there is a layer");
        differentiate(&mut error);
        let mut gradients = Vec::new();
        for layer in self.network.layers.iter().rev() {
            let below = activations.pop();
            let input = below.as_ref().map_or(samples, Plane::view);
            let mut gradient = Plane::filled(layer.0.shape(), 0.0);
            let (weights, biases) = gradient.split_at_mut(layer.inputs() * layer.outputs());
            add_product(Strided::rows(input.values, input.cols).transposed(), &error, error.cols, weights);
            let starts: Vec<usize> = (0..error.len()).step_by(error.cols).collect();
            weighted_sum(&error, &starts, &vec![1.0; error.rows], biases);
            gradients.push(gradient);
            if let Some(below) = below {
                let mut back = Plane::filled(below.shape(), 0.0);
                add_product(
                    Strided::rows(&error, error.cols),
                    &transposed(layer.weights()),
                    below.cols,
                    &mut back,
                );
                // On the parabola, the slope is the root of the output.
                each_lane!(&mut back, back, |below| back * root(below.min(1.0)));
                error = back;
            }
        }
        gradients.reverse();
        gradients
    }

    /// One step on a batch. Each weight also shrinks by `rate * decay` of itself.
    pub fn step(&mut self, samples: View, rate: f32, decay: f32, differentiate: impl FnOnce(&mut Plane)) {
        let gradients = self.gradients(samples, differentiate);
        for ((layer, optimiser), gradient) in
            self.network.layers.iter_mut().zip(&mut self.optimisers).zip(gradients)
        {
            optimiser.step(&mut layer.0, &gradient, rate, decay);
        }
    }
}
