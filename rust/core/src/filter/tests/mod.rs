mod bank;
mod gaussian;
mod pooling;
mod resample;
mod tiling;
mod turn;
mod warp;
