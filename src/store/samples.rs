//! Which samples a role has, may fetch, and may keep.

use std::sync::Arc;

use super::sample_pool::Held;
use super::{Mark, State, Store, needs};
use crate::catalog::{Catalog, Dialect, Relation, RelationKind};
use crate::profile::{Rendering, Sample};
use crate::types::{Cells, Eval, Need, Settings, decline};

const MAX_SAMPLE_BYTES: u64 = 8 << 20;

/// On an unknown engine, any other setting might change which rows a session sees.
const NEUTRAL_SETTINGS: &[&str] = &[
    "application_name",
    "client_encoding",
    "datestyle",
    "extra_float_digits",
    "intervalstyle",
    "search_path",
    "statement_timeout",
    "timezone",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// Any this many rows, or all if there are fewer.
    Rows(u32),
    Whole,
}

/// A sample as it comes from the warehouse.
pub struct Fetched {
    pub sample: Arc<Sample>,
    pub rendering: Rendering,
    pub mark: Mark,
}

impl Store {
    /// A sample that has at least `columns`, which are ascending attribute numbers. Declines with a
    /// need for those columns alone when the rows may be fetched now that an agent has asked.
    /// Samples are never combined, since two statements need not return the same rows.
    pub fn sample(
        &self,
        catalog: &Catalog,
        settings: &Settings,
        relation: &Relation,
        wanted: Wanted,
        columns: &[i16],
    ) -> Eval<Arc<Sample>> {
        let state = self.state.read();
        let Some(policy) = state.holding(catalog)?.policies.get(relation.oid) else {
            return decline("not a user relation");
        };
        if wanted == Wanted::Rows(0) && policy.bar.is_none() && is_surely_readable(&state, catalog, relation) {
            let attributes = Sample::select_attributes(relation, columns);
            return Ok(Arc::new(Sample::new(&attributes, 0, false, |_, _| Cells::from_iter([]))));
        }
        if let Some(reason) = policy.sample_bar() {
            return decline(format!("no sample of {}.{} is kept: {reason}", relation.schema, relation.name));
        }
        let rendering = Rendering::new(catalog, settings, relation);
        if catalog.dialect() != Dialect::Postgres && !is_default(catalog, settings, relation, &rendering) {
            return decline("samples of this warehouse are kept for its default settings only");
        }

        let is_sufficient = |sample: &Sample| {
            let has_rows = sample.whole || matches!(wanted, Wanted::Rows(rows) if rows as usize <= sample.table.rows);
            has_rows && sample.has_columns(columns.iter().copied())
        };
        if let Some(sample) = self.shared.samples.get(&self.role, relation.oid, &rendering, is_sufficient) {
            return Ok(sample);
        }
        let most = self.shared.config.profile.sample_rows;
        let rows = match wanted {
            Wanted::Rows(rows) if rows <= most && relation.kind == RelationKind::View => rows,
            Wanted::Rows(rows) if rows <= most => most,
            _ if self.may_be_small(&state, relation) => most,
            _ => return decline("more rows than a sample holds"),
        };
        Err(needs("no sample is held", Need::Sample { relation: relation.oid, rows, columns: columns.to_vec() }))
    }

    /// Whether [`Wanted::Whole`] could be met, now or after a fetch. Runs for forwarded queries too.
    pub fn may_hold_whole(&self, relation: &Relation) -> bool {
        let state = self.state.read();
        let policy = state.snapshot.as_ref().and_then(|snapshot| snapshot.policies.get(relation.oid));
        policy.is_some_and(|policy| policy.sample_bar().is_none()) && self.may_be_small(&state, relation)
    }

    pub(super) fn may_be_small(&self, state: &State, relation: &Relation) -> bool {
        self.shared.samples.is_whole(&self.role, relation.oid).unwrap_or_else(|| {
            let rows = state.profiles.rows(relation);
            relation.kind != RelationKind::View
                && rows.is_none_or(|rows| rows <= u64::from(self.shared.config.profile.sample_rows))
        })
    }

    /// The most that one sample may weigh, so that a table of large values cannot push out all others.
    pub fn sample_limit(&self) -> u64 {
        MAX_SAMPLE_BYTES.min(self.shared.config.cache.sample_bytes / 4)
    }

    /// Whether a sample that no agent has asked for is worth fetching.
    pub fn wants_sample(&self, relation: &Relation, rendering: &Rendering, columns: &[i16]) -> bool {
        let samples = &self.shared.samples;
        samples.room() > self.sample_limit() && !samples.has(&self.role, relation.oid, rendering, columns)
    }

    /// Keeps a sample, unless its fetch raced with an invalidation or there is no room.
    pub fn keep_sample(&self, catalog: &Catalog, relation: &Relation, fetched: Fetched, asked: bool) {
        let Fetched { sample, rendering, mark } = fetched;
        let bytes = sample.table.heap_bytes() as u64;
        let mut state = self.state.write();
        if !self.admits(&state, catalog, &mark) {
            return;
        }
        let held = Held { sample, rendering, mark, bytes, used: 0 };
        state.data_version += u64::from(self.shared.samples.insert(&self.role, relation.oid, held, asked));
    }
}

/// A view can fail on its owner's privileges, and a standby refuses unlogged tables.
fn is_surely_readable(state: &State, catalog: &Catalog, relation: &Relation) -> bool {
    let is_logged = || catalog.by_oid("pg_class", relation.oid).is_some_and(|row| row.text("relpersistence") == "p");
    let on_primary = state.confirmed.and_then(|mark| mark.position).is_some_and(|position| !position.standby);
    catalog.dialect() == Dialect::Postgres && relation.kind != RelationKind::View && (on_primary || is_logged())
}

fn is_default(catalog: &Catalog, settings: &Settings, relation: &Relation, rendering: &Rendering) -> bool {
    settings.iter().all(|(name, _)| NEUTRAL_SETTINGS.contains(&name))
        && *rendering == Rendering::new(catalog, &Settings::default(), relation)
}
