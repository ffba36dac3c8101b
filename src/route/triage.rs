//! A first sorting of statements, from tokens alone. It keeps real queries away from the parser, and
//! says what a statement can change if it is forwarded.

use std::ops::Range;

use smallvec::SmallVec;

use crate::catalog::{Catalog, Found, Reach, Relation, RelationKind};
use crate::engine::TOOLS_SCHEMA;
use crate::sql::command::{self, Call, Command};
use crate::sql::lexer::{self, Kind, Token};
use crate::sql::{Cursor, RelationName, peek, statements};
use crate::store::Store;
use crate::types::{Oid, Settings};

/// The reason for a statement that a failed transaction accepts, in a form that is not a [`Command`].
pub const ENDS_TRANSACTION: &str = "ends a transaction";
/// Longer text is forwarded unread.
const MAX_BYTES: usize = 1 << 20;
/// These tools tell of the proxy itself, so they work while the catalog cannot be confirmed.
const TOOLS_WITHOUT_CATALOG: [&str; 2] = ["status", "audit"];

/// What the text of one Query or Parse message turned out to be.
#[derive(Debug)]
pub struct Triage {
    pub parts: SmallVec<Part, 1>,
    pub effect: Effect,
    pub peek: Option<Peek>,
    /// Names of prepared statements that the SQL itself refers to.
    pub mentions: Mentions,
    /// It has a RESET, a SET to the default or a DISCARD.
    pub resets_settings: bool,
    /// It has a statement that can change the transaction's isolation level or access mode.
    pub may_set_modes: bool,
}

#[derive(Debug)]
pub struct Part {
    pub range: Range<usize>,
    pub class: Class,
}

#[derive(Debug)]
pub enum Class {
    Command(Box<Command>),
    /// The engine or the replay cache may have the answer.
    Question(Subject),
    /// Only the warehouse has, for this reason.
    Real(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    /// `replayable` is set if the warehouse's own answer can be kept, and says if it holds estimates.
    Catalog {
        replayable: Option<bool>,
    },
    Sample,
    /// A filter on a small table: answered if the rows are at hand, but not worth fetching them for.
    Lookup,
    Tool {
        needs_catalog: bool,
    },
}

/// The most that forwarding a statement can change. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Nothing,
    /// The session's settings, which can be read back.
    Settings,
    /// State that lives in the warehouse connection and cannot be replayed on another.
    Connection,
    /// Data, schema or privileges.
    Anything,
}

#[derive(Clone, Copy, Debug)]
pub struct Peek {
    /// Where the LIMIT goes.
    pub end: usize,
    pub relation: Option<Oid>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Mentions {
    Named(Vec<(String, Use)>),
    /// It runs a function or procedure, whose body can refer to any of them.
    Dynamic,
    All,
}

/// What is needed of a prepared statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Only that it exists, as for DEALLOCATE.
    Name,
    Text,
}

/// What names are resolved against.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub store: &'a Store,
    pub catalog: Option<&'a Catalog>,
    pub settings: &'a Settings,
}

impl Triage {
    pub fn of(text: &[u8], names: Names) -> Self {
        let sql = match str::from_utf8(text) {
            _ if text.len() > MAX_BYTES => return Self::unread("too long to read"),
            Err(_) => return Self::unread("not UTF-8"),
            Ok(sql) => sql,
        };
        let mut tokens = Vec::with_capacity(32);
        tokens.extend(lexer::tokens(sql));
        let mut triage = Self::new(Effect::Nothing);
        for statement in statements(&tokens) {
            let (class, effect) = classify(statement, names);
            let range = statement[0].start..statement[statement.len() - 1].end();
            triage.effect = triage.effect.max(effect);
            triage.peek = if triage.parts.is_empty() { as_peek(statement, names) } else { None };
            triage.mentions.add(statement, effect);
            triage.may_set_modes |= statement[0].is_any(&["set", "reset", "begin", "start"]);
            triage.resets_settings |= resets_settings(statement);
            triage.parts.push(Part { range, class });
        }
        triage
    }

    /// For text that the lexer cannot be trusted with.
    pub fn unread(reason: &'static str) -> Self {
        let mut triage = Self::new(Effect::Anything);
        triage.parts.push(Part { range: 0..0, class: Class::Real(reason) });
        triage
    }

    fn new(effect: Effect) -> Self {
        Self {
            parts: SmallVec::new(),
            effect,
            peek: None,
            mentions: Mentions::Named(Vec::new()),
            resets_settings: false,
            may_set_modes: false,
        }
    }

    /// Why the text has to go to the warehouse, if that is already certain.
    pub fn real(&self) -> Option<&'static str> {
        self.parts.iter().find_map(|part| if let Class::Real(reason) = part.class { Some(reason) } else { None })
    }

    pub fn calls_a_tool(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.class, Class::Question(Subject::Tool { .. })))
    }
}

