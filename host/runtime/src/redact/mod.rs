//! Keeps secrets out of text that leaves the process.
//!
//! ```text
//! objects, settings, facts ──learn──▶ Redactor ──▶ known values out ──▶ patterns out ──▶ text
//! ```
//!
//! A [`Redactor`] collects the secrets in the inputs of one call, and removes them from messages
//! about that call, such as a module's or the API server's. Redactors are not shared between calls,
//! so one tenant's values never mask another's messages. Where there is no input, as in the log,
//! [`message`] searches for patterns alone.

mod fields;
mod formats;
mod known;
mod learn;
mod messages;
mod names;
mod objects;
mod patterns;
mod quoting;
mod redactor;
mod text;
mod token;

pub use self::{
    learn::secret_values,
    objects::{DiffMarkers, HIDDEN},
    redactor::{Redactor, may_hold_secret, message, prepare},
    text::{MASK, visit_all},
};
pub(crate) use self::{messages::Messages, token::mask_bootstrap_tokens};
