//! Exponential backoff for logins that the warehouse rejects.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::Error;

const INITIAL_DELAY: Duration = Duration::from_secs(1);
const MAX_DELAY: Duration = Duration::from_secs(10);
const MAX_REJECTIONS: u64 = 1000;

/// A digest of everything that a login sends. A client whose own start-up parameters cause a rejection
/// therefore delays no other client, and a new password is tried at once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LoginKey([u8; 32]);

impl LoginKey {
    pub fn new<'a>(startup_message: &[u8], passwords: impl Iterator<Item = Option<&'a str>>) -> Self {
        let mut digest = Sha256::new_with_prefix(startup_message);
        for password in passwords {
            digest.update(password.unwrap_or_default());
            digest.update([0]);
        }
        Self(digest.finalize().into())
    }
}

pub struct LoginBackoff {
    rejections: moka::sync::Cache<LoginKey, Arc<Mutex<Rejection>>>,
}

struct Rejection {
    sqlstate: String,
    message: String,
    delay: Duration,
    retry_time: Instant,
}

impl LoginBackoff {
    pub fn new() -> Self {
        Self { rejections: moka::sync::Cache::new(MAX_REJECTIONS) }
    }

    /// Repeats the warehouse's error until the delay has elapsed. The next caller then gets the one
    /// retry, and the delay doubles.
    pub fn check_login(&self, key: LoginKey) -> Result<(), Error> {
        let Some(rejection) = self.rejections.get(&key) else { return Ok(()) };
        let mut rejection = rejection.lock();
        if Instant::now() < rejection.retry_time {
            return Err(Error::Server { sqlstate: rejection.sqlstate.clone(), message: rejection.message.clone() });
        }
        rejection.delay = (rejection.delay * 2).min(MAX_DELAY);
        rejection.retry_time = Instant::now() + rejection.delay;
        Ok(())
    }

    /// Records the result of a login. `error` is `None` if the login succeeded.
    pub fn record_login(&self, key: LoginKey, error: Option<&Error>) {
        match error {
            Some(error @ Error::Server { sqlstate, message }) if error.is_login_rejection() => {
                let delay = self.rejections.get(&key).map_or(INITIAL_DELAY, |rejection| rejection.lock().delay);
                let retry_time = Instant::now() + delay;
                let rejection = Rejection { sqlstate: sqlstate.clone(), message: message.clone(), delay, retry_time };
                self.rejections.insert(key, Arc::new(Mutex::new(rejection)));
            }
            _ => self.rejections.invalidate(&key),
        }
    }

    pub fn clear(&self) {
        self.rejections.invalidate_all();
    }
}
