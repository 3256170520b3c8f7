//! A verdict on a part, and its defects, learnt from good parts.
