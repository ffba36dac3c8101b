//! Finds secrets in what a constant or comment holds: a connection string, a URL, JSON, more SQL.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{SECRET_NAME, pattern};

/// A slot of `format()`.
static SLOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"%(?:\d+\$)?[sLI]\b"));

#[derive(Default)]
pub(super) struct Secrets {
    pub ranges: Vec<Range<usize>>,
    /// The secret itself is to come from elsewhere in the statement, by `||` or `format()`.
    pub is_template: bool,
}

/// `is_open` says that the text may go on.
pub(super) fn secrets(text: &str, is_open: bool) -> Secrets {
    let mut ranges = url_passwords(text, is_open);
    ranges.extend(named_value(text).map(|start| start..text.len()));
    let is_slot = |value: &str| value.trim_matches([' ', '\'', '"', '\\']).is_empty() || SLOT.is_match(value);
    Secrets { is_template: ranges.iter().any(|range| is_slot(&text[range.clone()])), ranges }
}

/// Where the first value given to a secret's name begins. Quoting inside quoting has too many forms to
/// tell where it ends.
fn named_value(text: &str) -> Option<usize> {
    let first = SECRET_NAME.find(text)?.end();
    let assigned = SECRET_NAME.find_iter(text).find_map(|name| {
        let rest = &text[name.end()..];
        let value = match rest.trim_start_matches('"').trim_start().strip_prefix(['=', ':']) {
            Some(value) => value.trim_start(),
            None if rest.starts_with(char::is_whitespace) => {
                Some(rest.trim_start()).filter(|value| value.is_empty() || value.starts_with(['%', '"']))?
            }
            None => return None,
        };
        Some(text.len() - value.len())
    });
    // A name and a quoted value need nothing between them, or can have keywords or comments there.
    let quoted = text[first..].find(['\'', '\\', '$']).map(|at| first + at).filter(|at| at + 1 < text.len());
    assigned.into_iter().chain(quoted).min()
}

/// In `scheme://user:password@host`, the password runs to the last `@`, since it may hold one.
fn url_passwords(text: &str, is_open: bool) -> Vec<Range<usize>> {
    let mut passwords = Vec::new();
    let mut from = 0;
    while let Some(scheme) = text[from..].find("://") {
        let start = from + scheme + "://".len();
        from = text[start..].find(char::is_whitespace).map_or(text.len(), |length| start + length);
        let Some(password) = text[start..from].find(':').map(|colon| start + colon + 1) else { continue };
        match text[password..from].rfind('@') {
            _ if from == text.len() && (is_open || password == from) => passwords.push(password..from),
            Some(length) => passwords.push(password..password + length),
            None => {}
        }
    }
    passwords
}
