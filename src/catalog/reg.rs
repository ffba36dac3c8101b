//! The text forms of the object identifier types (manual section 8.19).

use std::sync::Arc;

use itertools::Itertools;

use super::names::split_names;
use super::{Catalog, Class, Row};
use crate::types::{Declined, Eval, Oid, Settings, Value, decline, oid};

pub(super) fn class_of(reg_type: Oid) -> Eval<Class> {
    Ok(match reg_type {
        oid::REGCLASS => Class::RELATION,
        oid::REGTYPE => Class::TYPE,
        oid::REGPROC | oid::REGPROCEDURE => Class::FUNCTION,
        oid::REGOPER | oid::REGOPERATOR => Class::OPERATOR,
        oid::REGCOLLATION => Class::COLLATION,
        oid::REGCONFIG => Class::TS_CONFIG,
        oid::REGDICTIONARY => Class::TS_DICTIONARY,
        _ => return decline("not an object identifier type"),
    })
}

impl Catalog {
    /// The text form of a value of a `reg*` type.
    pub fn reg_name(&self, settings: &Settings, reg_type: Oid, object: Oid) -> Eval<Arc<str>> {
        let path = self.printing_path(settings)?;
        let name = match reg_type {
            oid::REGOPER | oid::REGOPERATOR if object == 0 => None,
            _ if object == 0 => Some("-".to_owned()),
            oid::REGNAMESPACE => self.schema_name(object).map(|name| self.quote_ident(name).into_owned()),
            oid::REGROLE => self.role_name(object).map(|name| self.quote_ident(name).into_owned()),
            _ => {
                let class = class_of(reg_type)?;
                self.by_oid(class.table, object).map(|row| self.object_name(&path, reg_type, class, row)).transpose()?
            }
        };
        Ok(name.unwrap_or_else(|| object.to_string()).into())
    }

    fn object_name(&self, path: &[Oid], reg_type: Oid, class: Class, row: Row) -> Eval<String> {
        let type_name = |ty: &Value| match ty.as_oid() {
            Some(ty @ 1..) => self.format_type_in(path, ty, None),
            _ => Ok("NONE".to_owned()),
        };
        let name = || self.spell(class, row, self.is_visible_in(path, class, row));
        Ok(match reg_type {
            oid::REGTYPE => self.format_type_in(path, row.oid("oid"), None)?,
            oid::REGPROC | oid::REGOPER => {
                let only = self.overloads(path, class, row.text(class.name)).exactly_one().ok();
                self.spell(class, row, only.is_some_and(|only| only.index() == row.index()))
            }
            oid::REGPROCEDURE => {
                let arguments: Vec<_> = row.items("proargtypes").iter().map(type_name).try_collect()?;
                format!("{}({})", name(), arguments.join(","))
            }
            oid::REGOPERATOR => {
                format!("{}({},{})", name(), type_name(row.get("oprleft"))?, type_name(row.get("oprright"))?)
            }
            _ => name(),
        })
    }

    fn overloads<'a>(&'a self, scope: &'a [Oid], class: Class, name: &str) -> impl Iterator<Item = Row<'a>> + use<'a> {
        self.named(class, name).filter(move |&row| self.is_visible_in(scope, class, row))
    }

    /// Reads the text form of a `reg*` type. `None` where `to_regclass` and its kin give NULL.
    pub fn reg_oid(&self, settings: &Settings, reg_type: Oid, text: &str) -> Eval<Option<Oid>> {
        if text == "-" && !matches!(reg_type, oid::REGOPER | oid::REGOPERATOR) {
            return Ok(Some(0));
        }
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            // Newer versions read a leading zero as octal.
            let number = text.parse().ok().filter(|_| text == "0" || !text.starts_with('0'));
            return number.map(Some).ok_or_else(|| Declined::new("invalid OID"));
        }
        self.object_named(settings, reg_type, text)
    }

    /// As [`Catalog::reg_oid`], but a number is a name like any other.
    pub fn object_named(&self, settings: &Settings, reg_type: Oid, text: &str) -> Eval<Option<Oid>> {
        let (text, arguments) = match reg_type {
            oid::REGTYPE => return self.parse_type(settings, text),
            oid::REGPROCEDURE | oid::REGOPERATOR => {
                let (name, arguments) = self.signature(settings, text)?;
                (name, Some(arguments))
            }
            _ => (text, None),
        };
        let names = split_names(text, '.')?;
        let (schema, name) = match (reg_type, &names[..]) {
            (oid::REGNAMESPACE, [name]) => return Ok(self.schema_oid(name)),
            (oid::REGROLE, [name]) => return Ok(self.role_named(name)),
            (_, [name]) => (None, name),
            (_, [schema, name]) => (Some(schema.as_str()), name),
            (_, [database, schema, name]) if database == self.database() => (Some(schema.as_str()), name),
            _ => return decline("invalid name syntax"),
        };
        let (class, scope) = (class_of(reg_type)?, self.scope(settings, schema)?);
        let takes_arguments = |row: &Row| match &arguments {
            Some(types) if class == Class::OPERATOR => types[..] == [row.oid("oprleft"), row.oid("oprright")],
            Some(types) => row.items("proargtypes").iter().filter_map(Value::as_oid).eq(types.iter().copied()),
            None => true,
        };
        if arguments.as_ref().is_some_and(|types| class == Class::OPERATOR && types.len() != 2) {
            return decline("an operator has two argument types");
        }
        let found = self.overloads(&scope, class, name).filter(takes_arguments).exactly_one().ok();
        Ok(found.map(|row| row.oid("oid")))
    }

    /// Splits `name(type, ...)`.
    fn signature<'a>(&self, settings: &Settings, text: &'a str) -> Eval<(&'a str, Vec<Oid>)> {
        let parts = text.trim_ascii_end().strip_suffix(')').and_then(|text| text.split_once('('));
        let (name, list) = parts.ok_or_else(|| Declined::new("invalid signature"))?;
        let argument = |text| self.parse_type(settings, text)?.ok_or_else(|| Declined::new("unknown argument type"));
        Ok((name, if list.trim_ascii().is_empty() { Vec::new() } else { list.split(',').map(argument).try_collect()? }))
    }
}
