//! Compares the validation of custom resources and their definitions with the API server's.
