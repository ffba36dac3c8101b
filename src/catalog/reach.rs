//! The most that a statement can touch, judged from its tokens. Every doubt counts against it.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::clock::may_have_clock_word;
use super::effects::{Effect, REDSHIFT_BUSY, Stored, is_listed};
use super::{Catalog, Dialect, Found};
use crate::sql::lexer::{Kind, Token};
use crate::types::Settings;

/// The most that a statement can touch, judged from its tokens alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only stored catalogs and functions of them: the warehouse's answer can be replayed.
    Catalog {
        estimates: bool,
    },
    /// A query that changes nothing: no data, schema, role or setting.
    Harmless,
    Anything,
}

/// Words of the grammar that a bracket can follow, and that are not calls unless a function has the name.
fn is_syntax(word: &str) -> bool {
    const WORDS: &str = "all and any array as asymmetric between bit both by case cast char character coalesce columns \
        cube dec decimal distinct else escape except exists explain extract filter first float from greatest group \
        grouping groups having ilike in intersect interval join json json_array json_arrayagg json_exists json_object \
        json_objectagg json_query json_scalar json_serialize json_table json_value lateral leading least like limit \
        materialized next not nullif numeric offset on only operator or over overlaps overlay position range \
        repeatable rollup row rows second select sets some substring symmetric then time timestamp to trailing trim \
        union using values varchar varying when where xmlattributes xmlconcat xmlelement xmlforest zone";
    static SET: std::sync::LazyLock<foldhash::HashSet<&str>> = std::sync::LazyLock::new(|| WORDS.split(' ').collect());
    SET.contains(word)
}

/// One level of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    in_query: bool,
    in_from: bool,
    /// The brackets of `CAST(... AS type)`.
    in_cast: bool,
}

/// A stored system relation in FROM.
struct Read<'a> {
    stored: &'a Stored,
    /// Where its alias is, or else its name.
    label: usize,
}

struct Scan<'a> {
    catalog: &'a Catalog,
    settings: &'a Settings,
    tokens: &'a [Token<'a>],
    effect: Effect,
    reads: SmallVec<Read<'a>, 8>,
    level: Level,
    outer: SmallVec<Level, 8>,
    expects_table: bool,
    /// Every column of a relation is used.
    takes_all: bool,
    /// A call can follow a closing bracket, as after `DISTINCT ON (...)` or `OPERATOR(...)`.
    calls_after_brackets: bool,
    /// The names of the WITH queries so far.
    defined: foldhash::HashSet<Cow<'a, str>>,
}

impl Catalog {
    /// Runs for every forwarded statement, so it costs a hash lookup for each token and no more.
    pub fn reach(&self, settings: &Settings, statement: &[Token]) -> Reach {
        let tokens = match statement {
            [tokens @ .., last] if last.is(";") => tokens,
            tokens => tokens,
        };
        let effect = match tokens.iter().find(|token| !token.is("(")) {
            Some(first) if first.is_any(&["select", "with", "values", "table"]) => Effect::Catalog,
            Some(first) if first.is("show") && !tokens.iter().any(|token| token.is(";")) => return Reach::Harmless,
            Some(first) if first.is("explain") && explains_a_query(&tokens[1..]) => Effect::Live,
            _ => return Reach::Anything,
        };
        let mut scan = Scan {
            catalog: self,
            settings,
            tokens,
            effect: if self.effects().all_busy { Effect::Anything } else { effect },
            reads: SmallVec::new(),
            level: Level::default(),
            outer: SmallVec::new(),
            expects_table: false,
            takes_all: false,
            calls_after_brackets: false,
            defined: Default::default(),
        };
        let mut at = 0;
        while at < tokens.len() && scan.effect != Effect::Anything {
            at = scan.step(at) + 1;
        }
        match if scan.effect < Effect::Live { scan.effect.max(scan.columns_used()) } else { scan.effect } {
            Effect::Catalog => Reach::Catalog { estimates: false },
            Effect::Estimates => Reach::Catalog { estimates: true },
            Effect::Live => Reach::Harmless,
            Effect::Anything => Reach::Anything,
        }
    }
}

/// Whether what follows EXPLAIN is a query that will not be run.
fn explains_a_query(tokens: &[Token]) -> bool {
    const STARTS: &[&str] = &["select", "with", "values", "table"];
    let options = tokens.iter().position(|token| token.is_any(STARTS)).unwrap_or(tokens.len());
    let is_option = |token: &Token| {
        let words =
            ["verbose", "costs", "format", "text", "json", "yaml", "xml", "settings", "generic_plan", "summary"];
        token.is_any(&words) || token.is_any(&["(", ")", ",", "true", "false", "on", "off"])
    };
    options < tokens.len() && tokens[..options].iter().all(is_option)
}

