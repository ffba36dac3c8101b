//! Decides where a statement goes, and gives the local answer if there is one.
//!
//! [`Triage`] sets real queries aside. The rest try the replay cache, then the engine.

mod assumed_settings;
mod replay;
mod triage;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

pub use assumed_settings::obstacle;
use replay::{Entry, Key, Replay};
pub use triage::{Class, ENDS_TRANSACTION, Effect, Mentions, Names, Part, Peek, Subject, Triage, Use};

use crate::audit::{Log, Route};
use crate::catalog::has_clock_word;
use crate::config::Config;
use crate::engine::{self, Arguments, Budget, Context, Plan};
use crate::explore::Explorer;
use crate::scout::Scout;
use crate::store::{Reads, Stamp, Store, Stores};
use crate::types::{Declined, Eval, Need, Oid, Remedy, Settings, decline};
use crate::wire::Field;
use crate::wire::frontend::Bound;

pub const CATALOG: Reads = Reads { catalog: true, estimates: false, data: false, tools: false };
/// How much SQL text a catalog keeps plans for.
const PLANNED_BYTES: u64 = 256 << 10;

/// What all sessions share.
pub struct Router {
    pub config: Arc<Config>,
    pub stores: Arc<Stores>,
    pub explorer: Arc<Explorer>,
    pub log: Arc<Log>,
    replay: Replay,
}

/// An agent, and what is known for its warehouse role.
#[derive(Clone)]
pub struct Asker {
    pub agent: Arc<str>,
    pub role: Arc<str>,
    pub store: Arc<Store>,
}

/// One query, with its arguments.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub sql: &'a str,
    pub subject: Subject,
    pub declared: &'a [Oid],
    /// Absent if only a description is wanted, as for Parse.
    pub bound: Option<&'a Bound>,
    pub row_limit: Option<u32>,
    pub settings: &'a Settings,
    pub asked: Instant,
    pub explain: Explain<'a>,
}

/// Returns the route and reason that a statement would have in the asking session, without running it.
pub type Explain<'a> = &'a dyn Fn(&str, &Budget) -> Eval<(Route, String)>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub fields: Vec<Field>,
    /// Unknown for an answer of the warehouse's that no client had described.
    pub parameters: Option<Vec<Oid>>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub description: Arc<Description>,
    /// DataRow messages.
    pub rows: Bytes,
    pub count: u64,
    pub route: Route,
    pub reason: Cow<'static, str>,
    pub age: Option<Duration>,
}

/// A place in the replay cache for an answer that the warehouse is about to give.
pub struct Reservation {
    key: Key,
    reads: Reads,
    stamp: Stamp,
    generation: u64,
    pub largest: usize,
}

impl Description {
    pub fn without_parameters(fields: Vec<Field>) -> Self {
        Self { fields, parameters: Some(Vec::new()) }
    }
}

impl Answer {
    /// With no rows, from the session's own knowledge.
    pub fn bare(description: Arc<Description>, reason: &'static str) -> Self {
        Self { description, rows: Bytes::new(), count: 0, route: Route::Session, reason: reason.into(), age: None }
    }
}

impl Reservation {
    pub fn is_for_description(&self) -> bool {
        self.key.is_for_description()
    }
}

/// The plans of statements with parameters, which last as long as their catalog.
struct Plans(moka::sync::Cache<PlanKey, Arc<Plan>>);
type PlanKey = (Box<str>, Box<[Oid]>, Settings);

impl Router {
    pub fn new(config: Arc<Config>, stores: Arc<Stores>, explorer: Arc<Explorer>, log: Arc<Log>) -> Self {
        Self { replay: Replay::new(config.cache.replay_bytes), config, stores, explorer, log }
    }

