//! What a pass did.

use std::fmt;
use std::time::Duration;

/// What a sync did for one role. `Display` is the line that `pgscout sync` prints.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub role: String,
    /// Tables, views and the like in the role's catalog.
    pub relations: usize,
    pub profiled: usize,
    /// Skipped, because they were profiled within `profile.reprofile_after`.
    pub recent: usize,
    /// Stopped by a lock or a lost connection.
    pub failed: usize,
    /// Not finished within `profile.budget`.
    pub left: usize,
    pub took: Duration,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { role, relations, profiled, recent, failed, left, took } = self;
        write!(f, "{role}: {relations} relations in the catalog, {profiled} profiled in {:.1} s", took.as_secs_f64())?;
        let others =
            [(recent, "profiled recently"), (failed, "locked or unreachable"), (left, "left for the next pass")];
        others.iter().filter(|(count, _)| **count > 0).try_for_each(|(count, state)| write!(f, ", {count} {state}"))
    }
}
