//! Hands Postgres' tokens to sqlparser, respelling the forms that it misreads.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token as Fed, TokenWithSpan, Word};

use super::{MAX_CHAINED, MAX_TOKENS, keywords, require, unsupported};
use crate::sql::lexer::{Kind, Token};
use crate::types::{Eval, decline};

/// Starts the name of an operator written as `OPERATOR(pg_catalog.name)`.
pub const QUALIFIED: &str = "pg_catalog.";

/// Stands for those keywords, as an operator.
pub const AT_TIME_ZONE: &str = "at time zone";

/// Type names of several words. Each becomes one word, which its spaces keep from being any other name.
const PHRASES: &[&str] = &[
    "character varying",
    "char varying",
    "double precision",
    "timestamp with time zone",
    "timestamp without time zone",
    "time with time zone",
    "time without time zone",
];

/// The place among the lexer's tokens that a span of [`convert`]'s stands for.
pub fn place(span: Span) -> usize {
    span.start.column as usize
}

pub fn convert(tokens: &[Token]) -> Eval<Vec<TokenWithSpan>> {
    let mut feed = Feed { tokens, at: 0, fed: Vec::with_capacity(tokens.len() + 2), fetch_ends: Vec::new() };
    let (mut chained, mut listed) = (0, 0);
    while let Some(token) = tokens.get(feed.at) {
        let before = feed.fed.len();
        feed.at += feed.next(token)?;
        let last = feed.last_keyword();
        chained += usize::from(matches!(last, Keyword::JOIN | Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT));
        listed += if feed.fed.len() > before { feed.listed_constant() } else { 0 };
        if feed.fed.len() - listed > MAX_TOKENS || chained > MAX_CHAINED {
            return decline("the statement is too long to analyse");
        }
    }
    Ok(feed.fed)
}

struct Feed<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    fed: Vec<TokenWithSpan>,
    /// Where the `ROWS ONLY` of each open FETCH clause is.
    fetch_ends: Vec<usize>,
}

