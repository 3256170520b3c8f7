mod pooling;
mod warp;
