//! `check` on repositories that also hold kustomizations, charts and other files.
