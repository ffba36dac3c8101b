//! Puts users' text into YAML so that it stays text. YAML libraries cannot write comments, where
//! most of a description goes.

use std::borrow::Cow;

use itertools::Itertools;

/// Plain words that YAML 1.1 reads as something other than a string.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// YAML forbids these, or takes them for the end of a line.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// A key or an item, in block or flow style.
pub fn scalar(text: &str) -> Cow<'_, str> {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_plain {
        text.into()
    } else if text.contains('"') && !text.contains(is_unprintable) {
        format!("'{}'", text.replace('\'', "''")).into()
    } else {
        quoted(text).into()
    }
}

/// In double quotes, on one line.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", comment(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// What may follow a `#`.
pub fn comment(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        match c {
            '\n' => escaped += "\\n",
            c if is_unprintable(c) => escaped += &format!("\\u{:04x}", u32::from(c)),
            c => escaped.push(c),
        }
    }
    escaped.into()
}

/// Ends a line, with the remarks as a comment if there are any.
pub fn end_line(out: &mut String, remarks: &str) {
    if !remarks.is_empty() {
        *out += " # ";
        *out += &comment(remarks);
    }
    out.push('\n');
}

pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    format!("[{}]", items.into_iter().format_with(", ", |item, write| write(&scalar(item.as_ref()))))
}
