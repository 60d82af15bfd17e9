//! Compares the validation of built-in kinds with the API server's.