impl Mentions {
    fn add(&mut self, statement: &[Token], effect: Effect) {
        let may_call = statement[0].is_any(&["do", "call", "select", "with", "values", "table"]);
        if statement.iter().any(|token| token.is("pg_prepared_statements")) {
            *self = Self::All;
        } else if may_call && effect == Effect::Anything && *self != Self::All {
            *self = Self::Dynamic;
        } else if let Self::Named(names) = self
            && !statement[0].is("select")
        {
            let after_keyword =
                statement.windows(2).filter(|pair| pair[0].is_any(&["execute", "prepare", "deallocate"]));
            let usage = |keyword: &Token| if keyword.is("execute") { Use::Text } else { Use::Name };
            names.extend(after_keyword.filter_map(|pair| Some((pair[1].name()?.into_owned(), usage(&pair[0])))));
        }
    }
}

fn resets_settings(statement: &[Token]) -> bool {
    let is_set_to_default = statement[0].is("set") && statement[statement.len() - 1].is_any(&["default", "local"]);
    is_set_to_default || statement[0].is_any(&["reset", "discard"])
}

fn classify(statement: &[Token], names: Names) -> (Class, Effect) {
    let is_reserved = |word: &str| names.catalog.is_some_and(|catalog| catalog.quote_ident(word) != word);
    if let Some(command) = command::recognise(statement, &is_reserved) {
        let effect = command_effect(&command, names.catalog);
        return (Class::Command(Box::new(command)), effect);
    }
    let first = statement[0];
    if first.is_any(&["select", "with", "values", "table", "("]) {
        return classify_query(statement, names);
    }
    let harmless = |query: &[Token]| !query.is_empty() && classify_query(query, names).1 == Effect::Nothing;
    let effect = match &*first.name().unwrap_or_default() {
        "fetch" | "move" | "close" | "notify" | "unlisten" | "show" => Effect::Nothing,
        "begin" | "start" => Effect::Settings,
        "set" | "reset" | "listen" => Effect::Connection,
        "prepare" if !Cursor(statement).eat("prepare transaction") => Effect::Connection,
        "explain" if harmless(statement) => Effect::Nothing,
        "declare" => match statement.iter().position(|token| token.is("for")) {
            Some(at) if !harmless(&statement[at + 1..]) => Effect::Anything,
            Some(at) if !statement[..at].iter().any(|token| token.is("hold")) => Effect::Nothing,
            _ => Effect::Connection,
        },
        _ => Effect::Anything,
    };
    if first.is_any(&["commit", "end", "rollback", "abort"]) || Cursor(statement).eat("prepare transaction") {
        return (Class::Real(ENDS_TRANSACTION), effect);
    }
    (Class::Real(if effect == Effect::Anything { "may write" } else { "only the warehouse can run it" }), effect)
}

fn command_effect(command: &Command, catalog: Option<&Catalog>) -> Effect {
    match command {
        Command::Begin { modes, .. } if *modes == Default::default() => Effect::Nothing,
        // What pg_settings does not list cannot be read back: a custom setting, `role` or `seed`.
        Command::Set { name, .. }
            if name == "session_authorization" || catalog.is_none_or(|catalog| catalog.setting(name).is_none()) =>
        {
            Effect::Connection
        }
        Command::Calls(calls) if calls.iter().any(|(_, call)| matches!(call, Call::SetConfig { .. })) => {
            Effect::Connection
        }
        Command::Begin { .. }
        | Command::SetTransaction(_)
        | Command::SetDefaults(_)
        | Command::RollbackTo(_)
        | Command::Set { .. }
        | Command::ResetAll
        | Command::DiscardAll => Effect::Settings,
        Command::Commit
        | Command::Rollback
        | Command::Savepoint(_)
        | Command::Release(_)
        | Command::Show(_)
        | Command::Deallocate(_)
        | Command::CloseAll
        | Command::UnlistenAll
        | Command::Calls(_) => Effect::Nothing,
    }
}

fn classify_query(query: &[Token], names: Names) -> (Class, Effect) {
    let mut tools = tools_called(query, names).peekable();
    if tools.peek().is_some() {
        let needs_catalog = tools.any(|tool| !tool.is_any(&TOOLS_WITHOUT_CATALOG));
        return (Class::Question(Subject::Tool { needs_catalog }), Effect::Anything);
    }
    let Some(catalog) = names.catalog else { return (Class::Real("the catalog is not loaded yet"), Effect::Anything) };
    let (mut user, mut sources, mut unknown) = (None, 0, false);
    for relation in relations_read(query) {
        sources += 1;
        match catalog.find(names.settings, relation.schema.as_deref(), &relation.name) {
            Ok(Found::System(_)) => {}
            _ if relation.schema.is_none() && defines(query, &relation.name) => {}
            Ok(Found::User(relation)) => user = Some(relation),
            Err(_) => unknown = true,
        }
    }
    // A relation newer than the snapshot could be a view that calls anything.
    if unknown {
        return (Class::Real("names a relation that the catalog does not show"), Effect::Anything);
    }
    let reach = catalog.reach(names.settings, query);
    let class = match (user, reach) {
        (Some(_), _) if sources > 1 => Class::Real("combines user data"),
        (Some(relation), _) => classify_read(query, relation, names.store),
        (None, Reach::Catalog { estimates }) => Class::Question(Subject::Catalog { replayable: Some(estimates) }),
        (None, _) => Class::Question(Subject::Catalog { replayable: None }),
    };
    (class, if reach == Reach::Anything { Effect::Anything } else { Effect::Nothing })
}

