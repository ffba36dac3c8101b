//! The frames of the Postgres protocol (manual section 55.7).
//!
//! Forwarded frames travel as bytes. Only what the proxy must understand, or say itself, is here.

pub mod backend;
mod field;
mod frame;
pub mod frontend;

pub use field::{Field, Format, Formats, Oid};
pub use frame::{Frame, HEADER, Header, frames};
