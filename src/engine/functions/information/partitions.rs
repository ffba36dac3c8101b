//! Partition trees.

use itertools::Itertools;

use super::{Call, Function, Uses, oid_of, reader};
use crate::catalog::{Catalog, closure, oid_value};
use crate::types::{Eval, Oid, Value, decline};

pub const TABLE: &[Function] = &[
    Function::set("pg_partition_tree(regclass)", tree).uses(Uses::Catalog),
    Function::set("pg_partition_ancestors(regclass)", |call, args| {
        Ok(ancestors(call, args)?.into_iter().map(oid_value).collect())
    })
    .uses(Uses::Catalog),
    reader("pg_partition_root(regclass)", |call, args| Ok(ancestors(call, args)?.pop().map_or(Value::Null, oid_value))),
];

fn is_partitioned(catalog: &Catalog, relation: Oid) -> bool {
    catalog.by_oid("pg_class", relation).is_some_and(|row| matches!(row.text("relkind"), "p" | "I"))
}

/// The relation itself first. Empty if it is in no partition tree.
fn ancestors(call: &Call, args: &[Value]) -> Eval<Vec<Oid>> {
    let (catalog, relation) = (call.cx.catalog, oid_of(&args[0])?);
    if catalog.rows_where("pg_inherits", "inhdetachpending", &Value::Bool(true)).next().is_some() {
        return decline("a partition is being detached");
    }
    let line = closure(relation, |child| catalog.partition_parent(child));
    Ok(if line.len() > 1 || is_partitioned(catalog, relation) { line } else { Vec::new() })
}

fn tree(call: &Call, args: &[Value]) -> Eval<Vec<Value>> {
    let (catalog, above) = (call.cx.catalog, ancestors(call, args)?);
    let Some(&top) = above.first() else { return Ok(Vec::new()) };
    let describe = |member: Oid| {
        let line = closure(member, |child| catalog.partition_parent(child));
        let parent = line.get(1).copied().map_or(Value::Null, oid_value);
        let level = Value::Int(line.len() as i64 - above.len() as i64);
        Value::Record([oid_value(member), parent, Value::Bool(!is_partitioned(catalog, member)), level].into())
    };
    Ok(closure(top, |parent| catalog.children(parent).sorted()).into_iter().map(describe).collect())
}
