//! Types, and their names as `format_type` writes them and `regtype` reads them.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Catalog, Class, Row, oid_value};
use crate::sql::lexer::{self, Kind, Token};
use crate::types::oid::{BIT, INTERVAL, MODIFIER_HEADER as HEADER, TIME, TIMETZ, VARBIT};
use crate::types::{Declined, Eval, Oid, Settings, decline, oid};

/// A row of `pg_type`.
#[derive(Clone, Debug)]
pub struct Type {
    pub oid: Oid,
    pub name: Arc<str>,
    pub namespace: Oid,
    pub len: i16,
    /// `typtype`.
    pub kind: u8,
    pub category: u8,
    pub preferred: bool,
    pub element: Oid,
    pub array: Oid,
    /// For a domain, its base type and modifier.
    pub base: Oid,
    pub base_type_mod: i32,
    pub relation: Oid,
    pub collation: Oid,
}

pub(super) struct Types {
    by_oid: HashMap<Oid, Type>,
    enum_labels: HashMap<Oid, Arc<[String]>>,
}

impl Types {
    fn of(catalog: &Catalog) -> Self {
        let types = catalog.all_rows("pg_type").map(|row| Type {
            oid: row.oid("oid"),
            name: row.text("typname").into(),
            namespace: row.oid("typnamespace"),
            len: row.int("typlen") as i16,
            kind: row.text("typtype").bytes().next().unwrap_or_default(),
            category: row.text("typcategory").bytes().next().unwrap_or_default(),
            preferred: row.flag("typispreferred"),
            element: row.oid("typelem"),
            array: row.oid("typarray"),
            base: row.oid("typbasetype"),
            base_type_mod: row.int("typtypmod") as i32,
            relation: row.oid("typrelid"),
            collation: row.oid("typcollation"),
        });
        let by_oid: HashMap<_, _> = types.map(|ty| (ty.oid, ty)).collect();
        let place = |row: &Row| row.get("enumsortorder").as_float().unwrap_or_default();
        let labels = |ty: Oid| {
            let rows = catalog.rows_where("pg_enum", "enumtypid", &oid_value(ty));
            rows.sorted_by(|a, b| place(a).total_cmp(&place(b))).map(|row| row.text("enumlabel").to_owned()).collect()
        };
        let enum_labels = by_oid.values().filter(|ty| ty.kind == b'e').map(|ty| (ty.oid, labels(ty.oid))).collect();
        Self { by_oid, enum_labels }
    }
}

impl Catalog {
    fn types(&self) -> &Types {
        self.shared.types.get_or_init(|| Types::of(self))
    }

    pub fn type_of(&self, oid: Oid) -> Eval<&Type> {
        self.types().by_oid.get(&oid).ok_or_else(|| Declined::new("unknown type"))
    }

    /// In their order, if the type is an enum.
    pub fn enum_labels(&self, oid: Oid) -> Option<&Arc<[String]>> {
        self.types().enum_labels.get(&oid)
    }

    /// What a RowDescription gives for a column of this type and modifier: a domain's base type.
    pub fn base_type(&self, oid: Oid, mut type_mod: i32) -> Eval<(&Type, i32)> {
        const DEEPEST_DOMAIN: usize = 100;
        let mut ty = self.type_of(oid)?;
        for _ in 0..DEEPEST_DOMAIN {
            if ty.kind != b'd' {
                return Ok((ty, type_mod));
            }
            (ty, type_mod) = (self.type_of(ty.base)?, ty.base_type_mod);
        }
        decline("domains nested too deeply")
    }

    /// By `typname`, through the search path unless a schema is given.
    pub fn find_type(&self, settings: &Settings, schema: Option<&str>, name: &str) -> Eval<&Type> {
        match self.lookup(settings, Class::TYPE, schema, name)? {
            Some(row) if row.get("typisdefined").as_bool() != Some(false) => self.type_of(row.oid("oid")),
            _ => decline(format!("no type is named {name}")),
        }
    }

