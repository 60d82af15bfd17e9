//! A real Kubernetes control plane on loopback, for tests and the demo.
//!
//! Everything here blocks, and panics when it cannot do what it was asked.

#![expect(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a test fails"
)]

mod allocated;
mod api_server;
mod balancer;
mod client;
mod control_plane;
mod gateway;
pub mod http;
mod isolation;
mod joining;
pub mod json;
mod load;
pub mod markers;
mod node;
mod pki;
mod process;
mod proxy;
mod registry;
pub mod seeded;
mod server;
mod sigstore;
mod webhook;

use std::{
    fmt::Debug,
    sync::LazyLock,
    time::{Duration, Instant},
};

pub use allocated::without_allocations;
pub use api_server::ApiServer;
pub use balancer::Balancer;
pub use client::Client;
pub use control_plane::{Cluster, ControlPlane};
pub use gateway::{Exchange, Gateway};
pub use isolation::{KIT, copy, is_isolated, rerun_isolated};
pub use joining::NewMachine;
pub use load::{Load, Served};
pub use node::{CriticalPods, PodCluster};
pub use pki::{Authority, Credentials};
pub use process::{Process, Scratch, free_address, succeed};
pub use proxy::Proxy;
pub use registry::{Cosign, Registry};
pub use server::Server;
pub use sigstore::Sigstore;
pub use webhook::WebhookClient;

/// The limit on any wait. It is generous, since only a test that is about to fail reaches it.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Calls `probe` until it succeeds, and fails the test with its last error if it never does.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut probe: impl FnMut() -> Result<T, E>) -> T {
    let started = Instant::now();
    loop {
        match probe() {
            Ok(value) => return value,
            Err(last) if started.elapsed() > TIMEOUT => {
                panic!("gave up waiting for {what}: {last:#?}")
            }
            Err(_) => std::thread::sleep((started.elapsed() / 10).clamp(TICK, TICK * 10)),
        }
    }
}

const TICK: Duration = Duration::from_millis(20);

/// Reads a value until `holds` is true of it.
#[track_caller]
pub fn await_value<T: Debug>(
    what: &str,
    mut read: impl FnMut() -> T,
    holds: impl Fn(&T) -> bool,
) -> T {
    eventually(what, || {
        let value = read();
        if holds(&value) { Ok(value) } else { Err(value) }
    })
}

fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
    });
    RUNTIME.block_on(future)
}
