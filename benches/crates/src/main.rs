//! Run `cargo run --release --manifest-path benches/crates/Cargo.toml -- [product] [pool]` on an idle machine.

mod pool;
mod product;

// The core keeps these to itself, so their source is compiled here too.
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../../rust/core/src/runtime"]
mod runtime {
    mod contention;
    mod helping;
    mod interrupt;
    pub mod parallel;
    pub mod placement;
    mod pool;
    pub mod simd;
}
#[allow(dead_code)]
#[path = "../../../rust/core/src/stats/matrix.rs"]
mod matrix;

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    for (name, compare) in [("product", product::compare as fn()), ("pool", pool::compare)] {
        if chosen.is_empty() || chosen.iter().any(|each| each == name) {
            compare();
        }
    }
}

/// The value that this `share` of them lie below.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(share * (values.len() - 1) as f64) as usize]
}

fn print_row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

fn print_header(title: &str, columns: &[&str]) {
    println!("\n{title}\n");
    print_row(columns.iter().map(|column| column.to_string()));
    print_row(columns.iter().map(|_| "---".to_string()));
}
