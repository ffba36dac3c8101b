//! An inverted index over one source of text. Names, profiled values and learnings each have their
//! own, because they change at different times.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::words::{self, Term};
use crate::explore::View;
use crate::explore::learnings::Notes;
use crate::profile::{Distinct, Profiles};

/// Of a comment or value.
const MAX_WORDS: usize = 400;

/// Where in a table some text is, with a column's place or a learning's among the table's own.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Schema,
    Name,
    Description,
    Column(usize),
    ColumnDescription(usize),
    Value(usize, String),
    Learning(usize),
}

impl Source {
    fn weight(&self) -> f32 {
        match self {
            Self::Name => 3.0,
            Self::Description => 1.1,
            Self::Schema | Self::Column(_) => 1.0,
            Self::Value(..) | Self::Learning(_) => 0.7,
            Self::ColumnDescription(_) => 0.3,
        }
    }
}

/// The terms of one text.
pub struct Terms {
    /// In order, with glued words taken apart.
    pub parts: Vec<Term>,
    /// The glued words themselves.
    pub wholes: Vec<Term>,
}

impl Terms {
    pub fn all(&self) -> impl Iterator<Item = Term> {
        self.parts.iter().chain(&self.wholes).copied()
    }
}

pub struct Passage {
    pub source: Source,
    pub terms: Arc<Terms>,
}

pub struct Layer {
    /// For each table.
    pub passages: Vec<Vec<Passage>>,
    /// The tables that have a term, with its weighted frequency there.
    pub postings: HashMap<Term, Vec<(usize, f32)>>,
    /// Sorted, to find words by their beginning.
    pub vocabulary: BTreeMap<String, Term>,
}

impl Layer {
    /// `known` holds the words that glued names may be made of.
    pub fn of_catalog(view: &View, known: &HashSet<String>) -> Self {
        let mut builder = Builder::new(view, known);
        for (at, table) in view.tables.iter().enumerate() {
            builder.add(at, Source::Name, &table.name);
            builder.add(at, Source::Schema, &table.schema);
            table.comment.iter().for_each(|comment| builder.add(at, Source::Description, comment));
            for (place, column) in table.columns.iter().enumerate() {
                builder.add(at, Source::Column(place), &column.name);
                column.comment.iter().for_each(|comment| builder.add(at, Source::ColumnDescription(place), comment));
                for label in column.enum_labels.as_deref().unwrap_or_default() {
                    builder.add(at, Source::Value(place, label.clone()), label);
                }
            }
        }
        builder.layer
    }

    pub fn of_values(view: &View, profiles: &Profiles) -> Self {
        let known = HashSet::default();
        let mut builder = Builder::new(view, &known);
        for (at, table) in view.tables.iter().enumerate() {
            let Some(profile) = profiles.get(&table.oid) else { continue };
            let columns = table.columns.iter().enumerate();
            for (place, column) in columns.filter(|(_, of)| of.enum_labels.is_none() && of.type_name != "boolean") {
                if let Some(Distinct::All { values, .. }) =
                    profile.columns.get(&column.name).and_then(|profile| profile.distinct.as_ref())
                {
                    values.iter().for_each(|value| builder.add(at, Source::Value(place, value.clone()), value));
                }
            }
        }
        builder.layer
    }

    pub fn of_learnings(view: &View, notes: &Notes) -> Self {
        let known = HashSet::default();
        let mut builder = Builder::new(view, &known);
        for at in 0..view.tables.len() {
            for (place, note) in notes.about(at).enumerate() {
                builder.add(at, Source::Learning(place), &note.learning.insight);
                builder.add(at, Source::Learning(place), &note.learning.context);
            }
        }
        builder.layer
    }
}

struct Builder<'a> {
    layer: Layer,
    known: &'a HashSet<String>,
    /// Column names and values repeat from table to table.
    seen: HashMap<(&'a str, bool), Arc<Terms>>,
}

impl<'a> Builder<'a> {
    fn new(view: &View, known: &'a HashSet<String>) -> Self {
        let passages = view.tables.iter().map(|_| Vec::new()).collect();
        let layer = Layer { passages, postings: HashMap::default(), vocabulary: BTreeMap::new() };
        Self { layer, known, seen: HashMap::default() }
    }

    /// Tables must come in order.
    fn add(&mut self, table: usize, source: Source, text: &'a str) {
        let is_name = matches!(source, Source::Name | Source::Column(_));
        let terms = self.seen.entry((text, is_name)).or_insert_with(|| {
            let mut term =
                |word: &str| *self.layer.vocabulary.entry(word.to_owned()).or_insert_with_key(|word| words::term(word));
            let mut terms = Terms { parts: Vec::new(), wholes: Vec::new() };
            for word in words::words(text).take(MAX_WORDS) {
                match is_name.then(|| words::unglue(&word, self.known)).flatten() {
                    Some(parts) => {
                        terms.wholes.push(term(&word));
                        terms.parts.extend(parts.into_iter().map(&mut term));
                    }
                    None => terms.parts.push(term(&word)),
                }
            }
            Arc::new(terms)
        });
        for term in terms.all().unique() {
            let postings = self.layer.postings.entry(term).or_default();
            match postings.last_mut() {
                Some((last, frequency)) if *last == table => *frequency += source.weight(),
                _ => postings.push((table, source.weight())),
            }
        }
        self.layer.passages[table].push(Passage { source, terms: terms.clone() });
    }
}
