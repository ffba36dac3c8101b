//! Totals since the proxy started, for metrics. They are kept even when the log is off.

use std::sync::Arc;

use super::{ByRoute, Statement, micros};

/// The upper bounds of the latency histogram's buckets. One more bucket holds the rest.
pub const LATENCY_BOUNDS_US: [u64; 13] =
    [25, 100, 250, 1_000, 2_500, 10_000, 25_000, 100_000, 250_000, 1_000_000, 2_500_000, 10_000_000, 60_000_000];

#[derive(Clone, Default)]
pub struct Counters {
    pub agents: foldhash::HashMap<Arc<str>, ByRoute<Traffic>>,
    /// Statements in each bucket alone.
    pub latency: ByRoute<[u64; LATENCY_BOUNDS_US.len() + 1]>,
    pub logins: u64,
    /// Not by agent, since anyone can make up a name.
    pub refused_logins: u64,
    pub mismatches: u64,
    pub queued_bytes: u64,
    pub written_bytes: u64,
    pub failed_writes: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub statements: u64,
    pub errors: u64,
    pub rows: u64,
    pub bytes: u64,
    pub duration_us: u64,
}

impl Counters {
    pub(super) fn count(&mut self, agent: &Arc<str>, statement: &Statement) {
        let routes = match self.agents.get_mut(agent) {
            Some(routes) => routes,
            None => self.agents.entry(agent.clone()).or_default(),
        };
        let duration = micros(statement.duration);
        let traffic = &mut routes[statement.route as usize];
        traffic.statements += 1;
        traffic.errors += u64::from(statement.sqlstate.is_some());
        traffic.rows = traffic.rows.saturating_add(statement.rows);
        traffic.bytes = traffic.bytes.saturating_add(statement.bytes);
        traffic.duration_us = traffic.duration_us.saturating_add(duration);
        self.latency[statement.route as usize][LATENCY_BOUNDS_US.partition_point(|&bound| bound < duration)] += 1;
        self.mismatches += u64::from(statement.observed.as_ref().is_some_and(|observed| observed.mismatch.is_some()));
    }

    /// Recorded, and not yet in a file.
    pub fn unwritten_bytes(&self) -> u64 {
        self.queued_bytes - self.written_bytes
    }
}
