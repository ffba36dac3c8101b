//! What agents have found out about the warehouse, kept for the next one.

mod judge;
mod shelf;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use shelf::{Book, Saved, Shelf};

use super::{View, yaml};

#[derive(Debug, Serialize, Deserialize)]
pub struct Learning {
    pub id: i64,
    pub insight: String,
    pub context: String,
    /// The agent that saved it, and that agent's warehouse role.
    pub author: String,
    pub role: String,
    pub saved_at: jiff::Timestamp,
    #[serde(flatten)]
    scope: Scope,
}

/// What a learning names, by name, so that it outlives a table being dropped and made again.
#[derive(Debug, Serialize, Deserialize)]
struct Scope {
    tables: Vec<Subject>,
    /// Tables that it may name in passing. They limit who sees it, but it is not shown with them.
    mentions: Vec<Subject>,
    /// Being able to read those tables does not show that another role may know this.
    role_only: bool,
}

#[derive(Debug, Serialize, Deserialize)]
struct Subject {
    schema: String,
    table: String,
    columns: Vec<String>,
}

/// A learning as one role sees it.
pub struct Note {
    pub learning: Arc<Learning>,
    /// The tables and columns it is about that no longer exist.
    pub gone: Vec<String>,
    tables: Vec<usize>,
}

impl Learning {
    /// The tables it is about.
    pub fn tables(&self) -> String {
        self.scope.tables.iter().map(|subject| format!("{}.{}", subject.schema, subject.table)).join(", ")
    }
}

impl Note {
    /// `None` if the role may not see it. Nothing says who could read what is gone, so a learning
    /// that names such a thing is left to its author's role.
    fn new(learning: &Arc<Learning>, view: &View) -> Option<Self> {
        let (scope, mut gone, mut tables) = (&learning.scope, Vec::new(), Vec::new());
        let mut is_shared = !scope.role_only;
        let about = scope.tables.iter().map(|subject| (subject, true));
        for (subject, is_about) in about.chain(scope.mentions.iter().map(|subject| (subject, false))) {
            let name = || format!("{}.{}", subject.schema, subject.table);
            let mut missing = Vec::new();
            match view.entry(&subject.schema, &subject.table) {
                Some(entry) if subject.columns.iter().any(|name| entry.unreadable_columns.contains(name)) => {
                    return None;
                }
                Some(entry) => {
                    let table = &view.tables[entry.table?];
                    is_shared &= !table.row_security;
                    let dropped =
                        subject.columns.iter().filter(|name| table.columns.iter().all(|of| of.name != **name));
                    missing.extend(dropped.map(|column| format!("{}.{column}", name())));
                    tables.extend(entry.table.filter(|_| is_about));
                }
                None => missing.push(name()),
            }
            is_shared &= missing.is_empty();
            gone.extend(missing.into_iter().filter(|_| is_about));
        }
        (is_shared || learning.role == view.role).then(|| Self { learning: learning.clone(), gone, tables })
    }

    /// Quoted and attributed, so that a model reads it as another's claim and not as an instruction.
    pub(super) fn to_yaml(&self) -> String {
        let Learning { id, author, insight, .. } = &*self.learning;
        let gone = if self.gone.is_empty() { String::new() } else { format!(", gone: {}", yaml::list(&self.gone)) };
        format!("{{id: {id}, by: {}, said: {}{gone}}}", yaml::scalar(author), yaml::quoted(insight))
    }
}

/// The learnings that one role may see.
#[derive(Default)]
pub struct Notes {
    all: Vec<Note>,
    by_table: HashMap<usize, Vec<usize>>,
}

impl Notes {
    pub fn new(book: &Book, view: &View) -> Self {
        let all = book.learnings.iter().filter_map(|learning| Note::new(learning, view)).collect_vec();
        let mut by_table = HashMap::<_, Vec<_>>::default();
        for (at, note) in all.iter().enumerate() {
            note.tables.iter().unique().for_each(|&table| by_table.entry(table).or_default().push(at));
        }
        Self { all, by_table }
    }

    pub fn all(&self) -> &[Note] {
        &self.all
    }

    /// Oldest first.
    pub fn about(&self, table: usize) -> impl DoubleEndedIterator<Item = &Note> {
        self.by_table.get(&table).into_iter().flatten().map(|&at| &self.all[at])
    }
}
