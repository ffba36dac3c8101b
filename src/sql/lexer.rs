//! Cuts SQL into tokens as Postgres does (manual section 4.1), without allocating.
//!
//! It assumes `standard_conforming_strings = on`. Comments and white space are dropped.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or an unquoted name.
    Word,
    /// `"name"`.
    Quoted,
    /// A string constant in any form, with its prefix and quotes.
    String,
    Number,
    /// `$1`.
    Parameter,
    Operator,
    /// One of `( ) [ ] , ; . : ::`.
    Punctuation,
    /// An unclosed quote or comment, `U&"..."`, or a character that Postgres rejects.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// In bytes, from the start of the SQL.
    pub start: usize,
}

/// Postgres cuts longer names.
pub const MAX_NAME_BYTES: usize = 63;

impl<'a> Token<'a> {
    /// Whether this is that keyword, operator or punctuation mark.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The name that a word or quoted name stands for.
    pub fn name(&self) -> Option<Cow<'a, str>> {
        let name = match self.kind {
            Kind::Word if self.text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                Cow::Owned(self.text.to_ascii_lowercase())
            }
            Kind::Word => Cow::Borrowed(self.text),
            Kind::Quoted => unquote(self.text, "\"\""),
            _ => return None,
        };
        Some(match name.len() {
            ..=MAX_NAME_BYTES => name,
            _ => Cow::Owned(name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned()),
        })
    }

    /// The value of a string constant that has no backslash escapes or prefix to interpret.
    pub fn plain_string(&self) -> Option<Cow<'a, str>> {
        match (self.kind, self.text.as_bytes()[0]) {
            (Kind::String, b'\'') if !is_continued(self.text) => Some(unquote(self.text, "''")),
            (Kind::String, b'$') => {
                let tag = self.text[1..].find('$')? + 2;
                Some(Cow::Borrowed(&self.text[tag..self.text.len() - tag]))
            }
            _ => None,
        }
    }
}

fn unquote<'a>(text: &'a str, doubled: &str) -> Cow<'a, str> {
    let inner = &text[1..text.len() - 1];
    if inner.contains(doubled) { Cow::Owned(inner.replace(doubled, &doubled[1..])) } else { Cow::Borrowed(inner) }
}

/// Whether the constant is several quoted parts joined across lines.
fn is_continued(text: &str) -> bool {
    closing_quote(text.as_bytes(), 1, b'\'', false) != Some(text.len())
}

#[derive(Clone)]
pub struct Lexer<'a> {
    sql: &'a str,
    at: usize,
}

pub fn tokens(sql: &str) -> Lexer<'_> {
    Lexer { sql, at: 0 }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let bytes = self.sql.as_bytes();
        let mut start = self.at;
        let scanned = loop {
            match &bytes[start..] {
                [] => return None,
                [byte, ..] if is_space(*byte) => start += 1,
                [b'-', b'-', ..] => start = line_end(bytes, start),
                [b'/', b'*', ..] => match comment_end(bytes, start) {
                    Some(end) => start = end,
                    None => break None,
                },
                _ => break scan(bytes, start),
            }
        };
        let (kind, end) = scanned.unwrap_or((Kind::Other, bytes.len()));
        self.at = end;
        Some(Token { kind, text: &self.sql[start..end], start })
    }
}

/// The kind and end of the token at `at`, or `None` if it is never closed.
fn scan(bytes: &[u8], at: usize) -> Option<(Kind, usize)> {
    Some(match &bytes[at..] {
        [b'\'', ..] => (Kind::String, string_end(bytes, at + 1, false)?),
        [b'e' | b'E', b'\'', ..] => (Kind::String, string_end(bytes, at + 2, true)?),
        [b'b' | b'B' | b'x' | b'X' | b'n' | b'N', b'\'', ..] => (Kind::String, string_end(bytes, at + 2, false)?),
        [b'u' | b'U', b'&', b'\'', ..] => (Kind::String, string_end(bytes, at + 3, false)?),
        [b'u' | b'U', b'&', b'"', ..] => (Kind::Other, closing_quote(bytes, at + 3, b'"', false)?),
        [b'"', ..] => match closing_quote(bytes, at + 1, b'"', false)? {
            end if end == at + 2 => (Kind::Other, end),
            end => (Kind::Quoted, end),
        },
        [byte, ..] if starts_word(*byte) => (Kind::Word, run(bytes, at, |b| continues_tag(b) || b == b'$')),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(bytes, at),
        [b'$', b'0'..=b'9', ..] => (Kind::Parameter, run(bytes, at + 1, |b| b.is_ascii_digit())),
        [b'$', ..] => dollar_quote(bytes, at)?,
        [b':', b':', ..] => (Kind::Punctuation, at + 2),
        [b':', b'=', ..] => (Kind::Operator, at + 2),
        [b'(' | b')' | b'[' | b']' | b',' | b';' | b'.' | b':', ..] => (Kind::Punctuation, at + 1),
        [byte, ..] if is_operator(*byte) => (Kind::Operator, operator_end(bytes, at)),
        _ => (Kind::Other, at + 1),
    })
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | b'\x0c')
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || byte >= 0x80
}

