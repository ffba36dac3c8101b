//! A query's words, and how it matches one table as a phrase.

use std::ops::Range;

use foldhash::HashSet;
use itertools::Itertools;

use super::layer::{Passage, Source};
use super::words::{self, Term};
use crate::explore::{Table, names};

/// Later words of a long question are read by the model only.
const MAX_WORDS: usize = u32::BITS as usize;

pub struct Word {
    pub text: String,
    pub term: Term,
    /// In bytes of the query.
    pub span: Range<usize>,
}

pub struct Query<'a> {
    pub text: &'a str,
    /// Without repeats, and without stop words unless they are all there is or part of an identifier.
    pub words: Vec<Word>,
    /// Every term, in order, with glued words taken apart.
    phrase: Vec<Term>,
    /// The letters and digits alone, in lower case.
    letters: String,
    parts: Vec<String>,
}

impl<'a> Query<'a> {
    pub fn new(text: &'a str, known: &HashSet<String>) -> Self {
        let (mut all, mut phrase) = (Vec::new(), Vec::new());
        for span in words::spans(text) {
            let whole = text[span.clone()].to_lowercase();
            let parts = words::unglue(&whole, known).unwrap_or_else(|| vec![&whole]);
            phrase.extend(parts.iter().map(|part| words::term(part)));
            let word = |text: &str| Word { text: text.to_owned(), term: words::term(text), span: span.clone() };
            match text.contains(char::is_whitespace) || known.contains(&whole) {
                true => all.push(word(&whole)),
                false => all.extend(parts.iter().map(|part| word(part))),
            }
        }
        let is_filler = |word: &Word| {
            (word.text.len() == 1 || words::is_stop_word(&word.text))
                && !text[..word.span.start].ends_with('_')
                && !text[word.span.end..].starts_with('_')
        };
        if !all.iter().all(is_filler) {
            all.retain(|word| !is_filler(word));
        }
        let words = all.into_iter().unique_by(|word| word.term).take(MAX_WORDS).collect();
        Self { text, words, phrase, letters: words::words(text).collect(), parts: names::parts(text) }
    }

    /// One word or identifier, as opposed to a question.
    pub fn is_identifier(&self) -> bool {
        !self.text.contains(char::is_whitespace)
    }

    /// An exact name beats a prefix, which beats a segment, which beats the other sources in their
    /// order. Those count for an identifier only: the words of a question may lie in several.
    pub fn tier<'p>(&self, table: &Table, passages: impl Iterator<Item = &'p Passage>) -> u8 {
        match &self.parts[..] {
            [.., schema, name] if names::same(schema, &table.schema) && names::same(name, &table.name) => return 10,
            [name] if names::same(name, &table.name) => return 10,
            _ => {}
        }
        let tier = |passage: &Passage| match &passage.source {
            Source::Name if passage.terms.parts == self.phrase => 9,
            Source::Name if passage.terms.parts.starts_with(&self.phrase) => 8,
            Source::Name if self.is_in(passage) => 6,
            Source::Name if self.letters.len() >= 3 && self.begins(&table.name) => 7,
            _ if !self.is_identifier() || !self.is_in(passage) => 0,
            Source::Description => 5,
            Source::Column(_) if passage.terms.parts == self.phrase => 4,
            Source::Column(_) => 3,
            Source::ColumnDescription(_) => 2,
            _ => 1,
        };
        passages.map(tier).max().unwrap_or(0)
    }

    fn begins(&self, name: &str) -> bool {
        let mut letters = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
        self.letters.chars().all(|c| letters.next() == Some(c))
    }

    fn is_in(&self, passage: &Passage) -> bool {
        passage.terms.parts.windows(self.phrase.len().max(1)).any(|window| window == self.phrase)
    }
}
