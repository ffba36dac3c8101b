//! One pass over the tokens, deciding which of them to hide.

use std::ops::Range;

use super::writes::{Write, find_writes};
use super::{HIDDEN, Hidden, Literals, SECRET_NAME, Scope, find, text};
use crate::sql::lexer::{Kind, Token, tokens};

/// Words that can come between a secret's name and its value.
const CONNECTIVES: &[&str] = &["as", "by", "to", "is", "not", "in", "like", "ilike", "default", "with"];

pub(super) struct Reading {
    pub hidden: Vec<Hidden>,
    /// The text ends inside a quote or comment.
    pub is_unclosed: bool,
}

/// What is known of the statement so far.
#[derive(Default)]
struct Statement<'a> {
    first: &'a str,
    previous: &'a str,
    /// It is about a role, so whatever follows PASSWORD is one, even in the wrong quotes or none.
    is_about_role: bool,
    /// Its dollar-quoted constants are code.
    has_body: bool,
    names_secret: bool,
    /// Within the value given to a secret's name: how many parentheses deep.
    value_depth: Option<usize>,
    /// The last parenthesis opened a function's arguments, where a name's value follows a comma.
    in_call: bool,
    /// Any string from here on may be a secret.
    hides_strings: bool,
}

impl Reading {
    pub fn of(sql: &str, scope: Scope) -> Self {
        let mut reading = Self { hidden: Vec::new(), is_unclosed: false };
        let mut statement = Statement::default();
        let mut end = 0;
        let writes = match scope.literals {
            Literals::MaskWritten | Literals::MaskMalformedWrites => find_writes(sql, scope),
            Literals::Keep | Literals::Mask => Vec::new(),
        };
        let get_write_at = |position: usize| {
            let write = writes.get(writes.partition_point(|write| write.range.end <= position));
            write.filter(|write| write.range.start <= position)
        };
        let get_scope_at = |position| match get_write_at(position) {
            Some(_) => Scope { literals: Literals::Mask, ..scope },
            None => scope,
        };
        if scope.literals == Literals::MaskMalformedWrites {
            reading.hidden.extend(writes.iter().filter_map(|write| Some((write.values.clone()?, HIDDEN))));
        }
        for token in tokens(sql) {
            let scope = get_scope_at(token.start);
            reading.comments(sql, end..token.start, scope);
            end = token.end();
            match contents(&token) {
                Some(inside) => reading.quoted(sql, &token, inside, &mut statement, scope, get_write_at(token.start)),
                None if statement.hides(&token, scope) => reading.hidden.push((token.start..end, HIDDEN)),
                None => statement.note(&token, sql[end..].starts_with('(')),
            }
            statement.previous = token.text;
        }
        reading.comments(sql, end..sql.len(), get_scope_at(end));
        reading
    }

    /// Between two tokens there is only white space and comments.
    fn comments(&mut self, sql: &str, gap: Range<usize>, scope: Scope) {
        let comments = sql[gap.clone()].trim_ascii();
        let is_open = scope.is_cut && gap.end == sql.len();
        let is_private = || scope.literals == Literals::Mask || !text::secrets(comments, is_open).ranges.is_empty();
        if !comments.is_empty() && is_private() {
            let start = gap.end - sql[gap].trim_ascii_start().len();
            self.hidden.push((start..start + comments.len(), "/* *** */"));
        }
    }

    fn quoted(
        &mut self,
        sql: &str,
        token: &Token,
        inside: Range<usize>,
        statement: &mut Statement,
        scope: Scope,
        write: Option<&Write>,
    ) {
        let is_open = token.kind == Kind::Other;
        self.is_unclosed |= is_open;
        let in_place = |range: Range<usize>| inside.start + range.start..inside.start + range.end;
        let content = &sql[inside.clone()];
        let is_secret = statement.value_depth.is_some() || statement.hides_strings && !statement.follows(&["user"]);
        let is_body = statement.has_body && !scope.is_body && token.text.starts_with('$');
        // The code of a DO block stays readable, and only the constants in it are masked.
        let keeps_code = is_body && write.is_some_and(|write| write.has_sql_body);
        if is_secret || scope.literals == Literals::Mask && !keeps_code {
            self.hidden.push((inside, HIDDEN));
        } else if is_body {
            let hidden = find(content, Scope { is_body: true, is_cut: is_open, ..scope });
            self.hidden.extend(hidden.into_iter().map(|(range, replacement)| (in_place(range), replacement)));
        } else {
            let secrets = text::secrets(content, is_open);
            statement.hides_strings |= secrets.is_template;
            if secrets.ranges.is_empty() && is_secret_name(content) {
                statement.value_depth = Some(0);
            }
            self.hidden.extend(secrets.ranges.into_iter().map(|range| (in_place(range), HIDDEN)));
        }
    }
}