    /// The SQL function of that name. A modifier of -1 is not the same as none.
    pub fn format_type(&self, settings: &Settings, oid: Oid, type_mod: Option<i32>) -> Eval<String> {
        self.format_type_in(&self.printing_path(settings)?, oid, type_mod)
    }

    pub(super) fn format_type_in(&self, path: &[Oid], oid: Oid, type_mod: Option<i32>) -> Eval<String> {
        let Some(declared) = self.by_oid("pg_type", oid) else {
            return Ok(if oid == 0 { "-" } else { "???" }.to_owned());
        };
        // `name`, `point` and `oidvector` have elements too, but are not written as arrays.
        let is_array = declared.int("typlen") == -1 && declared.text("typstorage") != "p";
        let element = self.by_oid("pg_type", declared.oid("typelem")).filter(|_| is_array);
        let row = element.unwrap_or(declared);
        let mut name = match standard_name(row.oid("oid"), type_mod)? {
            Some(name) => name,
            None => {
                let name = self.spell(Class::TYPE, row, self.is_visible_in(path, Class::TYPE, row));
                let is_json = row.oid("oid") == oid::JSON && name == "\"json\"";
                (if is_json { "json".to_owned() } else { name }) + &self.modifier_text(row, oid, type_mod)?
            }
        };
        name.extend(element.map(|_| "[]"));
        Ok(name)
    }

    /// An extension's type prints its modifier by its own function, whose results are stored.
    fn modifier_text(&self, row: Row, declared: Oid, type_mod: Option<i32>) -> Eval<String> {
        let Some(type_mod @ 0..) = type_mod else { return Ok(String::new()) };
        if row.oid("typmodout") == 0 {
            return Ok(format!("({type_mod})"));
        }
        let mut stored = self.rows_where("type_modifiers", "oid", &oid_value(declared));
        let text =
            stored.find(|row| row.int("modifier") == i64::from(type_mod)).and_then(|row| row.optional_text("text"));
        text.ok_or_else(|| Declined::new("a type modifier that no column has"))
    }

    /// Reads a type name in SQL syntax. `None` if it is well formed and there is no such type.
    pub(super) fn parse_type(&self, settings: &Settings, text: &str) -> Eval<Option<Oid>> {
        let tokens: Vec<Token> = lexer::tokens(text).collect();
        let mut rest = &tokens[..];
        while let [before @ .., open, close] = rest
            && open.is("[")
            && close.is("]")
        {
            rest = before;
        }
        let name = |token: &Token| token.name().map(String::from).ok_or_else(|| Declined::new("invalid type name"));
        let is_plain = |token: &Token, name: &str| token.kind == Kind::Quoted || self.keyword(name) != Some(true);
        let row = match (standard_type(rest), rest) {
            (Some(oid), _) => self.by_oid("pg_type", oid),
            (None, [only]) if is_plain(only, &name(only)?) => self.lookup(settings, Class::TYPE, None, &name(only)?)?,
            (None, [schema, dot, last]) if dot.is(".") && is_plain(schema, &name(schema)?) => {
                self.lookup(settings, Class::TYPE, Some(&name(schema)?), &name(last)?)?
            }
            _ => return decline("a type name that only the warehouse can read"),
        };
        match row {
            Some(row) if !row.flag("typisdefined") => decline("a shell type"),
            Some(row) if rest.len() < tokens.len() => Ok(Some(row.oid("typarray")).filter(|&array| array != 0)),
            row => Ok(row.map(|row| row.oid("oid"))),
        }
    }
}

