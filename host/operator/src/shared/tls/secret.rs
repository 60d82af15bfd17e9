//! Stores and rotates the self-issued certificates in a Secret that every replica reads.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use plimsoll_kube::api::{self, ApiError, Backoff, Mirror};
use tokio::{sync::watch, time::Instant};

use super::{ServingCertificate, keyring::Keyring};

const SECRET: &str = "plimsoll-webhook-tls";
/// Time for every API server to see a new CA, which normally takes milliseconds.
const CA_PROPAGATION_DELAY: Duration = Duration::from_secs(10);
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

/// The operator's own certificates. Clones share them.
#[derive(Clone)]
pub(crate) struct Certificates {
    secrets: Api<Secret>,
    host: String,
    lifetime: Duration,
    stored: Mirror<Secret>,
    /// The last valid keyring, which is still served if the Secret is deleted or damaged.
    last_good: watch::Receiver<Arc<Keyring>>,
}

impl Certificates {
    /// Reads or creates the Secret, and serves its certificate from then on. `is_accepted` returns
    /// whether every webhook trusts a CA.
    pub(crate) async fn start(
        secrets: Api<Secret>,
        host: String,
        lifetime: Duration,
        presented: Arc<ServingCertificate>,
        is_accepted: impl Fn(&str) -> bool + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let mut backoff = Backoff::default();
        let keyring = loop {
            let error = match obtain(&secrets, &host, lifetime).await {
                Ok(keyring) => break keyring,
                Err(error) => error,
            };
            match error.downcast_ref::<ApiError>() {
                Some(cause) if cause.is_conflict() => {}
                Some(cause) if !cause.is_forbidden() && !cause.is_not_found() => {
                    tracing::warn!(%error, "cannot obtain the serving certificate");
                }
                _ => return Err(error).context("cannot obtain the serving certificate"),
            }
            backoff.wait().await;
        };
        presented.set(&keyring.current.identity);

        let stored = api::mirror_named(secrets.clone(), SECRET);
        let (sender, last_good) = watch::channel(Arc::new(keyring));
        let this = Self { secrets, host, lifetime, stored, last_good };
        tokio::spawn(this.clone().follow(presented, sender, is_accepted));
        Ok(this)
    }

    /// Runs on every replica: serves the Secret's certificate, unless that would break a webhook.
    ///
    /// A replica that starts while the Secret is missing issues a certificate that no webhook
    /// trusts, and there may be no leader to update them. A replica that still has the trusted
    /// certificate writes it back, with the new one as the next step of an ordinary rotation.
    async fn follow(
        mut self,
        presented: Arc<ServingCertificate>,
        last_good: watch::Sender<Arc<Keyring>>,
        is_accepted: impl Fn(&str) -> bool,
    ) {
        let mut backoff = Backoff::default();
        loop {
            let secret =
                self.stored.borrow_and_update().iter().find_map(|it| it.get(SECRET).cloned());
            if let Some(found) = secret.as_deref().and_then(read) {
                let (own, now) = (last_good.borrow().clone(), Timestamp::now());
                let would_lose_trust = !found.bundle.contains(own.current.authority())
                    && [&*own, &found].iter().all(|it| it.current.is_valid(&self.host, now))
                    && is_accepted(own.current.authority())
                    && !is_accepted(found.current.authority());
                if !would_lose_trust {
                    presented.set(&found.current.identity);
                    last_good.send_replace(Arc::new(found));
                } else if let Err(error) =
                    write(&self.secrets, secret.as_deref(), &own.followed_by(found)).await
                {
                    if !error.is_conflict() {
                        tracing::warn!(%error, "cannot restore the trusted certificate");
                    }
                    backoff.wait().await;
                    continue;
                }
            }
            api::changed(&mut self.stored).await;
        }
    }

    /// The CAs that the API server is to trust, in PEM.
    pub(crate) fn bundle(&self) -> String {
        self.last_good.borrow().bundle.clone()
    }

