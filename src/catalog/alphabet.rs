//! The order of ASCII text under an untailored locale, learnt from how the warehouse sorts some probes.
//!
//! In such a locale case only breaks ties, and so does punctuation in some C libraries. So where two
//! strings part at characters that each have a weight of their own, those weights decide.

use std::cmp::Ordering;

use itertools::Itertools;

/// In this order under an untailored locale. Some C libraries sort `en_US` by bytes instead.
const LETTERS: [&str; 8] = ["10", "9", "a", "B", "c", "H", "i", "Z"];

/// By lower-case byte. `None` for a character that may only break ties.
pub struct Alphabet([Option<usize>; 128]);

fn printable() -> impl Iterator<Item = u8> + Clone {
    (b' '..=b'~').filter(|byte| !byte.is_ascii_uppercase())
}

/// No other probe sorts between these two if the character has a weight of its own.
fn pair(byte: u8) -> [String; 2] {
    ['a', 'z'].map(|last| String::from_iter([byte.into(), last]))
}

impl Alphabet {
    pub fn probes() -> impl Iterator<Item = String> {
        printable().flat_map(pair).chain(LETTERS.map(str::to_owned))
    }

    /// `rank` gives each probe's place in the warehouse's order.
    pub fn of(rank: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let letters: Vec<_> = LETTERS.into_iter().map(&rank).collect::<Option<_>>()?;
        let span = |byte| pair(byte).map(|probe| rank(&probe)).into_iter().collect::<Option<Vec<_>>>();
        let spans: Vec<_> = printable().map(|byte| Some((span(byte)?, byte))).collect::<Option<_>>()?;
        let are_apart = spans.iter().sorted().flat_map(|(span, _)| span).is_sorted();
        let mut weights = [None; 128];
        for (span, byte) in spans.iter().filter(|(_, byte)| are_apart || byte.is_ascii_alphanumeric()) {
            weights[usize::from(*byte)] = Some(span[0]);
        }
        letters.is_sorted().then_some(Self(weights))
    }

    fn weight(&self, byte: u8) -> Option<usize> {
        *self.0.get(usize::from(byte.to_ascii_lowercase()))?
    }

    pub fn order(&self, a: &str, b: &str) -> Option<Ordering> {
        let same = a.bytes().zip(b.bytes()).take_while(|(a, b)| a.is_ascii() && a.eq_ignore_ascii_case(b)).count();
        let has_weight = |rest: &[u8]| rest.iter().any(|&byte| self.weight(byte).is_some());
        match (&a.as_bytes()[same..], &b.as_bytes()[same..]) {
            ([a, ..], [b, ..]) => Some(self.weight(*a)?.cmp(&self.weight(*b)?)),
            ([], rest) if has_weight(rest) => Some(Ordering::Less),
            (rest, []) if has_weight(rest) => Some(Ordering::Greater),
            _ => None,
        }
    }
}