/// The types that the SQL standard names (manual table 8.1).
fn standard_name(ty: Oid, type_mod: Option<i32>) -> Eval<Option<String>> {
    let modifier = type_mod.filter(|&modifier| modifier >= 0);
    let bracketed = modifier.map_or_default(|modifier| format!("({modifier})"));
    let length = modifier.filter(|&modifier| modifier > HEADER).map(|modifier| format!("({})", modifier - HEADER));
    Ok(Some(match ty {
        oid::BOOL => "boolean".to_owned(),
        oid::INT2 => "smallint".to_owned(),
        oid::INT4 => "integer".to_owned(),
        oid::INT8 => "bigint".to_owned(),
        oid::FLOAT4 => "real".to_owned(),
        oid::FLOAT8 => "double precision".to_owned(),
        // Without a length these two names mean a length of 1, which a modifier of -1 does not.
        oid::BPCHAR | BIT if type_mod.is_some() && modifier.is_none() => return Ok(None),
        oid::BPCHAR => format!("character{}", length.unwrap_or_default()),
        oid::VARCHAR => format!("character varying{}", length.unwrap_or_default()),
        BIT => format!("bit{bracketed}"),
        VARBIT => format!("bit varying{bracketed}"),
        TIME => format!("time{bracketed} without time zone"),
        TIMETZ => format!("time{bracketed} with time zone"),
        oid::TIMESTAMP => format!("timestamp{bracketed} without time zone"),
        oid::TIMESTAMPTZ => format!("timestamp{bracketed} with time zone"),
        INTERVAL => format!("interval{}", modifier.map(interval_modifier).transpose()?.unwrap_or_default()),
        oid::NUMERIC => match modifier.map(|modifier| modifier - HEADER) {
            Some(packed @ 0..) => match packed & 0xffff {
                scale @ 0..=1000 => format!("numeric({},{scale})", packed >> 16),
                negative @ 1048..2048 => format!("numeric({},{})", packed >> 16, negative - 2048),
                _ => return decline("an invalid numeric modifier"),
            },
            _ => "numeric".to_owned(),
        },
        _ => return Ok(None),
    }))
}

/// The high half is a set of fields, and the low half the precision.
fn interval_modifier(modifier: i32) -> Eval<String> {
    let fields = match modifier >> 16 {
        0x7fff => "",
        0x0002 => " month",
        0x0004 => " year",
        0x0006 => " year to month",
        0x0008 => " day",
        0x0400 => " hour",
        0x0408 => " day to hour",
        0x0800 => " minute",
        0x0c00 => " hour to minute",
        0x0c08 => " day to minute",
        0x1000 => " second",
        0x1800 => " minute to second",
        0x1c00 => " hour to second",
        0x1c08 => " day to second",
        _ => return decline("an invalid interval modifier"),
    };
    Ok(match modifier & 0xffff {
        0xffff => fields.to_owned(),
        precision => format!("{fields}({precision})"),
    })
}

/// A name that the grammar maps to a built-in type, with a modifier that is certainly valid.
fn standard_type(tokens: &[Token]) -> Option<Oid> {
    let (words, modifiers) = tokens.split_at(tokens.iter().position(|token| token.is("(")).unwrap_or(tokens.len()));
    let ty = match words.iter().map(|word| word.text.to_ascii_lowercase()).join(" ").as_str() {
        "boolean" => oid::BOOL,
        "smallint" => oid::INT2,
        "int" | "integer" => oid::INT4,
        "bigint" => oid::INT8,
        "real" => oid::FLOAT4,
        "float" | "double precision" => oid::FLOAT8,
        "numeric" | "decimal" | "dec" => oid::NUMERIC,
        "char" | "character" => oid::BPCHAR,
        "varchar" | "character varying" | "char varying" => oid::VARCHAR,
        "bit" => BIT,
        "bit varying" => VARBIT,
        "time" | "time without time zone" => TIME,
        "time with time zone" => TIMETZ,
        "timestamp" | "timestamp without time zone" => oid::TIMESTAMP,
        "timestamp with time zone" => oid::TIMESTAMPTZ,
        "interval" => INTERVAL,
        "json" => oid::JSON,
        _ => return None,
    };
    let size = |token: &Token| token.text.parse::<u16>().ok().filter(|size| (1..=1000).contains(size));
    let is_valid = match (ty, modifiers) {
        (_, []) => true,
        (oid::BPCHAR | oid::VARCHAR | oid::NUMERIC, [_, length, close]) => size(length).is_some() && close.is(")"),
        (oid::NUMERIC, [_, precision, comma, scale, close]) => {
            comma.is(",") && close.is(")") && scale.text.parse::<u16>().ok()? <= size(precision)?
        }
        _ => false,
    };
    is_valid.then_some(ty)
}
