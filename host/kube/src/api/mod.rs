//! Requests and watches, with the timeouts, errors and retries that every caller shares.

mod backoff;
mod error;
mod mirror;
mod raw;
mod request;
mod sync;
mod watch;

pub(crate) use self::request::{REQUEST_TIMEOUT, call_within};
pub use self::{
    backoff::Backoff,
    error::{ApiError, Cause},
    mirror::{Mirror, Objects, mirror, mirror_named},
    raw::{RawObject, raw, raw_metadata, unreadable_part},
    request::{FIELD_MANAGER, call, labels, post_params},
    sync::{changed, locked, until},
    watch::{OnError, Update, updates, watch},
};
