//! The bootstrap provider.

mod cluster_api;
mod crashes;
mod reports;
mod rights;
mod standalone;
mod support;
mod unreadable;
