//! Puts one query to the engine and to Postgres.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use pgscout::audit::Log;
use pgscout::engine::{self, Arguments, Budget, Context, Plan, Rows, Signature, Tools};
use pgscout::refresh::Refresher;
use pgscout::store::Stores;
use pgscout::types::{Eval, Remedy, Settings, Value, decline};
use pgscout::upstream::Dialer;
use pgscout::wire::{Format, Formats};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::support::{self, Client, Database, Message, Reply, message};

/// The tests only read, so they share one profiled warehouse.
static WAREHOUSE: LazyLock<Warehouse> = LazyLock::new(Warehouse::start);

struct Warehouse {
    database: Database,
    runtime: Runtime,
    refresher: Arc<Refresher>,
    stores: Arc<Stores>,
    _state: TempDir,
}

impl Warehouse {
    fn start() -> Self {
        let (database, state, runtime) = (Database::isolated(), TempDir::new().unwrap(), Runtime::new().unwrap());
        let config = Arc::new(support::config(database.port(), &database.name, state.path(), "max_age: 24h"));
        let (stores, dialer) = (Stores::new(config.clone()), Dialer::new(&config.warehouse.target).unwrap());
        let refresher = Refresher::new(config.clone(), stores.clone(), dialer, Log::open(&config).unwrap());
        for agent in config.agents.values() {
            runtime.block_on(refresher.start(&agent.warehouse, Arc::new(|_, _, _| {}))).unwrap();
        }
        runtime.block_on(refresher.settled());
        Self { database, runtime, refresher, stores, _state: state }
    }
}

struct NoTools;

impl Tools for NoTools {
    fn signature(&self, _: &str) -> Option<&'static Signature> {
        None
    }

    fn call(&self, _: &str, _: &[Value], _: &Context) -> Eval<Vec<Vec<Value>>> {
        decline("no such tool")
    }
}

/// How far a query settles its own result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fixed {
    Order,
    Rows,
    /// Other rows would be as right, but not another number of them.
    Count,
    /// Only the description, and that there is no error.
    Shape,
}

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub sql: &'a str,
    /// In text format, of types to be inferred.
    pub parameters: &'a [&'a str],
    pub binary: bool,
    pub fixed: Fixed,
}

impl<'a> Question<'a> {
    pub fn plain(sql: &'a str) -> Self {
        Self { sql, parameters: &[], binary: false, fixed: Fixed::Rows }
    }
}

pub struct Oracle {
    role: &'static str,
    postgres: Client,
    settings: Settings,
    /// Makes each attempt's budget.
    pub budget: fn() -> Budget,
}

impl Oracle {
    pub fn new(role: &'static str) -> Self {
        let postgres = WAREHOUSE.database.connect_with(role, &[("jit", "off"), ("statement_timeout", "20s")]);
        Self { role, postgres, settings: Settings::default(), budget: || Budget::background(Arc::default()) }
    }

    pub fn version(&self) -> u32 {
        WAREHOUSE.stores.of(self.role).catalog().unwrap().version() / 10_000
    }

    /// The engine's answer, after fetching what it asks for.
    pub fn answer(&self, question: Question) -> Eval<(Plan, Rows)> {
        let store = WAREHOUSE.stores.of(self.role);
        let values: Vec<_> = question.parameters.iter().map(|&text| Some(Bytes::from(text.to_owned()))).collect();
        let mut fetched = Vec::new();
        loop {
            let (catalog, budget) = (store.catalog().unwrap(), (self.budget)());
            let cx = Context {
                catalog: &catalog,
                settings: &self.settings,
                store: &store,
                tools: &NoTools,
                budget: &budget,
            };
            let result_formats = Formats::all(if question.binary { Format::Binary } else { Format::Text });
            let arguments = Arguments { values: &values, result_formats, ..Arguments::default() };
            let answer = engine::prepare(question.sql, &[], &cx)
                .and_then(|plan| plan.execute(&arguments, &cx).map(|rows| (plan, rows)));
            match answer.as_ref().map_err(|declined| declined.remedy()) {
                Err(Remedy::Fetch(need)) if !fetched.contains(need) => {
                    WAREHOUSE.runtime.block_on(WAREHOUSE.refresher.fulfil(&store, need.clone(), &self.settings));
                    fetched.push(need.clone());
                }
                _ => return answer,
            }
        }
    }

    pub fn expected(&mut self, question: Question) -> Reply {
        let values: Vec<_> = question.parameters.iter().map(|value| Some(value.as_bytes())).collect();
        self.postgres.exchange(&[
            message::parse("", question.sql, &[]),
            message::describe_statement(""),
            message::bind_with("", "", &[], &values, &[question.binary.into()]),
            message::execute("", 0),
            message::sync(),
        ])
    }

    /// Declines as the engine does, or else says what is wrong with its answer, if anything.
    pub fn fault(&mut self, question: Question) -> Eval<Option<String>> {
        let (plan, rows) = self.answer(question)?;
        let expected = self.expected(question);
        if let Some(notice) = expected.error().or(expected.notices().pop()) {
            return Ok(Some(format!("Postgres says: {}", notice.message)));
        }
        let fields =
            plan.fields().iter().map(|f| (f.name.clone(), f.table, f.column, f.type_oid, f.type_len, f.type_mod));
        let columns =
            expected.columns().into_iter().map(|c| (c.name, c.table, c.number, c.type_oid, c.size, c.modifier));
        let types: Vec<u8> = plan.parameter_types().iter().flat_map(|oid| oid.to_be_bytes()).collect();
        let inferred = expected.messages.iter().find(|message| message.tag == b't').unwrap().body[2..].to_vec();

        let mut frames = &rows.frames[..];
        let got = Reply { messages: (0..rows.count).map(|_| Message::read(&mut frames).unwrap()).collect() };
        let [got, wanted] = [got, expected].map(|reply| {
            let mut rows = reply.raw_rows();
            match question.fixed {
                Fixed::Order => {}
                Fixed::Rows => rows.sort(),
                Fixed::Count => rows.fill(Vec::new()),
                Fixed::Shape => rows.clear(),
            }
            let cell = |cell: Option<Vec<u8>>| cell.map(|bytes| bytes.escape_ascii().to_string());
            rows.into_iter().map(|row| row.into_iter().map(cell).collect::<Vec<_>>()).collect::<Vec<_>>()
        });
        Ok(difference("column", &fields.collect::<Vec<_>>(), &columns.collect::<Vec<_>>())
            .or(difference("parameter types", &[types], &[inferred]))
            .or(difference("row", &got, &wanted)))
    }
}

fn difference<T: PartialEq + std::fmt::Debug>(what: &str, got: &[T], wanted: &[T]) -> Option<String> {
    let place = (0..got.len().max(wanted.len())).find(|&place| got.get(place) != wanted.get(place))?;
    Some(format!(
        "{what} {place}: got {:?} of {}, expected {:?} of {}",
        got.get(place),
        got.len(),
        wanted.get(place),
        wanted.len()
    ))
}
