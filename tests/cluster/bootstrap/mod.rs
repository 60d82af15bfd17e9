//! The bootstrap provider.

mod cluster_api;
mod control_plane;
mod crashes;
mod reports;
mod rights;
mod setup;
mod standalone;
mod support;
mod unreadable;