fn continues_tag(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit()
}

fn is_operator(byte: u8) -> bool {
    b"+-*/<>=~!@#%^&|`?".contains(&byte)
}

fn run(bytes: &[u8], from: usize, accept: impl Fn(u8) -> bool) -> usize {
    let length = bytes[from..].iter().position(|&byte| !accept(byte));
    length.map_or(bytes.len(), |length| from + length)
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    run(bytes, from, |byte| byte != b'\n' && byte != b'\r')
}

/// Block comments nest.
fn comment_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match bytes.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" if depth == 1 => return Some(at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

/// The position after the closing quote.
fn closing_quote(bytes: &[u8], mut at: usize, quote: u8, backslashes: bool) -> Option<usize> {
    let escape = if backslashes { b'\\' } else { quote };
    loop {
        at += memchr::memchr2(quote, escape, bytes.get(at..)?)?;
        if bytes[at] == quote && bytes.get(at + 1) != Some(&quote) {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Constants separated only by white space with a newline in it are one constant.
fn string_end(bytes: &[u8], mut at: usize, backslashes: bool) -> Option<usize> {
    loop {
        let end = closing_quote(bytes, at, b'\'', backslashes)?;
        let (mut next, mut newline) = (end, false);
        loop {
            match &bytes[next..] {
                [b'\n' | b'\r', ..] => (next, newline) = (next + 1, true),
                [byte, ..] if is_space(*byte) => next += 1,
                [b'-', b'-', ..] => next = line_end(bytes, next),
                [b'\'', ..] if newline => break,
                _ => return Some(end),
            }
        }
        at = next + 1;
    }
}

fn dollar_quote(bytes: &[u8], at: usize) -> Option<(Kind, usize)> {
    let tag_end = run(bytes, at + 1, continues_tag);
    if bytes.get(tag_end) != Some(&b'$') {
        return Some((Kind::Other, at + 1));
    }
    let tag = &bytes[at..=tag_end];
    let length = memchr::memmem::find(&bytes[tag_end + 1..], tag)?;
    Some((Kind::String, tag_end + 1 + length + tag.len()))
}

/// Letters glued to a number mean different things in different versions, so they make it `Other`.
fn number(bytes: &[u8], at: usize) -> (Kind, usize) {
    let digits = |from| run(bytes, from, |byte| byte.is_ascii_digit());
    let mut end = digits(at);
    if bytes.get(end) == Some(&b'.') && bytes.get(end + 1) != Some(&b'.') {
        end = digits(end + 1);
    }
    match &bytes[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => end = digits(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => end = digits(end + 2),
        _ => {}
    }
    match run(bytes, end, continues_tag) {
        glued if glued > end => (Kind::Other, glued),
        _ => (Kind::Number, end),
    }
}

/// An operator stops before a comment, and ends in `+` or `-` only if it holds a rarer character.
fn operator_end(bytes: &[u8], at: usize) -> usize {
    let mut end = at + 1;
    while bytes.get(end).copied().is_some_and(is_operator) && !matches!(bytes.get(end..end + 2), Some(b"--" | b"/*")) {
        end += 1;
        if end - at > MAX_NAME_BYTES {
            return end;
        }
    }
    if !bytes[at..end].iter().any(|byte| b"~!@#%^&|`?".contains(byte)) {
        while end > at + 1 && matches!(bytes[end - 1], b'+' | b'-') {
            end -= 1;
        }
    }
    end
}
