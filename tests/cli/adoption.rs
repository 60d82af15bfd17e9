//! Baselines and the project file.
