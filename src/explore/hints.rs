//! Help for agents that do not know the tools. It works on tokens, and says nothing when in doubt.

use std::borrow::Cow;

use itertools::Itertools;

use super::describe::{abridged, format_list_label, in_quotes, shortened};
use super::names;
use super::view::is_shown;
use crate::catalog::{Attribute, Catalog, Found, Relation};
use crate::profile::{Distinct, Part};
use crate::sql::lexer::{self, Kind, Token};
use crate::store::Store;
use crate::types::{Settings, oid};

/// Hints are worked out on a thread that other clients share.
const MAX_SQL_BYTES: usize = 16 * 1024;
const MAX_SOURCES: usize = 32;
const SUGGESTIONS: usize = 3;
const LISTED_COLUMNS: usize = 30;
const BEFORE_A_TABLE: [&str; 8] = ["from", "join", "update", "into", "table", "only", "using", ","];

/// What to append to the primary message of an undefined-table (42P01) or undefined-column (42703)
/// error. `position` is the error's own, in characters from 1.
pub fn nearest_names(
    catalog: &Catalog,
    settings: &Settings,
    sql: &str,
    sqlstate: &str,
    position: Option<usize>,
) -> Option<String> {
    if sql.len() > MAX_SQL_BYTES {
        return None;
    }
    let (start, _) = sql.char_indices().nth(position?.checked_sub(1)?)?;
    let tokens = lexer::tokens(sql).collect_vec();
    let at = tokens.iter().position(|token| token.start == start)?;
    let name = Name::at(&tokens, at)?;
    let suggest = |names: Vec<String>| (!names.is_empty()).then(|| format!("Did you mean {}?", names.join(" or ")));
    match sqlstate {
        "42P01" => {
            // The same code reports an unknown alias, as in `SELECT a.x, b.y FROM a`.
            let before = tokens[..at].last()?;
            let may_be_alias =
                before.is(",") && name.qualifier.as_ref().is_some_and(|of| catalog.schema_oid(of).is_none());
            if may_be_alias || !before.is_any(&BEFORE_A_TABLE) {
                return None;
            }
            // Of two equally near names, the one in the schema that was named comes first.
            let tables = catalog.relations().iter().filter(|relation| is_shown(catalog, relation));
            let tables = tables.sorted_by_key(|relation| name.qualifier.as_deref() != Some(&relation.schema));
            let nearest = names::nearest(&[&name.last], tables.map(|table| (table, &*table.name)), SUGGESTIONS);
            suggest(nearest.into_iter().map(|table| qualified(catalog, table)).collect())
        }
        "42703" => {
            let sources = sources(catalog, settings, &tokens);
            let relations = name.owners(&sources);
            let columns = relations.iter().flat_map(|&relation| readable(relation).map(move |of| (relation, of)));
            let columns = columns.map(|(relation, column)| ((relation, column), column.field.name.as_str()));
            let nearest = names::nearest(&[&name.last], columns, SUGGESTIONS);
            let quoted = |column: &Attribute| catalog.quote_ident(&column.field.name).into_owned();
            match relations[..] {
                [relation] if nearest.is_empty() => {
                    let columns = abridged(readable(relation).map(quoted), LISTED_COLUMNS);
                    Some(format!("The columns of {} are {columns}.", qualified(catalog, relation)))
                }
                [_] => suggest(nearest.iter().map(|(_, column)| quoted(column)).collect()),
                _ => suggest(
                    nearest.iter().map(|(of, it)| format!("{}.{}", qualified(catalog, of), quoted(it))).collect(),
                ),
            }
        }
        _ => None,
    }
}

