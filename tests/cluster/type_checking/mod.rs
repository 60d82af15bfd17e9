//! Compares the CEL type checker with the API server's.
