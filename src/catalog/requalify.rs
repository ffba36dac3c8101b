//! Rewrites deparsed SQL for another search path.
//!
//! Postgres writes an object's schema exactly when its bare name would not find it, and writes keywords
//! in capitals. So only the qualifiers can change. Wherever a name could be one of several things,
//! and it matters which, there is no translation.

use std::borrow::Cow;

use itertools::Itertools;

use super::names::split_names;
use super::{Catalog, Class, Row};
use crate::sql::lexer::{self, Kind, Token};
use crate::types::{Oid, Value, oid};

const ANY_CLASS: [Class; 7] = [
    Class::RELATION,
    Class::TYPE,
    Class::FUNCTION,
    Class::COLLATION,
    Class::OPERATOR_CLASS,
    Class::OPERATOR_FAMILY,
    Class::STATISTICS,
];

pub(super) struct Requalifier<'a> {
    pub catalog: &'a Catalog,
    pub from: &'a [Oid],
    pub to: &'a [Oid],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edit {
    Keep,
    DropSchema,
    AddSchema(Oid),
}

fn identifier<'a>(token: &Token<'a>) -> Option<Cow<'a, str>> {
    token.name().filter(|_| token.kind == Kind::Quoted || !token.text.bytes().any(|byte| byte.is_ascii_uppercase()))
}

impl Requalifier<'_> {
    /// `headed` says that the first qualified name is one that Postgres always qualifies.
    pub fn translate(&self, text: &str, mut headed: bool) -> Option<String> {
        let tokens: Vec<Token> = lexer::tokens(text).collect();
        let (mut out, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(token) = tokens.get(at) {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            let mut replace = |end: usize, with: &str| {
                out.extend([&text[copied..token.start], with]);
                copied = end;
            };
            at += 1;
            match (token.kind, identifier(token), after) {
                (Kind::Other, ..) => return None,
                (Kind::Operator, ..) if !self.operator_stays(token, before) => return None,
                (Kind::String, _, [cast, ty, rest @ ..]) if cast.is("::") && ty.text.starts_with("reg") => {
                    replace(token.end(), &self.object_constant(token, ty, rest.first())?);
                }
                (_, Some(_), _) if before.last().is_some_and(|dot| dot.is(".")) => {}
                (_, Some(_), _) if before.last().is_some_and(is_created) => {}
                (_, Some(_), [dot, ..]) if dot.is(".") && headed => headed = false,
                (_, Some(schema), [dot, last, rest @ ..]) if dot.is(".") => {
                    let (Some(name), Some(oid)) = (last.name(), self.catalog.schema_oid(&schema)) else { continue };
                    let class = class_at(before, last, rest);
                    if self.edit(class, Some(oid), &name)? == Edit::DropSchema {
                        (class.is_some() || !self.may_be_alias(&tokens, &schema, &name)).then_some(())?;
                        replace(last.start, "");
                    }
                }
                (_, Some(name), _) if !headed => {
                    if let Edit::AddSchema(schema) = self.edit(class_at(before, token, after), None, &name)? {
                        replace(token.start, &self.prefix(schema)?);
                    }
                }
                _ => {}
            }
        }
        // A WITH query hides a relation of its name, and its column list looks like a call.
        let has = |keyword| tokens.iter().any(|token| token.text == keyword);
        (copied == 0 && out.is_empty() || !(has("WITH") && has("SELECT"))).then(|| out + &text[copied..])
    }

    fn prefix(&self, schema: Oid) -> Option<String> {
        Some(format!("{}.", self.catalog.quote_ident(self.catalog.schema_name(schema)?)))
    }

    /// With no class, the name may be that of any object, or of a column or alias.
    fn edit(&self, class: Option<Class>, schema: Option<Oid>, name: &str) -> Option<Edit> {
        let classes = if class.is_some() { class.as_slice() } else { &ANY_CLASS };
        let mut edits = Vec::new();
        for &class in classes {
            let homes: Vec<Oid> = self.catalog.named(class, name).map(|row| row.oid(class.namespace)).collect();
            let within = |path: &[Oid]| path.iter().copied().filter(|schema| homes.contains(schema)).collect_vec();
            let (old, new) = (within(self.from), within(self.to));
            // Of the other classes, only the first object of a name counts.
            let is_overloaded = [Class::FUNCTION, Class::OPERATOR_CLASS, Class::OPERATOR_FAMILY].contains(&class);
            let Some(home) = schema.or(old.first().copied()).filter(|home| homes.contains(home)) else { continue };
            edits.push(match schema {
                _ if old == new => Edit::Keep,
                Some(_) if !new.contains(&home) => Edit::Keep,
                _ if is_overloaded && (old.len() > 1 || new.len() > 1) => return None,
                Some(_) if old.first() == Some(&home) => return None,
                Some(_) if new.first() == Some(&home) => Edit::DropSchema,
                None if new.first() != Some(&home) => Edit::AddSchema(home),
                _ => Edit::Keep,
            });
        }
        match edits.into_iter().dedup().at_most_one().ok()? {
            // `integer` and its kin are keywords, which need no schema even where a type hides them.
            Some(Edit::AddSchema(home)) if class.is_none() || home == oid::PG_CATALOG => None,
            edit => Some(edit.unwrap_or(Edit::Keep)),
        }
    }

    /// Whether `first.second` could be a column of a relation or alias that is named like a schema.
    fn may_be_alias(&self, tokens: &[Token], first: &str, second: &str) -> bool {
        let stands_alone = |at: usize| !tokens.get(at + 1).is_some_and(|next| next.is("."));
        let is_declared = tokens
            .iter()
            .enumerate()
            .any(|(at, token)| stands_alone(at) && identifier(token).is_some_and(|name| name == first));
        let mut columns =
            self.catalog.named(Class::RELATION, first).flat_map(|row| self.catalog.columns_of(row.oid("oid")));
        is_declared || matches!(first, "old" | "new") || columns.any(|column| column.text("attname") == second)
    }

    /// An operator is written the same if the schemas that entered or left the path have none that
    /// it could be, or be mistaken for.
    fn operator_stays(&self, operator: &Token, before: &[Token]) -> bool {
        let has_moved = |schema| self.from.contains(&schema) != self.to.contains(&schema);
        if let [.., schema, dot] = before
            && dot.is(".")
        {
            if !matches!(before, [.., keyword, _, _, _] if keyword.text == "OPERATOR") {
                // The star of `t.*`.
                return true;
            }
            let schema = schema.name().and_then(|name| self.catalog.schema_oid(&name));
            return schema.is_some_and(|schema| !self.to.contains(&schema));
        }
        // One that entered cannot compete with a built-in one if it is for an extension's own base type.
        let is_own_type = |ty: &Value| {
            let ty = ty.as_oid().and_then(|ty| self.catalog.type_of(ty).ok());
            ty.is_some_and(|ty| ty.oid >= oid::FIRST_USER_OBJECT && ty.kind == b'b' && ty.element == 0)
        };
        let matters = |row: Row| {
            let schema = row.oid("oprnamespace");
            let is_apart =
                !self.from.contains(&schema) && (is_own_type(row.get("oprleft")) || is_own_type(row.get("oprright")));
            row.oid("oid") >= oid::FIRST_USER_OBJECT && (has_moved(schema) && !is_apart || self.from[0] != self.to[0])
        };
        !self.catalog.named(Class::OPERATOR, operator.text).any(matters)
    }

    /// Translates `'name'::regclass` and its kin.
    fn object_constant(&self, constant: &Token, ty: &Token, next: Option<&Token>) -> Option<String> {
        let class = match ty.text {
            _ if next.is_some_and(|next| next.is("[")) => return None,
            "regclass" => Class::RELATION,
            "regconfig" => Class::TS_CONFIG,
            "regdictionary" => Class::TS_DICTIONARY,
            "regcollation" | "regoper" | "regoperator" | "regproc" | "regprocedure" | "regtype" => return None,
            _ => return Some(constant.text.to_owned()),
        };
        let text = constant.plain_string()?;
        let (schema, name) = match &split_names(&text, '.').ok()?[..] {
            [name] => (None, name.clone()),
            [schema, name] => (Some(self.catalog.schema_oid(schema)?), name.clone()),
            _ => return None,
        };
        let text = match self.edit(Some(class), schema, &name)? {
            Edit::Keep => text,
            Edit::DropSchema => self.catalog.quote_ident(&name),
            Edit::AddSchema(schema) => (self.prefix(schema)? + &text).into(),
        };
        Some(format!("'{}'", text.replace('\'', "''")))
    }
}