impl<'a> Scan<'a> {
    fn is(&self, at: usize, texts: &[&str]) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is_any(texts))
    }

    fn follows(&self, at: usize, texts: &[&str]) -> bool {
        self.is(at.wrapping_sub(1), texts)
    }

    fn raise(&mut self, effect: Effect) {
        self.effect = self.effect.max(effect);
    }

    /// Takes in the token at `at`, and gives the place of the last one that it used.
    fn step(&mut self, at: usize) -> usize {
        let token = &self.tokens[at];
        let expected_table = std::mem::take(&mut self.expects_table);
        match (token.kind, token.text) {
            (Kind::Other, _) | (Kind::Punctuation, ";") => self.raise(Effect::Anything),
            (Kind::Punctuation, "(" | "[") => {
                self.outer.push(self.level);
                self.level = Level { in_query: false, in_from: expected_table, in_cast: self.follows(at, &["cast"]) };
                self.expects_table = expected_table;
            }
            (Kind::Punctuation, ")" | "]") => self.level = self.outer.pop().unwrap_or_default(),
            (Kind::Punctuation, ",") => self.expects_table = self.level.in_from,
            (Kind::Operator, text) => {
                self.takes_all |= text == "*" && self.follows(at, &["select", "distinct", "all", ",", ".", ")"]);
                if self.catalog.effects().names.get(text).is_some_and(|meaning| meaning.busy) {
                    self.raise(Effect::Anything);
                }
            }
            (Kind::String, _) => self.string(token),
            (Kind::Word | Kind::Quoted, _) => {
                let Some(name) = token.name() else { return at };
                let may_be_keyword = token.kind == Kind::Word && !self.follows(at, &[".", "as"]);
                if may_be_keyword && self.keyword(at, &name, expected_table) {
                    return at;
                }
                if expected_table && let Some(last) = self.table(at) {
                    return last;
                }
                self.name(at, name);
            }
            _ => {}
        }
        at
    }

    fn string(&mut self, constant: &Token) {
        // With this off, the lexer may have ended the constant in the wrong place.
        if constant.text.contains('\\') && self.catalog.show(self.settings, "standard_conforming_strings") != Some("on")
        {
            self.raise(Effect::Anything);
        }
        if self.effect < Effect::Live && may_have_clock_word(constant) {
            self.raise(Effect::Live);
        }
    }

    /// Whether the word is a reserved one that shapes the query.
    fn keyword(&mut self, at: usize, word: &str, expected_table: bool) -> bool {
        match word {
            "select" => self.level = Level { in_query: true, ..Level::default() },
            "from" if self.level.in_query && !self.follows(at, &["distinct"]) => {
                (self.level.in_from, self.expects_table) = (true, true);
            }
            "join" => self.expects_table = true,
            "table" => (self.expects_table, self.takes_all) = (true, true),
            "natural" => self.takes_all = true,
            "lateral" | "only" => self.expects_table = expected_table,
            "where" | "group" | "having" | "window" | "order" | "limit" | "offset" | "fetch" | "union"
            | "intersect" | "except" => self.level.in_from = false,
            "with" | "values" if expected_table => self.level.in_from = false,
            "into" | "insert" | "update" | "delete" | "merge" => self.raise(Effect::Anything),
            "for" if self.is(at + 1, &["share", "key", "no"]) => self.raise(Effect::Anything),
            "current_date" | "current_time" | "current_timestamp" | "localtime" | "localtimestamp" | "system_user"
            | "sysdate" | "tablesample" => self.raise(Effect::Live),
            _ => {
                // These can convert text to a date, and `timetz '10:00'` takes the current date's offset.
                if matches!(word, "json_query" | "json_table" | "json_value" | "timetz")
                    || word == "time" && self.is(at + 1, &["with", "("])
                {
                    self.raise(Effect::Live);
                }
                self.calls_after_brackets |= word == "operator" || word == "on" && self.follows(at, &["distinct"]);
                return false;
            }
        }
        true
    }

    /// A name in FROM. `None` if it turns out to be a function's.
    fn table(&mut self, first: usize) -> Option<usize> {
        let mut last = first;
        while self.is(last + 1, &["."]) && last + 2 < self.tokens.len() {
            last += 2;
        }
        if self.is(last + 1, &["("]) || self.is(first, &["rows"]) && self.is(first + 1, &["from"]) {
            return None;
        }
        let name = self.tokens[last].name().unwrap_or_default();
        let schema = if last > first { self.tokens[last - 2].name() } else { None };
        let effects = self.catalog.effects();
        match self.catalog.find(self.settings, schema.as_deref(), &name) {
            Ok(Found::User(relation)) if effects.busy_relations.contains(&relation.oid) => self.raise(Effect::Anything),
            Ok(Found::System(oid))
                if effects.system.get(&oid).is_some_and(|stored| stored.source.name != "pg_settings") =>
            {
                let after = last + 1 + usize::from(self.is(last + 1, &["as"]));
                let alias = self.tokens.get(after).and_then(Token::name);
                let is_alias = alias.is_some_and(|alias| self.catalog.keyword(&alias) != Some(true));
                // A column list gives the columns other names.
                self.takes_all |= is_alias && self.is(after + 1, &["("]);
                self.reads.push(Read { stored: &effects.system[&oid], label: if is_alias { after } else { last } });
            }
            Ok(_) => self.raise(Effect::Live),
            Err(_) if schema.is_none() && self.defined.contains(&name) => {}
            Err(_) if self.catalog.dialect() == Dialect::Redshift => self.raise(Effect::Live),
            // It may be a view that is newer than the snapshot.
            Err(_) => self.raise(Effect::Anything),
        }
        Some(last)
    }

    fn name(&mut self, at: usize, name: Cow<'a, str>) {
        let meaning = self.catalog.effects().names.get(&*name).copied().unwrap_or_default();
        if meaning.busy {
            self.raise(Effect::Anything);
        }
        if let Some(effect) = meaning.field.filter(|_| self.follows(at, &["."])) {
            self.raise(effect);
        }
        // Text that is computed at run time can be 'now'.
        if meaning.parses_time && self.is_cast_target(at) {
            self.raise(Effect::Live);
        }
        let defines = self.follows(at, &["with", "recursive", ","]) && self.defines_a_query(at);
        if !defines && self.is(at + 1, &["("]) {
            let is_word = self.tokens[at].kind == Kind::Word && !self.follows(at, &["."]);
            let is_alias_or_type =
                self.follows(at, &["as", "::", "ordinality"]) || self.follows(at, &[")"]) && !self.calls_after_brackets;
            self.raise(match meaning.call {
                Some(effect) => effect,
                None if is_word && is_syntax(&name) || is_alias_or_type => Effect::Catalog,
                None if self.catalog.dialect() == Dialect::Redshift && !is_listed(REDSHIFT_BUSY, &name) => Effect::Live,
                None => Effect::Anything,
            });
        }
        if defines {
            self.defined.insert(name);
        }
    }

    /// Whether the name at `index`, with any qualifiers before it, follows `::` or the AS of a CAST.
    fn is_cast_target(&self, mut index: usize) -> bool {
        // At most `database.schema.type`.
        for _ in 0..2 {
            if self.follows(index, &["."]) {
                index = index.saturating_sub(2);
            }
        }
        self.follows(index, &["::"]) || self.level.in_cast && self.follows(index, &["as"])
    }

    /// `name [(columns)] AS [[NOT] MATERIALIZED] (`, outside FROM, where a function's columns look the same.
    fn defines_a_query(&self, at: usize) -> bool {
        let mut next = at + 1;
        if self.is(next, &["("]) {
            let columns = self.tokens[next + 1..].iter().take_while(|token| token.is(",") || token.name().is_some());
            next += columns.count() + 2;
        }
        !self.level.in_from
            && self.is(next, &["as"])
            && self.is(next + 1, &["(", "not", "materialized"])
            && (self.is(next + 1, &["("]) || self.is(next + 2, &["(", "materialized"]))
    }

    /// Whether the statement uses withheld or estimated columns of the system relations that it reads.
    fn columns_used(&self) -> Effect {
        const SYSTEM_COLUMNS: &[&str] = &["xmin", "xmax", "cmin", "cmax", "ctid"];
        const MOST_READS: usize = 256;
        if self.reads.is_empty()
            || self.reads.len() > MOST_READS
            || self.tokens.iter().any(|token| token.name().is_some_and(|name| SYSTEM_COLUMNS.contains(&&*name)))
        {
            return Effect::Live;
        }
        // Without a hash, everything that another dialect answers expires by age.
        let is_unhashed = |read: &Read| read.stored.source.is_unhashed() || self.catalog.dialect() != Dialect::Postgres;
        let mut effect = if self.reads.iter().any(is_unhashed) { Effect::Estimates } else { Effect::Catalog };
        for Read { stored, label } in
            self.reads.iter().filter(|read| !read.stored.withheld.is_empty() || !read.stored.estimates.is_empty())
        {
            let whole_row = self.tokens[*label].name();
            for (at, name) in self.tokens.iter().enumerate().filter_map(|(at, token)| Some((at, token.name()?))) {
                let is_label = || self.reads.iter().any(|read| read.label == at);
                let takes_all =
                    self.takes_all || Some(&name) == whole_row.as_ref() && !self.is(at + 1, &["."]) && !is_label();
                let uses = |columns: &[String]| columns.iter().any(|column| takes_all || *column == name);
                if uses(&stored.withheld) {
                    return Effect::Live;
                }
                if uses(&stored.estimates) {
                    effect = Effect::Estimates;
                }
            }
        }
        effect
    }
}
