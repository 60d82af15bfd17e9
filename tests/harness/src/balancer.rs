//! A TCP load balancer, which stands in for a Service in a cluster without nodes.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use crate::block_on;

/// Hands each new connection to the next of its endpoints.
#[derive(Debug)]
pub struct Balancer {
    /// Where it listens.
    pub address: SocketAddr,
    endpoints: Arc<Mutex<Vec<SocketAddr>>>,
    task: JoinHandle<()>,
}

impl Default for Balancer {
    fn default() -> Self {
        let endpoints = Arc::<Mutex<Vec<SocketAddr>>>::default();
        block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            Self { address, task: tokio::spawn(balance(listener, endpoints.clone())), endpoints }
        })
    }
}

async fn balance(listener: TcpListener, endpoints: Arc<Mutex<Vec<SocketAddr>>>) {
    for turn in 0.. {
        let Ok((mut client, _)) = listener.accept().await else { continue };
        let all = endpoints.lock().unwrap().clone();
        let Some(&endpoint) = all.get(turn % all.len().max(1)) else { continue };
        tokio::spawn(async move {
            let mut server = TcpStream::connect(endpoint).await?;
            client.set_nodelay(true)?;
            server.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await
        });
    }
}

impl Balancer {
    /// Sends new connections to `endpoints`. Open ones stay where they are.
    pub fn route_to(&self, endpoints: &[SocketAddr]) {
        *self.endpoints.lock().unwrap() = endpoints.to_vec();
    }
}

impl Drop for Balancer {
    fn drop(&mut self) {
        self.task.abort();
    }
}
