//! One pass: a few workers go through the tables, under one deadline.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::join_all;
use tokio::time::{Instant, timeout_at};

use super::Subject;
use super::table::Study;
use crate::catalog::Catalog;
use crate::profile::{Rendering, Sample};
use crate::refresh::Progress;
use crate::refresh::probe::{Prober, Statistics};
use crate::refresh::role::Role;
use crate::store::Findings;
use crate::types::{Oid, Settings};
use crate::upstream::{Error, Upkeep};

const TABLES_PER_STATISTICS_QUERY: usize = 200;
/// Keeps the deadline within what a clock can hold.
const LONGEST_BUDGET: Duration = Duration::from_secs(365 * 24 * 3600);

pub struct Pass<'a> {
    shared: Shared<'a>,
    /// One for each worker, opened on first use.
    connections: Vec<Option<Upkeep>>,
}

struct Shared<'a> {
    role: &'a Role,
    catalog: &'a Catalog,
    may_scan: bool,
    progress: &'a Progress,
    started: Instant,
    deadline: Instant,
}

/// The tables of one stage, and what became of them.
struct Queue<'a> {
    subjects: &'a [Subject<'a>],
    taken: AtomicUsize,
    done: AtomicUsize,
    failed: AtomicUsize,
}

impl<'a> Queue<'a> {
    fn new(subjects: &'a [Subject<'a>]) -> Self {
        Self { subjects, taken: 0.into(), done: 0.into(), failed: 0.into() }
    }

    fn next(&self) -> Option<Subject<'a>> {
        self.subjects.get(self.taken.fetch_add(1, Relaxed)).copied()
    }

    fn ended(&self) -> usize {
        self.done.load(Relaxed) + self.failed.load(Relaxed)
    }

    fn count(&self, relation: &str, outcome: Result<(), Error>) {
        // The warehouse's own words can quote a row, so they stay out of the log.
        let outcome =
            outcome.inspect_err(|error| tracing::debug!("a probe of {relation} met SQLSTATE {}", error.sqlstate()));
        (if outcome.is_ok() { &self.done } else { &self.failed }).fetch_add(1, Relaxed);
    }
}

impl<'a> Pass<'a> {
    pub fn new(role: &'a Role, catalog: &'a Catalog, may_scan: bool, progress: &'a Progress) -> Self {
        let (settings, started) = (&role.config.profile, Instant::now());
        let deadline = started + settings.budget.min(LONGEST_BUDGET);
        let connections = (0..settings.workers.max(1)).map(|_| None).collect();
        Self { shared: Shared { role, catalog, may_scan, progress, started, deadline }, connections }
    }

