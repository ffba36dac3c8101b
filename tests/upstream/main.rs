//! Connections to the warehouse: logins, encryption, and the proxy's own statements.

#[path = "../support/mod.rs"]
mod support;

mod encryption;
mod impostors;
mod logins;
mod server;
mod upkeep;
