//! Finds the tables that a word or a whole question is about.
//!
//! Each [`Layer`] says where the query's words are, the model says what it is near in meaning, and
//! [`rank`] weighs the two.

mod bert;
mod embedder;
mod graph;
mod hit;
mod layer;
mod model;
mod query;
mod rank;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Bound;
use std::sync::Arc;

use candle_core::{Device, Tensor};
use foldhash::HashSet;
use itertools::Itertools;
use parking_lot::Mutex;

pub use embedder::Embedder;
pub use hit::Hit;

use super::describe::{Facts, shortened};
use super::learnings::Notes;
use super::{Refusal, Table, View};
use crate::profile::Profiles;
use embedder::{Embedded, Outcome};
use graph::Graph;
use layer::Layer;
use query::Query;
use rank::Evidence;
use words::Term;

const MAX_QUERY_CHARS: usize = 2000;
const MAX_RESULTS: usize = 50;
/// BM25's k1 and b.
const SATURATION: f32 = 1.2;
const LENGTH_NORMALISATION: f32 = 0.5;
/// What a longer word counts for when the query has only its beginning.
const PREFIX_SHARE: f32 = 0.7;
const MAX_COMPLETIONS: usize = 20;
/// In bytes.
const ENDING: usize = 3;
const SHORTEST_ROOT: usize = 7;
/// The cosine from which a word of the catalog counts as related to one of the query, and the one
/// from which it counts in full.
const RELATED: (f32, f32) = (0.35, 0.78);
const MAX_RELATED: usize = 5;
/// The cosine at which meaning alone admits a table, and the stricter one beside a literal match.
const MEANING_ALONE: (f32, f32) = (0.3, 0.45);
/// A name or a code that the model has never seen is still a little near something. So a query with
/// no word in the catalog needs this cosine with a table, or a word that counts for this share.
const MEANS_SOMETHING: (f32, f32) = (0.38, 0.45);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// By keyword until the vectors are ready.
    Indexing,
    Semantic,
    Keyword,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Indexing => "indexing",
            Self::Semantic => "semantic",
            Self::Keyword => "keyword",
        }
    }
}

pub struct Request<'a> {
    query: &'a str,
    max_results: usize,
}

impl<'a> Request<'a> {
    pub fn new(query: &'a str, max_results: i64) -> Result<Self, Refusal> {
        Refusal::unless_within("query", query, MAX_QUERY_CHARS)?;
        if query.trim().is_empty() {
            return Err(Refusal::Invalid("the query is empty; give a few words or a whole question".to_owned()));
        }
        match usize::try_from(max_results) {
            Ok(max_results @ 1..) => Ok(Self { query: query.trim(), max_results: max_results.min(MAX_RESULTS) }),
            _ => Err(Refusal::Invalid("max_results must be at least 1".to_owned())),
        }
    }
}

/// A layer, built again only when what it was built from has been replaced.
struct Latest<T>(Mutex<Option<(Arc<T>, Arc<Layer>)>>);

impl<T> Latest<T> {
    fn get(&self, source: &Arc<T>, build: impl FnOnce(&T) -> Layer) -> Arc<Layer> {
        let mut latest = self.0.lock();
        latest.take_if(|(of, _)| !Arc::ptr_eq(of, source));
        latest.get_or_insert_with(|| (source.clone(), Arc::new(build(source)))).1.clone()
    }
}

/// The indexes over one view.
pub struct Searcher {
    catalog: Layer,
    values: Latest<Profiles>,
    learnings: Latest<Notes>,
    graph: Graph,
    /// The words of table and column names.
    known: HashSet<String>,
    /// For each table, the frequency at which a term scores half of what it can.
    half_saturation: Vec<f32>,
    /// A vector for each table, and then for each of `embedded_words`.
    outcome: Arc<Outcome>,
    embedded_words: Vec<Term>,
}

/// What the model makes of a query.
struct Reading {
    /// With each table.
    cosines: Vec<f32>,
    /// For each word, the nearest terms and what they count for.
    related: Vec<Vec<(Term, f32)>>,
}

