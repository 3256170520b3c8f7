mod components;
mod network;
mod random;
mod softmax;
