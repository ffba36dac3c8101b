//! Finding objects, and their comments and properties.

use itertools::Itertools;

use super::{Call, Function, Uses, attribute, cell, missing, oid_of, reader, relation, row_with};
use crate::catalog::{Class, Row, oid_value};
use crate::sql::lexer::MAX_NAME_BYTES;
use crate::types::{Eval, Oid, Value, decline, oid};

pub const TABLE: &[Function] = &[
    reader("col_description(oid,int4)", |call, args| {
        let comment = call.cx.catalog.description(oid::PG_CLASS, oid_of(&args[0])?, args[1].try_int()?);
        Ok(comment.cloned().unwrap_or(Value::Null))
    }),
    reader("obj_description(..)", |call, args| comment(call, "pg_description", args)),
    reader("shobj_description(oid,name)", |call, args| comment(call, "pg_shdescription", args)),
    reader("to_regclass(text)", find),
    reader("to_regcollation(text)", find),
    reader("to_regnamespace(text)", find),
    reader("to_regoper(text)", find),
    reader("to_regoperator(text)", find),
    reader("to_regproc(text)", find),
    reader("to_regprocedure(text)", find),
    reader("to_regrole(text)", find),
    reader("to_regtype(text)", find),
    reader("pg_collation_is_visible(oid)", |call, args| is_visible(call, Class::COLLATION, args)),
    reader("pg_conversion_is_visible(oid)", |call, args| is_visible(call, Class::CONVERSION, args)),
    reader("pg_function_is_visible(oid)", |call, args| is_visible(call, Class::FUNCTION, args)),
    reader("pg_opclass_is_visible(oid)", |call, args| is_visible(call, Class::OPERATOR_CLASS, args)),
    reader("pg_operator_is_visible(oid)", |call, args| is_visible(call, Class::OPERATOR, args)),
    reader("pg_opfamily_is_visible(oid)", |call, args| is_visible(call, Class::OPERATOR_FAMILY, args)),
    reader("pg_statistics_obj_is_visible(oid)", |call, args| is_visible(call, Class::STATISTICS, args)),
    reader("pg_table_is_visible(oid)", |call, args| is_visible(call, Class::RELATION, args)),
    reader("pg_ts_config_is_visible(oid)", |call, args| is_visible(call, Class::TS_CONFIG, args)),
    reader("pg_ts_dict_is_visible(oid)", |call, args| is_visible(call, Class::TS_DICTIONARY, args)),
    reader("pg_ts_parser_is_visible(oid)", |call, args| is_visible(call, Class::TS_PARSER, args)),
    reader("pg_ts_template_is_visible(oid)", |call, args| is_visible(call, Class::TS_TEMPLATE, args)),
    reader("pg_type_is_visible(oid)", |call, args| is_visible(call, Class::TYPE, args)),
    reader("pg_indexam_has_property(oid,text)", |call, args| {
        property(row_with(call, "access_method_properties", "oid", &args[0])?, &args[1], METHOD_PROPERTIES)
    }),
    reader("pg_index_has_property(regclass,text)", |call, args| {
        property(row_with(call, "index_properties", "oid", &args[0])?, &args[1], INDEX_PROPERTIES)
    }),
    reader("pg_index_column_has_property(regclass,int4,text)", |call, args| {
        let mut columns = Row::matching(call.cx.catalog.table("index_properties")?, "oid", &args[0]);
        property(columns.find(|row| *row.get("number") == args[1]), &args[2], COLUMN_PROPERTIES)
    }),
    reader("_pg_index_position(oid,int2)", |call, args| {
        let keys = row_with(call, "pg_index", "indexrelid", &args[0])?.map_or(&[][..], |index| index.items("indkey"));
        Ok(keys.iter().position(|key| *key == args[1]).map_or(Value::Null, |place| Value::Int(place as i64 + 1)))
    }),
    reader("pg_basetype(regtype)", |call, args| Ok(oid_value(call.cx.catalog.base_type(oid_of(&args[0])?, -1)?.0.oid))),
    reader("pg_get_replica_identity_index(regclass)", |call, args| {
        let table = relation(call, &args[0])?;
        let flag = match (table.text("relkind"), table.text("relreplident")) {
            ("r", "d") => "indisprimary",
            ("r", "i") => "indisreplident",
            ("r", _) => return Ok(Value::Null),
            _ => return decline("the replica identity of something other than a table"),
        };
        let mut indexes = call.cx.catalog.rows_where("pg_index", "indrelid", table.get("oid"));
        Ok(cell(
            indexes.find(|index| [flag, "indisvalid", "indimmediate"].iter().all(|flag| index.flag(flag))),
            "indexrelid",
        ))
    }),
    reader("pg_get_serial_sequence(text,text)", serial_sequence),
    reader("pg_get_userbyid(oid)", |call, args| match row_with(call, "pg_roles", "oid", &args[0])? {
        Some(role) => Ok(role.get("rolname").clone()),
        None => Ok(Value::text(format!("unknown (OID={})", oid_of(&args[0])?))),
    }),
    reader("pg_column_is_updatable(regclass,int2,bool)", |call, args| {
        let number = args[1].try_int()?;
        Ok(updatability(call, &args[0], number, &args[2])?
            .map_or(Value::Bool(number > 0), |row| row.get("updatable").clone()))
    }),
    reader("pg_relation_is_updatable(regclass,bool)", |call, args| {
        Ok(updatability(call, &args[0], 0, &args[1])?.map_or(Value::Int(ALL_EVENTS), |row| row.get("events").clone()))
    }),
    reader("pg_relation_filenode(regclass)", file_node),
    reader("pg_relation_is_publishable(regclass)", |call, args| {
        let table = relation(call, &args[0])?;
        let is_logged = matches!(table.text("relkind"), "r" | "p") && table.text("relpersistence") == "p";
        Ok(Value::Bool(is_logged && table.oid("oid") >= oid::FIRST_USER_OBJECT))
    }),
    Function::scalar("nameconcatoid(name,oid)", |_, args| {
        let (name, suffix) = (args[0].try_str()?, format!("_{}", oid_of(&args[1])?));
        Ok(Value::text([&name[..name.floor_char_boundary(MAX_NAME_BYTES - suffix.len())], &suffix].concat()))
    }),
    Function::set("ts_token_type(oid)", |call, args| {
        let rows = Row::matching(call.cx.catalog.table("token_types")?, "oid", &args[0]);
        let record =
            |row: Row| Value::Record(["tokid", "alias", "description"].map(|column| row.get(column).clone()).into());
        Some(rows.map(record).collect_vec()).filter(|rows| !rows.is_empty()).ok_or_else(missing)
    })
    .uses(Uses::Catalog),
    reader("pg_tablespace_location(oid)", |call, args| {
        let tablespace = row_with(call, "tablespace_locations", "oid", &args[0])?.ok_or_else(missing)?;
        Ok(tablespace.get("location").clone())
    }),
];

