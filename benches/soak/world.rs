//! What the clients share: the right answers, counters that show staleness, and the score.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;

use crate::support::{Client, Reply, Site};

pub const MAX_AGE: Duration = Duration::from_secs(2);
pub const ROLES: [&str; 2] = ["agent", "intern"];

const TABLES: [&str; 8] = [
    "shop.orders",
    "shop.customers",
    "shop.countries",
    "hr.employees",
    "hr.notes",
    "web.api_keys",
    "finance.payments",
    "public.all_types",
];
/// Asked of each of those tables.
const ABOUT_A_TABLE: [&str; 4] = [
    "SELECT column_name, data_type FROM information_schema.columns WHERE table_schema || '.' || table_name = '{}'",
    "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = '{}'::regclass",
    "SELECT * FROM {} LIMIT 5",
    "SELECT count(*) FROM {}",
];
const OTHERS: [&str; 6] = [
    "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('shop', 'hr', 'web')",
    "SELECT DISTINCT channel FROM shop.orders",
    "SELECT DISTINCT tier FROM shop.customers",
    "SELECT * FROM shop.categories",
    "SELECT id FROM shop.orders WHERE id <= 1500",
    "SELECT channel, sum(total) FROM shop.orders GROUP BY channel",
];

/// A question whose answer never changes.
pub struct Fact {
    pub sql: String,
    /// Postgres' reply to each role, in each [`Form`].
    pub replies: [[Reply; 2]; 2],
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Simple,
    Binary,
}

impl Form {
    pub fn ask(self, client: &mut Client, sql: &str) -> Reply {
        match self {
            Self::Simple => client.query(sql),
            Self::Binary => client.extended(sql, &[], true),
        }
        .unordered()
    }
}

/// A number that only grows, kept in a row or in the catalog. Reading an old one shows a stale answer.
pub struct Counter {
    write: String,
    pub read: String,
    /// How long a change may go unseen.
    grace: Duration,
    /// The last number tried. One writer at a time holds it.
    attempt: Mutex<u64>,
    committed: Mutex<Vec<(Instant, u64)>>,
}

impl Counter {
    fn pair(table: &str, grace: Duration) -> [Self; 2] {
        let row = (format!("UPDATE soak.{table} SET n = {{}}"), format!("SELECT * FROM soak.{table}"));
        let comment = (
            format!("COMMENT ON TABLE soak.{table} IS '{{}}'"),
            format!("SELECT obj_description('soak.{table}'::regclass, 'pg_class')"),
        );
        let counter = |(write, read)| Self { write, read, grace, attempt: 0.into(), committed: Mutex::default() };
        [row, comment].map(counter)
    }

    pub fn advance<E>(&self, run: impl FnOnce(&str) -> Result<Reply, E>) -> Result<(), E> {
        let mut attempt = self.attempt.lock();
        *attempt += 1;
        run(&self.write.replace("{}", &attempt.to_string()))?;
        self.committed.lock().push((Instant::now(), *attempt));
        Ok(())
    }

    /// The least that a read which starts now may find.
    pub fn floor(&self) -> u64 {
        self.committed.lock().iter().rfind(|(when, _)| when.elapsed() >= self.grace).map_or(0, |(_, number)| *number)
    }
}

pub struct World<'a> {
    pub site: &'a Site,
    /// The proxy's.
    pub port: u16,
    pub facts: Vec<Fact>,
    /// Changed through the proxy.
    pub inside: [Counter; 2],
    /// Changed behind its back.
    pub outside: [Counter; 2],
    /// Grows when Postgres goes down and when it is back, so it is odd during an outage.
    epoch: AtomicU64,
    /// How often each check held, and how often not.
    score: Mutex<BTreeMap<&'static str, [u64; 2]>>,
    shown: Mutex<HashSet<String>>,
}

impl<'a> World<'a> {
    pub fn new(site: &'a Site, port: u16) -> Self {
        let mut clients = ROLES.map(|role| site.database.connect(role));
        let questions = TABLES.iter().flat_map(|table| ABOUT_A_TABLE.map(|sql| sql.replace("{}", table)));
        let fact = |sql: String| Fact {
            replies: clients.each_mut().map(|client| [Form::Simple, Form::Binary].map(|form| form.ask(client, &sql))),
            sql,
        };
        Self {
            site,
            port,
            facts: questions.chain(OTHERS.map(str::to_owned)).map(fact).collect(),
            inside: Counter::pair("inside", Duration::ZERO),
            outside: Counter::pair("outside", MAX_AGE),
            epoch: 0.into(),
            score: Mutex::default(),
            shown: Mutex::default(),
        }
    }

    pub fn restart(&self) {
        self.epoch.fetch_add(1, Ordering::SeqCst);
        self.site.database.server.restart().unwrap();
        self.epoch.fetch_add(1, Ordering::SeqCst);
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }

    /// Whether Postgres has been down at any time since `epoch`.
    pub fn had_outage_since(&self, epoch: u64) -> bool {
        epoch % 2 == 1 || epoch != self.epoch()
    }

    /// Scores a check, and shows each kind of failure once.
    pub fn check(&self, holds: bool, what: &'static str, evidence: impl FnOnce() -> String) {
        self.score.lock().entry(what).or_default()[usize::from(!holds)] += 1;
        if !holds {
            let fault = format!("FAULT, {what}: {:.600}", evidence());
            if self.shown.lock().insert(fault.replace(char::is_numeric, "")) {
                println!("{fault}");
            }
        }
    }

    pub fn checks(&self) -> u64 {
        self.score.lock().values().flatten().sum()
    }

    pub fn faults(&self) -> u64 {
        self.score.lock().values().map(|[_, failed]| failed).sum()
    }

    pub fn summary(&self) -> String {
        self.score
            .lock()
            .iter()
            .map(|(what, [held, failed])| format!("{held:8} held, {failed} failed: {what}"))
            .join("\n")
    }
}
