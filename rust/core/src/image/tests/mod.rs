mod colour;
mod photograph;
mod stack;
