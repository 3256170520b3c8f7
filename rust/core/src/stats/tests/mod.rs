mod components;
mod discriminant;
mod labels;
mod matrix;
mod median;
mod network;
mod random;
mod softmax;
