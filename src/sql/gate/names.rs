//! Names, each checked against what Postgres allows in its position.

use sqlparser::ast::{ArrayElemTypeDef, DataType, Ident, ObjectName, ObjectNamePart, TableAlias, TableAliasColumnDef};

use super::keywords::{self, Class};
use super::tree::{Alias, Name, TypeName};
use super::{Reader, require, tokens, unsupported};
use crate::sql::lexer::Kind;
use crate::types::Eval;

/// The word, if it was not quoted.
pub fn bare(ident: &Ident) -> Option<&str> {
    ident.quote_style.is_none().then_some(&ident.value)
}

fn class(ident: &Ident) -> Class {
    bare(ident).map_or(Class::Free, keywords::class)
}

/// After AS or a dot, where any keyword will do.
pub fn label(ident: Ident) -> Eval<String> {
    let Ident { value, quote_style, span: _ } = ident;
    require(quote_style.map_or(!value.contains(' '), |quote| quote == '"'))?;
    Ok(value)
}

pub fn column(ident: Ident) -> Eval<String> {
    require(matches!(class(&ident), Class::Free | Class::ColumnName))?;
    label(ident)
}

pub fn parts(name: ObjectName) -> Eval<Vec<Ident>> {
    let part = |part| match part {
        ObjectNamePart::Identifier(ident) => Ok(ident),
        ObjectNamePart::Function(_) => unsupported(),
    };
    name.0.into_iter().map(part).collect()
}

pub fn dotted(parts: Vec<Ident>) -> Eval<Name> {
    parts.into_iter().enumerate().map(|(n, part)| if n == 0 { column(part) } else { label(part) }).collect()
}

pub fn object(name: ObjectName) -> Eval<Name> {
    dotted(parts(name)?)
}

/// Of a function or type.
pub fn routine(parts: Vec<Ident>) -> Eval<Name> {
    if let [only] = &parts[..] {
        require(matches!(class(only), Class::Free | Class::FunctionName))?;
        return parts.into_iter().map(label).collect();
    }
    dotted(parts)
}

pub fn built_in(name: &str) -> Name {
    vec!["pg_catalog".to_owned(), name.to_owned()]
}

pub fn alias(alias: TableAlias) -> Eval<Alias> {
    let TableAlias { explicit: _, name, columns, at: None } = alias else { return unsupported() };
    let rename = |definition| match definition {
        TableAliasColumnDef { name, data_type: None } => column(name),
        _ => unsupported(),
    };
    Ok(Alias { name: column(name)?, columns: columns.into_iter().map(rename).collect::<Eval<_>>()? })
}

impl Reader<'_> {
    /// A select-list alias. Before version 14 no keyword at all could be one without AS; no keyword
    /// that may name a column there is a single letter or holds anything but letters.
    pub(super) fn target_label(&self, ident: Ident) -> Eval<String> {
        match bare(&ident) {
            Some(word) if !self.tokens[tokens::place(ident.span) - 1].is("as") => {
                let surely_plain = word.len() == 1 || !word.bytes().all(|byte| byte.is_ascii_lowercase());
                require(!keywords::needs_as(word) && (self.version >= 140_000 || surely_plain))?;
                column(ident)
            }
            _ => label(ident),
        }
    }

    pub(super) fn type_name(&self, data_type: DataType) -> Eval<TypeName> {
        let (data_type, array) = match data_type {
            DataType::Array(ArrayElemTypeDef::SquareBracket(element, None)) => (*element, true),
            other => (other, false),
        };
        let DataType::Custom(name, _) = data_type else { return unsupported() };
        let parts = parts(name)?;
        let Some(last) = parts.last() else { return unsupported() };
        let words = bare(last).map_or(1, |word| word.split(' ').count());
        let mut modifiers = self.modifiers(tokens::place(last.span) + words)?;
        let standard = if parts.len() == 1 { bare(last).and_then(standard_type) } else { None };
        if standard == Some("bpchar") && modifiers.is_empty() {
            modifiers.push(1);
        }
        let name = standard.map_or_else(|| routine(parts), |name| Ok(built_in(name)))?;
        Ok(TypeName { name, modifiers, array })
    }

    /// Read from the tokens, since sqlparser takes almost anything between the brackets.
    fn modifiers(&self, at: usize) -> Eval<Vec<i32>> {
        let mut modifiers = Vec::new();
        if !self.tokens.get(at).is_some_and(|token| token.is("(")) {
            return Ok(modifiers);
        }
        for pair in self.tokens[at + 1..].as_chunks::<2>().0 {
            require(pair[0].kind == Kind::Number && pair[1].is_any(&[",", ")"]))?;
            modifiers.push(pair[0].text.parse().or_else(|_| unsupported())?);
            if pair[1].is(")") {
                return Ok(modifiers);
            }
        }
        unsupported()
    }
}

fn standard_type(word: &str) -> Option<&'static str> {
    Some(match word {
        "int" | "integer" => "int4",
        "smallint" => "int2",
        "bigint" => "int8",
        "real" => "float4",
        "float" | "double precision" => "float8",
        "decimal" | "dec" | "numeric" => "numeric",
        "boolean" => "bool",
        "char" | "character" => "bpchar",
        "varchar" | "character varying" | "char varying" => "varchar",
        "timestamp" | "timestamp without time zone" => "timestamp",
        "timestamp with time zone" => "timestamptz",
        "time" | "time without time zone" => "time",
        "time with time zone" => "timetz",
        "interval" => "interval",
        "json" => "json",
        _ => return None,
    })
}
