//! The one place that builds a client of the API server. It connects the way kubectl does.
//!
//! ```text
//! kube::Client ──▶ credentials ──▶ request ──▶ pool ──▶ dial ──▶ [proxy] ──▶ tls ──▶ server
//! ```
//!
//! kube's own client speaks only HTTP/1.1, which cannot tell a dead watch from an idle one. No
//! error from this module contains a password, a token or a key.

mod credentials;
mod dial;
mod error;
mod kubeconfig;
mod pool;
mod request;
mod tls;

use std::sync::Arc;

use futures::FutureExt;
use hyper::Uri;
use kube::{Client, Config, client::ConfigExt};
use plimsoll_registry::network::{InvalidProxy, Proxies, Proxy};
use tower::{ServiceBuilder, service_fn};

use self::{credentials::TokenFile, dial::Dialer, pool::Pool, request::Sender};
pub use self::{
    error::Error,
    kubeconfig::{config, load_config, server_config},
};

/// A client, which connects when it is first used. It must be built inside a Tokio runtime.
///
/// With `default_retry`, a request is sent again when the server answers with `Retry-After`.
pub fn client(mut config: Config) -> Result<Client, Error> {
    config.cluster_url = server(&config)?;
    credentials::normalize(&mut config.auth_info)?;
    let token_file = TokenFile::take(&mut config.auth_info)?;
    let authorization = config.auth_layer().map_err(credentials::credentials_error)?;
    let headers = config.extra_headers_layer().map_err(credentials::credentials_error)?;
    // A plugin that returned no token provides a client certificate instead.
    let uses_plugin = config.auth_info.exec.is_some() && authorization.is_none();
    let dialer = Dialer::new(&config, proxy(&config)?, tls::config(&config, uses_plugin)?)?;

    let sender =
        Arc::new(Sender { pool: Pool::new(dialer), token_file, retries: config.default_retry });
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .map_err(credentials::without_plugin_output)
        .option_layer(authorization)
        .layer(headers)
        .service(service_fn(move |request| sender.clone().send(request).boxed()));
    Ok(Client::new(service, config.default_namespace))
}

/// The server, and the proxy if there is one, for the log.
pub fn describe(config: &Config) -> String {
    let server = server(config).map(|url| url.to_string()).unwrap_or_default();
    match proxy(config) {
        Ok(Some(proxy)) => format!("{server} through {proxy}"),
        _ => server,
    }
}

/// The server's URL with a scheme, and without user information, which HTTP/2 forbids.
fn server(config: &Config) -> Result<Uri, Error> {
    let url = &config.cluster_url;
    let has_tls = config.root_cert.is_some() || config.accept_invalid_certs;
    let scheme = url.scheme_str().unwrap_or(if has_tls { "https" } else { "http" });
    let address = url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    let address = address.filter(|_| matches!(scheme, "http" | "https"));
    let url =
        address.and_then(|address| format!("{scheme}://{address}{}", url.path()).parse().ok());
    url.ok_or(Error::Server("server"))
}

/// A kubeconfig's `proxy-url` overrides `NO_PROXY`, and applies to loopback too.
fn proxy(config: &Config) -> Result<Option<Proxy>, Error> {
    Ok(match &config.proxy_url {
        Some(url) => Some(Proxy::parse(&url.to_string()).ok_or(InvalidProxy::new("proxy-url"))?),
        None if is_own_cluster(config) => None,
        None => Proxies::from_env().for_url(&server(config)?)?,
    })
}

/// Whether the server is this Pod's own API server, which a proxy outside the cluster cannot reach.
/// An operator that is given a proxy for its registries must still start.
fn is_own_cluster(config: &Config) -> bool {
    let host = config.cluster_url.host().map(|host| host.trim_matches(['[', ']']));
    std::env::var("KUBERNETES_SERVICE_HOST").is_ok_and(|own| host == Some(&own))
}
