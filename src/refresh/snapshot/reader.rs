//! Reads many parts in few round trips, and carries on past those that fail.

use std::sync::Arc;

use itertools::Itertools;

use super::request::Request;
use super::table::TableBuilder;
use crate::catalog::{Load, Parts};
use crate::upstream::{Error, Query, Upkeep};
use crate::wire::Formats;

pub const REASON: &str = "read the catalog";
const PARTS_AT_ONCE: usize = 24;

/// How to get back to a usable state before each part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// Also lets go of the last part's locks, so a snapshot never holds up a user's DDL for long.
    Savepoint,
    /// Outside a transaction nothing is needed.
    None,
}

#[derive(Default)]
pub struct Outcome {
    /// Without those that failed for a passing reason, such as a lock.
    pub parts: Parts,
    /// Of a part that a snapshot cannot do without.
    pub essential_error: Option<Error>,
    pub passing_error: Option<Error>,
}

/// `progress` is told how many parts each round trip has dealt with.
pub async fn read(
    upkeep: &mut Upkeep,
    mut requests: &[Request],
    recovery: Recovery,
    mut progress: impl FnMut(usize) + Send,
) -> Result<Outcome, Error> {
    let mut outcome = Outcome::default();
    while !requests.is_empty() {
        let batch = &requests[..requests.len().min(PARTS_AT_ONCE)];
        let (mut done, error) = round_trip(upkeep, batch, recovery, &mut outcome.parts).await;
        match (error, batch.get(done)) {
            (None, None) => {}
            (Some(error @ Error::Server { .. }), Some(failed)) if !error.sqlstate().starts_with("57P") => {
                outcome.note(failed, error);
                done += 1;
            }
            (Some(error), _) => return Err(error),
            (None, Some(_)) => return Err(std::io::Error::other("the warehouse left a query unanswered").into()),
        }
        requests = &requests[done..];
        progress(done);
    }
    Ok(outcome)
}

impl Outcome {
    fn note(&mut self, failed: &Request, error: Error) {
        let source = failed.source;
        tracing::debug!("cannot read {}: {error}", source.name);
        // An object in the wrong state, such as a wrapper without a handler, stays so until the catalog changes.
        let is_passing = error.is_passing() && error.sqlstate() != "55000";
        if !is_passing {
            self.parts.insert(source.name, None);
        }
        if matches!(source.load, Load::Core | Load::Essential) {
            self.essential_error.get_or_insert(error);
        } else if is_passing {
            self.passing_error.get_or_insert(error);
        }
    }
}

/// How many parts were finished, and what stopped the next.
async fn round_trip(
    upkeep: &mut Upkeep,
    batch: &[Request],
    recovery: Recovery,
    parts: &mut Parts,
) -> (usize, Option<Error>) {
    let plain = |sql| Query { sql, parameters: &[], result_formats: Formats::default(), reason: REASON };
    let parameters = batch.iter().map(|request| [request.parameter.as_deref()]).collect_vec();
    let mut queries = Vec::new();
    for (request, parameter) in batch.iter().zip(&parameters) {
        let parameters = &parameter[..usize::from(request.parameter.is_some())];
        queries.extend((recovery == Recovery::Savepoint).then(|| plain("ROLLBACK TO part")));
        queries.push(Query { parameters, result_formats: request.formats(), ..plain(&request.sql) });
        // Its row shows that the part is whole, even if that has no rows or a later one fails.
        queries.push(plain("SELECT 1"));
    }
    let stride = queries.len() / batch.len();
    let (mut builder, mut done) = (TableBuilder::default(), 0);
    let outcome = upkeep.pipeline(&queries, |index, fields, cells| match batch.get(done) {
        Some(request) if (index + 1) % stride == 0 => {
            parts.insert(request.source.name, std::mem::take(&mut builder).finish(request).map(Arc::new));
            done += 1;
        }
        _ => builder.push(fields, cells),
    });
    let error = outcome.await.err();
    (done, error)
}
