//! Cuts names and prose into words, and words into the terms that are compared.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use itertools::Itertools;
use rust_stemmers::{Algorithm, Stemmer};
use xxhash_rust::xxh3::xxh3_64;

/// The hash of a word's stem.
pub type Term = u64;

/// Grammar, and the words in which a question asks for an aggregate. Neither says where the data is.
static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about all also an and any are as at average be been both but by can count did different distinct do does each \
     either every find for from give had has have how i if in into is it its least less list many maximum me minimum \
     more most much my no not number of on or our please return s show than that the their them there these they this \
     those to total us was we were what when where which who whom whose with"
        .split(' ')
        .collect()
});

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

pub fn term(word: &str) -> Term {
    xxh3_64(Stemmer::create(Algorithm::English).stem(word).as_bytes())
}

/// Where each word is. Words end at punctuation, at a digit, and at the hump in `camelCase`.
pub fn spans(text: &str) -> Vec<Range<usize>> {
    // Chinese and Japanese have no spaces, so each character stands alone.
    let is_ideograph = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let mut spans: Vec<Range<usize>> = Vec::new();
    let mut before = ' ';
    for (at, c) in text.char_indices() {
        let continues = before.is_alphanumeric()
            && before.is_numeric() == c.is_numeric()
            && !(before.is_lowercase() && c.is_uppercase() || is_ideograph(before) || is_ideograph(c));
        match spans.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(span) if continues => span.end = at + c.len_utf8(),
            _ => spans.push(at..at + c.len_utf8()),
        }
        before = c;
    }
    spans
}

/// In lower case.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    spans(text).into_iter().map(|span| text[span].to_lowercase())
}

pub fn spaced(name: &str) -> String {
    words(name).join(" ")
}

/// The fewest words that make up a glued one, such as `billingcountry`. Only words that the catalog
/// uses by themselves count, which keeps `invoice` whole.
pub fn unglue<'a>(word: &'a str, known: &HashSet<String>) -> Option<Vec<&'a str>> {
    if !word.is_ascii() || !(5..64).contains(&word.len()) {
        return None;
    }
    let is_known = |part: &str| {
        known.contains(part) || known.contains(part.trim_end_matches('s')) || known.contains(&format!("{part}s"))
    };
    // For each length, the fewest parts that spell that much of the word.
    let mut best: Vec<Option<Vec<&str>>> = vec![Some(Vec::new())];
    for end in 1..=word.len() {
        let ways = (0..end).filter_map(|start| {
            let (before, part) = (best[start].as_ref()?, &word[start..end]);
            let is_suffix = start > 0 && matches!(part, "id" | "no" | "of" | "by");
            let fits = part.len() < word.len() && (is_suffix || part.len() >= 3 && is_known(part));
            fits.then(|| [before.as_slice(), &[part]].concat())
        });
        best.push(ways.rev().min_by_key(Vec::len));
    }
    best.pop()?
}
