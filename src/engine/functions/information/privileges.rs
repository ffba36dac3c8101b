//! Privilege inquiries and access control lists.

use super::{Call, Function, Uses, attribute, missing, oid_of, reader, relation, row_with};
use crate::catalog::{AclItem, Membership, Securable, oid_value};
use crate::types::{Eval, Oid, Value, decline, oid};

pub const TABLE: &[Function] = &[
    reader("has_any_column_privilege(..)", on_any_column),
    reader("has_column_privilege(..)", on_column),
    reader("has_database_privilege(..)", |call, args| on_object(call, Securable::DATABASE, args)),
    reader("has_foreign_data_wrapper_privilege(..)", |call, args| on_object(call, Securable::WRAPPER, args)),
    reader("has_function_privilege(..)", |call, args| on_object(call, Securable::FUNCTION, args)),
    reader("has_language_privilege(..)", |call, args| on_object(call, Securable::LANGUAGE, args)),
    reader("has_schema_privilege(..)", |call, args| on_object(call, Securable::SCHEMA, args)),
    reader("has_sequence_privilege(..)", |call, args| on_object(call, Securable::SEQUENCE, args)),
    reader("has_server_privilege(..)", |call, args| on_object(call, Securable::SERVER, args)),
    reader("has_table_privilege(..)", |call, args| on_object(call, Securable::TABLE, args)),
    reader("has_tablespace_privilege(..)", |call, args| on_object(call, Securable::TABLESPACE, args)),
    reader("has_type_privilege(..)", |call, args| on_object(call, Securable::TYPE, args)),
    reader("pg_has_role(..)", has_role),
    reader("row_security_active(..)", row_security_active),
    reader("acldefault(char,oid)", default_acl),
    Function::set("aclexplode(_aclitem)", explode).uses(Uses::Catalog),
];

/// Working out a role's memberships and reading an access list, in steps of the budget.
const INQUIRY_COST: usize = 20;

fn role(call: &Call, role: &Value) -> Eval<Oid> {
    role.as_str().map_or(role.as_oid(), |name| call.cx.catalog.role_named(name)).ok_or_else(missing)
}

/// Splits off the role that is asked about, which is the session's own if there are only `N` arguments.
fn subject<'a, const N: usize>(call: &Call, args: &'a [Value]) -> Eval<(Oid, &'a [Value; N])> {
    call.cx.budget.spend(INQUIRY_COST)?;
    match args.split_last_chunk().ok_or_else(missing)? {
        ([], rest) => Ok((call.cx.catalog.role_oid(), rest)),
        ([name], rest) if name.as_str() == Some("public") => Ok((0, rest)),
        ([named, ..], rest) => Ok((role(call, named)?, rest)),
    }
}

fn object(call: &Call, kind: Securable, object: &Value) -> Eval<Oid> {
    let parse = |reg_type, name| call.cx.catalog.object_named(call.cx.settings, reg_type, name)?.ok_or_else(missing);
    match (kind, object.as_str()) {
        (_, None) => oid_of(object),
        (Securable::TABLE | Securable::SEQUENCE, Some(name)) => parse(oid::REGCLASS, name),
        (Securable::FUNCTION, Some(name)) => parse(oid::REGPROCEDURE, name),
        (Securable::TYPE, Some(name)) => parse(oid::REGTYPE, name),
        _ => Ok(row_with(call, kind.table, &kind.column("name"), object)?.ok_or_else(missing)?.oid("oid")),
    }
}

fn on_object(call: &Call, kind: Securable, args: &[Value]) -> Eval<Value> {
    let (catalog, (role, [target, wanted])) = (call.cx.catalog, subject(call, args)?);
    let wanted = catalog.privileges_named(kind, wanted.try_str()?)?;
    let target = object(call, kind, target)?;
    match row_with(call, kind.table, "oid", &oid_value(target))? {
        Some(row) if kind == Securable::SEQUENCE && row.text("relkind") != "S" => decline("not a sequence"),
        Some(_) => catalog.holds(role, kind, target, wanted).map(Value::Bool),
        // Since Postgres 17, a superuser is answered before the object is looked up.
        None if kind.table != "pg_class" && catalog.version() >= 170_000 && catalog.role_is(role, "rolsuper") => {
            Ok(Value::Bool(true))
        }
        None => Ok(Value::Null),
    }
}