impl<'a> Statement<'a> {
    fn follows(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.previous.eq_ignore_ascii_case(word))
    }

    /// Whether to hide a token that is not a string.
    fn hides(&self, token: &Token, scope: Scope) -> bool {
        let in_value = self.value_depth.is_some();
        let is_password = self.is_about_role && in_value && self.follows(&["password", "by", "="]);
        match token.kind {
            Kind::Number | Kind::Other if token.text.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
                in_value || scope.literals == Literals::Mask
            }
            Kind::Word => is_password && !token.is_any(&["null", "disable", "password"]) && !token.is_any(CONNECTIVES),
            // Other languages quote strings this way.
            Kind::Quoted => is_password || in_value && scope.is_body,
            _ => false,
        }
    }

    /// Takes account of a token that is kept as it is.
    fn note(&mut self, token: &Token<'a>, is_call: bool) {
        if token.is(";") {
            *self = Self::default();
            return;
        }
        if token.is_any(&["(", "["]) {
            self.in_call = token.is("(") && !self.follows(&["in", "values", ","]);
        }
        self.value_depth = self.value_depth.and_then(|depth| self.depth_after(token, depth, is_call));
        if !matches!(token.kind, Kind::Word | Kind::Quoted) {
            return;
        }
        if self.first.is_empty() {
            self.first = token.text;
        }
        let is_defined = self.follows(&["create", "alter", "replace"]);
        self.is_about_role |= is_defined && token.is_any(&["role", "user", "group"]);
        self.has_body |=
            self.first.eq_ignore_ascii_case("do") || is_defined && token.is_any(&["function", "procedure"]);
        // Wrappers name their options freely, and a row's values are far from their columns' names.
        self.hides_strings |= token.is("mapping") && self.follows(&["user"]) || token.is("values") && self.names_secret;
        if is_secret_name(token.text.trim_matches('"')) {
            self.names_secret = true;
            self.value_depth.get_or_insert(0);
        }
    }

    /// `None` if the token ends the value.
    fn depth_after(&self, token: &Token, depth: usize, is_call: bool) -> Option<usize> {
        match token.text {
            "(" | "[" => Some(depth + 1),
            ")" | "]" => depth.checked_sub(1),
            _ if depth > 0 => Some(depth),
            "," => (self.in_call && self.previous.ends_with('\'')).then_some(0),
            _ if token.kind != Kind::Word => Some(0),
            _ => {
                let is_type = self.follows(&["::"]) || token.is_any(&["text", "varchar"]);
                (is_call || is_type || token.is_any(CONNECTIVES)).then_some(0)
            }
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.find_iter(name).last().is_some_and(|found| found.end() == name.len())
}

/// Where the inside of a string constant is, or of a quote or comment that is never closed.
fn contents(token: &Token) -> Option<Range<usize>> {
    let text = token.text;
    let opening = match text.as_bytes() {
        _ if !matches!(token.kind, Kind::String | Kind::Other) => return None,
        [b'$', ..] => text[1..].find('$')? + 2,
        [b'/', b'*', ..] => 2,
        [b'"', b'"'] | [b'u' | b'U', b'&', b'"', _, .., b'"'] => return None,
        _ => text.find(['\'', '"'])? + 1,
    };
    let closing = match token.kind {
        Kind::String if text.starts_with('$') => opening,
        Kind::String => 1,
        _ => 0,
    };
    Some(token.start + opening..token.end() - closing)
}
