//! Connections to the warehouse.
//!
//! One [`Dialer`] serves both uses: a [`Connection`] whose raw frames are relayed to a client, and
//! an [`Upkeep`] connection for the proxy's own statements.

mod backoff;
mod certificate;
mod dial;
mod error;
mod hosts;
mod login;
pub mod reply;
mod stream;
mod tls;
mod upkeep;

pub use certificate::{end_point_hash, is_signed_with_rsa_pss};
pub use dial::{Canceller, Connection, Dialer};
pub use error::Error;
pub use hosts::find_host_at;
pub use stream::Stream;
pub use tls::cryptography;
pub use upkeep::{Answer, Query, Upkeep};
