//! From each tool's arguments to its rows.

use super::Scout;
use crate::audit::Event;
use crate::config::Billing;
use crate::engine::Context;
use crate::explore::{Guide, Refusal};
use crate::types::{Declined, Eval, Remedy, Value};

/// How many of an agent's latest records `scout.audit` reads.
const AUDIT_RECORDS: usize = 1000;

/// The cost of a call that takes milliseconds or touches the disk, in steps of the budget. It allows 50 in a statement.
const SLOW_CALL_STEPS: usize = 200_000;
/// The added cost for each table of a call that ranks, matches or renders all of them.
const STEPS_PER_TABLE: usize = 50;
/// The most that one call is charged, so that a statement can make several on a catalog of any size.
const MAX_CALL_STEPS: usize = 1_000_000;
/// The cost of describing one table whose name is exact.
const DESCRIBE_STEPS: usize = 1000;

type Rows = Eval<Vec<Vec<Value>>>;

pub struct Call<'a> {
    pub scout: &'a Scout<'a>,
    pub arguments: &'a [Value],
    pub cx: &'a Context<'a>,
}

fn refused(refusal: Refusal) -> Declined {
    Declined::with(refusal.to_string(), Remedy::Refuse(refusal.sqlstate()))
}

impl Call<'_> {
    /// For work that is quick once the role's view has been built.
    fn guide(&self) -> Eval<Guide<'_>> {
        if !self.scout.explorer.is_warm(self.cx.catalog) {
            self.cx.budget.may_block()?;
        }
        Ok(self.scout.explorer.guide(self.cx.catalog, self.cx.store))
    }

    /// For work that takes milliseconds or touches the disk.
    fn slow_guide(&self) -> Eval<Guide<'_>> {
        self.cx.budget.may_block()?;
        let table_steps = self.cx.catalog.relations().len() * STEPS_PER_TABLE;
        self.cx.budget.spend((SLOW_CALL_STEPS + table_steps).min(MAX_CALL_STEPS))?;
        self.guide()
    }

    fn argument(&self, at: usize) -> Eval<&Value> {
        let null =
            || Declined::with(format!("argument {} of the tool must not be NULL", at + 1), Remedy::Refuse("22004"));
        self.arguments.get(at).filter(|value| !value.is_null()).ok_or_else(null)
    }

    fn text(&self, at: usize) -> Eval<&str> {
        self.argument(at)?.try_str()
    }

    fn int(&self, at: usize) -> Eval<i64> {
        self.argument(at)?.try_int()
    }
}

fn nullable(text: Option<impl AsRef<str>>) -> Value {
    text.map_or(Value::Null, |text| Value::text(text.as_ref()))
}

fn count(number: impl TryInto<i64>) -> Value {
    Value::Int(number.try_into().unwrap_or(i64::MAX))
}

/// Of one width, so that times sort as text.
fn time(moment: jiff::Timestamp) -> Value {
    Value::text(format!("{moment:.6}"))
}

pub fn search_catalog(call: &Call) -> Rows {
    let hits = call.slow_guide()?.search(call.text(0)?, call.int(1)?).map_err(refused)?;
    let rows = hits.into_iter().map(|hit| {
        let (schema, name) = hit.table.unzip();
        vec![
            nullable(schema),
            nullable(name),
            Value::Float(hit.score),
            Value::text(hit.matched),
            Value::text(hit.detail),
        ]
    });
    Ok(rows.collect())
}

pub fn describe_tables(call: &Call) -> Rows {
    let guide = call.guide()?;
    let names = (0..call.arguments.len()).map(|at| call.text(at)).collect::<Eval<Vec<_>>>()?;
    call.cx.budget.spend(names.len() * DESCRIBE_STEPS)?;
    let guide = if names.iter().all(|name| guide.view().knows(name)) { guide } else { call.slow_guide()? };
    let rows = guide.describe(&names).map_err(refused)?.into_iter().map(|description| {
        let (schema, name) = description.table.unzip();
        vec![nullable(schema), nullable(name), Value::text(description.resolution), Value::text(description.yaml)]
    });
    Ok(rows.collect())
}

pub fn schema(call: &Call) -> Rows {
    let negative = |_| refused(Refusal::Invalid("the budget is in characters, and cannot be negative".to_owned()));
    let budget = usize::try_from(call.int(0)?).map_err(negative)?;
    Ok(vec![vec![Value::text(call.slow_guide()?.schema(budget))]])
}

pub fn save_learning(call: &Call) -> Rows {
    let context = call.text(1).unwrap_or_default();
    let saved = call.slow_guide()?.save_learning(call.scout.agent, call.text(0)?, context).map_err(refused)?;
    Ok(vec![vec![Value::Int(saved.learning.id), Value::Bool(saved.is_new), Value::text(saved.learning.tables())]])
}

pub fn forget_learning(call: &Call) -> Rows {
    let learning = call.slow_guide()?.forget_learning(call.scout.agent, call.int(0)?).map_err(refused)?;
    Ok(vec![vec![Value::Int(learning.id), Value::text(&*learning.insight)]])
}

pub fn learnings(call: &Call) -> Rows {
    let guide = call.slow_guide()?;
    let rows = guide.learnings().iter().map(|note| {
        let learning = &note.learning;
        vec![
            Value::Int(learning.id),
            Value::text(&*learning.insight),
            Value::text(&*learning.context),
            Value::text(learning.tables()),
            Value::text(&*learning.author),
            time(learning.saved_at),
            nullable((!note.gone.is_empty()).then(|| note.gone.join(", "))),
        ]
    });
    Ok(rows.collect())
}

pub fn explain(call: &Call) -> Rows {
    // Even a statement that is never parsed is tokenised, and its names are resolved.
    call.cx.budget.spend(call.text(0)?.len())?;
    let (route, reason) = (call.scout.explain)(call.text(0)?)?;
    Ok(vec![vec![Value::text(route.as_str()), Value::text(reason)]])
}

pub fn audit(call: &Call) -> Rows {
    call.cx.budget.may_block()?;
    call.cx.budget.spend(MAX_CALL_STEPS)?;
    let unreadable = |error| Declined::with(format!("the audit log cannot be read: {error}"), Remedy::Refuse("58030"));
    let records = call.scout.log.recent(call.scout.agent, AUDIT_RECORDS).map_err(unreadable)?;
    let rows = records.into_iter().filter(|record| record.event == Event::Statement).map(|record| {
        vec![
            time(record.time),
            Value::text(record.agent),
            count(record.connection),
            Value::text(record.application),
            nullable(record.sql),
            nullable(record.route.map(|route| route.as_str())),
            Value::text(record.reason),
            count(record.rows),
            count(record.bytes),
            count(record.duration_us),
            nullable(record.sqlstate),
            record.age_ms.map_or(Value::Null, count),
        ]
    });
    Ok(rows.collect())
}

pub fn status(call: &Call) -> Rows {
    let (guide, store) = (call.guide()?, call.cx.store);
    call.cx.budget.spend(guide.view().tables.len())?;
    Ok(vec![vec![
        Value::text(env!("CARGO_PKG_VERSION")),
        Value::text(call.scout.agent),
        Value::text(store.role()),
        Value::text(if store.billing() == Billing::Metered { "metered" } else { "flat" }),
        store.age().map_or(Value::Null, |age| count(age.as_millis())),
        count(guide.view().tables.len()),
        count(guide.profiled_tables()),
        count(guide.learnings().len()),
        Value::text(guide.search_mode().as_str()),
    ]])
}
