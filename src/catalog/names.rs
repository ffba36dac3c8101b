//! Schemas, the search path, and which object a name stands for (manual section 5.10.3).

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Catalog, Dialect, Privileges, Relation, Row, Securable, other};
use crate::sql::lexer::MAX_NAME_BYTES;
use crate::types::oid::PG_CATALOG;
use crate::types::{Declined, Eval, Oid, Settings, Value, decline};

/// What a name in FROM stands for.
pub enum Found<'a> {
    System(Oid),
    User(&'a Relation),
}

/// A catalog of objects that live in schemas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class {
    pub table: &'static str,
    pub(super) name: &'static str,
    pub(super) namespace: &'static str,
    /// Objects of one name hide each other only if they also agree in these columns.
    overloaded_by: &'static [&'static str],
}

impl Class {
    pub const RELATION: Self = Self::new("pg_class", "relname", "relnamespace", &[]);
    pub const TYPE: Self = Self::new("pg_type", "typname", "typnamespace", &[]);
    pub const FUNCTION: Self = Self::new("pg_proc", "proname", "pronamespace", &["proargtypes"]);
    pub const OPERATOR: Self = Self::new("pg_operator", "oprname", "oprnamespace", &["oprleft", "oprright"]);
    pub const OPERATOR_CLASS: Self = Self::new("pg_opclass", "opcname", "opcnamespace", &["opcmethod"]);
    pub const OPERATOR_FAMILY: Self = Self::new("pg_opfamily", "opfname", "opfnamespace", &["opfmethod"]);
    pub const COLLATION: Self = Self::new("pg_collation", "collname", "collnamespace", &[]);
    pub const CONVERSION: Self = Self::new("pg_conversion", "conname", "connamespace", &[]);
    pub const STATISTICS: Self = Self::new("pg_statistic_ext", "stxname", "stxnamespace", &[]);
    pub const TS_CONFIG: Self = Self::new("pg_ts_config", "cfgname", "cfgnamespace", &[]);
    pub const TS_DICTIONARY: Self = Self::new("pg_ts_dict", "dictname", "dictnamespace", &[]);
    pub const TS_PARSER: Self = Self::new("pg_ts_parser", "prsname", "prsnamespace", &[]);
    pub const TS_TEMPLATE: Self = Self::new("pg_ts_template", "tmplname", "tmplnamespace", &[]);

    const fn new(
        table: &'static str,
        name: &'static str,
        namespace: &'static str,
        overloaded_by: &'static [&'static str],
    ) -> Self {
        Self { table, name, namespace, overloaded_by }
    }
}

pub(super) struct Names {
    schemas: HashMap<String, Oid>,
    schema_names: HashMap<Oid, String>,
    /// The schemas on which the role has USAGE.
    usable: HashSet<Oid>,
    /// Each with whether it must be quoted to be a name.
    keywords: HashMap<String, bool>,
    default_path: Eval<Arc<[Oid]>>,
}

impl Names {
    fn of(catalog: &Catalog) -> Self {
        let is_postgres = catalog.dialect() == Dialect::Postgres;
        let listed = catalog.all_rows("pg_namespace").map(|row| (row.text("nspname").to_owned(), row.oid("oid")));
        let schemas: HashMap<_, _> = listed.chain(other::schemas(catalog)).collect();
        let may_use = |&schema: &Oid| {
            !is_postgres || catalog.holds(catalog.role_oid(), Securable::SCHEMA, schema, Privileges::USAGE) == Ok(true)
        };
        let keywords =
            catalog.all_rows("keywords").map(|row| (row.text("word").to_owned(), row.text("catcode") != "U"));
        let mut names = Self {
            schema_names: schemas.iter().map(|(name, &oid)| (oid, name.clone())).collect(),
            usable: schemas.values().copied().filter(may_use).collect(),
            schemas,
            keywords: keywords.collect(),
            default_path: decline("the search path is unknown"),
        };
        if let Some(setting) = catalog.setting("search_path") {
            names.default_path = names.listed(&setting.value, catalog.role()).map(with_pg_catalog);
        }
        names
    }

