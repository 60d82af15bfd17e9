//! Sites and their components.

mod applying;
mod config;
mod crashes;
mod diff;
mod kinds;
mod lifecycle;
mod pruning;
mod races;
mod secrets;
mod support;
