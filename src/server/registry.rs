//! Who is connected, and how to reach them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use subtle::ConstantTimeEq;
use tokio::sync::{Notify, Semaphore, SemaphorePermit, mpsc, oneshot};

use crate::config::Config;
use crate::route::Asker;

pub enum Order {
    /// Dropping the sender says that the request has been acted on.
    Cancel(oneshot::Sender<()>),
    /// End once no work is in flight.
    Drain,
    Stop,
}

pub struct Registry {
    limit: usize,
    members: Mutex<Members>,
    /// Sockets that have not logged in are bounded too, but apart, so that they keep no client out for long.
    handshakes: Semaphore,
    upstreams: AtomicUsize,
    left: Notify,
}

#[derive(Default)]
struct Members {
    by_process: HashMap<i32, Entry>,
    /// The warehouse role of each agent that may join. It shares the lock with `by_process`, so a client
    /// that joins during a reload is either refused or stopped.
    agent_roles: HashMap<String, String>,
    closed: bool,
}

impl Members {
    fn is_configured(&self, agent: &str, role: &str) -> bool {
        self.agent_roles.get(agent).is_some_and(|configured_role| configured_role == role)
    }
}

struct Entry {
    secret: Vec<u8>,
    agent: Arc<str>,
    role: Arc<str>,
    orders: mpsc::UnboundedSender<Order>,
}

/// A client's place in the registry, which it gives up when dropped.
pub struct Member<'a> {
    registry: &'a Registry,
    pub process: i32,
    pub secret: Vec<u8>,
    pub orders: mpsc::UnboundedReceiver<Order>,
}

/// Counts one warehouse connection for as long as it lives.
pub struct Counted<'a>(&'a AtomicUsize);

impl Registry {
    pub fn new(config: &Config) -> Self {
        let limit = config.limits.connections;
        let handshakes = Semaphore::new(limit.clamp(1000, Semaphore::MAX_PERMITS));
        let registry =
            Self { limit, members: Mutex::default(), handshakes, upstreams: AtomicUsize::new(0), left: Notify::new() };
        registry.set_agents(config);
        registry
    }

    /// Admits only the agents of `config` from now on, and stops the clients of any other agent or role.
    pub fn set_agents(&self, config: &Config) {
        let mut members = self.members.lock();
        members.agent_roles =
            config.agents.iter().map(|(name, agent)| (name.clone(), agent.warehouse.user.clone())).collect();
        for entry in members.by_process.values().filter(|entry| !members.is_configured(&entry.agent, &entry.role)) {
            entry.orders.send(Order::Stop).ok();
        }
    }

    pub fn start_handshake(&self) -> Option<SemaphorePermit<'_>> {
        self.handshakes.try_acquire().ok()
    }

    /// An error is a SQLSTATE and a message.
    pub fn join(&self, asker: &Asker, secret_bytes: usize) -> Result<Member<'_>, (&'static str, String)> {
        let mut members = self.members.lock();
        if members.closed {
            return Err(("57P03", "pgscout is shutting down".into()));
        } else if !members.is_configured(&asker.agent, &asker.role) {
            return Err(("28000", format!("a reload removed agent {:?} or changed its role", asker.agent)));
        } else if members.by_process.len() >= self.limit {
            let limit = self.limit;
            return Err((
                "53300",
                format!("pgscout has its limit of {limit} clients; close some, or raise limits.connections"),
            ));
        }
        // Above any real process's number, so that pg_terminate_backend cannot hit a stranger with it.
        let mut candidates = std::iter::repeat_with(|| rand::random_range(1 << 23..i32::MAX));
        let process = candidates.find(|process| !members.by_process.contains_key(process)).unwrap_or_default();
        let secret: Vec<u8> = rand::random_iter().take(secret_bytes).collect();
        let (sender, orders) = mpsc::unbounded_channel();
        let entry =
            Entry { secret: secret.clone(), agent: asker.agent.clone(), role: asker.role.clone(), orders: sender };
        members.by_process.insert(process, entry);
        Ok(Member { registry: self, process, secret, orders })
    }

    /// Returns once the connection has acted, as Postgres does.
    pub async fn cancel(&self, process: i32, secret: &[u8]) {
        let (sender, done) = oneshot::channel();
        let order = Order::Cancel(sender);
        match self.members.lock().by_process.get(&process) {
            Some(entry) if entry.secret.ct_eq(secret).into() => entry.orders.send(order).ok(),
            _ => return,
        };
        done.await.ok();
    }

    /// Sends an order to every client.
    pub fn order(&self, order: impl Fn() -> Order) {
        for entry in self.members.lock().by_process.values() {
            entry.orders.send(order()).ok();
        }
    }

    pub fn close(&self) {
        self.members.lock().closed = true;
    }

    pub async fn emptied(&self) {
        loop {
            let left = self.left.notified();
            if self.counts().0 == 0 {
                return;
            }
            left.await;
        }
    }

    pub fn count_upstream(&self) -> Counted<'_> {
        self.upstreams.fetch_add(1, Ordering::Relaxed);
        Counted(&self.upstreams)
    }

    pub fn counts(&self) -> (usize, usize) {
        (self.members.lock().by_process.len(), self.upstreams.load(Ordering::Relaxed))
    }
}

impl Drop for Member<'_> {
    fn drop(&mut self) {
        self.registry.members.lock().by_process.remove(&self.process);
        self.registry.left.notify_waiters();
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
