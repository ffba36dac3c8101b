//! A Postgres proxy that answers AI agents' exploration from memory.
//!
//! The journey of one statement: [`server`] logs the client in and hands its bytes to a
//! [`session`], which cuts them into [`wire`] frames and reads the statement's shape with [`sql`].
//! [`route`] then decides. A question about the schema, or a small sample, is answered by the
//! [`engine`] from the role's [`store`]: its [`catalog`] snapshot and its [`profile`]s, which
//! [`refresh`] confirms when they are overdue. The [`scout`] schema offers the tools of [`explore`]
//! the same way. Anything else is relayed, as bytes, over a connection that [`upstream`] opens on
//! first need. Either way the [`audit`] log gets one record, which [`admin`] and [`cli`] report on.
//!
//! Each module uses only those declared before it, and none before `upstream` touches a socket.

pub mod config;

pub mod wire;

pub mod types;

pub mod sql;

pub mod catalog;

pub mod profile;

pub mod store;

pub mod explore;

pub mod engine;

pub mod audit;

pub mod scout;

pub mod route;

pub mod session;

pub mod upstream;

pub mod refresh;

pub mod server;

pub mod admin;

pub mod mcp;

pub mod cli;
