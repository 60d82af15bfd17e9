//! Compares the cost of expressions with the API server's.
