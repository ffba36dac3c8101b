//! Functions, operators, casts and value formats, compared with a real Postgres.

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod codecs;
mod dialects;
mod generated;
mod listed;
mod oracle;
mod proxied;

/// A number from the environment, for a longer or another run.
fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
