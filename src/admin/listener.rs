//! Bounds HTTP connections in number and time, so that they cannot use up the agents' file descriptors.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use tokio::io::{DuplexStream, copy_bidirectional, duplex};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

const MAX_CONNECTIONS: usize = 64;
const LIFETIME: Duration = Duration::from_secs(30);

pub struct Bounded {
    listener: TcpListener,
    places: Arc<Semaphore>,
}

impl Bounded {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, places: Arc::new(Semaphore::new(MAX_CONNECTIONS)) }
    }
}

impl Listener for Bounded {
    type Io = DuplexStream;
    type Addr = SocketAddr;

    /// axum sets no deadline, so a task keeps the socket and axum gets a pipe to it.
    async fn accept(&mut self) -> (DuplexStream, SocketAddr) {
        let place = self.places.clone().acquire_owned().await;
        let (mut socket, address) = Listener::accept(&mut self.listener).await;
        let (mut near, far) = duplex(64 * 1024);
        tokio::spawn(async move {
            tokio::time::timeout(LIFETIME, copy_bidirectional(&mut socket, &mut near)).await.ok();
            drop(place);
        });
        (far, address)
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}
