//! Runs each job once, however many clients wait for it, and to its end even if they all leave.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

pub struct Flights<K>(Arc<Mutex<HashMap<K, Flight>>>);

#[derive(Clone)]
pub struct Flight(watch::Receiver<bool>);

impl Flight {
    /// Waits for the job, and tells whether it succeeded.
    pub async fn landed(mut self) -> bool {
        self.0.wait_for(|&succeeded| succeeded).await.is_ok()
    }
}

impl<K: Clone + Eq + Hash + Send + 'static> Flights<K> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Calls `start` only if no job with this key is under way.
    pub fn launch<F>(&self, key: K, start: impl FnOnce() -> F) -> Flight
    where
        F: Future<Output = bool> + Send + 'static,
    {
        let mut flights = self.0.lock();
        if let Some(flight) = flights.get(&key) {
            return flight.clone();
        }
        let (outcome, receiver) = watch::channel(false);
        flights.insert(key.clone(), Flight(receiver.clone()));
        drop(flights);

        let entry = Entry { flights: Self(self.0.clone()), key };
        let job = start();
        tokio::spawn(async move {
            let succeeded = job.await;
            // A waiter that wakes and wants another run must not find this one.
            drop(entry);
            outcome.send_replace(succeeded);
        });
        Flight(receiver)
    }

    pub async fn all_landed(&self) {
        while let Some(flight) = self.any() {
            flight.landed().await;
        }
    }

    fn any(&self) -> Option<Flight> {
        self.0.lock().values().next().cloned()
    }
}

/// Frees the key even if the job panics.
struct Entry<K: Eq + Hash> {
    flights: Flights<K>,
    key: K,
}

impl<K: Eq + Hash> Drop for Entry<K> {
    fn drop(&mut self) {
        self.flights.0.lock().remove(&self.key);
    }
}
