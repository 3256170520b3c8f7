mod components;
mod discriminant;
mod labels;
mod matrix;
mod network;
mod random;
mod softmax;
