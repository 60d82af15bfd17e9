//! The API server's own validation, offline.