/// A warehouse's own schema called `scout` keeps its tables.
fn tools_called<'t, 'a>(query: &'t [Token<'a>], names: Names<'t>) -> impl Iterator<Item = Token<'a>> + 't {
    let is_users = move |name: Token| {
        let find = |catalog: &Catalog| Some(catalog.find(names.settings, Some(TOOLS_SCHEMA), &name.name()?).is_ok());
        names.catalog.and_then(find).unwrap_or(false)
    };
    query.windows(4).enumerate().filter_map(move |(at, window)| {
        let [before, schema, dot, name] = window else { return None };
        let named = dot.text == "." && schema.name()? == TOOLS_SCHEMA;
        // Elsewhere, `scout.x` is a column of a table called scout.
        let called =
            || before.is_any(&["from", "join", "table"]) || query.get(at + 4).is_some_and(|next| next.text == "(");
        (named && called() && !is_users(*name)).then_some(*name)
    })
}

/// The names after FROM, JOIN and TABLE. One after a comma is missed, and left to the binder.
fn relations_read<'t, 'a>(query: &'t [Token<'a>]) -> impl Iterator<Item = RelationName<'a>> + 't {
    // For each open bracket, whether it is a call in whose arguments FROM is a mere separator.
    let mut brackets: SmallVec<bool, 16> = SmallVec::new();
    query.iter().enumerate().filter_map(move |(at, token)| {
        let follows = |words: &[&str]| at > 0 && query[at - 1].is_any(words);
        match token.text {
            "(" => brackets.push(follows(&["extract", "substring", "trim", "overlay"])),
            ")" => drop(brackets.pop()),
            _ if token.kind == Kind::Word && token.is_any(&["from", "join", "table"]) => {
                if follows(&["distinct", "rows", "as", "."]) || brackets.last() == Some(&true) {
                    return None;
                }
                let mut cursor = Cursor(&query[at + 1..]);
                cursor.eat("only");
                let is_keyword = cursor.peek()?.is_any(&["lateral", "rows", "current_schema", "current_user"]);
                return cursor.relation().filter(|_| !is_keyword && !cursor.sees("("));
            }
            _ => {}
        }
        None
    })
}

/// Whether the query has a WITH entry of this name.
fn defines(query: &[Token], name: &str) -> bool {
    let names_it = |window: &[Token]| window[1].name().is_some_and(|defined| defined == name);
    query.windows(3).any(|window| {
        window[0].is_any(&["with", "recursive", ","]) && window[2].is_any(&["as", "("]) && names_it(window)
    })
}

/// A query over one user relation.
fn classify_read(query: &[Token], relation: &Relation, store: &Store) -> Class {
    let position = |words: &[&str]| query.iter().position(|token| token.is_any(words));
    let is_column = |token: &Token| {
        token.name().is_some_and(|name| relation.attributes.iter().any(|attribute| attribute.field.name == name))
    };
    let filtered = position(&["where"]).is_some_and(|at| query[at..].iter().any(is_column));
    if !filtered
        || position(&["distinct", "group"]).is_some()
        || query.windows(2).any(|pair| Cursor(pair).eat("limit 0"))
    {
        Class::Question(Subject::Sample)
    } else if store.may_hold_whole(relation) {
        Class::Question(Subject::Lookup)
    } else {
        Class::Real("filter on user data")
    }
}

fn as_peek(statement: &[Token], names: Names) -> Option<Peek> {
    let peek::Peek { relation: RelationName { schema, name }, end } = peek::recognise(statement)?;
    let relation = match names.catalog.map(|catalog| catalog.find(names.settings, schema.as_deref(), &name)) {
        Some(Ok(Found::System(_))) => return None,
        Some(Ok(Found::User(relation))) if relation.kind == RelationKind::Sequence => return None,
        Some(Ok(Found::User(relation))) => Some(relation.oid),
        // A table newer than the snapshot is limited too. Catalogs are told by their names.
        _ if schema.as_deref().unwrap_or(&name).starts_with("pg_") => return None,
        _ if matches!(schema.as_deref(), Some("information_schema" | TOOLS_SCHEMA)) => return None,
        _ => None,
    };
    Some(Peek { end, relation })
}