/// Whether it is the keyword before the name of an object that has no schema of its own.
fn is_created(token: &Token) -> bool {
    matches!(token.text, "INDEX" | "TRIGGER" | "RULE")
}

/// What the name that ends in `last` must be, if the tokens around it tell.
fn class_at(before: &[Token], last: &Token, after: &[Token]) -> Option<Class> {
    let previous = before.last();
    let is_call = after.first().is_some_and(|open| open.is("(") && open.start == last.end());
    // After a name or a bracket, `name(` is an alias or a type with its modifier.
    let follows_operand =
        previous.is_some_and(|token| token.is(")") || token.text == "ORDINALITY" || identifier(token).is_some());
    let has = |keyword| before.iter().any(|token| token.text == keyword);
    match previous.map(|token| token.text) {
        Some("::") => Some(Class::TYPE),
        Some("COLLATE") => Some(Class::COLLATION),
        Some("ON" | "ONLY") if before.iter().take(3).any(|token| matches!(token.text, "INDEX" | "TRIGGER")) => {
            Some(Class::RELATION)
        }
        Some("REFERENCES") => Some(Class::RELATION),
        Some("JOIN") if !is_call => Some(Class::RELATION),
        // EXTRACT, SUBSTRING, TRIM, OVERLAY and IS DISTINCT have a FROM too.
        Some("FROM") if !is_call && !["EXTRACT", "SUBSTRING", "TRIM", "OVERLAY", "IS"].into_iter().any(has) => {
            Some(Class::RELATION)
        }
        _ if is_call && !follows_operand => Some(Class::FUNCTION),
        _ => None,
    }
}
