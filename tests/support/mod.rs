//! What the integration tests and the benchmark share. Everything here blocks, and panics on failure.
//!
//! ```text
//! #[path = "../support/mod.rs"]
//! mod support;
//!
//! let rig = Rig::start("limits: {max_rows: 50}");       // client -> proxy -> relay -> Postgres
//! let (mut proxied, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
//! let (reply, local) = rig.ask(&mut proxied, "SELECT * FROM shop.orders LIMIT 5");
//! reply.assert_same(&direct.query("SELECT * FROM shop.orders LIMIT 5"));
//! assert!(local);
//! ```
//!
//! - [`Database`]: a private copy of the warehouse in `fixtures/`, on a Postgres that the whole test
//!   binary shares. Roles and the commit position belong to the server, so a test that changes roles,
//!   restarts Postgres, or needs "nothing has committed" takes [`Database::isolated`].
//! - The roles are `agent` (the owner), `intern` (restricted) and `postgres`. A password is `ROLE-pw`.
//! - [`Postgres`]: the server itself, with `restart`, `configure`, `authorise`, `write` and `standby`.
//! - [`Client`], [`message`] and [`Reply`]: a raw client that keeps messages as they were sent.
//! - [`Relay`]: counts what reaches the warehouse, and can sleep or add delay.
//! - [`PgBouncer`]: a connection pooler, in any pool mode.
//! - [`Rig`]: a proxy in this process. [`config`] gives its settings alone, for tests of one layer.
//! - [`pgscout`] and [`Served`]: the real binary. [`Site`] gives it a settings file and a warehouse.

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part of this module")]

mod binary;
mod client;
mod database;
pub mod message;
mod pgbouncer;
mod relay;
mod reply;
mod rig;
mod site;

use std::time::{Duration, Instant};

pub use binary::{Served, output_of, pgscout};
pub use client::Client;
pub use database::Database;
pub use message::Message;
pub use pgbouncer::PgBouncer;
pub use pgscout::cli::demo::Postgres;
pub use relay::Relay;
pub use reply::{Column, Notice, Reply};
pub use rig::{Rig, config, settings};
pub use site::Site;

/// How long anything is waited for before a test fails. Generous, since machines can be busy.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `holds` does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
