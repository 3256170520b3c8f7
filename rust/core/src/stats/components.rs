//! Connected regions of equal labels.

use petgraph::unionfind::UnionFind;

/// The number of each cell's region, and how many regions there are. Cells touch along their sides.
pub(crate) fn components(labels: &[usize], cols: usize) -> (Vec<usize>, usize) {
    // Runs of equal labels along a row are joined, which is far less work than joining cells.
    let (mut runs, mut run_count) = (Vec::with_capacity(labels.len()), 0);
    for run in labels.chunks(cols).flat_map(|row| row.chunk_by(|a, b| a == b)) {
        runs.extend(std::iter::repeat_n(run_count, run.len()));
        run_count += 1;
    }
    let (mut sets, mut last) = (UnionFind::<usize>::new(run_count), [0, 0]);
    for cell in (cols..labels.len()).filter(|&cell| labels[cell] == labels[cell - cols]) {
        let pair = [runs[cell - cols], runs[cell]];
        if std::mem::replace(&mut last, pair) != pair {
            sets.union(pair[0], pair[1]);
        }
    }
    let roots = sets.into_labeling();
    let (mut numbers, mut count) = (vec![0; run_count], 0);
    for run in (0..run_count).filter(|&run| roots[run] == run) {
        numbers[run] = count;
        count += 1;
    }
    (runs.into_iter().map(|run| numbers[roots[run]]).collect(), count)
}
