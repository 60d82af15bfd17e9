//! Warnings at load, `--strict`, and settings for several modules.
