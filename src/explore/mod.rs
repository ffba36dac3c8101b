//! Search, descriptions, the schema as a prompt, learnings and hints.
//!
//! Every tool works from a [`View`], which holds only what one role may read, so none can show more.

mod describe;
pub mod hints;
mod learnings;
mod names;
mod schema;
mod search;
mod view;
mod yaml;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use describe::Description;
pub use learnings::{Learning, Note, Saved};
pub use search::{Hit, Mode};
pub use view::{Column, Link, Table, View};

use crate::catalog::Catalog;
use crate::config::Config;
use crate::profile::{Part, Profiles, TableProfile};
use crate::store::Store;
use describe::Facts;
use learnings::{Book, Notes, Shelf};
use search::{Embedder, Searcher};

/// Why a tool did not do as asked, in words that tell an agent what to do instead.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    OverLimit(String),
    #[error("there is no learning {0}; scout.learnings lists them")]
    NoSuchLearning(i64),
    #[error("learning {0} was saved by another agent, and only its author can forget it")]
    NotTheAuthor(i64),
    #[error("the learnings could not be written: {0}")]
    Disk(#[from] std::io::Error),
}

impl Refusal {
    pub fn sqlstate(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "22023",
            Self::OverLimit(_) => "54000",
            Self::NoSuchLearning(_) => "42704",
            Self::NotTheAuthor(_) => "42501",
            Self::Disk(_) => "58030",
        }
    }

    fn unless_within(what: &str, text: &str, limit: usize) -> Result<(), Self> {
        match text.chars().nth(limit) {
            Some(_) => Err(Self::OverLimit(format!("the {what} is longer than {limit} characters"))),
            None => Ok(()),
        }
    }
}

/// What the tools share across roles: the model and the learnings.
pub struct Explorer {
    shelf: Shelf,
    embedder: Arc<Embedder>,
}

/// What is worked out once for each generation of a role's catalog, and freed with it.
struct Prepared {
    view: View,
    notes: Mutex<Option<(Arc<Book>, Arc<Notes>)>>,
    searcher: OnceLock<Searcher>,
}

impl Prepared {
    fn slot(catalog: &Catalog) -> Arc<OnceLock<Arc<Self>>> {
        catalog.derived(|_| OnceLock::new())
    }

    fn of(catalog: &Catalog) -> Arc<Self> {
        let build = || Arc::new(Self { view: View::of(catalog), notes: Mutex::default(), searcher: OnceLock::new() });
        Self::slot(catalog).get_or_init(build).clone()
    }

    fn notes(&self, book: Arc<Book>) -> Arc<Notes> {
        let mut cached = self.notes.lock();
        cached.take_if(|(of, _)| !Arc::ptr_eq(of, &book));
        cached.get_or_insert_with(|| (book.clone(), Arc::new(Notes::new(&book, &self.view)))).1.clone()
    }
}

impl Explorer {
    /// Fails, and leaves the file alone, if the learnings are damaged or of a newer format.
    pub fn open(config: &Config) -> anyhow::Result<Arc<Self>> {
        let embedder = Embedder::new(&config.search, config.state_dir.join("cache"));
        Ok(Arc::new(Self { shelf: Shelf::open(&config.state_dir)?, embedder }))
    }

    /// Whether [`Explorer::guide`] returns at once. Otherwise it first reads every relation.
    pub fn is_warm(&self, catalog: &Catalog) -> bool {
        Prepared::slot(catalog).get().is_some()
    }

    pub fn guide<'a>(&'a self, catalog: &Catalog, store: &'a Store) -> Guide<'a> {
        let prepared = Prepared::of(catalog);
        let notes = prepared.notes(self.shelf.book());
        Guide {
            explorer: self,
            store,
            prepared,
            notes,
            profiles: store.profiles(),
            is_confirmed: store.is_within_max_age(),
        }
    }
}

/// The tools for one role, at one moment.
pub struct Guide<'a> {
    explorer: &'a Explorer,
    store: &'a Store,
    prepared: Arc<Prepared>,
    notes: Arc<Notes>,
    profiles: Arc<Profiles>,
    is_confirmed: bool,
}

impl Guide<'_> {
    pub fn view(&self) -> &View {
        &self.prepared.view
    }

    fn facts(&self) -> Facts<'_> {
        Facts {
            view: self.view(),
            profiles: &self.profiles,
            notes: &self.notes,
            now: jiff::Timestamp::now(),
            is_confirmed: self.is_confirmed,
        }
    }

    pub fn profile(&self, table: &Table) -> Option<&TableProfile> {
        self.facts().profile(table)
    }

    /// An estimate.
    pub fn rows(&self, table: &Table) -> Option<u64> {
        self.facts().rows(table)
    }

    pub fn profiled_tables(&self) -> usize {
        self.view().tables.iter().filter(|table| self.profiles.contains_key(&table.oid)).count()
    }

    /// Best first, or one hit without a table. Takes milliseconds, and the first call starts the model loading.
    pub fn search(&self, query: &str, max_results: i64) -> Result<Vec<Hit>, Refusal> {
        let request = search::Request::new(query, max_results)?;
        let searcher = self.prepared.searcher.get_or_init(|| Searcher::new(self.view(), &self.explorer.embedder));
        Ok(searcher.search(&request, &self.facts(), &self.profiles, &self.notes))
    }

    pub fn search_mode(&self) -> Mode {
        self.prepared.searcher.get().map_or_else(|| self.explorer.embedder.mode(), Searcher::mode)
    }

    /// One description for each name, in order. A table whose values were dropped is profiled again in the background.
    pub fn describe(&self, names: &[&str]) -> Result<Vec<Description>, Refusal> {
        let descriptions = self.facts().describe(names)?;
        descriptions.iter().filter_map(|description| description.oid).for_each(|oid| self.store.request_profile(oid));
        Ok(descriptions)
    }

    /// The description of the table at `index` in the view. Unlike [`Guide::describe`], it starts no profiling.
    pub fn format_table(&self, index: usize) -> String {
        self.facts().in_full(index)
    }

    /// When the list of `column` was read, if it may be outdated.
    pub fn get_list_time_if_outdated(&self, table: &Table, column: &Column) -> Option<jiff::Timestamp> {
        self.profile(table)?.get_time_if_outdated(&Part::List(column.name.clone()), self.is_confirmed)
    }

    /// YAML of at most `budget` characters.
    pub fn schema(&self, budget: usize) -> String {
        schema::render(&self.facts(), budget)
    }

    /// Those that the role may see, oldest first.
    pub fn learnings(&self) -> &[Note] {
        self.notes.all()
    }

    /// Returns once the learning is on disk.
    pub fn save_learning(&self, agent: &str, insight: &str, context: &str) -> Result<Saved, Refusal> {
        self.explorer.shelf.save(self.view(), agent, insight, context)
    }

    pub fn forget_learning(&self, agent: &str, id: i64) -> Result<Arc<Learning>, Refusal> {
        self.explorer.shelf.forget(self.view(), agent, id)
    }
}
