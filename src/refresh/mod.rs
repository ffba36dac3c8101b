//! Keeps the stores true: sync, confirmation and profiling, all on demand.
//!
//! Nothing here runs on a timer. Work starts because a client needs it ([`Refresher::fulfil`]), or
//! because a client has the warehouse awake anyway ([`Refresher::warehouse_is_awake`]).

mod flights;
mod freshness;
mod mark;
mod pool;
mod probe;
mod profiler;
mod role;
pub mod snapshot;

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

pub use profiler::Summary;

use crate::audit::Log;
use crate::config::{Billing, Config, Login};
use crate::store::{Store, Stores};
use crate::types::{Need, Settings};
use crate::upstream::{Dialer, Error};
use freshness::MAX_SNAPSHOT_READ_TIMEOUT;
use pool::Pool;
use role::Role;

/// Behind a transaction pooler, the backend can carry another client's `SET` or `SET ROLE`. These statements undo both
/// until the transaction's ROLLBACK. A role that a `login` event trigger may have set is kept.
const RESET_SESSION: [&str; 2] = ["RESET ALL", include_str!("reset_session.sql")];

/// Told what is being done, and how far it has come: `(task, done, total)`.
pub type Progress = Arc<dyn Fn(&str, u64, u64) + Send + Sync>;

fn unwatched() -> Progress {
    Arc::new(|_, _, _| {})
}

/// Reports under one name, which users see as it is.
fn labelled(progress: &Progress, task: String) -> Progress {
    let progress = progress.clone();
    Arc::new(move |_, done, total| progress(&task, done, total))
}

pub struct Refresher {
    config: Arc<Config>,
    stores: Arc<Stores>,
    dialer: Arc<Dialer>,
    log: Arc<Log>,
    roles: RwLock<HashMap<String, Arc<Role>>>,
    profiling: Arc<tokio::sync::Mutex<()>>,
}

/// A role that is ready to be registered. Dropping it instead leaves the refresher and the stores unchanged.
pub struct PreparedRole<'a> {
    refresher: &'a Refresher,
    login: Login,
    role: Arc<Role>,
    /// Whether the warehouse was contacted, so that a profiling pass does not wake it.
    is_warehouse_awake: bool,
}

impl PreparedRole<'_> {
    /// Registers the role, or the new password of a running role, and starts profiling in the background.
    pub fn commit(self) {
        self.role.pool.set_login(&self.login);
        self.role.setbacks.invalidate_all();
        self.refresher.register_role(&self.role);
        if self.is_warehouse_awake {
            self.role.profile_if_due();
        }
    }
}

impl Drop for PreparedRole<'_> {
    fn drop(&mut self) {
        if self.refresher.role(&self.login.user).is_none() {
            self.refresher.stores.remove(&self.login.user);
        }
    }
}

impl Refresher {
    pub fn new(config: Arc<Config>, stores: Arc<Stores>, dialer: Arc<Dialer>, log: Arc<Log>) -> Arc<Self> {
        Arc::new(Self { config, stores, dialer, log, roles: RwLock::default(), profiling: Arc::default() })
    }

    /// Prepares a role and commits it.
    pub async fn start(self: &Arc<Self>, login: &Login, progress: Progress) -> Result<(), Error> {
        self.prepare_role(login, progress).await.map(PreparedRole::commit)
    }

    /// Loads a new role's catalog from the cache or else from the warehouse. A passing failure is logged
    /// and gives `Ok`; the store then answers nothing that it cannot vouch for. Can be dropped.
    pub async fn prepare_role(&self, login: &Login, progress: Progress) -> Result<PreparedRole<'_>, Error> {
        let running_role = self.role(&login.user);
        let is_running = running_role.is_some();
        let role = running_role.unwrap_or_else(|| self.create_role(login));
        let mut prepared =
            PreparedRole { refresher: self, login: login.clone(), role: role.clone(), is_warehouse_awake: false };
        if is_running {
            return Ok(prepared);
        }
        restore_store(role.store.clone()).await;
        if role.store.is_outdated() || role.store.billing() == Billing::Flat {
            match role.catch_up(&progress).await {
                Ok(()) => prepared.is_warehouse_awake = true,
                Err(error) if error.is_passing() => {
                    tracing::warn!("cannot read the catalog for {}, so its queries are forwarded: {error}", login.user);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(prepared)
    }

    /// Reads the role's catalog afresh, runs a profiling pass to its end, and saves both.
    pub async fn sync(self: &Arc<Self>, login: &Login, progress: Progress) -> Result<Summary, Error> {
        let role = match self.role(&login.user) {
            Some(role) => role,
            None => {
                let role = self.create_role(login);
                restore_store(role.store.clone()).await;
                role
            }
        };
        self.register_role(&role);
        self.dialer.reset_backoff();
        role.take_snapshot(&progress, MAX_SNAPSHOT_READ_TIMEOUT.max(role.pool.read_timeout)).await?;
        // Samples live in memory, which a sync does not outlast.
        let summary = role.profile(false, &progress).await?;
        role.save().await.map_err(Error::Cache)?;
        Ok(summary)
    }

    /// Tries to meet a need, sharing the work among all who wait for the same thing. The caller
    /// asks the store again afterwards, and forwards if the need is still there. Can be dropped.
    pub async fn fulfil(self: &Arc<Self>, store: &Arc<Store>, need: Need, settings: &Settings) {
        if let Some(role) = self.role(store.role()) {
            role.fulfil(need, settings).await;
        }
    }

    /// An agent's own query has just run, so upkeep that is due costs no wake-up: a sync that failed,
    /// a profiling pass, a metered warehouse's confirmation. Called for every forwarded statement.
    pub fn warehouse_is_awake(self: &Arc<Self>, store: &Arc<Store>) {
        if let Some(role) = self.roles.read().get(store.role()) {
            role.warehouse_is_awake();
        }
    }

    /// Closes every role's upkeep connections, so that the next job connects to the server that clients now reach.
    /// A confirmation or snapshot in flight on one of them confirms nothing.
    pub fn retire_connections(&self) {
        self.roles.read().values().for_each(|role| role.pool.retire());
        self.stores.doubt();
    }

    /// Waits until no upkeep is under way for any role.
    pub async fn settled(&self) {
        let roles: Vec<_> = self.roles.read().values().cloned().collect();
        for role in roles {
            role.flights.all_landed().await;
        }
    }

    fn role(&self, name: &str) -> Option<Arc<Role>> {
        self.roles.read().get(name).cloned()
    }

    fn register_role(&self, role: &Arc<Role>) {
        if self.roles.write().insert(role.store.role().to_owned(), role.clone()).is_none() {
            tokio::spawn(role.store.clone().maintain_files());
        }
    }

    fn create_role(&self, login: &Login) -> Arc<Role> {
        let store = self.stores.of(&login.user);
        let pool = Pool::new(&self.config, self.dialer.clone(), login, store.clone(), self.log.clone());
        Role::new(self.config.clone(), store, pool, self.profiling.clone())
    }
}

async fn restore_store(store: Arc<Store>) {
    off_thread(move || store.restore(snapshot::load(&store.catalog_path()))).await;
}

/// Runs work that blocks, where no client waits behind it.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
