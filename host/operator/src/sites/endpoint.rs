//! The URL at which the API server is reached from outside the cluster.

use std::{net::IpAddr, time::Duration};

use axum::http::Uri;
use plimsoll_engine::{
    json::{items, text},
    site::ObjectKey,
};
use plimsoll_kube::{
    api::{self, ApiError, Backoff},
    objects::Remote,
};
use tokio::sync::watch;

use super::state::SharedState;

const REFRESH: Duration = Duration::from_secs(60);

/// Checks an endpoint that a user gave.
pub fn parse_endpoint(url: &str) -> Result<String, &'static str> {
    let is_https =
        |uri: Uri| uri.scheme_str() == Some("https") && uri.host().is_some_and(|it| !it.is_empty());
    // It is rendered into ConfigMaps and arguments, where credentials do not belong.
    match url.parse().is_ok_and(is_https) && !url.contains('@') {
        true => Ok(url.into()),
        false => Err("expected a URL such as `https://api.example.com:6443`"),
    }
}

/// Reads the endpoint from the ConfigMap `kube-public/cluster-info`.
pub(super) async fn discover(remote: &Remote) -> Result<Option<String>, ApiError> {
    let key = ObjectKey::new("", "ConfigMap", "kube-public", "cluster-info");
    let info = remote.by_plural("v1", "configmaps", &key).get().await?.unwrap_or_default();
    let parsed = plimsoll_yaml::read_one(text(&info["data"]["kubeconfig"]).as_bytes());
    let Ok(Some(kubeconfig)) = parsed else { return Ok(None) };
    let mut servers =
        items(&kubeconfig.value["clusters"]).iter().map(|it| text(&it["cluster"]["server"]));
    Ok(servers.find_map(|server| parse_endpoint(server).ok()))
}

/// Some providers put a public name in `KUBERNETES_SERVICE_HOST`. An IP address there is internal.
fn from_service(host: &str, port: Option<String>) -> Option<String> {
    let is_internal = host.parse::<IpAddr>().is_ok()
        || host.starts_with('[')
        || host.starts_with("kubernetes.default");
    let url = format!("https://{host}:{}", port.as_deref().unwrap_or("443"));
    parse_endpoint(&url).ok().filter(|_| !is_internal)
}

/// Publishes the endpoint, or `Some(None)` if there is none. A failed lookup publishes nothing.
pub(super) async fn publish(
    shared: &SharedState,
    given: Option<String>,
    known: &watch::Sender<Option<Option<String>>>,
) {
    if given.is_some() {
        known.send_replace(Some(given));
        return;
    }
    let variable = |name| std::env::var(name).ok();
    let fallback = variable("KUBERNETES_SERVICE_HOST")
        .and_then(|host| from_service(&host, variable("KUBERNETES_SERVICE_PORT")));
    let (mut backoff, mut snapshots) = (Backoff::default(), shared.snapshot.subscribe());
    loop {
        let delay = match discover(&shared.remote).await {
            Ok(found) => {
                // Keep the last endpoint, so that a briefly missing `cluster-info` restarts no Pod.
                let found =
                    found.or_else(|| known.borrow().clone().flatten()).or_else(|| fallback.clone());
                let delay = if found.is_some() { REFRESH } else { REFRESH / 12 };
                known.send_if_modified(|known| known.replace(found.clone()) != Some(found));
                delay
            }
            Err(error) => {
                tracing::warn!(%error, "cannot read `kube-public/cluster-info`");
                backoff.next_delay()
            }
        };
        tokio::time::sleep(delay).await;
        if known.borrow().is_some() {
            api::until(&mut snapshots, |it| it.components().next().is_some()).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_an_https_url_without_credentials() {
        assert_eq!(parse_endpoint("https://[fd00::1]:6443").unwrap(), "https://[fd00::1]:6443");
        for wrong in ["http://a.example", "a.example:6443", "https://user:password@a.example"] {
            assert!(parse_endpoint(wrong).unwrap_err().starts_with("expected a URL"), "{wrong}");
        }
    }

    #[test]
    fn only_a_public_name_in_the_environment_is_an_endpoint() {
        assert_eq!(from_service("a.example.com", None).unwrap(), "https://a.example.com:443");
        for host in ["10.96.0.1", "fd00::1", "", "kubernetes.default.svc"] {
            assert_eq!(from_service(host, Some("443".into())), None, "{host}");
        }
    }
}
