//! The address at which the API server calls the operator's webhooks.

use std::str::FromStr;

use axum::http::Uri;
use serde_json::{Value, json};

/// Where the API server finds the operator.
#[derive(Clone, Debug)]
pub enum Endpoint {
    /// Behind a Service in its own namespace.
    Service {
        /// The Service's name.
        name: String,
        /// The Service's port.
        port: u16,
    },
    /// Anywhere else.
    Url(WebhookUrl),
}

/// An `https://HOST[:PORT]` address.
#[derive(Clone, Debug)]
pub struct WebhookUrl {
    host: String,
    origin: String,
}

impl FromStr for WebhookUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "expected `https://HOST` or `https://HOST:PORT`";
        let origin = text.trim_end_matches('/');
        let uri: Uri = origin.parse().map_err(|_| FORM)?;
        let host = uri.host().ok_or(FORM)?;
        let port = uri.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
        if host.is_empty() || origin != format!("https://{host}{port}") {
            return Err(FORM);
        }
        Ok(Self { host: host.trim_matches(['[', ']']).into(), origin: origin.into() })
    }
}

impl Endpoint {
    /// The name that the API server expects in the certificate.
    pub(crate) fn host(&self, namespace: &str) -> String {
        match self {
            Self::Service { name, .. } => format!("{name}.{namespace}.svc"),
            Self::Url(url) => url.host.clone(),
        }
    }

    pub(crate) fn client_config(&self, namespace: &str, path: &str, ca_bundle: &str) -> Value {
        match self {
            Self::Service { name, port } => json!({
                "caBundle": ca_bundle,
                "service": {"namespace": namespace, "name": name, "port": port, "path": path},
            }),
            Self::Url(WebhookUrl { origin, .. }) => {
                json!({"caBundle": ca_bundle, "url": format!("{origin}{path}")})
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_url_is_an_https_origin() {
        let host = |text: &str| text.parse::<WebhookUrl>().map(|url| url.host).ok();
        assert_eq!(host("https://hooks.example/").as_deref(), Some("hooks.example"));
        assert_eq!(host("https://[::1]:9443").as_deref(), Some("::1"));
        let invalid =
            ["http://a", "a:1", "https://a/b", "https://u@a", "https://a?b", "https://a:99999", ""];
        assert_eq!(invalid.map(host), [const { None }; 7]);
    }
}
