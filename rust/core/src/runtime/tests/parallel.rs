use std::sync::Mutex;

use crate::runtime::parallel::*;

#[test]
fn two_arrays_are_cut_into_the_same_bands() {
    let ([mut a, mut b], cols) = ([(); 2].map(|_| vec![0.0; 70 * 1000]), 1000);
    let firsts = Mutex::new(Vec::new());
    for_band_pairs(&mut a, &mut b, cols, |first, a, b| {
        firsts.lock().unwrap().push(first);
        for (at, (a, b)) in (first * cols..).zip(a.iter_mut().zip(b)) {
            (*a, *b) = (at as f32, -(at as f32));
        }
    });
    assert!((0..a.len()).all(|at| a[at] == at as f32 && b[at] == -a[at]));
    assert_eq!(firsts.into_inner().unwrap().len(), 70usize.div_ceil(band_rows(cols)));
}
