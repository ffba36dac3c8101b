//! Text that the date and time types read as the current time (manual, "Special Values").

use super::{Catalog, Row};
use crate::sql::lexer::Token;
use crate::types::{Oid, oid};

const CLOCK_WORDS: [&str; 4] = ["now", "today", "tomorrow", "yesterday"];

/// Whether a parameter or a constant's value has such a word, alone or in an array, range or record.
pub fn has_clock_word(value: &[u8]) -> bool {
    let is_clock_word = |word: &[u8]| CLOCK_WORDS.iter().any(|clock| word.eq_ignore_ascii_case(clock.as_bytes()));
    let has_word = |text: &[u8]| text.split(|byte| !byte.is_ascii_alphabetic()).any(is_clock_word);
    // The container types drop these characters, so `{n\ow}` and `[n"ow",)` hold `now`.
    let is_quoting = |byte: &u8| matches!(byte, b'\\' | b'"');
    has_word(value)
        || value.iter().any(is_quoting)
            && has_word(&value.iter().copied().filter(|byte| !is_quoting(byte)).collect::<Vec<_>>())
}

/// Whether a string constant has such a word, or has a form that is not decoded here.
pub(super) fn may_have_clock_word(constant: &Token) -> bool {
    match constant.plain_string() {
        Some(value) => has_clock_word(value.as_bytes()),
        None => decode_escape_string(constant.text).is_none_or(|value| has_clock_word(&value)),
    }
}

/// The value of `E'...'`, with control characters as spaces. `None` for any other prefix, a numeric
/// escape, or a constant that may be continued on another line.
fn decode_escape_string(text: &str) -> Option<Vec<u8>> {
    let mut bytes = text.strip_prefix(['e', 'E']).filter(|quoted| !quoted.contains(['\n', '\r']))?.bytes();
    let mut value = Vec::new();
    while let Some(byte) = bytes.next() {
        value.push(match byte {
            b'\\' => match bytes.next()? {
                b'0'..=b'7' | b'x' | b'u' | b'U' => return None,
                b'b' | b'f' | b'n' | b'r' | b't' | b'v' => b' ',
                escaped => escaped,
            },
            _ => byte,
        });
    }
    Some(value)
}

impl Catalog {
    /// Whether converting text to this row of `pg_type` can read the clock. Any composite or range
    /// type counts, since it can contain a date.
    pub(super) fn may_parse_time<'a>(&'a self, mut type_row: Row<'a>) -> bool {
        const TIME_TYPES: [Oid; 5] = [oid::DATE, oid::TIME, oid::TIMESTAMP, oid::TIMESTAMPTZ, oid::TIMETZ];
        // Postgres allows no cycle among domains and arrays. The bound protects against a damaged catalog.
        const MAX_NESTING: usize = 32;
        for _ in 0..MAX_NESTING {
            if TIME_TYPES.contains(&type_row.oid("oid")) || matches!(type_row.text("typtype"), "c" | "r" | "m") {
                return true;
            }
            let inner = if type_row.text("typtype") == "d" { "typbasetype" } else { "typelem" };
            let Some(inner) = self.by_oid("pg_type", type_row.oid(inner)) else { return false };
            type_row = inner;
        }
        true
    }
}
