//! DNS answers from the system's resolver, with its hosts file and search domains.

use std::{collections::BTreeSet, sync::Arc};

use dns_lookup::LookupErrorKind;
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};

use crate::api::ApiError;

/// A lookup cannot be interrupted, so this bounds the threads that a dead server can hold.
const CONCURRENT_LOOKUPS: usize = 64;
/// The longest name that DNS can carry, with its final dot.
const MAX_NAME_BYTES: usize = 254;

#[derive(Clone)]
pub(super) struct Resolver(Arc<Semaphore>);

impl Default for Resolver {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(CONCURRENT_LOOKUPS)))
    }
}

impl Resolver {
    /// The reply to a DNS query. The caller sets the time limit.
    pub(super) async fn resolve(&self, name: &str) -> Result<Option<Arc<str>>, ApiError> {
        if !is_possible(name) {
            return Ok(None);
        }
        let permit = self.0.clone().acquire_owned().await;
        let (name, (sender, answer)) = (name.to_owned(), oneshot::channel());
        // A plain thread, because tokio waits for its blocking threads at shutdown.
        let thread = std::thread::Builder::new().name("dns".into()).spawn(move || {
            let _permit = permit;
            let _ = sender.send(look_up(&name));
        });
        thread.map_err(|error| failure(&format!("cannot start a lookup: {error}")))?;
        answer.await.map_err(|_| failure("the lookup crashed"))?
    }
}

/// Whether DNS could know `name`. The C library would resolve `*` to this host by itself.
fn is_possible(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name != "*"
        && name.bytes().all(|byte| byte.is_ascii_graphic())
}

fn look_up(name: &str) -> Result<Option<Arc<str>>, ApiError> {
    let addresses: BTreeSet<_> = match dns_lookup::lookup_host(name) {
        Ok(found) => found.map(|address| address.to_canonical().to_string()).collect(),
        Err(error) if matches!(error.kind(), LookupErrorKind::NoName | LookupErrorKind::NoData) => {
            BTreeSet::new()
        }
        Err(error) => {
            let text = error.to_string().to_lowercase();
            let cause = text.rsplit(": ").next().unwrap_or_default();
            return Err(failure(&format!("the resolver failed: {cause}")));
        }
    };
    Ok((!addresses.is_empty()).then(|| json!(addresses).to_string().into()))
}

pub(super) fn timeout() -> ApiError {
    failure("the resolver did not answer in time")
}

fn failure(message: &str) -> ApiError {
    ApiError::new(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_a_name_is_not_looked_up() {
        assert!(is_possible("n1.example.com.") && is_possible(&"a".repeat(MAX_NAME_BYTES)));
        for name in ["", "*", "a b", "a\0b", "é", &"a".repeat(MAX_NAME_BYTES + 1)] {
            assert!(!is_possible(name), "{name}");
        }
    }
}
