//! The stores of all roles, and what they share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, OnceCell};
use tokio::task::spawn_blocking;

use super::Store;
use super::disk::Disk;
use super::sample_pool::SamplePool;
use crate::config::Config;

/// The stores of all roles.
pub struct Stores {
    shared: Arc<Shared>,
    by_role: RwLock<BTreeMap<Arc<str>, Arc<Store>>>,
    /// Set once the stored confirmations have been removed.
    withdrawal: OnceCell<()>,
}

pub(super) struct Shared {
    pub config: Arc<Config>,
    pub samples: SamplePool,
    pub disk: Disk,
    writes: AtomicU64,
    doubts: AtomicU64,
}

impl Shared {
    pub fn writes(&self) -> u64 {
        self.writes.load(Ordering::SeqCst)
    }

    pub fn doubts(&self) -> u64 {
        self.doubts.load(Ordering::SeqCst)
    }
}

impl Stores {
    pub fn new(config: Arc<Config>) -> Arc<Self> {
        let (samples, disk) = (SamplePool::new(config.cache.sample_bytes), Disk::new(&config));
        let shared = Shared { config, samples, disk, writes: AtomicU64::new(0), doubts: AtomicU64::new(0) };
        Arc::new(Self { shared: Arc::new(shared), by_role: RwLock::default(), withdrawal: OnceCell::new() })
    }

    /// Made empty on first use.
    pub fn of(&self, role: &str) -> Arc<Store> {
        if let Some(store) = self.by_role.read().get(role) {
            return store.clone();
        }
        let empty = |role: &Arc<str>| {
            Arc::new(Store {
                role: role.clone(),
                shared: self.shared.clone(),
                state: RwLock::default(),
                save_request: Notify::new(),
                profile_requests: Mutex::default(),
            })
        };
        self.by_role.write().entry(role.into()).or_insert_with_key(empty).clone()
    }

    pub fn remove(&self, role: &str) {
        self.by_role.write().remove(role);
    }

    pub fn all(&self) -> Vec<Arc<Store>> {
        self.by_role.read().values().cloned().collect()
    }

    /// Must complete before any client's statement is forwarded. It removes the stored confirmations,
    /// so that if this process is killed, the next trusts none that is older than a write.
    pub async fn withdraw_confirmations(&self) {
        let withdraw = async || {
            let shared = self.shared.clone();
            spawn_blocking(move || shared.disk.withdraw_confirmations()).await.ok();
        };
        self.withdrawal.get_or_init(withdraw).await;
    }

    /// Saves each role's profiles and confirmation, once no statement is forwarded any more. Blocks.
    pub fn save_for_restart(&self) {
        self.shared.disk.allow_confirmations();
        for store in self.all() {
            if let Err(error) = store.save_profiles().and_then(|()| store.save_confirmation()) {
                tracing::warn!("cannot save the cache of {}: {error}", store.role());
            }
        }
        self.shared.disk.close();
    }

    /// A statement sent through the proxy may have changed anything. Nothing counts as confirmed, and
    /// no profile shows row values, until a confirmation that starts after this call; if that finds
    /// a commit, every sample and list goes. Stored values are removed in the background, so this never blocks.
    pub fn unconfirm(&self) {
        self.shared.writes.fetch_add(1, Ordering::SeqCst);
        self.shared.disk.request_value_removal();
    }

    /// The warehouse did not know a table or column: confirm before the next local answer.
    pub fn doubt(&self) {
        self.shared.doubts.fetch_add(1, Ordering::SeqCst);
    }

    /// How many samples are held for all roles, and their weight in bytes.
    pub fn sample_usage(&self) -> (usize, u64) {
        self.shared.samples.usage()
    }
}
