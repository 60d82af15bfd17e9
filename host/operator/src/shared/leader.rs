//! Leader election on a Lease, compatible with client-go's.
//!
//! No two clocks are compared. A follower takes the Lease once it has seen it
//! unchanged for its whole duration, and the holder steps down after two thirds
//! of that time without a successful renewal.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{Api, api::ObjectMeta};
use plimsoll_kube::api::{self, ApiError};
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::shared::metrics::Metrics;

const LEASE: &str = "plimsoll-operator";

/// Whether this replica is the leader, and so may write.
#[derive(Clone, Debug)]
pub(crate) struct Leadership(watch::Receiver<bool>);

impl Leadership {
    pub(crate) fn is_held(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn until_held(&self) {
        api::until(&mut self.0.clone(), |leading| *leading).await;
    }

    /// Starts `work` whenever this replica becomes the leader, and cancels it when that ends.
    pub(crate) async fn run<F: Future<Output = ()>>(mut self, mut work: impl FnMut() -> F) {
        loop {
            api::until(&mut self.0, |leading| *leading).await;
            tokio::select! {
                biased;
                () = api::changed(&mut self.0) => {}
                () = work() => return,
            }
        }
    }
}

pub(crate) struct Election {
    leases: Api<Lease>,
    identity: String,
    duration: Duration,
    leading: watch::Sender<bool>,
    metrics: Metrics,
    /// The Lease as last read, and when it was first seen in that state.
    seen: Option<(LeaseSpec, Instant)>,
}

impl Election {
    pub(crate) fn new(leases: Api<Lease>, duration: Duration, metrics: Metrics) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "plimsoll".into());
        // Replicas on the host's network, or outside a cluster, can share a name.
        let identity = format!("{host}_{:016x}", RandomState::new().hash_one(std::process::id()));
        let leading = watch::Sender::new(false);
        Self { leases, identity, duration, leading, metrics, seen: None }
    }

    pub(crate) fn leadership(&self) -> Leadership {
        Leadership(self.leading.subscribe())
    }

    /// Takes part in the election until `stop`, then releases the Lease.
    pub(crate) async fn run(mut self, stop: CancellationToken) {
        stop.run_until_cancelled(self.campaign()).await;
        self.set_leading(false);
        // A cancelled renewal may still arrive, once, between the read and the write.
        let released = match self.release().await {
            Err(error) if error.is_conflict() => self.release().await,
            result => result,
        };
        if let Err(error) = released {
            tracing::warn!(%error, "cannot release the lease");
        }
    }

    async fn campaign(&mut self) {
        let (term, interval) = (self.duration * 2 / 3, self.duration * 2 / 15);
        let mut leading_until = None;
        loop {
            let started = Instant::now();
            let deadline = leading_until.unwrap_or(started + term);
            let attempt = tokio::time::timeout_at(deadline, self.claim()).await;
            match attempt.unwrap_or_else(|_| Err(ApiError::timeout())) {
                Ok(held) => leading_until = held.then_some(started + term),
                Err(error) if error.is_conflict() => {}
                Err(error) => tracing::warn!(%error, "cannot claim the lease"),
            }
            let next = Instant::now() + interval;
            // Step down now if the term would end during the sleep.
            leading_until = leading_until.filter(|end| *end > next);
            self.set_leading(leading_until.is_some());
            tokio::time::sleep_until(next).await;
        }
    }

    fn set_leading(&self, leading: bool) {
        if self.leading.send_if_modified(|was| std::mem::replace(was, leading) != leading) {
            self.metrics.leader.set(leading.into());
            tracing::info!(identity = self.identity, leading, "leadership changed");
        }
    }

    /// Takes or renews the Lease, unless another replica holds it.
    async fn claim(&mut self) -> Result<bool, ApiError> {
        let Some(mut lease) = api::call(self.leases.get_opt(LEASE)).await? else {
            // The Lease was deleted, but its holder may still be acting as the leader.
            if self.seen.as_ref().is_some_and(|(spec, since)| self.is_taken(spec, *since)) {
                return Ok(false);
            }
            let metadata = ObjectMeta { name: Some(LEASE.into()), ..ObjectMeta::default() };
            let lease = Lease { metadata, spec: Some(self.claimed(LeaseSpec::default())) };
            api::call(self.leases.create(&api::post_params(), &lease)).await?;
            return Ok(true);
        };
        let spec = lease.spec.take().unwrap_or_default();
        let since = self.seen.take().filter(|it| it.0 == spec).map_or_else(Instant::now, |it| it.1);
        self.seen = Some((spec.clone(), since));
        if self.is_taken(&spec, since) {
            return Ok(false);
        }
        lease.spec = Some(self.claimed(spec));
        api::call(self.leases.replace(LEASE, &api::post_params(), &lease)).await?;
        Ok(true)
    }

    fn is_mine(&self, spec: &LeaseSpec) -> bool {
        spec.holder_identity.as_ref() == Some(&self.identity)
    }

    fn is_taken(&self, spec: &LeaseSpec, since: Instant) -> bool {
        let seconds = spec.lease_duration_seconds.and_then(|seconds| seconds.try_into().ok());
        spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty())
            && !self.is_mine(spec)
            && since.elapsed() < seconds.map_or(self.duration, Duration::from_secs)
    }

    fn claimed(&self, mut spec: LeaseSpec) -> LeaseSpec {
        let now = MicroTime(Timestamp::now());
        if !self.is_mine(&spec) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            let transitions = spec.lease_transitions.map_or(0, |n| n.saturating_add(1));
            spec.lease_transitions = Some(transitions);
        }
        spec.lease_duration_seconds = self.duration.as_secs().try_into().ok();
        spec.renew_time = Some(now);
        spec
    }

    async fn release(&self) -> Result<(), ApiError> {
        if let Some(mut lease) = api::call(self.leases.get_opt(LEASE)).await?
            && let Some(spec) = lease.spec.as_mut().filter(|spec| self.is_mine(spec))
        {
            spec.holder_identity = None;
            api::call(self.leases.replace(LEASE, &api::post_params(), &lease)).await?;
        }
        Ok(())
    }
}
