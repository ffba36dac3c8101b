//! One role's upkeep connections, kept between uses until they have idled long enough.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::audit::Log;
use crate::config::{Config, Login};
use crate::store::{Store, Ticket};
use crate::upstream::{Dialer, Error, Upkeep};

const UPKEEP: &str = "pgscout upkeep";
const PROFILER: &str = "pgscout profiler";
const MAX_IDLE: usize = 2;
/// The most that the read timeout allows for the network, on top of `profile.statement_timeout`.
const MAX_NETWORK_DELAY: Duration = Duration::from_secs(30);

pub struct Pool {
    dialer: Arc<Dialer>,
    store: Arc<Store>,
    log: Arc<Log>,
    idle_timeout: Duration,
    /// How long a statement waits for the next byte of its reply, unless its caller sets another timeout.
    pub read_timeout: Duration,
    state: Mutex<State>,
}

struct State {
    login: Login,
    /// With the time to close each, soonest first.
    idle: Vec<(Lease, Instant)>,
    era: u64,
    sweeping: bool,
}

/// Closed when dropped, unless it is given back.
pub struct Lease {
    pub upkeep: Upkeep,
    /// Taken when the warehouse accepted the connection's login.
    pub login_ticket: Ticket,
    era: u64,
}

impl Pool {
    pub fn new(config: &Config, dialer: Arc<Dialer>, login: &Login, store: Arc<Store>, log: Arc<Log>) -> Arc<Self> {
        let state = State { login: login.clone(), idle: Vec::new(), era: 0, sweeping: false };
        let idle_timeout = config.warehouse.idle_timeout;
        let read_timeout = config.profile.statement_timeout + dialer.get_connect_timeout().min(MAX_NETWORK_DELAY);
        Arc::new(Self { dialer, store, log, idle_timeout, read_timeout, state: Mutex::new(state) })
    }

    pub fn set_login(&self, login: &Login) {
        self.state.lock().login = login.clone();
    }

    pub async fn take(&self) -> Result<Lease, Error> {
        match self.take_idle(Duration::MAX) {
            Some(lease) => Ok(lease),
            None => self.open_lease().await,
        }
    }

    /// Returns an idle connection whose login is younger than `max_login_age`, and closes older ones.
    pub fn take_idle(&self, max_login_age: Duration) -> Option<Lease> {
        let mut state = self.state.lock();
        state.idle.retain_mut(|(lease, _)| lease.upkeep.is_ready() && lease.login_ticket.age() < max_login_age);
        state.idle.pop().map(|(lease, _)| lease)
    }

    pub async fn open_lease(&self) -> Result<Lease, Error> {
        let era = self.state.lock().era;
        let upkeep = self.open(UPKEEP).await?;
        Ok(Lease { upkeep, login_ticket: self.store.ticket(), era })
    }

    /// Whether [`Pool::retire`] was called after the connection began to log in.
    pub fn is_retired(&self, lease: &Lease) -> bool {
        lease.era != self.state.lock().era
    }

    /// Retires every connection opened so far. Each has the role's settings as of its login, and
    /// its own `pg_conf_load_time()`, so none can speak for a new snapshot.
    pub fn retire(&self) {
        let mut state = self.state.lock();
        state.era += 1;
        state.idle.clear();
    }

    pub async fn open_for_profiler(&self) -> Result<Upkeep, Error> {
        self.open(PROFILER).await
    }

    async fn open(&self, application: &str) -> Result<Upkeep, Error> {
        let login = self.state.lock().login.clone();
        let mut upkeep = Upkeep::open(&self.dialer, &login, application, self.log.clone()).await?;
        upkeep.set_read_timeout(self.read_timeout);
        Ok(upkeep)
    }

    pub fn give_back(self: &Arc<Self>, mut lease: Lease) {
        let mut state = self.state.lock();
        if lease.upkeep.has_timed_out() {
            // The idle connections probably lead to the same unresponsive server.
            state.idle.clear();
        }
        lease.upkeep.set_read_timeout(self.read_timeout);
        let Some(closing) = Instant::now().checked_add(self.idle_timeout) else { return };
        if lease.era == state.era && state.idle.len() < MAX_IDLE && lease.upkeep.is_ready() {
            state.idle.push((lease, closing));
            if !std::mem::replace(&mut state.sweeping, true) {
                tokio::spawn(sweep(Arc::downgrade(self)));
            }
        }
    }

    /// Closes what has idled long enough, and tells when to come back.
    fn close_idle(&self) -> Option<Instant> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.idle.retain(|(_, closing)| *closing > now);
        state.sweeping = !state.idle.is_empty();
        state.idle.first().map(|(_, closing)| *closing)
    }
}

async fn sweep(pool: Weak<Pool>) {
    while let Some(next) = pool.upgrade().and_then(|pool| pool.close_idle()) {
        tokio::time::sleep_until(next).await;
    }
}
