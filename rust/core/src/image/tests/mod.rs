mod colour;
mod photograph;
mod quantise;
mod stack;