    /// The schemas in a `search_path` that exist and can be used.
    fn listed(&self, search_path: &str, role: &str) -> Eval<Vec<Oid>> {
        let names = split_names(search_path, ',')?;
        if names.first().is_some_and(|name| name == "pg_temp") {
            return decline("the search path starts with the temporary schema");
        }
        let mut path = Vec::new();
        for name in &names {
            let schema = self.schemas.get(if name == "$user" { role } else { name });
            path.extend(schema.filter(|schema| self.usable.contains(schema) && !path.contains(*schema)));
        }
        Ok(path)
    }
}

fn with_pg_catalog(mut path: Vec<Oid>) -> Arc<[Oid]> {
    if !path.contains(&PG_CATALOG) {
        path.insert(0, PG_CATALOG);
    }
    path.into()
}

/// Reads a list of names as `search_path` and the `reg*` types do: quoted, or else folded to lower case.
pub(super) fn split_names(text: &str, separator: char) -> Eval<Vec<String>> {
    let invalid = || Declined::new("invalid name syntax");
    let is_space = |c: char| c.is_ascii_whitespace();
    let (mut names, mut rest) = (Vec::new(), text.trim_start_matches(is_space));
    while !rest.is_empty() || !names.is_empty() {
        let mut name = String::new();
        if rest.starts_with('"') {
            while let Some(quoted) = rest.strip_prefix('"') {
                let (piece, after) = quoted.split_once('"').ok_or_else(invalid)?;
                name.extend([piece, if after.starts_with('"') { "\"" } else { "" }]);
                rest = after;
            }
        } else {
            let end = rest.find(|c| c == separator || is_space(c)).unwrap_or(rest.len());
            if end == 0 || rest[..end].contains('\x0b') {
                return Err(invalid());
            }
            (name, rest) = (rest[..end].to_ascii_lowercase(), &rest[end..]);
        }
        name.truncate(name.floor_char_boundary(MAX_NAME_BYTES));
        names.push(name);
        rest = rest.trim_start_matches(is_space);
        if rest.is_empty() {
            break;
        }
        rest = rest.strip_prefix(separator).ok_or_else(invalid)?.trim_start_matches(is_space);
    }
    Ok(names)
}

impl Catalog {
    /// CockroachDB adds `crdb_internal` and `pg_extension`. On Postgres, a user can create the first.
    pub(super) fn is_system_schema(&self, name: &str) -> bool {
        name.starts_with("pg_")
            || name == "information_schema"
            || name == "crdb_internal" && self.dialect() != Dialect::Postgres
    }

    fn names(&self) -> &Names {
        self.shared.names.get_or_init(|| Names::of(self))
    }

    /// The schemas searched, in order, with the implicit `pg_catalog`.
    pub fn search_path(&self, settings: &Settings) -> Eval<Arc<[Oid]>> {
        match settings.get("search_path") {
            Some(_) => self.listed_schemas(settings).map(with_pg_catalog),
            None => self.names().default_path.clone(),
        }
    }

    /// The search path without the implicit `pg_catalog`.
    pub fn listed_schemas(&self, settings: &Settings) -> Eval<Vec<Oid>> {
        let text = self.show(settings, "search_path").ok_or_else(|| Declined::new("the search path is unknown"))?;
        self.names().listed(text, self.role())
    }

    pub fn schema_oid(&self, name: &str) -> Option<Oid> {
        self.names().schemas.get(name).copied()
    }

    pub fn schema_name(&self, schema: Oid) -> Option<&str> {
        self.names().schema_names.get(&schema).map(String::as_str)
    }

    pub fn may_use_schema(&self, schema: Oid) -> bool {
        self.names().usable.contains(&schema)
    }

    /// The schemas in which a name is looked for: none if its own schema does not exist.
    pub(super) fn scope(&self, settings: &Settings, schema: Option<&str>) -> Eval<Arc<[Oid]>> {
        let Some(name) = schema else { return self.search_path(settings) };
        match self.schema_oid(name) {
            Some(schema) if self.may_use_schema(schema) => Ok(Arc::new([schema])),
            None if name != "pg_temp" => Ok(Arc::new([])),
            _ => decline(format!("the role cannot use schema {name}")),
        }
    }

