//! Sites and their components.

mod applying;
mod config;
mod crashes;
mod diff;
mod in_use;
mod kinds;
mod lifecycle;
mod narrowing;
mod pruning;
mod races;
mod secrets;
mod support;
mod unreadable;