impl Searcher {
    pub fn new(view: &View, embedder: &Arc<Embedder>) -> Self {
        let columns = view.tables.iter().flat_map(|table| &table.columns).map(|column| &column.name);
        let names = view.tables.iter().flat_map(|table| [&table.schema, &table.name]).chain(columns);
        let known: HashSet<String> = names.unique().flat_map(|name| words::words(name)).collect();
        let catalog = Layer::of_catalog(view, &known);

        let mut lengths = vec![0.0; view.tables.len()];
        catalog.postings.values().flatten().for_each(|&(at, frequency)| lengths[at] += f64::from(frequency));
        let mean = lengths.iter().sum::<f64>().max(1.0) / lengths.len() as f64;
        let normalised = |length: &f64| SATURATION * (1.0 + LENGTH_NORMALISATION * ((length / mean) as f32 - 1.0));

        let is_meaningful = |word: &str| known.contains(word) && word.len() > 2 && !word.starts_with(char::is_numeric);
        let (texts, embedded_words): (Vec<_>, _) = catalog
            .vocabulary
            .iter()
            .filter(|(word, _)| is_meaningful(word))
            .map(|(word, &term)| (word.clone(), term))
            .unzip();
        Self {
            outcome: embedder.start(view.tables.iter().map(sentence).chain(texts).collect()),
            embedded_words,
            half_saturation: lengths.iter().map(normalised).collect(),
            graph: Graph::new(view),
            values: Latest(Mutex::default()),
            learnings: Latest(Mutex::default()),
            catalog,
            known,
        }
    }

    pub fn mode(&self) -> Mode {
        match self.outcome.get() {
            None => Mode::Indexing,
            Some(Some(_)) => Mode::Semantic,
            Some(None) => Mode::Keyword,
        }
    }

    pub fn search(&self, request: &Request, facts: &Facts, profiles: &Arc<Profiles>, notes: &Arc<Notes>) -> Vec<Hit> {
        let (view, query) = (facts.view, Query::new(request.query, &self.known));
        let values = self.values.get(profiles, |profiles| Layer::of_values(view, profiles));
        let learnings = self.learnings.get(notes, |notes| Layer::of_learnings(view, notes));
        let layers = [&self.catalog, &*values, &*learnings];

        let embedded = self.outcome.get().and_then(Option::as_ref).filter(|_| !query.words.is_empty());
        let reading = embedded.and_then(|embedded| logged(self.read(embedded, &query)));
        let spellings = query.words.iter().map(|word| spellings(&layers, word)).collect_vec();
        let mut evidence = self.weigh(&layers, &spellings, reading.as_ref());
        self.admit(view, &layers, &query, &mut evidence);

        let shortlist = rank::shortlist(view, &self.graph, &evidence);
        if shortlist.is_empty() {
            return vec![Hit::nothing(view, &query)];
        }
        let alike = embedded.and_then(|embedded| logged(cosines_among(&embedded.vectors, &shortlist)));
        let mut ranked = rank::rank(view, &self.graph, &evidence, &shortlist, alike.as_deref());
        ranked.truncate(request.max_results);
        let terms = spellings.into_iter().flatten().map(|(term, _)| term).collect();
        hit::explain(facts, &layers, &self.graph, &terms, &ranked)
    }

    fn read(&self, embedded: &Embedded, query: &Query) -> anyhow::Result<Reading> {
        let whole = std::iter::once(0..query.text.len());
        let parts = whole.chain(query.words.iter().map(|word| word.span.clone())).collect_vec();
        let vectors = embedded.model.embed_parts(&query.text.replace('_', " "), &parts)?;
        let mut rows = vectors.matmul(&embedded.vectors.t()?)?.to_vec2::<f32>()?;
        let tables = self.half_saturation.len();
        let related = rows[1..].iter().map(|row| {
            let near = self.embedded_words.iter().zip(&row[tables..]).filter(|(_, cosine)| **cosine > RELATED.0);
            let nearest = near.k_largest_by(MAX_RELATED, |a, b| a.1.total_cmp(b.1));
            nearest.map(|(&term, cosine)| (term, ((cosine - RELATED.0) / (RELATED.1 - RELATED.0)).min(1.0))).collect()
        });
        Ok(Reading { related: related.collect(), cosines: rows.swap_remove(0) })
    }

    /// The term's BM25 in each table that has it.
    fn bm25(&self, layers: &[&Layer], term: Term) -> impl Iterator<Item = (usize, f32)> {
        let postings = layers.iter().filter_map(|layer| layer.postings.get(&term)).kmerge_by(|a, b| a.0 < b.0);
        let summed = postings.copied().coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        let found = summed.collect_vec();
        let (tables, count) = (self.half_saturation.len() as f32, found.len() as f32);
        let rarity = (1.0 + (tables - count + 0.5) / (count + 0.5)).ln();
        found.into_iter().map(move |(at, frequency)| (at, rarity * frequency / (frequency + self.half_saturation[at])))
    }

