//! Convolutions of 3 x 3 in half the multiplications, by Winograd's F(4, 3) down the columns (Lavin and Gray 2016).
//!
//! Six rows of input are mixed into six others, each is convolved along the row with weights of its own, and the six
//! results are mixed into four rows of output. Mixing whole rows needs no shuffles. The form in two dimensions saves
//! more multiplications, but with so few channels its mixing would cost as much.

use super::kernels::{Destination, Filters, Windows, convolve};
use super::maps::Maps;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::*;

/// The rows of output that are made together, and those of input that they need.
pub(super) const OUTPUTS: usize = 4;
const INPUTS: usize = OUTPUTS + 2;
/// G: each mixed row's weights, from the three rows of the window.
const WEIGHT_MIX: [[f32; 3]; INPUTS] = [
    [1.0 / 4.0, 0.0, 0.0],
    [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
    [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
    [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
    [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
    [0.0, 0.0, 1.0],
];
/// The mixed row that goes once into every output, and so can carry the biases.
const WITH_BIASES: usize = 1;

/// The weights of a layer of 3 x 3 and stride 1, mixed.
pub(super) struct Winograd(Buffer);

impl Winograd {
    pub fn new(weights: &[f32]) -> Self {
        let len = weights.len() / 3;
        let ([top, middle, bottom], mut mixed) =
            ([0, 1, 2].map(|row| &weights[row * len..]), Buffer::scratch(INPUTS * len));
        for (out, [a, b, c]) in mixed.chunks_mut(len).zip(WEIGHT_MIX) {
            each_lane!(out, |top, middle, bottom| top.mul_add(a, middle.mul_add(b, bottom * c)));
        }
        Self(mixed)
    }

    /// Writes up to four rows of output from `first`. `filters` gives the biases and the floor.
    pub fn fill(&self, windows: Windows, filters: Filters, input: &Maps, first: usize, out: &mut [f32]) {
        let outputs = filters.biases.len();
        let (row_len, no_biases) = ((input.cols + 2) * outputs, vec![0.0; outputs]);
        let (mut mixed, mut products) =
            (Buffer::scratch(INPUTS * input.row_len()), Buffer::scratch(INPUTS * row_len));
        // A row past the rim reaches only outputs that are not kept, so the rim stands in for it.
        let rows = std::array::from_fn(|k| input.row_from_rim((first + k).min(input.rows + 1)));
        mix_inputs(rows, &mut mixed);
        let parts = mixed.chunks(input.row_len()).zip(self.0.chunks(self.0.len() / INPUTS));
        for (k, ((row, weights), product)) in parts.zip(products.chunks_mut(row_len)).enumerate() {
            let biases = if k == WITH_BIASES { filters.biases } else { &no_biases };
            let out = Destination { row: vectors_mut(product), first: 1, step: 1 };
            convolve(row, windows.first_row(), Filters { weights, biases, floor: f32::MIN }, out);
        }
        mix_outputs(vectors(&products), filters.floor, vectors_mut(out));
    }
}

/// Bᵀ d.
fn mix_inputs(rows: [&[f32]; INPUTS], out: &mut [f32]) {
    let (len, out) = (rows[0].len() / LANES, vectors_mut(out));
    let rows = rows.map(|row| &vectors(row)[..len]);
    vectorized!(simd => for at in 0..len {
        let mut d = [splat(simd, 0.0); INPUTS];
        for k in 0..INPUTS {
            d[k] = Lanes::load_array(simd, rows[k][at]);
        }
        let (even, odd) = (d[2].mul_add(-4.0, d[4]), d[1].mul_add(-4.0, d[3]));
        let (even_gap, odd_gap) = (d[4] - d[2], d[3] - d[1]);
        let mixed = [
            (d[0] - d[2]).mul_add(4.0, even_gap),
            even + odd,
            even - odd,
            odd_gap.mul_add(2.0, even_gap),
            odd_gap.mul_add(-2.0, even_gap),
            odd_gap.mul_add(-4.0, d[5] - d[3]),
        ];
        for k in 0..INPUTS {
            out[k * len + at] = mixed[k].to_array();
        }
    })
}

/// Aᵀ m, into as many rows as `out` has.
fn mix_outputs(products: &[Vector], floor: f32, out: &mut [Vector]) {
    let len = products.len() / INPUTS;
    vectorized!(simd => for at in 0..len {
        let mut m = [splat(simd, 0.0); INPUTS];
        for k in 0..INPUTS {
            m[k] = Lanes::load_array(simd, products[k * len + at]);
        }
        let (sums, gaps) = ([m[1] + m[2], m[3] + m[4]], [m[1] - m[2], m[3] - m[4]]);
        let rows = [
            m[0] + sums[0] + sums[1],
            gaps[1].mul_add(2.0, gaps[0]),
            sums[1].mul_add(4.0, sums[0]),
            gaps[1].mul_add(8.0, gaps[0] + m[5]),
        ];
        for k in 0..OUTPUTS {
            if let Some(cell) = out.get_mut(k * len + at) {
                *cell = rows[k].max(floor).to_array();
            }
        }
    })
}
