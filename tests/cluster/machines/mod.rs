//! The Machine endpoint, its client and bootstrap tokens.

mod agents;
mod endpoint;
mod outages;
pub(crate) mod proxy;
mod status;
mod support;
mod tokens;
mod unreadable;