    /// Every object of this name, in any schema. Collations for other encodings do not count.
    pub(super) fn named<'a>(&'a self, class: Class, name: &str) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let encoding = move || self.own_database().map(|database| database.int("encoding"));
        let rows = self.rows_where(class.table, class.name, &Value::text(name));
        rows.filter(move |row| {
            class != Class::COLLATION || [Some(-1), encoding()].contains(&Some(row.int("collencoding")))
        })
    }

    pub(super) fn first_in<'a>(
        &self,
        scope: &[Oid],
        class: Class,
        rows: impl Iterator<Item = Row<'a>>,
    ) -> Option<Row<'a>> {
        let place = |row: Row| scope.iter().position(|&schema| schema == row.oid(class.namespace));
        rows.filter_map(|row| Some((place(row)?, row))).min_by_key(|(place, _)| *place).map(|(_, row)| row)
    }

    pub(super) fn lookup(
        &self,
        settings: &Settings,
        class: Class,
        schema: Option<&str>,
        name: &str,
    ) -> Eval<Option<Row<'_>>> {
        Ok(self.first_in(&self.scope(settings, schema)?, class, self.named(class, name)))
    }

    /// Declines what Postgres would refuse: no such relation, or no USAGE on the schema.
    pub fn find(&self, settings: &Settings, schema: Option<&str>, name: &str) -> Eval<Found<'_>> {
        let found = self.scope(settings, schema)?.iter().find_map(|&schema| {
            let system = self.effects().system_relation(schema, name).map(Found::System);
            system.or_else(|| self.relations.named(self.schema_name(schema)?, name))
        });
        found.ok_or_else(|| Declined::new(format!("no table or view is named {name}")))
    }

    /// Whether the object's bare name finds it. `None` if there is no such object.
    pub fn is_visible(&self, settings: &Settings, class: Class, object: Oid) -> Eval<Option<bool>> {
        let path = self.search_path(settings)?;
        Ok(self.by_oid(class.table, object).map(|row| self.is_visible_in(&path, class, row)))
    }

    pub(super) fn is_visible_in(&self, path: &[Oid], class: Class, object: Row) -> bool {
        match path.iter().position(|&schema| schema == object.oid(class.namespace)) {
            None => false,
            Some(0) if class != Class::COLLATION => true,
            Some(_) => {
                let same_kind =
                    |row: &Row| class.overloaded_by.iter().all(|column| row.get(column) == object.get(column));
                let rivals = self.named(class, object.text(class.name)).filter(same_kind);
                self.first_in(path, class, rivals).is_some_and(|first| first.index() == object.index())
            }
        }
    }

    /// The object's name, quoted, with its schema unless `bare`.
    pub(super) fn spell(&self, class: Class, object: Row, bare: bool) -> String {
        let name = object.text(class.name);
        let name = if class == Class::OPERATOR { name.into() } else { self.quote_ident(name) };
        match self.schema_name(object.oid(class.namespace)) {
            Some(schema) if !bare => format!("{}.{name}", self.quote_ident(schema)),
            _ => name.into_owned(),
        }
    }

    pub fn qualified_name(&self, settings: &Settings, class: Class, object: Row) -> Eval<String> {
        self.printing_path(settings).map(|_| self.spell(class, object, false))
    }

    /// `Some` for a keyword, with whether it is reserved in any way.
    pub fn keyword(&self, word: &str) -> Option<bool> {
        self.names().keywords.get(word).copied()
    }

    /// Quotes only where the warehouse's `quote_ident` would.
    pub fn quote_ident<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let plain = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
        // Another dialect's keywords are not known.
        if plain && self.dialect() == Dialect::Postgres && self.keyword(name) != Some(true) {
            Cow::Borrowed(name)
        } else {
            Cow::Owned(format!("\"{}\"", name.replace('"', "\"\"")))
        }
    }

    /// The search path, for printing names. Declines if the session quotes them all.
    pub(super) fn printing_path(&self, settings: &Settings) -> Eval<Arc<[Oid]>> {
        if self.show(settings, "quote_all_identifiers") == Some("on") {
            return decline("quote_all_identifiers is on");
        }
        self.search_path(settings)
    }
}
