//! What a search says of each table it found.

use std::cmp::Reverse;

use foldhash::HashSet;
use itertools::Itertools;

use super::graph::Graph;
use super::layer::{Layer, Passage, Source};
use super::query::Query;
use super::words::Term;
use crate::explore::describe::{Facts, abridged, in_quotes, shortened};
use crate::explore::{View, yaml};

/// With no more results than this, describing them saves the call that would come next.
const MAX_DESCRIBED: usize = 3;
/// Otherwise the columns that every table has would bury the rest.
const MAX_COLUMNS: usize = 5;
const MAX_LEARNINGS: usize = 3;

#[derive(Debug)]
pub struct Hit {
    /// The schema and name. `None` in the one hit that says nothing matched.
    pub table: Option<(String, String)>,
    /// From 0 to 1. It compares the hits of one search only.
    pub score: f64,
    pub matched: String,
    pub detail: String,
}

impl Hit {
    pub(super) fn nothing(view: &View, query: &Query) -> Self {
        let words = query.words.iter().map(|word| word.text.as_str()).take(8);
        let nearest = view.nearest_tables(&words.chain([query.text]).collect_vec(), 5);
        let mut detail =
            format!("No table, column or description matches {}.", yaml::quoted(&shortened(query.text, 100)));
        if !nearest.is_empty() {
            detail += &format!(" Nearest table names: {}.", nearest.join(", "));
        }
        detail += " Data values, such as a customer's name, live in rows and not in the schema. If this is one, \
            do not rephrase the search: find the table that would hold it, and query that.";
        Self { table: None, score: 0.0, matched: "nothing".to_owned(), detail }
    }
}

pub fn explain(
    facts: &Facts,
    layers: &[&Layer],
    graph: &Graph,
    terms: &HashSet<Term>,
    ranked: &[(usize, f64)],
) -> Vec<Hit> {
    let hit = |&(at, score): &(usize, f64)| {
        let table = &facts.view.tables[at];
        let mut reasons = reasons(facts, at, layers.iter().flat_map(|layer| &layer.passages[at]), terms);
        let joined = ranked.iter().filter(|(other, _)| graph.neighbours[at].binary_search(other).is_ok());
        let joined = abridged(joined.map(|&(other, _)| facts.view.tables[other].qualified()), 4);
        reasons.extend((!joined.is_empty()).then(|| format!("joins {joined}")));
        Hit {
            table: Some((table.schema.clone(), table.name.clone())),
            score: (score * 1e4).round() / 1e4,
            matched: if reasons.is_empty() { "meaning".to_owned() } else { reasons.join("; ") },
            detail: if ranked.len() <= MAX_DESCRIBED { facts.in_full(at) } else { facts.in_brief(at) },
        }
    };
    ranked.iter().map(hit).collect()
}

fn reasons<'a>(
    facts: &Facts,
    at: usize,
    passages: impl Iterator<Item = &'a Passage>,
    terms: &HashSet<Term>,
) -> Vec<String> {
    let table = &facts.view.tables[at];
    let overlap = |passage: &Passage| passage.terms.all().filter(|term| terms.contains(term)).count();
    let matching = passages.map(|passage| (overlap(passage), &passage.source)).filter(|(overlap, _)| *overlap > 0);
    let sources = matching.sorted_by_key(|(overlap, _)| Reverse(*overlap)).map(|(_, source)| source).collect_vec();

    let wholes = [(Source::Name, "name"), (Source::Description, "description"), (Source::Schema, "schema")];
    let wholes = wholes.into_iter().filter(|(source, _)| sources.contains(&source)).map(|(_, label)| label.to_owned());
    let columns = sources.iter().filter_map(|source| match source {
        Source::Column(column) => Some((*column, String::new())),
        Source::ColumnDescription(column) => Some((*column, " (description)".to_owned())),
        Source::Value(column, value) => Some((*column, format!(" = {}", in_quotes(&shortened(value, 100))))),
        _ => None,
    });
    let columns = columns.unique_by(|(column, _)| *column).take(MAX_COLUMNS);
    let columns = columns.map(|(column, how)| format!("{}{how}", table.columns[column].sql_name)).join(", ");
    let learnings =
        sources.iter().filter_map(|source| if let Source::Learning(nth) = source { Some(*nth) } else { None });
    let learnings = learnings.unique().take(MAX_LEARNINGS).filter_map(|nth| facts.notes.about(at).nth(nth));
    let columns = (!columns.is_empty()).then(|| format!("columns: {columns}"));
    wholes.chain(columns).chain(learnings.map(|note| format!("learning: {}", note.to_yaml()))).collect()
}