impl Feed<'_> {
    /// Returns how many tokens it used.
    fn next(&mut self, token: &Token) -> Eval<usize> {
        if self.fetch_ends.pop_if(|end| *end == self.at).is_some() {
            require(self.ends_clause(2))?;
            return Ok(2);
        }
        let fed = match (token.kind, token.text) {
            (Kind::Word, _) => return self.word(name(token)?),
            (Kind::Quoted, _) => {
                Fed::Word(Word { value: name(token)?, quote_style: Some('"'), keyword: Keyword::NoKeyword })
            }
            (Kind::Operator, "*") => {
                let bracketed = self.last() == Some(&Fed::LParen) && self.ahead(1, &[")"]);
                require(
                    !bracketed || self.at >= 2 && self.tokens[self.at - 2].name().is_some_and(|name| name == "count"),
                )?;
                Fed::Mul
            }
            _ if self.last() == Some(&Fed::Period) => return unsupported(),
            (Kind::String, _) => Fed::SingleQuotedString(string(token)?),
            (Kind::Number, text) => Fed::Number(text.to_owned(), false),
            (Kind::Parameter, text) => {
                require(
                    self.tokens.get(self.at + 1).is_none_or(|next| next.kind != Kind::Word || next.start > token.end()),
                )?;
                Fed::Placeholder(text.to_owned())
            }
            (Kind::Operator | Kind::Punctuation, text) => symbol(text),
            (Kind::Other, _) => return unsupported(),
        };
        self.push(fed);
        Ok(1)
    }

    fn word(&mut self, word: String) -> Eval<usize> {
        if self.last() == Some(&Fed::Period) {
            return Ok(self.push_word(word, Keyword::NoKeyword));
        }
        if let Some(phrase) = self.phrase(&word) {
            self.push_word(phrase.to_owned(), Keyword::NoKeyword);
            return Ok(phrase.split(' ').count());
        }
        let opens_cte = self.ahead(0, &["materialized", "("]) || self.ahead(0, &["not", "materialized", "("]);
        if self.last_keyword() == Keyword::AS && !opens_cte {
            return Ok(self.push_word(word, Keyword::NoKeyword));
        }
        let keyword = match word.as_str() {
            "isnull" => return Ok(self.push_keywords(&["is", "null"])),
            "notnull" => return Ok(self.push_keywords(&["is", "not", "null"])),
            "fetch" => return self.fetch(),
            "table" => return self.table(),
            "operator" if self.ahead(1, &["("]) => return self.operator(),
            "at" if self.ahead(1, &["time", "zone"]) => {
                self.push(Fed::CustomBinaryOperator(AT_TIME_ZONE.to_owned()));
                return Ok(3);
            }
            "all" if self.last_keyword() == Keyword::LIMIT => {
                require(self.ends_clause(1))?;
                Keyword::NULL
            }
            // ANY and ALL are read as calls: sqlparser's own rules misgroup what is inside them.
            "all" if self.ahead(1, &["("]) && self.follows_operator() => Keyword::NoKeyword,
            "filter" if self.ahead(1, &["(", "where"]) => Keyword::FILTER,
            "only" | "tablesample" | "into" => return decline(format!("uses {}", word.to_uppercase())),
            other => keywords::shown(other),
        };
        Ok(self.push_word(word, keyword))
    }

    fn phrase(&self, word: &str) -> Option<&'static str> {
        let follows = |phrase: &str| phrase.split(' ').enumerate().all(|(n, word)| self.ahead(n, &[word]));
        let starts = matches!(word, "character" | "char" | "double" | "timestamp" | "time");
        starts.then(|| PHRASES.iter().copied().find(|phrase| follows(phrase)))?
    }

    /// `FETCH FIRST n ROWS ONLY` becomes `LIMIT n`.
    fn fetch(&mut self) -> Eval<usize> {
        require(self.ahead(1, &["first"]) || self.ahead(1, &["next"]))?;
        let count = self.tokens.get(self.at + 2);
        let length = match count {
            Some(token) if matches!(token.kind, Kind::Number | Kind::Parameter) => 1,
            Some(token) if token.is("(") => self.bracketed_length(2)?,
            _ => 0,
        };
        require(self.ahead(2 + length, &["rows", "only"]) || self.ahead(2 + length, &["row", "only"]))?;
        self.fetch_ends.push(self.at + 2 + length);
        self.push_keywords(&["limit"]);
        if length == 0 {
            self.push(Fed::Number("1".to_owned(), false));
        }
        Ok(2)
    }

    /// `TABLE t` becomes `SELECT * FROM t`.
    fn table(&mut self) -> Eval<usize> {
        let mut after = 2;
        while self.ahead(after, &["."]) {
            after += 2;
        }
        require(self.tokens.get(self.at + 1).is_some_and(|name| matches!(name.kind, Kind::Word | Kind::Quoted)))?;
        let next = self.tokens.get(self.at + after);
        require(self.ends_clause(after) || next.is_some_and(|next| next.is_any(&["order", "limit", "fetch"])))?;
        self.push_keywords(&["select"]);
        self.push(Fed::Mul);
        Ok(self.push_keywords(&["from"]))
    }

    fn operator(&mut self) -> Eval<usize> {
        match self.tokens.get(self.at + 4) {
            Some(name) if name.kind == Kind::Operator && self.ahead(2, &["pg_catalog", ".", name.text, ")"]) => {
                let name = if name.text == "!=" { "<>" } else { name.text };
                self.push(Fed::CustomBinaryOperator(format!("{QUALIFIED}{name}")));
                Ok(6)
            }
            _ => unsupported(),
        }
    }

    fn bracketed_length(&self, offset: usize) -> Eval<usize> {
        let mut open = 0;
        let closing = self.tokens[self.at + offset..].iter().position(|token| {
            open += i32::from(token.is("(")) - i32::from(token.is(")"));
            open == 0
        });
        closing.map_or_else(unsupported, |closing| Ok(closing + 1))
    }

    fn ends_clause(&self, offset: usize) -> bool {
        self.tokens.get(self.at + offset).is_none_or(|next| next.is_any(&[")", "offset"]))
    }

    fn ahead(&self, offset: usize, texts: &[&str]) -> bool {
        let tokens = self.tokens.get(self.at + offset..self.at + offset + texts.len());
        tokens.is_some_and(|tokens| tokens.iter().zip(texts).all(|(token, text)| token.is(text)))
    }

    fn follows_operator(&self) -> bool {
        matches!(self.last_keyword(), Keyword::LIKE | Keyword::ILIKE)
            || matches!(self.last(), Some(Fed::CustomBinaryOperator(_)))
            || self.at > 0 && self.tokens[self.at - 1].kind == Kind::Operator
    }

    fn last(&self) -> Option<&Fed> {
        self.fed.last().map(|last| &last.token)
    }

    /// The length of the `constant,` or `constant::type,` that was just fed, if a comma came before it.
    fn listed_constant(&self) -> usize {
        let is_constant =
            |token: &Fed| matches!(token, Fed::Number(..) | Fed::SingleQuotedString(_) | Fed::Placeholder(_));
        let back =
            |distance: usize| self.fed.len().checked_sub(distance + 1).map_or(&Fed::EOF, |at| &self.fed[at].token);
        match [4, 3, 2, 1, 0].map(back) {
            [_, _, Fed::Comma, value, Fed::Comma] if is_constant(value) => 2,
            [Fed::Comma, value, Fed::DoubleColon, Fed::Word(_), Fed::Comma] if is_constant(value) => 4,
            _ => 0,
        }
    }

    fn last_keyword(&self) -> Keyword {
        if let Some(Fed::Word(word)) = self.last() { word.keyword } else { Keyword::NoKeyword }
    }

    fn push(&mut self, token: Fed) {
        let location = Location::new(1, self.at as u64);
        self.fed.push(TokenWithSpan::new(token, Span::new(location, location)));
    }

    fn push_word(&mut self, value: String, keyword: Keyword) -> usize {
        self.push(Fed::Word(Word { value, quote_style: None, keyword }));
        1
    }

    fn push_keywords(&mut self, words: &[&str]) -> usize {
        for &word in words {
            self.push_word(word.to_owned(), keywords::shown(word));
        }
        1
    }
}

