//! The real `plimsoll operator` and `plimsoll serve`.

use std::{net::SocketAddr, ops::Deref, process::Command};

use serde_json::Value;

use crate::{
    Balancer, ControlPlane, Process, await_value, control_plane::NAMESPACE, http,
    process::free_address,
};

/// A running `plimsoll`. Dropping it kills the process.
#[derive(Debug)]
pub struct Server {
    /// Where the webhooks are.
    pub address: SocketAddr,
    health: SocketAddr,
    process: Process,
}

impl Server {
    /// Starts an operator under its own RBAC, with `flags`. `plimsoll` is the bare command.
    pub fn operator(plimsoll: Command, plane: &ControlPlane, flags: &[&str]) -> Self {
        let address = free_address();
        Self::start_operator(plimsoll, plane, address, address, flags)
    }

    /// Starts an operator whose webhooks are registered at `service`.
    pub fn replica(
        plimsoll: Command,
        plane: &ControlPlane,
        service: &Balancer,
        flags: &[&str],
    ) -> Self {
        Self::start_operator(plimsoll, plane, free_address(), service.address, flags)
    }

    fn start_operator(
        mut plimsoll: Command,
        plane: &ControlPlane,
        address: SocketAddr,
        front: SocketAddr,
        flags: &[&str],
    ) -> Self {
        let health = free_address();
        plimsoll
            .args(["operator", "--namespace", NAMESPACE, "--log-format=json"])
            .arg(format!("--listen={address}"))
            .arg(format!("--health-listen={health}"))
            .args(flags)
            .env("KUBECONFIG", plane.operator_kubeconfig())
            .env_remove("HTTPS_PROXY")
            .env_remove("https_proxy");
        let lacks = |name: &str| !flags.iter().any(|flag| flag.starts_with(name));
        if lacks("--service") {
            plimsoll.arg(format!("--webhook-url=https://{front}"));
        }
        if lacks("--shutdown-delay") {
            plimsoll.arg("--shutdown-delay=0s");
        }
        Self { address, health, process: Process::start(&mut plimsoll) }
    }

    /// Starts `plimsoll serve` with `flags`, and waits until it listens.
    pub fn serve(mut plimsoll: Command, flags: &[&str]) -> Self {
        let address = free_address();
        plimsoll
            .args(["serve", "--log-format=json"])
            .arg(format!("--listen={address}"))
            .args(flags);
        Self { address, health: address, process: Process::listening(&mut plimsoll, address) }
    }

    /// The status of a plain GET on the health port, if anything answers.
    pub fn probe(&self, path: &str) -> Option<u16> {
        http::send(self.health, None, "GET", path, "").ok().map(|reply| reply.code)
    }

    /// Waits for the readiness probe to succeed.
    #[track_caller]
    pub fn ready(self) -> Self {
        self.await_that("readiness", || match self.probe("/readyz") {
            Some(200) => Ok(()),
            other => Err(other),
        });
        self
    }

    /// The page that Prometheus reads.
    pub fn metrics(&self) -> String {
        http::send(self.health, None, "GET", "/metrics", "").unwrap().text
    }

    /// The sum of the series called `name` that have all `labels`, each written as `key="value"`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        self.metrics()
            .lines()
            .filter(|line| line.split(['{', ' ']).next() == Some(name))
            .filter(|line| labels.iter().all(|label| line.contains(label)))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
            .sum()
    }

    /// Waits until [`Server::metric`] is `value`.
    #[track_caller]
    pub fn await_metric(&self, name: &str, labels: &[&str], value: f64) {
        await_value(name, || self.metric(name, labels), |found| *found == value);
    }

    /// Waits for a log entry with `message`, and returns the first.
    #[track_caller]
    pub fn await_log(&self, message: &str) -> Value {
        self.await_that(message, || {
            let log = self.log();
            let mut entries =
                log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            entries.find(|entry| entry["message"] == message).ok_or("not logged")
        })
    }

    /// Shuts the process down, which must succeed.
    #[track_caller]
    pub fn stop(self) {
        self.terminate();
        assert!(self.await_exit().success());
    }
}

impl Deref for Server {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}
