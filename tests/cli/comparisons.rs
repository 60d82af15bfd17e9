//! The order and form of the examples of `diff` and `replay`.
