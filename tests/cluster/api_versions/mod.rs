//! Compares the tables of each release's API with its API server.