/// A NOTICE for a query that returned no rows and filters on a value outside a complete list.
/// Runs for every empty result, so it works on tokens.
pub fn missing_value(store: &Store, catalog: &Catalog, settings: &Settings, sql: &str) -> Option<String> {
    if sql.len() > MAX_SQL_BYTES || memchr::memchr(b'\'', sql.as_bytes()).is_none() {
        return None;
    }
    let tokens = lexer::tokens(sql).collect_vec();
    let starts = tokens.iter().positions(|token| token.is_any(&["where", "and", "or", "on", "("]));
    let mut filters = starts.filter_map(|at| filter(&tokens, at + 1)).peekable();
    filters.peek()?;
    let (sources, profiles) = (sources(catalog, settings, &tokens), store.profiles());
    filters.find_map(|(name, wanted)| {
        let named = |relation| Some((relation, readable(relation).find(|column| column.field.name == name.last)?));
        let (relation, column) = name.owners(&sources).into_iter().filter_map(named).exactly_one().ok()?;
        let profile = profiles.get(&relation.oid)?;
        let Some(Distinct::All { values, .. }) = &profile.columns.get(&*name.last)?.distinct else { return None };
        // Other types have several spellings for one value.
        let equal: fn(&str, &str) -> bool = match column.field.type_oid {
            oid::BPCHAR => |a, b| a.trim_end_matches(' ') == b.trim_end_matches(' '),
            oid::TEXT | oid::VARCHAR => |a, b| a == b,
            _ => column.enum_labels.as_ref().map(|_| (|a, b| a == b) as fn(&str, &str) -> bool)?,
        };
        let missing = wanted.iter().find(|wanted| !values.is_empty() && !values.iter().any(|of| equal(of, wanted)))?;
        Some(format!(
            "{}.{} had no value {} when it was profiled on {}; {}: {}",
            qualified(catalog, relation),
            catalog.quote_ident(&name.last),
            in_quotes(&shortened(missing, 100)),
            profile.observations.get(&Part::List(column.field.name.clone()))?.taken_at.strftime("%F"),
            format_list_label(profile, &column.field.name, store.is_within_max_age()),
            values.iter().map(|value| in_quotes(value)).join(", "),
        ))
    })
}

/// `column = 'value'` or `column IN ('value', ...)`.
fn filter<'a>(tokens: &[Token<'a>], at: usize) -> Option<(Name<'a>, Vec<Cow<'a, str>>)> {
    let name = Name::at(tokens, at)?;
    let values = match &tokens[name.end..] {
        [_, _, next, ..] if next.kind == Kind::Operator || next.is("collate") => return None,
        [equals, value, ..] if equals.is("=") => vec![value.plain_string()?],
        [word, open, list @ ..] if word.is("in") && open.is("(") => {
            let items = list.iter().take_while(|token| !token.is(")")).filter(|token| !token.is(","));
            items.map(Token::plain_string).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some((name, values))
}

/// The last two parts of a dotted name.
struct Name<'a> {
    qualifier: Option<Cow<'a, str>>,
    last: Cow<'a, str>,
    /// The token after it.
    end: usize,
}

impl<'a> Name<'a> {
    fn at(tokens: &[Token<'a>], at: usize) -> Option<Self> {
        let mut name = Self { qualifier: None, last: tokens.get(at)?.name()?, end: at + 1 };
        while let [dot, next, ..] = &tokens[name.end..]
            && dot.is(".")
        {
            name = Self { qualifier: Some(name.last), last: next.name()?, end: name.end + 2 };
        }
        Some(name)
    }

    /// The relations that a column of this name could belong to.
    fn owners<'c>(&self, sources: &[Source<'_, 'c>]) -> Vec<&'c Relation> {
        let fits = |source: &&Source| {
            self.qualifier
                .as_ref()
                .is_none_or(|name| *name == source.relation.name || Some(name) == source.alias.as_ref())
        };
        sources.iter().filter(fits).map(|source| source.relation).unique_by(|relation| relation.oid).collect()
    }
}

struct Source<'a, 'c> {
    relation: &'c Relation,
    /// The word after the name, which may as well be a keyword.
    alias: Option<Cow<'a, str>>,
}

/// The relations that the statement reads and the role may read.
fn sources<'a, 'c>(catalog: &'c Catalog, settings: &Settings, tokens: &[Token<'a>]) -> Vec<Source<'a, 'c>> {
    let source = |before: usize| {
        let name = Name::at(tokens, before + 1)?;
        let Ok(Found::User(relation)) = catalog.find(settings, name.qualifier.as_deref(), &name.last) else {
            return None;
        };
        let alias = tokens[name.end..].iter().find(|token| !token.is("as")).and_then(Token::name);
        readable(relation).next().map(|_| Source { relation, alias })
    };
    tokens.iter().positions(|token| token.is_any(&BEFORE_A_TABLE)).filter_map(source).take(MAX_SOURCES).collect()
}

fn readable(relation: &Relation) -> impl Iterator<Item = &Attribute> {
    relation.attributes.iter().filter(|attribute| attribute.readable)
}

fn qualified(catalog: &Catalog, relation: &Relation) -> String {
    format!("{}.{}", catalog.quote_ident(&relation.schema), catalog.quote_ident(&relation.name))
}
