//! Finds the kubeconfig the way kubectl does.

use std::path::Path;

use anyhow::{anyhow, bail};
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use plimsoll_registry::network::InvalidProxy;
use serde_json::json;

use super::Error;

/// The settings of `context` in the kubeconfig at `path`.
///
/// Without a path it reads `KUBECONFIG`, then `~/.kube/config`. If neither can be read and no
/// context is named, it uses the Pod's service account.
pub async fn load_config(path: Option<&Path>, context: Option<String>) -> anyhow::Result<Config> {
    let kubeconfig = match path.map_or_else(read_default, Kubeconfig::read_from) {
        Ok(kubeconfig) => kubeconfig,
        // The parser's message quotes the file, which holds credentials.
        Err(KubeconfigError::Parse(_)) => {
            bail!("the kubeconfig is not valid; `kubectl config view` says where")
        }
        Err(error) if path.is_none() && context.is_none() => {
            return Config::incluster().map_err(|_| anyhow!("cannot find a cluster: {error}"));
        }
        Err(error) => bail!("{error}"),
    };
    config(kubeconfig, context).await.map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))
}

/// The settings of a kubeconfig's `context`, or else of its current one.
///
/// The result's `proxy_url` comes only from the kubeconfig. [`client`](super::client) reads the
/// proxy variables.
pub async fn config(mut kubeconfig: Kubeconfig, context: Option<String>) -> Result<Config, Error> {
    let name = context.as_ref().or(kubeconfig.current_context.as_ref());
    let chosen = kubeconfig.contexts.iter().find(|it| Some(&it.name) == name);
    let name = chosen.and_then(|it| it.context.as_ref()).map(|it| &it.cluster);
    let cluster = kubeconfig.clusters.iter_mut().find(|it| Some(&it.name) == name);
    // Without a placeholder, kube would use `HTTPS_PROXY` and ignore `NO_PROXY`.
    let proxy = cluster
        .and_then(|it| it.cluster.as_mut()?.proxy_url.replace("http://unused.invalid".into()))
        .filter(|url| !url.is_empty());

    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &options).await;
    let mut config = config.map_err(Error::Kubeconfig)?;
    let parsed = proxy.as_deref().map(str::parse).transpose();
    config.proxy_url = parsed.map_err(|_| InvalidProxy::new("proxy-url"))?;
    if let Some(plugin_cluster) =
        config.auth_info.exec.as_mut().and_then(|exec| exec.cluster.as_mut())
    {
        plugin_cluster.proxy_url = proxy;
    }
    Ok(config)
}

/// Merges the files in `KUBECONFIG`. Like kubectl, and unlike kube, it skips a missing file.
fn read_default() -> Result<Kubeconfig, KubeconfigError> {
    let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
    let mut files = std::env::split_paths(&listed).filter(|path| path.exists());
    let Some(first) = files.next() else { return Kubeconfig::read() };
    files.try_fold(Kubeconfig::read_from(first)?, |all, path| {
        all.merge(Kubeconfig::read_from(path)?)
    })
}

/// The settings for `server`, without credentials. They go through a kubeconfig, so that proxies
/// and certificates are treated as they are in one.
pub async fn server_config(server: &str, authority: Option<&Path>) -> anyhow::Result<Config> {
    let cluster = json!({"server": server, "certificate-authority": authority});
    let kubeconfig = serde_json::from_value(json!({
        "clusters": [{"name": "given", "cluster": cluster}],
        "contexts": [{"name": "given", "context": {"cluster": "given"}}],
        "current-context": "given",
    }))?;
    Ok(config(kubeconfig, None).await?)
}