/// The bits for UPDATE, INSERT and DELETE.
const ALL_EVENTS: i64 = 0b11100;

const METHOD_PROPERTIES: &[&str] = &["can_order", "can_unique", "can_multi_col", "can_exclude", "can_include"];
const INDEX_PROPERTIES: &[&str] = &["clusterable", "index_scan", "bitmap_scan", "backward_scan"];
const COLUMN_PROPERTIES: &[&str] = &[
    "asc",
    "desc",
    "nulls_first",
    "nulls_last",
    "orderable",
    "distance_orderable",
    "returnable",
    "search_array",
    "search_nulls",
];

fn property(row: Option<Row>, name: &Value, known: &[&str]) -> Eval<Value> {
    match name.try_str()?.to_ascii_lowercase() {
        name if known.contains(&name.as_str()) => Ok(cell(row, &name)),
        _ => decline("an index property that is not stored"),
    }
}

/// Takes an object and, optionally, the name of its catalog.
fn comment(call: &Call, part: &str, args: &[Value]) -> Eval<Value> {
    let catalog = call.cx.catalog;
    let is_in = |class: Oid, name| catalog.by_oid("pg_class", class).is_some_and(|class| class.get("relname") == name);
    let comments = catalog.rows_where(part, "objoid", &args[0]);
    let comments = comments
        .filter(|row| row.int("objsubid") == 0 && args.get(1).is_none_or(|name| is_in(row.oid("classoid"), name)));
    comments
        .at_most_one()
        .map_or_else(|_| decline("objects in two catalogs share an OID"), |row| Ok(cell(row, "description")))
}

fn find(call: &Call, args: &[Value]) -> Eval<Value> {
    let (catalog, reg_type, text) = (call.cx.catalog, call.resolved.returns.oid, args[0].try_str()?);
    // Since Postgres 16 these are the types' input functions, which also read numbers.
    let found = match catalog.version() {
        160_000.. => catalog.reg_oid(call.cx.settings, reg_type, text)?,
        _ => catalog.object_named(call.cx.settings, reg_type, text)?,
    };
    Ok(found.map_or(Value::Null, oid_value))
}

fn is_visible(call: &Call, class: Class, args: &[Value]) -> Eval<Value> {
    Ok(call.cx.catalog.is_visible(call.cx.settings, class, oid_of(&args[0])?)?.map_or(Value::Null, Value::Bool))
}

fn serial_sequence(call: &Call, args: &[Value]) -> Eval<Value> {
    let catalog = call.cx.catalog;
    let table = relation(call, &args[0])?;
    let number = attribute(call, table, &args[1])?.int("attnum");
    let owned = catalog.rows_where("pg_depend", "refobjid", table.get("oid")).filter(|row| {
        [row.oid("classid"), row.oid("refclassid")] == [oid::PG_CLASS; 2]
            && row.int("refobjsubid") == number
            && matches!(row.text("deptype"), "a" | "i")
    });
    let sequences = owned.filter_map(|row| catalog.by_oid("pg_class", row.oid("objid")));
    match sequences.filter(|row| row.text("relkind") == "S").at_most_one() {
        Ok(Some(sequence)) => catalog.qualified_name(call.cx.settings, Class::RELATION, sequence).map(Value::text),
        Ok(None) => Ok(Value::Null),
        Err(_) => decline("a column that owns several sequences"),
    }
}

/// `None` for a table, all of which can be updated.
fn updatability<'a>(call: &Call<'a>, target: &Value, column: i64, triggers: &Value) -> Eval<Option<Row<'a>>> {
    if matches!(relation(call, target)?.text("relkind"), "r" | "p") {
        return Ok(None);
    }
    let mut rows = Row::matching(call.cx.catalog.table("updatability")?, "oid", target);
    rows.find(|row| row.int("number") == column && row.get("triggers") == triggers).ok_or_else(missing).map(Some)
}

fn file_node(call: &Call, args: &[Value]) -> Eval<Value> {
    let relation = relation(call, &args[0])?;
    match (relation.text("relkind"), relation.oid("relfilenode")) {
        ("v" | "c" | "f" | "p" | "I", _) => Ok(Value::Null),
        (_, 0) => decline("the file of a mapped catalog"),
        (_, node) => Ok(oid_value(node)),
    }
}
