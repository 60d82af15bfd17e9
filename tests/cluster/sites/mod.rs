//! Sites and their components.

mod applying;
mod charts;
mod config;
mod crashes;
mod dependencies;
mod diff;
mod in_use;
mod kinds;
mod lifecycle;
mod namespaces;
mod narrowing;
mod pruning;
mod races;
mod rollout;
mod secrets;
mod support;
mod unreadable;
