//! Single requests.

use std::{collections::BTreeMap, time::Duration};

use kube::api::PostParams;

use super::error::ApiError;

/// The operator's name in `managedFields`.
pub const FIELD_MANAGER: &str = "plimsoll";
/// The client's own timeout is long enough for a watch, and so too long for a request.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The parameters of a create or replace by [`FIELD_MANAGER`].
pub fn post_params() -> PostParams {
    PostParams { dry_run: false, field_manager: Some(FIELD_MANAGER.into()) }
}

/// The labels on the objects that the operator creates for itself.
pub fn labels() -> BTreeMap<String, String> {
    [("app.kubernetes.io/managed-by".into(), FIELD_MANAGER.into())].into()
}

/// Awaits one request for at most 10 seconds.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, ApiError> {
    call_within(REQUEST_TIMEOUT, request).await
}

pub(crate) async fn call_within<T>(
    timeout: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    Ok(tokio::time::timeout(timeout, request).await.map_err(|_| ApiError::timeout())??)
}
