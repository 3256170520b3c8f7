mod colour;
mod photograph;
