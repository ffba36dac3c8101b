//! Profiles one table.

use foldhash::HashMap;

use crate::catalog::{Attribute, Relation};
use crate::profile::{Policy, names};
use crate::refresh::probe::{Prober, Statistics};
use crate::store::{ColumnFinding, Findings, Probed};
use crate::types::{Oid, oid};
use crate::upstream::Error;

pub struct Study<'a> {
    pub relation: &'a Relation,
    pub policy: &'a Policy,
    pub statistics: &'a HashMap<(Oid, i16), Statistics>,
    /// False on metered billing.
    pub may_scan: bool,
}

impl Study<'_> {
    /// Adds to `findings` as it goes, so they are fit to be saved whenever this fails or is dropped.
    pub async fn run(&self, prober: &mut Prober<'_>, findings: &mut Findings) -> Result<(), Error> {
        let (relation, settings) = (self.relation, prober.settings);
        findings.estimated_rows = match relation.estimated_rows {
            None | Some(0) if self.policy.bar.is_none() => {
                unless_hopeless(prober.estimate_rows(relation, self.policy).await)?.flatten()
            }
            counted => counted,
        };
        let rows = findings.estimated_rows;
        let scans_up_to = |limit| self.may_scan && rows.is_some_and(|rows| rows <= limit);

        let settled = prober.store.settled_columns(relation.oid);
        let is_open =
            |attribute: &&Attribute| self.policy.may_probe(attribute) && !settled.contains(&attribute.field.name);
        let open = relation.attributes.iter().filter(is_open);
        let (analysed, unknown): (Vec<_>, Vec<_>) = open.partition(|attribute| self.statistics_of(attribute).is_some());
        let may_sample = scans_up_to(settings.max_rows_to_sample);
        for attribute in analysed {
            let null_fraction = self.statistics_of(attribute).map(|statistics| statistics.null_fraction);
            self.finish_column(prober, attribute, null_fraction, may_sample, findings).await?;
        }
        for group in unknown.chunks(settings.null_fraction_columns.max(1)) {
            if !may_sample {
                break;
            }
            let Some((seen, fractions)) = unless_hopeless(prober.null_fractions(relation, group).await)? else {
                findings.settled.extend(group.iter().map(|attribute| attribute.field.name.clone()));
                continue;
            };
            if seen < u64::from(settings.null_fraction_rows) {
                findings.estimated_rows = Some(seen);
            }
            for (place, null_fraction) in fractions.into_iter().enumerate() {
                self.finish_column(prober, group[place], null_fraction, true, findings).await?;
            }
        }

        findings.newest = match self.recency_column() {
            Some(attribute) if scans_up_to(settings.max_rows_for_newest) => {
                unless_hopeless(prober.newest(relation, attribute).await)?
            }
            // An older date would pass for one found today.
            _ => Some(None),
        };
        findings.finished = true;
        Ok(())
    }

    /// A column is saved only once all of its probes have finished.
    async fn finish_column(
        &self,
        prober: &mut Prober<'_>,
        attribute: &Attribute,
        null_fraction: Option<f32>,
        may_sample: bool,
        findings: &mut Findings,
    ) -> Result<(), Error> {
        let (max_values, rows) = (prober.settings.max_values, findings.estimated_rows.unwrap_or(0));
        let has_many =
            self.statistics_of(attribute).is_some_and(|known| known.distinct_values(rows) > max_values as f64);
        let probed = if !self.policy.may_list(self.relation, attribute) {
            Some(Probed::Withheld)
        } else if has_many {
            Some(Probed::Many(max_values + 1))
        } else if may_sample {
            unless_hopeless(prober.list(self.relation, attribute).await)?
        } else {
            Some(Probed::Withheld)
        };
        let name = &attribute.field.name;
        if probed.is_some() {
            findings.columns.insert(name.clone(), ColumnFinding { null_fraction, probed });
        }
        findings.settled.insert(name.clone());
        Ok(())
    }

    fn statistics_of(&self, attribute: &Attribute) -> Option<&Statistics> {
        self.statistics.get(&(self.relation.oid, attribute.field.column))
    }

    fn recency_column(&self) -> Option<&Attribute> {
        let is_date =
            |attribute: &&Attribute| matches!(attribute.field.type_oid, oid::DATE | oid::TIMESTAMP | oid::TIMESTAMPTZ);
        let dates =
            self.relation.attributes.iter().filter(is_date).filter(|attribute| self.policy.may_probe(attribute));
        let ranked = dates.filter_map(|attribute| Some((names::recency_rank(&attribute.field.name)?, attribute)));
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, attribute)| attribute)
    }
}

/// `None` for a probe that would fail again, so the table goes on without it. A lock or a lost
/// connection stays an error, which leaves the table to a later pass.
fn unless_hopeless<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    match outcome {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.is_timeout() || !error.is_passing() => Ok(None),
        Err(error) => Err(error),
    }
}
