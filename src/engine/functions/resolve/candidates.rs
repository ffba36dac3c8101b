//! The functions or operators that a name can mean: step 1 of manual sections 10.2 and 10.3.

use std::sync::Arc;

use crate::catalog::Row;
use crate::engine::Context;
use crate::types::{Declined, Eval, Oid, Value, decline, oid};

pub struct Candidate<'a> {
    /// Of `pg_proc` or `pg_operator`.
    pub row: Row<'a>,
    /// One for each written argument.
    pub parameters: Vec<Oid>,
    /// Another function in the same schema takes the same arguments.
    pub ambiguous: bool,
    /// Its schema's place in the path, and whether it is variadic. Less hides more.
    rank: (usize, bool),
}

impl<'a> Candidate<'a> {
    pub fn is_variadic(&self) -> bool {
        self.rank.1
    }

    /// The function itself, or the one behind the operator.
    pub fn procedure(&self, cx: &Context<'a>) -> Eval<Row<'a>> {
        let row = self.row.get("oprcode").as_oid().map_or(Some(self.row), |code| cx.catalog.by_oid("pg_proc", code));
        row.ok_or_else(|| Declined::new("an operator without a function"))
    }
}

pub fn functions<'a>(cx: &Context<'a>, schema: Option<&str>, name: &str, count: usize) -> Eval<Vec<Candidate<'a>>> {
    let path = schemas(cx, schema)?;
    let mut candidates = Vec::new();
    for row in Row::matching(cx.catalog.table("pg_proc")?, "proname", &Value::text(name)) {
        let Some(place) = path.iter().position(|&schema| schema == row.oid("pronamespace")) else { continue };
        let mut parameters: Vec<Oid> = row.items("proargtypes").iter().filter_map(Value::as_oid).collect();
        let repeated = row.oid("provariadic");
        let variadic = repeated != 0 && parameters.len() <= count;
        if variadic {
            parameters.pop();
        } else if parameters.len() < count || parameters.len() > count + row.oid("pronargdefaults") as usize {
            continue;
        }
        parameters.resize(count, repeated);
        add(&mut candidates, Candidate { row, parameters, ambiguous: false, rank: (place, variadic) });
    }
    Ok(candidates)
}

pub fn operators<'a>(cx: &Context<'a>, schema: Option<&str>, name: &str, count: usize) -> Eval<Vec<Candidate<'a>>> {
    let path = schemas(cx, schema)?;
    let mut candidates = Vec::new();
    for row in Row::matching(cx.catalog.table("pg_operator")?, "oprname", &Value::text(name)) {
        let Some(place) = path.iter().position(|&schema| schema == row.oid("oprnamespace")) else { continue };
        let parameters = match (row.oid("oprleft"), row.oid("oprright"), count) {
            (0, right, 1) => vec![right],
            (left @ 1.., right @ 1.., 2) => vec![left, right],
            _ => continue,
        };
        add(&mut candidates, Candidate { row, parameters, ambiguous: false, rank: (place, false) });
    }
    Ok(candidates)
}

fn add<'a>(candidates: &mut Vec<Candidate<'a>>, new: Candidate<'a>) {
    match candidates.iter_mut().find(|old| old.parameters == new.parameters) {
        Some(old) if new.rank < old.rank => *old = new,
        Some(old) => old.ambiguous |= new.rank == old.rank,
        None => candidates.push(new),
    }
}

fn schemas(cx: &Context, schema: Option<&str>) -> Eval<Arc<[Oid]>> {
    let Some(name) = schema else { return cx.catalog.search_path(cx.settings) };
    match cx.catalog.schema_oid(name) {
        Some(found) if found < oid::FIRST_USER_OBJECT && cx.catalog.may_use_schema(found) => Ok([found].into()),
        _ => decline(format!("a function or operator in schema {name}")),
    }
}
