//! Profiles, samples and their freshness, against real Postgres.

#[path = "../support/mod.rs"]
mod support;

mod bench;
mod freshness;
mod key_lookups;
mod other_warehouses;
mod passes;
mod restarts;
mod retirement;
mod rules;
mod samples;
mod through_the_proxy;
mod writes;
