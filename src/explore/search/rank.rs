//! A question is answered by a few tables that join. So each small connected set of promising tables
//! is scored as a whole, and a table ranks by the probability of all the sets it is in. That finds
//! the link table which no word of the question names.
//!
//! The weights of a set are rounded from a softmax regression on the development questions of the
//! Spider benchmark, with and without declared keys. `docs/tools.md` has the figures.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::graph::Graph;
use crate::explore::View;

/// How many tables take part in sets of one to four.
const POOL: [usize; 4] = [64, 30, 30, 16];
const SIZE_COST: [f32; 4] = [0.0, 0.7, 2.7, 4.3];
const COVERAGE: f32 = 2.6;
const WORD_FOUND: f32 = 2.0;
const MEANING: f32 = 15.0;
const WHOLE_NAME: f32 = 0.9;
/// For two tables of one schema that no key joins.
const UNJOINED_COST: f32 = 1.7;
/// For a table that neither covers a word nor links two others.
const IDLE_COST: f32 = 1.7;
const COPY_COST: f32 = 1.5;
const EMPTY_COST: f32 = 0.3;
/// Tenants' schemas would otherwise fill the pool with one table.
const MAX_COPIES: usize = 4;

/// What a query has in common with one table.
#[derive(Clone, Default)]
pub struct Evidence {
    /// For each word of the query, its BM25 here, or a share of a related word's.
    pub words: Vec<f32>,
    /// A bit for each word that is itself here.
    pub found: u32,
    /// Whether some word is here, itself or as a near synonym.
    pub has_word: bool,
    /// The share of the name's words that the query has.
    pub name: f32,
    pub cosine: f32,
    /// How plainly the table has the whole query as one phrase. It outranks all else.
    pub tier: u8,
    pub is_admitted: bool,
}

/// The tables worth scoring, most promising first.
pub fn shortlist(view: &View, graph: &Graph, evidence: &[Evidence]) -> Vec<usize> {
    let best = best_coverage(evidence);
    let promise = |at: usize| {
        let (own, neighbours) = (&evidence[at], graph.neighbours[at].iter().map(|&other| &evidence[other]));
        let alone = coverage(&[own]);
        let paired = neighbours.clone().map(|other| coverage(&[own, other])).fold(alone, f32::max);
        let nearby = neighbours.map(|other| other.cosine).fold(own.cosine, f32::max);
        (1.2 * alone + 5.0 * paired) / best + 6.0 * own.cosine + 4.5 * nearby + 0.7 * own.name
            - 0.2 * handicap(view, graph, at)
    };
    let admitted = (0..evidence.len()).filter(|&at| evidence[at].is_admitted).map(|at| (at, promise(at)));
    let ordered = admitted.sorted_by(|a, b| evidence[b.0].tier.cmp(&evidence[a.0].tier).then(b.1.total_cmp(&a.1)));
    let mut copies = HashMap::<_, usize>::default();
    let is_fresh =
        |&at: &usize| *copies.entry(graph.original[at]).and_modify(|seen| *seen += 1).or_default() < MAX_COPIES;
    ordered.map(|(at, _)| at).filter(is_fresh).take(POOL[0]).collect()
}