    pub fn answer(&self, asker: &Asker, question: &Question, budget: &Budget) -> Eval<Answer> {
        self.with_context(asker, question, budget, |cx| {
            let key = Key::new(asker, question);
            let generation = cx.catalog.generation();
            if let Some(entry) = self.replay.get(&key).filter(|entry| entry.generation == generation) {
                let confirmed = confirm(question, cx, entry.reads)?;
                if confirmed.is_none_or(|(stamp, _)| stamp == entry.stamp) {
                    return Ok(Answer { age: confirmed.map(|(_, age)| age), ..entry.answer.clone() });
                }
            }
            let plan = plan(question, cx, question.bound.is_none_or(|bound| !bound.values.is_empty()))?;
            let reads = reads_of(question, &plan);
            let confirmed = confirm(question, cx, reads)?;
            let answer = Answer { age: confirmed.map(|(_, age)| age), ..execute(&plan, question, cx)? };
            if let Some((stamp, _)) = confirmed.filter(|_| !reads.tools) {
                self.replay.insert(key, Entry { answer: answer.clone(), reads, stamp, generation });
            }
            Ok(answer)
        })
    }

    /// For a catalog query that the engine declined, if the warehouse's answer can be kept.
    pub fn reserve(&self, asker: &Asker, question: &Question) -> Option<Reservation> {
        let Subject::Catalog { replayable: Some(estimates) } = question.subject else { return None };
        question.row_limit.is_none().then_some(())?;
        let mut parameters = question.bound.iter().flat_map(|bound| &bound.values).flatten();
        if parameters.any(|value| has_clock_word(value)) {
            return None;
        }
        let (catalog, reads) = (asker.store.catalog()?, Reads { estimates, ..CATALOG });
        let (stamp, _) = asker.store.check(&catalog, reads).ok()?;
        let (generation, largest) = (catalog.generation(), self.replay.largest);
        Some(Reservation { key: Key::new(asker, question), reads, stamp, generation, largest })
    }

    pub fn remember(&self, reservation: Reservation, description: Arc<Description>, rows: Bytes, count: u64) {
        let Reservation { key, reads, stamp, generation, largest: _ } = reservation;
        let reason = "the warehouse's earlier answer".into();
        let (rows, count) = if key.is_for_description() { Default::default() } else { (rows, count) };
        let answer = Answer { description, rows, count, route: Route::Catalog, reason, age: None };
        self.replay.insert(key, Entry { answer, reads, stamp, generation });
    }

    fn with_context<T>(
        &self,
        asker: &Asker,
        question: &Question,
        budget: &Budget,
        work: impl FnOnce(&Context) -> Eval<T>,
    ) -> Eval<T> {
        let Some(catalog) = asker.store.catalog() else {
            return Err(settle(
                question.subject,
                Declined::with("the catalog is not loaded yet", Remedy::Fetch(Need::Refresh)),
            ));
        };
        let explain = |sql: &str| (question.explain)(sql, budget);
        let tools = Scout { explorer: &self.explorer, log: &self.log, agent: &asker.agent, explain: &explain };
        let cx = Context { catalog: &catalog, settings: question.settings, store: &asker.store, tools: &tools, budget };
        // A fault in the engine costs one forwarded statement.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&cx)))
            .unwrap_or_else(|_| decline("pgscout failed on this statement"));
        outcome.map_err(|declined| settle(question.subject, declined))
    }
}

/// Fits a remedy to the subject: a tool cannot be forwarded, and a lookup fetches nothing.
fn settle(subject: Subject, declined: Declined) -> Declined {
    match (subject, declined.remedy()) {
        (Subject::Tool { .. }, Remedy::Forward) => Declined::with(
            format!("pgscout cannot run this query on its tools: {}", declined.reason()),
            Remedy::Refuse("0A000"),
        ),
        (Subject::Tool { .. }, _) => declined,
        (Subject::Lookup, Remedy::Fetch(_)) | (_, Remedy::Fetch(Need::Refresh)) => {
            Declined::new(declined.into_reason())
        }
        _ => declined,
    }
}

