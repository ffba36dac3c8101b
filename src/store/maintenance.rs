//! Keeps the cache's files up to date in the background, so that no connection thread waits for the disk.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{MissedTickBehavior, interval};

use super::Store;

const EXPIRY_INTERVAL: Duration = Duration::from_hours(1);

impl Store {
    /// Removes values after a write, saves changed profiles and expires old values. It never
    /// returns, and never contacts the warehouse.
    pub async fn maintain_files(self: Arc<Self>) {
        let mut expiry = interval(EXPIRY_INTERVAL);
        expiry.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let store = self.clone();
            let task = tokio::select! {
                biased;
                () = self.shared.disk.removal_request.notified() => spawn_blocking(move || {
                    store.shared.disk.remove_values();
                    Ok(())
                }),
                () = self.save_request.notified() => spawn_blocking(move || store.save_profiles()),
                _ = expiry.tick() => spawn_blocking(move || store.expire_values(EXPIRY_INTERVAL)),
            };
            if let Ok(Err(error)) = task.await {
                tracing::warn!("cannot save the profiles of {}: {error}", self.role);
            }
        }
    }

    /// Has [`Store::maintain_files`] save the profiles.
    pub fn request_save(&self) {
        self.save_request.notify_one();
    }
}
