//! Changes SQL a token at a time, and a cache file a string at a time. Changing bytes seldom gets past a parser.

use std::collections::BTreeSet;

use pgscout::sql::lexer::{self, Kind, Token};

#[rustfmt::skip]
const EDGES: &[&str] = &[
    "0", "(-1)", "32767", "2147483647", "(-2147483648)", "4294967295", "9223372036854775807", "(-9223372036854775808)",
    "1e308", "1e-323", "1e131071", "1e-16383", "100000", "0.5", "NULL", "''", "'NaN'", "'infinity'", "'-infinity'",
    "'2147483647'", "'-2147483648'", "'9223372036854775807'", "'-9223372036854775808'", "'1e308'", "'1e131071'",
    "'é😀ß'", "'{}'", "'{NULL}'", "'{{1,2},{3,4}}'", "'[2147483646:2147483647]={1,2}'", "'294276-12-31 23:59:59'",
    "'4713-01-01 BC'", "'9999-12-31'", "'178000000 years'", "'-2147483648 days'", "'(a{99}){99}'", "'%2147483647s'",
    "repeat('a', 100000)", "repeat('[', 100000)", "repeat('{', 100000)", "repeat('(', 100000)", "repeat('%a', 9999)",
];

/// Whole statements to borrow from, and every token in them: keywords, names, operators and constants.
pub struct Dictionary {
    statements: Vec<String>,
    words: Vec<String>,
}

impl Dictionary {
    pub fn of(statements: Vec<String>) -> Self {
        let tokens = statements.iter().flat_map(|sql| lexer::tokens(sql));
        let words: BTreeSet<_> = tokens.map(|token| token.text.to_owned()).collect();
        Self { statements, words: words.into_iter().collect() }
    }

    /// `None` if there is nothing to work on.
    pub fn mutate(&self, sql: &str, seed: u32) -> Option<String> {
        let mut dice = Dice(seed.into());
        let tokens: Vec<_> = lexer::tokens(sql).collect();
        let run = dice.run(&tokens)?;
        let (first, whole) = (run[0].start..run[0].end(), span(run));
        let times = 1 << dice.below(11);
        let (range, text) = match dice.below(12) {
            0 => (whole, String::new()),
            1 => (first, dice.pick(&self.words)?.clone()),
            2 => (first.start..first.start, dice.pick(&self.words)?.clone()),
            3 => (whole.clone(), format!("{} ", &sql[whole]).repeat(times)),
            4 => {
                let inner = span(dice.run(run)?);
                let (open, close) = (&sql[whole.start..inner.start], &sql[inner.end..whole.end]);
                (whole, [open.repeat(times), sql[inner].to_owned(), close.repeat(times)].concat())
            }
            choice @ 5..=7 => {
                let other = dice.pick(&self.statements)?;
                let borrowed = span(dice.run(&lexer::tokens(other).collect::<Vec<_>>())?);
                (if choice == 5 { first.start..first.start } else { whole }, other[borrowed].to_owned())
            }
            _ => {
                let constants: Vec<_> =
                    tokens.iter().filter(|token| matches!(token.kind, Kind::Number | Kind::String)).collect();
                let constant = dice.pick(&constants)?;
                (constant.start..constant.end(), (*dice.pick(EDGES)?).to_owned())
            }
        };
        Some(format!("{} {text} {}", sql[..range.start].trim_end(), sql[range.end..].trim_start()))
    }
}

/// Replaces one of a cache file's short strings, each of which follows its length. Giving one object's
/// number to another is what makes cycles and dangling references.
pub fn replace_string(file: &[u8], seed: u32) -> Option<Vec<u8>> {
    const NUMBERS: [&str; 8] = ["0", "-1", "32767", "-32768", "2147483647", "-2147483648", "3e38", "NaN"];
    let string_at = |at: usize| {
        let text = file.get(at + 1..at + 1 + usize::from(file[at]))?;
        ((1..32).contains(&text.len()) && text.iter().all(u8::is_ascii_graphic)).then_some((at, text))
    };
    let strings: Vec<_> = (0..file.len()).filter_map(string_at).collect();
    let mut dice = Dice(seed.into());
    let &(at, old) = dice.pick(&strings)?;
    let kind = |text: &[u8]| (text[text.len() - 1].is_ascii_digit(), text[0] == b'{', text.len() == 1);
    let alike: Vec<_> = strings.iter().map(|&(_, text)| text).filter(|text| kind(text) == kind(old)).collect();
    let new = if kind(old).0 && dice.below(4) == 0 { dice.pick(&NUMBERS)?.as_bytes() } else { dice.pick(&alike)? };
    Some([&file[..at], &[new.len() as u8], new, &file[at + 1 + old.len()..]].concat())
}

/// Hands libFuzzer the mutated input, or has it change bytes if there is none that fits.
pub fn or_bytes(mutated: Option<Vec<u8>>, data: &mut [u8], size: usize, max_size: usize) -> usize {
    match mutated.filter(|mutated| mutated.len() <= max_size) {
        Some(mutated) => {
            data[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn span(run: &[Token]) -> std::ops::Range<usize> {
    run[0].start..run[run.len() - 1].end()
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        self.0 as usize % limit.max(1)
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    /// A few neighbouring items, and never none.
    fn run<'a, T>(&mut self, items: &'a [T]) -> Option<&'a [T]> {
        let rest = &items[self.below(items.len())..];
        rest.get(..1 + self.below(rest.len().min(12)))
    }
}
