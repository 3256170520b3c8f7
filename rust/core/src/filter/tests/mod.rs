mod bank;
mod gaussian;
mod pooling;
mod turn;
mod warp;