/// The shortlist, best first, with scores from 0 to 1. `alike` has the cosines among its tables.
pub fn rank(
    view: &View,
    graph: &Graph,
    evidence: &[Evidence],
    shortlist: &[usize],
    alike: Option<&[Vec<f32>]>,
) -> Vec<(usize, f64)> {
    let set_of = |belongs: &dyn Fn(usize) -> bool| -> Set {
        shortlist.iter().positions(|&other| belongs(other)).fold(0, |set, place| set | 1 << place)
    };
    let joins = |&at: &usize| set_of(&|other| graph.neighbours[at].binary_search(&other).is_ok());
    let beside = |&at: &usize| set_of(&|other| view.tables[other].schema == view.tables[at].schema);
    let (joins, beside) = (shortlist.iter().map(joins).collect_vec(), shortlist.iter().map(beside).collect_vec());
    let best = best_coverage(evidence);

    let score = |set: Set| {
        let tables = members(set).map(|place| &evidence[shortlist[place]]).collect_vec();
        let covered = coverage(&tables);
        let is_idle = |&(nth, place): &(usize, usize)| {
            let others = || [&tables[..nth], &tables[nth + 1..]].concat();
            tables.len() > 1 && (joins[place] & set).count_ones() < 2 && covered - coverage(&others()) < 0.02 * best
        };
        // The cosine between the query and the sum of the tables' vectors.
        let meaning = alike.map_or(0.0, |alike| {
            let length: f32 = members(set).map(|a| members(set).map(|b| alike[a][b]).sum::<f32>()).sum();
            tables.iter().map(|table| table.cosine).sum::<f32>() / length.max(1e-6).sqrt()
        });
        let is_unjoined = tables.len() > 1 && members(set).all(|place| joins[place] & set == 0);
        COVERAGE * covered / best
            + WORD_FOUND * tables.iter().fold(0, |found, table| found | table.found).count_ones() as f32
            + MEANING * meaning
            + WHOLE_NAME * tables.iter().filter(|table| table.name > 0.99).count() as f32
            - SIZE_COST[tables.len() - 1]
            - UNJOINED_COST * f32::from(is_unjoined)
            - IDLE_COST * members(set).enumerate().filter(is_idle).count() as f32
            - members(set).map(|place| handicap(view, graph, shortlist[place])).fold(0.0, f32::max)
    };

    let (mut weights, mut total) = (vec![0.0; shortlist.len()], 0.0);
    for set in sets(&joins, &beside) {
        let weight = f64::from(score(set)).exp();
        members(set).for_each(|place| weights[place] += weight);
        total += weight;
    }
    let tier = |at: usize| f64::from(evidence[at].tier);
    let scored = shortlist.iter().zip(weights);
    let scored = scored.map(|(&at, weight)| (at, (tier(at) + weight / total) / (tier(shortlist[0]) + 1.0)));
    scored.sorted_by_key(|(_, score)| Reverse(score.to_bits())).collect()
}

/// A bit for each place in the shortlist.
type Set = u64;

fn members(set: Set) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Every connected set, and every pair within a schema.
fn sets(joins: &[Set], beside: &[Set]) -> Vec<Set> {
    let grown = |sets: &[Set], by: &[Set], pool: usize| {
        let more = |&set: &Set| {
            let reach = members(set).fold(0, |reach, place| reach | by[place]) & !set;
            members(reach).map(move |place| set | 1 << place)
        };
        sets.iter().flat_map(more).filter(|set| set >> pool == 0).sorted_unstable().dedup().collect_vec()
    };
    let singles = (0..joins.len()).map(|place| 1 << place).collect_vec();
    let pairs = grown(&singles, joins, POOL[1]);
    let triples = grown(&pairs, joins, POOL[2]);
    let (quadruples, unjoined) = (grown(&triples, joins, POOL[3]), grown(&singles, beside, POOL[1]));
    [singles, pairs, unjoined, triples, quadruples].concat().into_iter().sorted_unstable().dedup().collect()
}

/// Each word counts once, where it scores best.
fn coverage(tables: &[&Evidence]) -> f32 {
    let words = 0..tables[0].words.len();
    words.map(|word| tables.iter().map(|table| table.words[word]).fold(0.0, f32::max)).sum()
}

fn best_coverage(evidence: &[Evidence]) -> f32 {
    evidence.iter().map(|table| coverage(&[table])).fold(1e-6, f32::max)
}

fn handicap(view: &View, graph: &Graph, at: usize) -> f32 {
    COPY_COST * f32::from(graph.original[at] != at) + EMPTY_COST * f32::from(view.tables[at].estimated_rows == Some(0))
}