    /// Samples are cheap and what agents ask for first, so no slow probe comes before them. They
    /// take half of the budget at most. Tells whether every table had its turn.
    pub async fn sample(&mut self, subjects: &[Subject<'_>]) -> bool {
        let (shared, queue) = (&self.shared, Queue::new(subjects));
        let mut workers = Vec::new();
        for connection in &mut self.connections {
            workers.push(shared.sample_tables(connection, &queue));
        }
        timeout_at(shared.started + (shared.deadline - shared.started) / 2, join_all(workers)).await.ok();
        queue.ended() == subjects.len()
    }

    /// Tells how many tables were finished, and how many failed. An error means that none was begun.
    pub async fn study(&mut self, subjects: &[Subject<'_>]) -> Result<(usize, usize), Error> {
        let (shared, queue) = (&self.shared, Queue::new(subjects));
        if !subjects.is_empty() {
            shared.report(&queue);
        }
        let Ok(statistics) = timeout_at(shared.deadline, shared.statistics(&mut self.connections[0], subjects)).await
        else {
            return Ok((0, 0));
        };
        let statistics = statistics?;
        let mut workers = Vec::new();
        for connection in &mut self.connections {
            workers.push(shared.study_tables(connection, &queue, &statistics));
        }
        join_all(workers).await;
        Ok((queue.done.load(Relaxed), queue.failed.load(Relaxed)))
    }
}

impl Shared<'_> {
    async fn prober<'c>(&'c self, connection: &'c mut Option<Upkeep>) -> Result<Prober<'c>, Error> {
        let Role { store, pool, config, .. } = self.role;
        connection.take_if(|upkeep| !upkeep.is_ready());
        let upkeep = match connection {
            Some(upkeep) => upkeep,
            None => connection.insert(pool.open_for_profiler().await?),
        };
        Ok(Prober { upkeep, store, catalog: self.catalog, settings: &config.profile, deadline: Some(self.deadline) })
    }

    fn report(&self, queue: &Queue) {
        let task = format!("Profiling {}'s tables", self.role.store.role());
        (self.progress)(&task, queue.ended() as u64, queue.subjects.len() as u64);
    }

    /// False once the warehouse's catalog has moved on, and with it perhaps what may be read.
    fn is_current(&self) -> bool {
        let store = &self.role.store;
        !store.is_outdated() && store.catalog().is_some_and(|latest| latest.generation() == self.catalog.generation())
    }

    async fn sample_tables(&self, connection: &mut Option<Upkeep>, queue: &Queue<'_>) {
        let (store, settings) = (&self.role.store, &self.role.config.profile);
        while let Some((relation, policy)) = queue.next().filter(|_| self.is_current()) {
            let rendering = Rendering::new(self.catalog, &Settings::default(), relation);
            let columns = Sample::list_readable_columns(relation);
            let is_wanted = policy.sample_bar().is_none()
                && !policy.sensitive
                && relation.estimated_rows.is_none_or(|rows| rows <= settings.max_rows_to_sample)
                && store.wants_sample(relation, &rendering, &columns);
            let mut outcome = Ok(());
            if is_wanted {
                let Ok(mut prober) = self.prober(connection).await else { return };
                let fetched = prober.sample(relation, &columns, settings.sample_rows, &rendering).await;
                outcome = fetched.map(|fetched| store.keep_sample(self.catalog, relation, fetched, false));
            }
            queue.count(&relation.name, outcome);
        }
    }

    async fn statistics(
        &self,
        connection: &mut Option<Upkeep>,
        subjects: &[Subject<'_>],
    ) -> Result<HashMap<(Oid, i16), Statistics>, Error> {
        let tables: Vec<Oid> = subjects.iter().map(|(relation, _)| relation.oid).collect();
        let mut statistics = HashMap::default();
        for tables in tables.chunks(TABLES_PER_STATISTICS_QUERY) {
            match self.prober(connection).await?.statistics(tables).await {
                Ok(found) => statistics.extend(found),
                // A role that may not read `pg_stats` is profiled by probes alone.
                Err(error) if !error.is_passing() => break,
                Err(error) => return Err(error),
            }
        }
        Ok(statistics)
    }

    async fn study_tables(
        &self,
        connection: &mut Option<Upkeep>,
        queue: &Queue<'_>,
        statistics: &HashMap<(Oid, i16), Statistics>,
    ) {
        while queue.taken.load(Relaxed) < queue.subjects.len() && Instant::now() < self.deadline && self.is_current() {
            // A worker that cannot connect leaves its share to the others.
            let Ok(Ok(mut prober)) = timeout_at(self.deadline, self.prober(connection)).await else { return };
            let Some((relation, policy)) = queue.next() else { return };
            let study = Study { relation, policy, statistics, may_scan: self.may_scan };
            let mut findings = Findings::default();
            let outcome = timeout_at(self.deadline, study.run(&mut prober, &mut findings)).await;
            self.role.store.record(self.catalog, relation.oid, policy.shape, findings);
            let Ok(outcome) = outcome else { return };
            queue.count(&relation.name, outcome);
            self.report(queue);
            // A table whose statistics say all there is to say never waits for the warehouse.
            tokio::task::coop::consume_budget().await;
        }
    }
}
