//! Warehouse connections whose clients have left, kept for the same agent's next client.
//!
//! Many agents connect anew for each query. A login costs several round trips, and a new backend is
//! slow until its caches fill.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::warehouse::{RESET, Warehouse};
use super::{Shared, handshake};
use crate::audit::{Route, Statement};
use crate::config::Login;
use crate::session::{BackendState, Client};
use crate::upstream;

const MAX_SPARES: usize = 32;
/// A spare that takes longer to answer is given up for a new connection.
const RESET_TIMEOUT: Duration = Duration::from_secs(2);
const TOO_MANY_CONNECTIONS: &str = "53300";

#[derive(Default)]
pub struct Spares(Mutex<Vec<Spare>>);

struct Spare {
    key: Key,
    warehouse: Warehouse,
    expires: Instant,
    _offered: oneshot::Sender<()>,
}

#[derive(PartialEq, Eq)]
struct Key {
    agent: Arc<str>,
    role: Arc<str>,
    startup: Vec<(String, String)>,
}

impl Key {
    fn of(client: &Client) -> Self {
        let (agent, role) = (client.asker.agent.clone(), client.asker.role.clone());
        Self { agent, role, startup: client.startup.clone() }
    }
}

impl Spares {
    /// Returns once it has been taken, or closed as it would have been had its client stayed.
    pub async fn offer(&self, client: &Client, warehouse: Warehouse, idle_timeout: Duration) {
        let (expires, (_offered, withdrawn)) = (warehouse.last_used + idle_timeout, oneshot::channel());
        {
            let mut spares = self.0.lock();
            if spares.len() == MAX_SPARES {
                spares.remove(0);
            }
            spares.push(Spare { key: Key::of(client), warehouse, expires, _offered });
        }
        if timeout_at(expires, withdrawn).await.is_err() {
            self.0.lock().retain(|spare| spare.expires > expires);
        }
    }

    /// Returns whether there were any.
    pub fn close_all(&self) -> bool {
        !std::mem::take(&mut *self.0.lock()).is_empty()
    }

    fn take(&self, key: &Key) -> Option<Warehouse> {
        let mut spares = self.0.lock();
        let latest = spares.iter().rposition(|spare| spare.key == *key)?;
        Some(spares.remove(latest).warehouse)
    }
}

/// A spare if there is a good one, and otherwise a new connection. With `reads_state`, its backend's state is read.
pub async fn connect(
    shared: &Shared,
    client: Client,
    login: Login,
    reads_state: bool,
) -> Result<Warehouse, upstream::Error> {
    shared.router.stores.withdraw_confirmations().await;
    let (key, store) = (Key::of(&client), &client.asker.store);
    let origin = handshake::origin(&client.asker.agent, client.connection, client.address, &client.startup);
    let record = |sql: &str, reason| {
        shared.router.log.statement(&origin, &Statement::new(sql.as_bytes(), Route::Upkeep, reason));
    };
    let record_state_query = || record(BackendState::get_sql(), "reads a new connection's settings");
    while let Some(mut spare) = shared.spares.take(&key) {
        // The role's right to log in may have changed since.
        if !store.is_recent(&spare.opened) {
            continue;
        }
        record(RESET, "resets a spare connection");
        record_state_query();
        match timeout(RESET_TIMEOUT, spare.reset()).await {
            Ok(Ok(())) => return Ok(spare),
            _ => drop(shared.spares.close_all()),
        }
    }
    let opened = store.ticket();
    let connection = match shared.dialer.connect(&login, &client.startup).await {
        Err(error) if error.sqlstate() == TOO_MANY_CONNECTIONS && shared.spares.close_all() => {
            // The warehouse takes a moment to count them as gone.
            sleep(Duration::from_millis(100)).await;
            shared.dialer.connect(&login, &client.startup).await
        }
        connection => connection,
    };
    let mut warehouse = Warehouse::new(connection?, opened);
    if reads_state {
        record_state_query();
        warehouse.read_state().await?;
    }
    Ok(warehouse)
}
