//! Takes secrets, the values that a statement writes, and on request all constants, out of SQL before it is logged.
//!
//! Hiding too much would let an agent keep a statement out of the audit, so only the insides of
//! constants and comments are hidden, unless the text is one that Postgres cannot tokenise or parse.
//! Each decision about a secret rests on the text before it, so a statement can be cut first.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

mod reading;
#[cfg(test)]
mod tests;
mod text;
mod writes;

use reading::Reading;

/// How the names of secrets end: Postgres' and libpq's, Redshift's for COPY, and pgcrypto's functions.
const SECRET_NAMES: &str = "password(?:_hash)?|passwd|pwd|passphrase|secret|credentials?|identified|crypt\
    |(?:secret|access|api|private|symmetric|account)_?key(?:_id)?|(?:session|access|auth|api|refresh)_?token";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"(?:{SECRET_NAMES})\b")));
/// Nothing is hidden as a secret in a text that does not match.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{SECRET_NAMES}|://|mapping")));

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i-u){source}")).expect("the pattern is valid")
}

const HIDDEN: &str = "***";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Literals {
    Keep,
    /// Masks the constants and comments of the statements that write rows.
    MaskWritten,
    /// Masks all of those statements' value lists. Postgres rejected the text, so a value may be
    /// unquoted, in double quotes, or split by a stray quote, and look like an identifier.
    MaskMalformedWrites,
    Mask,
}

impl Literals {
    /// The mode for one record. `sql` is the whole text, before it is cut.
    pub fn refine_for(self, sql: &[u8], sqlstate: Option<&str>) -> Self {
        // Class 42 is a syntax or name error. In an aborted transaction (25P02), names are never resolved.
        let is_malformed = |sqlstate: &str| sqlstate.starts_with("42") || sqlstate == "25P02";
        match (self, sqlstate) {
            (Self::MaskWritten, _) if !writes::may_write_rows(sql) => Self::Keep,
            (Self::MaskWritten, Some(sqlstate)) if is_malformed(sqlstate) => Self::MaskMalformedWrites,
            _ => self,
        }
    }
}

/// A stretch of the SQL, and what to put in its place.
type Hidden = (Range<usize>, &'static str);

/// `is_cut` says that this is only the beginning of the statement.
pub(super) fn mask(sql: &str, literals: Literals, is_cut: bool) -> Cow<'_, str> {
    if literals == Literals::Keep && !SUSPECT.is_match(sql) {
        return Cow::Borrowed(sql);
    }
    let mut masked = String::with_capacity(sql.len());
    let mut copied = None;
    for (range, replacement) in find(sql, Scope { literals, is_cut, is_body: false }) {
        if copied.is_none_or(|copied| range.start > copied) {
            masked.push_str(&sql[copied.unwrap_or(0)..range.start]);
            masked.push_str(if range.is_empty() { "" } else { replacement });
        }
        copied = copied.max(Some(range.end));
    }
    masked.push_str(&sql[copied.unwrap_or(0)..]);
    Cow::Owned(masked)
}

#[derive(Clone, Copy)]
struct Scope {
    literals: Literals,
    is_cut: bool,
    /// This is the code of a DO block or function.
    is_body: bool,
}

/// What to hide, in order of position.
fn find(sql: &str, scope: Scope) -> Vec<Hidden> {
    // Where a quote follows a backslash, the meaning depends on `standard_conforming_strings`.
    let mut readings = vec![Reading::of(sql, scope)];
    if sql.contains(r"\'") {
        readings.push(Reading::of(&without_escaped_quotes(sql), scope));
    }
    let is_malformed = !scope.is_cut && readings.iter().all(|reading| reading.is_unclosed);
    readings.retain(|reading| !reading.is_unclosed || scope.is_cut || is_malformed);

    let mut hidden: Vec<Hidden> = readings.into_iter().flat_map(|reading| reading.hidden).collect();
    hidden.sort_by_key(|(range, _)| range.start);
    // With a quote astray there is no telling where the first secret ends.
    if is_malformed && let Some((first, _)) = hidden.first_mut() {
        first.end = sql.len();
    }
    hidden
}

/// Turns each `\'` into `\\`, which keeps every position and gives the constants the ends that they
/// have when backslashes escape.
fn without_escaped_quotes(sql: &str) -> String {
    let mut escaping = false;
    let convert = |character| {
        let escaped = std::mem::replace(&mut escaping, false);
        escaping = character == '\\' && !escaped;
        if escaped && character == '\'' { '\\' } else { character }
    };
    sql.chars().map(convert).collect()
}
