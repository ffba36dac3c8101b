//! Answers a query exactly as Postgres would, or declines.
//!
//! The [gate](crate::sql::gate) reads the text, `bind` resolves its names and types into a `bound`
//! statement, and `run` computes the rows, asking `plan` how to join each SELECT's tables.

mod bind;
mod bound;
mod context;
pub mod functions;
mod plan;
mod run;

use bytes::{BufMut, Bytes};

pub use context::{Budget, Context, Signature, ToolParameter, Tools};

use self::bound::{Output, Statement, Stored};
use self::functions::BYTES_PER_STEP;
use crate::catalog::Dialect;
use crate::sql::gate;
use crate::store::{Reads, Wanted};
use crate::types::{Declined, Eval, Oid, Remedy, Value, decline, oid, write_sized};
use crate::wire::{Field, Format, Formats};

/// The virtual schema that [`Tools`] fill.
pub const TOOLS_SCHEMA: &str = "scout";

/// Binds one query. `declared` holds the Parse message's parameter types, with 0 for "infer".
/// Success means that Postgres would accept the Parse and describe it the same way.
pub fn prepare(sql: &str, declared: &[Oid], cx: &Context) -> Eval<Plan> {
    // Parsing a byte takes about as long as visiting a row.
    cx.budget.spend(sql.len())?;
    let mut statement = bind::statement(&gate::parse(sql, cx.catalog.version())?, declared, cx)?;
    plan::push_down(&mut statement, cx.budget)?;
    let columns = statement.queries[statement.root()].columns.iter();
    let fields = columns.map(|column| describe(column, &statement, cx)).collect::<Eval<_>>()?;
    let plan = Plan { statement, fields };
    // A tool's query cannot be forwarded, and Postgres never runs it.
    if !plan.is_constant() && !plan.reads().tools && !cx.catalog.may_execute_all_operators_and_casts() {
        return decline("the role may not execute a built-in operator or cast");
    }
    Ok(plan)
}

/// Good for as long as the catalog generation and settings that it was prepared with.
pub struct Plan {
    statement: Statement,
    fields: Vec<Field>,
}

/// What a Bind and its Execute supply.
#[derive(Default)]
pub struct Arguments<'a> {
    pub values: &'a [Option<Bytes>],
    pub value_formats: Formats,
    pub result_formats: Formats,
    /// No more than this many rows will ever be fetched, so it acts as a LIMIT.
    pub row_limit: Option<u32>,
}

pub struct Rows {
    /// DataRow messages, whole.
    pub frames: Bytes,
    pub count: u64,
    /// For the audit log, such as "5 of 100 stored rows".
    pub reason: std::borrow::Cow<'static, str>,
}

impl Plan {
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn parameter_types(&self) -> &[Oid] {
        &self.statement.parameters
    }

    /// All false for a query such as `SELECT 1` or `SELECT version(), current_user`.
    pub fn reads(&self) -> Reads {
        self.statement.reads
    }

    /// True for a query such as `SELECT 1`, whose answer depends on no stored data and no privilege.
    pub fn is_constant(&self) -> bool {
        // Set operations and DISTINCT call equality and cast functions that the query does not name.
        let is_plain = matches!(&self.statement.queries[..], [query] if query.distinct.is_none());
        is_plain && !self.statement.calls_functions && self.reads() == Reads::default()
    }

    pub fn execute(&self, arguments: &Arguments, cx: &Context) -> Eval<Rows> {
        let Arguments { values, value_formats, result_formats, row_limit } = arguments;
        let types = self.parameter_types();
        if values.len() != types.len() || !value_formats.fits(types.len()) || !result_formats.fits(self.fields.len()) {
            return decline("the arguments do not fit the statement");
        }
        let decode = |(place, (bytes, &type_oid)): (usize, (&Option<Bytes>, &Oid))| match bytes {
            Some(bytes) => {
                cx.budget.spend(bytes.len() / 4)?;
                functions::decode(cx, &type_oid.into(), value_formats.get(place), bytes)
            }
            // A domain could forbid NULL.
            None => functions::cast(cx, &oid::UNKNOWN.into(), &type_oid.into(), -1, functions::Coercion::Implicit)
                .and(Ok(Value::Null)),
        };
        let parameters = values.iter().zip(types).enumerate().map(decode).collect::<Eval<_>>()?;

        // A statement that stores something must not be started again, so it takes no remedy.
        if self.statement.writes {
            cx.budget.may_block()?;
        }
        let outcome = run::statement(&self.statement, parameters, row_limit.map(|rows| rows as usize), cx);
        let rows = outcome.and_then(|run::Outcome { rows, reason }| {
            Ok(Rows { frames: self.encode(&rows, result_formats, cx)?, count: rows.len() as u64, reason })
        });
        rows.map_err(|declined| match declined.remedy() {
            Remedy::Fetch(_) if self.statement.writes => Declined::new(declined.into_reason()),
            _ => declined,
        })
    }

    fn encode(&self, rows: &[run::Row], formats: &Formats, cx: &Context) -> Eval<Bytes> {
        let columns = &self.statement.queries[self.statement.root()].columns;
        // Postgres looks for the output function even if every value is NULL.
        if self
            .fields
            .iter()
            .enumerate()
            .any(|(place, field)| field.type_oid == oid::ACLITEM && formats.get(place) == Format::Binary)
        {
            return decline("aclitem has no binary format");
        }
        let mut out = Vec::with_capacity(rows.len().min(1024) * (8 + 16 * columns.len().min(16)));
        for row in rows {
            let start = out.len();
            out.put_slice(b"D\0\0\0\0");
            out.put_u16(columns.len() as u16);
            for (place, (column, value)) in columns.iter().zip(row.iter()).enumerate() {
                let before = out.len();
                write_sized(value, &mut out, |value, out| {
                    functions::encode(cx, &column.ty, formats.get(place), value, out)
                })?;
                cx.budget.spend((out.len() - before) / BYTES_PER_STEP)?;
            }
            let length = (out.len() - start - 1) as u32;
            out[start + 1..start + 5].copy_from_slice(&length.to_be_bytes());
        }
        out.shrink_to_fit();
        Ok(out.into())
    }
}

fn describe(output: &Output, statement: &Statement, cx: &Context) -> Eval<Field> {
    let (name, (table, column)) = (output.name.clone(), output.origin);
    if cx.catalog.dialect() == Dialect::Postgres {
        let (ty, type_mod) = cx.catalog.base_type(output.ty.oid, output.type_mod)?;
        return Ok(Field { name, table, column, type_oid: ty.oid, type_len: ty.len, type_mod });
    }
    // Without `pg_type`, a column is a sample's, as the warehouse described it, or a tool's.
    if let [Stored::User(read)] = &statement.tables[..]
        && let Some(relation) = cx.catalog.relation(read.relation)
    {
        let sample = cx.store.sample(cx.catalog, cx.settings, relation, Wanted::Rows(0), &read.columns)?;
        return match sample.table.columns.iter().find(|sampled| sampled.field.column == column) {
            Some(sampled) => Ok(Field { name, ..sampled.field.clone() }),
            None => decline("the warehouse does not say what type a column has"),
        };
    }
    let type_len = match output.ty.oid {
        oid::BOOL => 1,
        oid::INT4 => 4,
        oid::INT8 | oid::FLOAT8 => 8,
        _ => -1,
    };
    Ok(Field { name, table, column, type_oid: output.ty.oid, type_len, type_mod: -1 })
}