    fn weigh(&self, layers: &[&Layer], spellings: &[Vec<(Term, f32)>], reading: Option<&Reading>) -> Vec<Evidence> {
        let blank = Evidence { words: vec![0.0; spellings.len()], ..Evidence::default() };
        let mut evidence = vec![blank; self.half_saturation.len()];
        for (word, literal) in spellings.iter().enumerate() {
            let related = reading.iter().flat_map(|reading| &reading.related[word]);
            for (nth, &(term, share)) in literal.iter().chain(related).enumerate() {
                for (at, score) in self.bm25(layers, term) {
                    evidence[at].words[word] = evidence[at].words[word].max(share * score);
                    evidence[at].found |= u32::from(nth < literal.len()) << word;
                    evidence[at].has_word |= share > MEANS_SOMETHING.1;
                }
            }
        }
        if let Some(reading) = reading {
            evidence.iter_mut().zip(&reading.cosines).for_each(|(table, &cosine)| table.cosine = cosine);
        }
        evidence
    }

    /// Works out how each table's name matches, and which tables may be results at all.
    fn admit(&self, view: &View, layers: &[&Layer], query: &Query, evidence: &mut [Evidence]) {
        let is_asked = |term: &&Term| query.words.iter().any(|word| word.term == **term);
        for (at, table) in evidence.iter_mut().enumerate() {
            let has_all = table.found.count_ones() as usize == query.words.len();
            if has_all || table.found != 0 && query.is_identifier() || query.words.is_empty() {
                let passages = layers.iter().flat_map(|layer| &layer.passages[at]);
                table.tier = query.tier(&view.tables[at], passages.filter(|_| !query.words.is_empty()));
            }
            if table.found != 0 {
                let name = &self.catalog.passages[at][0].terms;
                let share =
                    |terms: &[Term]| terms.iter().filter(is_asked).count() as f32 / name.parts.len().max(1) as f32;
                table.name = (share(&name.parts) + 2.0 * share(&name.wholes)).min(1.0);
            }
        }
        let is_resolved = query.is_identifier() && evidence.iter().any(|table| table.tier > 0);
        if !evidence.iter().any(|table| table.tier > 0 || table.has_word || table.cosine > MEANS_SOMETHING.0) {
            return;
        }
        for at in 0..evidence.len() {
            let table = &evidence[at];
            let may_link =
                || query.words.len() > 1 && self.graph.neighbours[at].iter().any(|&of| evidence[of].found != 0);
            evidence[at].is_admitted = match is_resolved {
                true => table.tier > 0 || table.cosine > MEANING_ALONE.1,
                false => table.tier > 0 || table.has_word || table.cosine > MEANING_ALONE.0 || may_link(),
            };
        }
    }
}

/// The terms that a word stands for: its own, or else those of the words that it begins. A long
/// word's ending is left off, since the stemmer keeps apart such kin as `deliveries` and `delivered`.
fn spellings(layers: &[&Layer], word: &query::Word) -> Vec<(Term, f32)> {
    if word.text.len() < 3 || layers.iter().any(|layer| layer.postings.contains_key(&word.term)) {
        return vec![(word.term, 1.0)];
    }
    let root = &word.text[..word.text.ceil_char_boundary(word.text.len().saturating_sub(ENDING).max(SHORTEST_ROOT))];
    let completions = layers.iter().flat_map(|layer| {
        let after = layer.vocabulary.range::<str, _>((Bound::Included(root), Bound::Unbounded));
        after.take_while(|(longer, _)| longer.starts_with(root)).map(|(_, &term)| term)
    });
    completions.unique().take(MAX_COMPLETIONS).map(|term| (term, PREFIX_SHARE)).collect()
}

/// What the model reads of a table. It leaves out the schema, so that copies are embedded once.
fn sentence(table: &Table) -> String {
    let comment = table.comment.as_ref().map_or_default(|comment| format!(" ({})", shortened(comment, 250)));
    let columns = table.columns.iter().take(60).map(|column| words::spaced(&column.name)).join(", ");
    format!("{}{comment}: {columns}", words::spaced(&table.name))
}

fn cosines_among(vectors: &Tensor, tables: &[usize]) -> anyhow::Result<Vec<Vec<f32>>> {
    let rows = vectors.index_select(&Tensor::from_iter(tables.iter().map(|&at| at as u32), &Device::Cpu)?, 0)?;
    Ok(rows.matmul(&rows.t()?)?.to_vec2()?)
}

/// Keywords still rank when the model fails.
fn logged<T>(result: anyhow::Result<T>) -> Option<T> {
    result.inspect_err(|error| tracing::warn!("the search model failed: {error:#}")).ok()
}