    /// Waits until the bundle may have changed.
    pub(crate) async fn changed(&mut self) {
        api::changed(&mut self.last_good).await;
    }

    /// Runs on the leader. `is_trusted` returns whether every webhook has a given CA bundle.
    pub(crate) async fn rotate(self, is_trusted: impl Fn(&str) -> bool) {
        let mut trusted_since = None;
        let mut backoff = Backoff::default();
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            match self.step(&is_trusted, &mut trusted_since).await {
                Ok(()) => backoff.reset(),
                Err(error) => {
                    tracing::warn!(error = format!("{error:#}"), "cannot rotate the certificate");
                    backoff.wait().await;
                }
            }
        }
    }

    async fn step(
        &self,
        is_trusted: impl Fn(&str) -> bool,
        trusted_since: &mut Option<Instant>,
    ) -> anyhow::Result<()> {
        let Some(secret) = self.stored.borrow().as_ref().map(|all| all.get(SECRET).cloned()) else {
            return Ok(());
        };
        let (host, now, lifetime) = (&self.host, Timestamp::now(), self.lifetime);
        let issue = || Keyring::new(host, now, lifetime);
        let keyring = match secret.as_deref().and_then(read) {
            // Deleting the Secret is how people ask for a new certificate.
            None => self.last_good.borrow().followed_by(issue()?),
            Some(keyring) if !keyring.current.is_valid(host, now) => {
                // Replace it at once, preferably by the next one, which may be trusted already.
                match keyring.clone().promoted() {
                    promoted if promoted.current.is_valid(host, now) => promoted,
                    _ => keyring.followed_by(issue()?).promoted(),
                }
            }
            Some(keyring) if keyring.is_due(host, now, lifetime) => keyring.followed_by(issue()?),
            Some(keyring) if keyring.next.is_some() && is_trusted(&keyring.bundle) => {
                let since = trusted_since.get_or_insert_with(Instant::now);
                if since.elapsed() < CA_PROPAGATION_DELAY.min(lifetime / 20) {
                    return Ok(());
                }
                keyring.promoted()
            }
            Some(_) => {
                *trusted_since = None;
                return Ok(());
            }
        };
        *trusted_since = None;
        Ok(write(&self.secrets, secret.as_deref(), &keyring).await?)
    }
}

fn read(secret: &Secret) -> Option<Keyring> {
    Keyring::from_data(secret.data.as_ref()?)
}

/// Reads the keyring. Any replica may replace a missing, damaged or expired one.
async fn obtain(secrets: &Api<Secret>, host: &str, lifetime: Duration) -> anyhow::Result<Keyring> {
    let secret = api::call(secrets.get_opt(SECRET)).await?;
    let now = Timestamp::now();
    let keyring = match secret.as_ref().and_then(read) {
        // Only the leader replaces one for another host, since the webhooks may still use it.
        Some(keyring) if now < keyring.current.identity.expiry => return Ok(keyring),
        _ => Keyring::new(host, now, lifetime)?,
    };
    write(secrets, secret.as_ref(), &keyring).await?;
    Ok(keyring)
}

/// Fails with a conflict if the Secret is no longer `old`.
async fn write(
    secrets: &Api<Secret>,
    old: Option<&Secret>,
    keyring: &Keyring,
) -> Result<(), ApiError> {
    let (data, params) = (Some(keyring.to_data()), api::post_params());
    let mut secret = Secret { data, ..old.cloned().unwrap_or_default() };
    if old.is_some() {
        api::call(secrets.replace(SECRET, &params, &secret)).await?;
    } else {
        (secret.metadata.name, secret.metadata.labels) = (Some(SECRET.into()), Some(api::labels()));
        secret.type_ = Some("kubernetes.io/tls".into());
        api::call(secrets.create(&params, &secret)).await?;
    }
    tracing::info!(rotating = keyring.next.is_some(), "stored the certificates");
    Ok(())
}