fn on_column(call: &Call, args: &[Value]) -> Eval<Value> {
    let (catalog, (role, [table, column, wanted])) = (call.cx.catalog, subject(call, args)?);
    let wanted = catalog.privileges_named(Securable::COLUMN, wanted.try_str()?)?;
    let Some(table) = catalog.by_oid("pg_class", object(call, Securable::TABLE, table)?) else {
        return Ok(Value::Null);
    };
    let on_column = catalog.holds_on_column(role, attribute(call, table, column)?, wanted)?;
    Ok(Value::Bool(on_column || catalog.holds(role, Securable::TABLE, table.oid("oid"), wanted)?))
}

fn on_any_column(call: &Call, args: &[Value]) -> Eval<Value> {
    let (catalog, (role, [table, wanted])) = (call.cx.catalog, subject(call, args)?);
    let table = object(call, Securable::TABLE, table)?;
    let wanted = catalog.privileges_named(Securable::COLUMN, wanted.try_str()?)?;
    if catalog.by_oid("pg_class", table).is_none() {
        return Ok(Value::Null);
    }
    let mut held = catalog.holds(role, Securable::TABLE, table, wanted)?;
    if !held {
        for column in catalog.columns_of(table) {
            held = held || catalog.holds_on_column(role, column, wanted)?;
        }
    }
    Ok(Value::Bool(held))
}

fn has_role(call: &Call, args: &[Value]) -> Eval<Value> {
    let (catalog, (member, [group, ways])) = (call.cx.catalog, subject(call, args)?);
    let (group, mut held) = (role(call, group)?, false);
    for way in ways.try_str()?.split(',') {
        let way = match way.trim_ascii().to_ascii_uppercase().as_str() {
            _ if member == 0 => return Err(missing()),
            "MEMBER" => Membership::Member,
            "USAGE" => Membership::Usage,
            "SET" if catalog.version() >= 160_000 => Membership::Set,
            _ => return decline("this kind of role membership"),
        };
        held |= catalog.has_role(member, group, way);
    }
    Ok(Value::Bool(held))
}

/// Manual section 5.9.
fn row_security_active(call: &Call, args: &[Value]) -> Eval<Value> {
    let (catalog, table) = (call.cx.catalog, relation(call, &args[0])?);
    let role = catalog.role_oid();
    let is_exempt = || {
        ["rolsuper", "rolbypassrls"].iter().any(|attribute| catalog.role_is(role, attribute))
            || !table.flag("relforcerowsecurity") && catalog.has_role(role, table.oid("relowner"), Membership::Usage)
    };
    Ok(Value::Bool(table.flag("relrowsecurity") && !is_exempt()))
}

fn default_acl(call: &Call, args: &[Value]) -> Eval<Value> {
    let kind = match args[0].try_str()? {
        "r" => Securable::TABLE,
        "s" => Securable::SEQUENCE,
        "d" => Securable::DATABASE,
        "f" => Securable::FUNCTION,
        "l" => Securable::LANGUAGE,
        "n" => Securable::SCHEMA,
        "t" => Securable::TABLESPACE,
        "F" => Securable::WRAPPER,
        "S" => Securable::SERVER,
        "T" => Securable::TYPE,
        _ => return decline("the default privileges of this kind of object"),
    };
    call.cx.catalog.default_acl(kind, oid_of(&args[1])?).map(Value::array)
}

fn explode(call: &Call, args: &[Value]) -> Eval<Vec<Value>> {
    let items = &args[0].try_array()?.items;
    if items.is_empty() {
        return decline("an empty access list, which is an error unless the catalog made it");
    }
    let mut rows = Vec::new();
    for item in items {
        let AclItem { grantee, grantor, privileges } = call.cx.catalog.acl_item(item)?;
        rows.extend(privileges.each().map(|(name, is_grantable)| {
            Value::Record([oid_value(grantor), oid_value(grantee), Value::text(name), Value::Bool(is_grantable)].into())
        }));
    }
    Ok(rows)
}
