//! Asks the engine, and asks Postgres only what the engine answered, so that a call which would keep
//! Postgres busy for minutes can be tried too.

use std::sync::{Arc, LazyLock};

use pgscout::audit::Log;
use pgscout::catalog::Catalog;
use pgscout::engine::{self, Arguments, Budget, Context, Signature, Tools};
use pgscout::refresh::{Progress, snapshot};
use pgscout::store::{Store, Stores};
use pgscout::types::{Eval, Settings, Value, decline};
use pgscout::upstream::{Dialer, Upkeep};
use pgscout::wire::{Format, Formats};

use crate::support::{self, Client, Database, Message};

const SET_UP: &str = "
    CREATE TYPE public.mood AS ENUM ('low', 'high');
    ALTER TYPE public.mood ADD VALUE 'fine' BEFORE 'high';
    CREATE FUNCTION public.reverse(varchar) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT ''own'''";

/// The tests only read, so they share one database and one snapshot of it.
static SNAPSHOT: LazyLock<(Database, Catalog, Arc<Store>)> = LazyLock::new(|| {
    let (database, state_dir) = (Database::new(), tempfile::tempdir().unwrap());
    database.run(SET_UP);
    let config = Arc::new(support::config(database.port(), &database.name, state_dir.path(), ""));
    let (catalog, _) = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (dialer, log) = (Dialer::new(&config.warehouse.target).unwrap(), Log::open(&config).unwrap());
        let mut upkeep = Upkeep::open(&dialer, &config.agents["agent"].warehouse, "test", log).await.unwrap();
        let progress: Progress = Arc::new(|_, _, _| {});
        snapshot::take(&mut upkeep, &progress).await.unwrap()
    });
    (database, catalog, Stores::new(config).of("agent"))
});

struct NoTools;

impl Tools for NoTools {
    fn signature(&self, _: &str) -> Option<&'static Signature> {
        None
    }

    fn call(&self, _: &str, _: &[Value], _: &Context) -> Eval<Vec<Vec<Value>>> {
        decline("no such tool")
    }
}

pub fn context<'a>(catalog: &'a Catalog, settings: &'a Settings, budget: &'a Budget) -> Context<'a> {
    Context { catalog, settings, store: &SNAPSHOT.2, tools: &NoTools, budget }
}

pub struct Oracle {
    pub warehouse: Client,
    settings: Settings,
    asked: usize,
    answered: usize,
    wrong: Vec<String>,
}

impl Oracle {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(startup: &[(&str, &str)]) -> Self {
        let mut settings = Settings::default();
        startup.iter().for_each(|(name, value)| settings.set(name, Some(value)));
        Self {
            warehouse: SNAPSHOT.0.connect_with("agent", startup),
            settings,
            asked: 0,
            answered: 0,
            wrong: Vec::new(),
        }
    }

    pub fn version(&self) -> u32 {
        SNAPSHOT.1.version() / 10_000
    }

    /// Gives the engine's reason if it declined. A wrong answer is kept for [`Oracle::finish`].
    pub fn compare(&mut self, sql: &str, binary: bool) -> Eval<()> {
        let budget = Budget::background(Arc::default());
        let cx = context(&SNAPSHOT.1, &self.settings, &budget);
        self.asked += 1;
        let plan = engine::prepare(sql, &[], &cx)?;
        let result_formats = Formats::all(if binary { Format::Binary } else { Format::Text });
        let frames = plan.execute(&Arguments { result_formats, ..Arguments::default() }, &cx)?.frames;
        self.answered += 1;

        let reply = self.warehouse.extended(sql, &[], binary);
        let rows: Vec<u8> =
            reply.messages.iter().filter(|message| message.tag == b'D').flat_map(Message::bytes).collect();
        let fields: Vec<_> =
            plan.fields().iter().map(|field| (field.name.clone(), field.type_oid, field.type_mod)).collect();
        let columns: Vec<_> =
            reply.columns().into_iter().map(|column| (column.name, column.type_oid, column.modifier)).collect();
        let (got, expected) = match reply.error().or(reply.notices().pop()) {
            Some(error) => (frames.escape_ascii().to_string(), error.message),
            None if fields != columns => (format!("{fields:?}"), format!("{columns:?}")),
            None => (frames.escape_ascii().to_string(), rows.escape_ascii().to_string()),
        };
        self.wrong.extend((got != expected).then(|| format!("{sql}\n    got      {got}\n    expected {expected}")));
        Ok(())
    }

    /// Nothing was wrong, and at least this share was answered.
    #[track_caller]
    pub fn finish(self, share: f64) {
        println!("{} of {} answered, {} wrong", self.answered, self.asked, self.wrong.len());
        assert!(self.wrong.is_empty(), "wrong answers:\n{}", self.wrong.join("\n"));
        assert!(self.answered as f64 >= share * self.asked as f64, "too few were answered");
    }
}
