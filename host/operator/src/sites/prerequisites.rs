//! What a webhook or an APIService needs before the API server may call it.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use plimsoll_engine::{
    json::items,
    site::{DesiredObject, ObjectKey},
};
use plimsoll_kube::objects::Remote;
use serde_json::Value;

use super::outcome::{Result, Stop};
use crate::shared::references;

/// The CA bundle that `desired` refers to, in base64. The inner error names what is missing.
pub(super) async fn ca_bundle(
    remote: &Remote,
    desired: &DesiredObject,
) -> Result<Result<Option<String>, String>> {
    let Some((key, entry)) = &desired.options.ca_from else { return Ok(Ok(None)) };
    let plural = if key.is_secret() { "secrets" } else { "configmaps" };
    let source = remote.by_plural("v1", plural, key).get().await;
    let source = source.map_err(Stop::failed("read", key))?.unwrap_or_default();
    let stored = source["data"][entry].as_str().unwrap_or_default();
    let bytes =
        if key.is_secret() { STANDARD.decode(stored).unwrap_or_default() } else { stored.into() };
    // Webhook configurations are not secret, so a private key must never be copied into one.
    let pem = String::from_utf8_lossy(&bytes);
    Ok(match pem.contains("-----BEGIN CERTIFICATE-----") && !pem.contains("PRIVATE KEY") {
        true => Ok(Some(STANDARD.encode(&bytes))),
        false => Err(format!("certificates, and nothing else, in `{entry}` of {key}")),
    })
}

/// The Services that `desired` makes the API server call, and `live` does not.
pub(super) fn new_services(desired: &DesiredObject, live: &Value) -> BTreeSet<ObjectKey> {
    let called = references::services(live);
    if !desired.key.is_definition() {
        return &desired.options.services - &called;
    }
    let mut services = references::services(&desired.object());
    // The Service's namespace becomes part of a URL.
    let is_url_safe = |name: &str| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
    services.retain(|it| !called.is_empty() && !called.contains(it) && is_url_safe(&it.namespace));
    services
}

/// The first of `services` that has no ready endpoint.
pub(super) async fn first_unready<'a>(
    remote: &Remote,
    services: &'a BTreeSet<ObjectKey>,
) -> Result<Option<&'a ObjectKey>> {
    for service in services {
        let slices = remote.by_plural("discovery.k8s.io/v1", "endpointslices", service);
        let slices = slices.list(&format!("kubernetes.io/service-name={}", service.name)).await;
        let slices = slices.map_err(Stop::failed("read the endpoints of", service))?;
        let mut endpoints = items(&slices).iter().flat_map(|slice| items(&slice["endpoints"]));
        if !endpoints.any(|endpoint| endpoint["conditions"]["ready"] != false) {
            return Ok(Some(service));
        }
    }
    Ok(None)
}