/// Postgres cuts a long name with a NOTICE, which only it can send.
fn name(token: &Token) -> Eval<String> {
    let quotes = if token.kind == Kind::Quoted { 2 } else { 0 };
    match token.name() {
        Some(name) if token.text.len() - quotes < 64 => Ok(name.into_owned()),
        _ => decline("a name is longer than 63 bytes"),
    }
}

fn symbol(text: &str) -> Fed {
    match text {
        "(" => Fed::LParen,
        ")" => Fed::RParen,
        "[" => Fed::LBracket,
        "]" => Fed::RBracket,
        "," => Fed::Comma,
        ";" => Fed::SemiColon,
        "." => Fed::Period,
        ":" => Fed::Colon,
        "::" => Fed::DoubleColon,
        "=" => Fed::Eq,
        "<>" | "!=" => Fed::Neq,
        "<" => Fed::Lt,
        ">" => Fed::Gt,
        "<=" => Fed::LtEq,
        ">=" => Fed::GtEq,
        "+" => Fed::Plus,
        "-" => Fed::Minus,
        "/" => Fed::Div,
        "%" => Fed::Mod,
        "^" => Fed::Caret,
        "=>" | ":=" => Fed::RArrow,
        other => Fed::CustomBinaryOperator(other.to_owned()),
    }
}

/// Manual section 4.1.2.2, without the escapes that spell a byte or code point by number.
fn string(token: &Token) -> Eval<String> {
    if let Some(plain) = token.plain_string() {
        return Ok(plain.into_owned());
    }
    require(token.text.starts_with(['e', 'E']))?;
    let mut value = String::with_capacity(token.text.len());
    let mut rest = token.text[2..token.text.len() - 1].chars();
    while let Some(character) = rest.next() {
        value.push(match (character, matches!(character, '\\' | '\'').then(|| rest.next()).flatten()) {
            ('\'', Some('\'')) => '\'',
            ('\'', _) | ('\\', None | Some('0'..='7' | 'x' | 'u' | 'U' | 'v' | '\'')) => return unsupported(),
            ('\\', Some('b')) => '\x08',
            ('\\', Some('f')) => '\x0c',
            ('\\', Some('n')) => '\n',
            ('\\', Some('r')) => '\r',
            ('\\', Some('t')) => '\t',
            ('\\', Some(other)) | (other, _) => other,
        });
    }
    Ok(value)
}
