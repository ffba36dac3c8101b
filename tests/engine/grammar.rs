//! Builds queries from `grammar.txt`, which describes its own notation.

use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::lines_of;

/// Below this many rules, only the first alternative of each is taken.
const MAX_DEPTH: usize = 7;

pub struct Grammar(HashMap<String, Vec<String>>);

/// A query, and the seed of each choice that made it.
pub struct Sentence {
    pub sql: String,
    pub choices: Vec<u64>,
}

/// A seed that depends on another, so that changing one choice leaves the others as they were.
pub fn derive(seed: u64, step: usize) -> u64 {
    xxh3_64_with_seed(&step.to_le_bytes(), seed)
}

pub fn pick<T>(items: &[T], seed: u64) -> &T {
    &items[(seed % items.len() as u64) as usize]
}

impl Grammar {
    pub fn load() -> Self {
        let (mut rules, mut name) = (HashMap::<_, Vec<_>>::new(), String::new());
        for line in lines_of("grammar.txt") {
            match line.strip_prefix("  ") {
                None => name = line.trim_end_matches(':').to_owned(),
                Some(alternatives) => {
                    rules.entry(name.clone()).or_default().extend(alternatives.split(" ¦ ").map(str::to_owned))
                }
            }
        }
        Self(rules)
    }

    /// The choices in `simplified` take their first alternative.
    pub fn sentence(&self, seed: u64, simplified: &HashSet<u64>) -> Sentence {
        let mut writer = Writer { grammar: self, simplified, choices: Vec::new(), scope: Vec::new(), aliases: 0 };
        Sentence { sql: writer.rule("statement", seed, 0), choices: writer.choices }
    }
}

struct Writer<'a> {
    grammar: &'a Grammar,
    simplified: &'a HashSet<u64>,
    choices: Vec<u64>,
    /// For each alias in scope, its columns and their kinds.
    scope: Vec<Vec<(String, String)>>,
    aliases: usize,
}

impl Writer<'_> {
    fn rule(&mut self, name: &str, seed: u64, depth: usize) -> String {
        let alternatives = self.grammar.0.get(name).unwrap_or_else(|| panic!("no rule is named {name}"));
        let is_simple = depth > MAX_DEPTH || self.simplified.contains(&seed);
        self.choices.extend((!is_simple).then_some(seed));
        let template = if is_simple { &alternatives[0] } else { pick(alternatives, seed) };
        let Some((tail, head)) = template.split_once(" <<< ") else { return self.fill(template, seed, depth) };
        let outer = self.scope.len();
        let (tail, head) = (self.fill(tail, seed, depth), self.fill(head, !seed, depth));
        self.scope.truncate(outer);
        if head.contains("...") { head.replace("...", &tail) } else { format!("{head} {tail}") }
    }

    fn fill(&mut self, template: &str, seed: u64, depth: usize) -> String {
        let piece = |(place, piece): (usize, &str)| {
            if place % 2 == 0 { piece.to_owned() } else { self.directive(piece, derive(seed, place), depth) }
        };
        template.split(['‹', '›']).enumerate().map(piece).collect()
    }

    fn directive(&mut self, directive: &str, seed: u64, depth: usize) -> String {
        let (visible, kind) = match directive.split_once(' ') {
            None => return self.rule(directive, seed, depth + 1),
            Some(("alias", columns)) => return self.alias(columns),
            Some(("new", kind)) => (self.scope.len().saturating_sub(1)..self.scope.len(), kind),
            Some(("old", kind)) => (0..self.scope.len().saturating_sub(1), kind),
            Some((_, kind)) => (0..self.scope.len(), kind),
        };
        let columns: Vec<_> = self.scope[visible].iter().flatten().filter(|(_, own)| own == kind).collect();
        if columns.is_empty() { self.rule(&format!("{kind}-literal"), seed, 0) } else { pick(&columns, seed).0.clone() }
    }

    fn alias(&mut self, columns: &str) -> String {
        self.aliases += 1;
        let alias = format!("t{}", self.aliases);
        let column =
            |column: &str| column.split_once('=').map(|(name, kind)| (format!("{alias}.{name}"), kind.to_owned()));
        self.scope.push(columns.split(' ').filter_map(column).collect());
        alias
    }
}