fn plan(question: &Question, cx: &Context, keep: bool) -> Eval<Arc<Plan>> {
    let prepare = || match engine::prepare(question.sql, question.declared, cx) {
        Ok(plan) => Ok(Arc::new(plan)),
        Err(declined) => {
            // The warehouse's answer can be kept only under a catalog that is confirmed.
            if let Subject::Catalog { replayable: Some(estimates) } = question.subject {
                confirm(question, cx, Reads { estimates, ..CATALOG })?;
            }
            Err(declined)
        }
    };
    if !keep {
        return prepare();
    }
    let plans = cx.catalog.derived(|_| {
        let plans = moka::sync::Cache::builder().max_capacity(PLANNED_BYTES);
        Plans(plans.weigher(|(sql, ..): &PlanKey, _| sql.len() as u32).build())
    });
    let key = (question.sql.into(), question.declared.into(), question.settings.clone());
    match plans.0.get(&key) {
        Some(plan) => Ok(plan),
        None => prepare().inspect(|plan| plans.0.insert(key, plan.clone())),
    }
}

fn reads_of(question: &Question, plan: &Plan) -> Reads {
    let reads = plan.reads();
    let reads = match question.subject {
        Subject::Tool { needs_catalog } => Reads { catalog: needs_catalog, tools: true, ..reads },
        _ => Reads { catalog: !plan.is_constant(), ..reads },
    };
    if question.bound.is_some() { reads } else { Reads { estimates: false, data: false, ..reads } }
}

/// `None` for an answer that is not to be kept, such as a ping's.
fn confirm(question: &Question, cx: &Context, reads: Reads) -> Eval<Option<(Stamp, Duration)>> {
    if !reads.catalog {
        return Ok(None);
    }
    let is_tool = matches!(question.subject, Subject::Tool { .. });
    match cx.store.check(cx.catalog, reads) {
        // What others have written since the question was asked need not show, so their writes cannot starve it.
        Err(_) if (is_tool || reads == CATALOG) && is_confirmed_since(question.asked, cx) => Ok(None),
        Err(declined)
            if is_tool && matches!(declined.remedy(), Remedy::Forward | Remedy::Fetch(Need::Confirmation)) =>
        {
            Err(Declined::with(declined.into_reason(), Remedy::Fetch(Need::Refresh)))
        }
        confirmed => confirmed.map(Some),
    }
}

fn is_confirmed_since(asked: Instant, cx: &Context) -> bool {
    let since = asked.elapsed();
    cx.store.age().is_some_and(|age| age < since)
        && cx.store.catalog().is_some_and(|latest| latest.generation() == cx.catalog.generation())
}

fn description_of(plan: &Plan) -> Arc<Description> {
    Arc::new(Description { fields: plan.fields().to_vec(), parameters: Some(plan.parameter_types().to_vec()) })
}

fn route_of(reads: Reads) -> Route {
    match reads {
        Reads { tools: true, .. } => Route::Tool,
        Reads { data: true, .. } => Route::Sample,
        Reads { catalog: true, .. } | Reads { estimates: true, .. } => Route::Catalog,
        _ => Route::Session,
    }
}

fn execute(plan: &Plan, question: &Question, cx: &Context) -> Eval<Answer> {
    let Some(Bound { values, value_formats, result_formats }) = question.bound else {
        return Ok(Answer { route: route_of(plan.reads()), ..Answer::bare(description_of(plan), "described") });
    };
    if values.len() != plan.parameter_types().len() || !result_formats.fits(plan.fields().len()) {
        return decline("the arguments do not fit the statement");
    }
    let (value_formats, result_formats) = (value_formats.clone(), result_formats.clone());
    let rows =
        match plan.execute(&Arguments { values, value_formats, result_formats, row_limit: question.row_limit }, cx) {
            Err(declined) if *declined.remedy() == Remedy::Background && plan.reads() == Reads::default() => {
                return decline("a long computation that reads no catalog");
            }
            rows => rows?,
        };
    let (description, route) = (description_of(plan), route_of(plan.reads()));
    Ok(Answer { description, rows: rows.frames, count: rows.count, route, reason: rows.reason, age: None })
}
