//! The virtual `scout` schema: each tool is one row of a table here.

mod calls;

use std::sync::Arc;

use crate::audit::{Log, Route};
use crate::engine::functions::{BYTES_PER_STEP, charge_for_reading};
use crate::engine::{Context, Signature, ToolParameter, Tools};
use crate::explore::Explorer;
use crate::types::oid::{BOOL, FLOAT8, INT4, INT8, TEXT};
use crate::types::{Eval, Oid, Value, decline};
use calls::Call;

/// What any call costs in steps of the budget, besides its arguments, its rows and its own work.
const CALL_STEPS: usize = 200;

/// The tools as one agent sees them.
pub struct Scout<'a> {
    pub explorer: &'a Arc<Explorer>,
    pub log: &'a Log,
    pub agent: &'a str,
    /// A statement's route and reason, without running it.
    pub explain: &'a dyn Fn(&str) -> Eval<(Route, String)>,
}

type Columns = &'static [(&'static str, Oid)];
type Run = fn(&Call) -> Eval<Vec<Vec<Value>>>;

struct Tool {
    name: &'static str,
    signature: Signature,
    run: Run,
}

static TOOLS: [Tool; 9] = [
    function(
        "search_catalog",
        &[required("query", TEXT), optional("max_results", INT4, "5")],
        &[("table_schema", TEXT), ("table_name", TEXT), ("score", FLOAT8), ("matched", TEXT), ("detail", TEXT)],
        calls::search_catalog,
    ),
    function(
        "describe_tables",
        &[required("name", TEXT)],
        &[("table_schema", TEXT), ("table_name", TEXT), ("resolution", TEXT), ("description", TEXT)],
        calls::describe_tables,
    )
    .variadic(),
    function("schema", &[optional("budget", INT4, "25000")], &[("schema", TEXT)], calls::schema),
    function(
        "save_learning",
        &[required("insight", TEXT), optional("context", TEXT, "")],
        &[("id", INT8), ("is_new", BOOL), ("tables", TEXT)],
        calls::save_learning,
    )
    .writing(),
    function("forget_learning", &[required("id", INT8)], &[("id", INT8), ("insight", TEXT)], calls::forget_learning)
        .writing(),
    relation(
        "learnings",
        &[
            ("id", INT8),
            ("insight", TEXT),
            ("context", TEXT),
            ("tables", TEXT),
            ("author", TEXT),
            ("saved_at", TEXT),
            ("gone", TEXT),
        ],
        calls::learnings,
    ),
    function("explain", &[required("sql", TEXT)], &[("route", TEXT), ("reason", TEXT)], calls::explain),
    relation(
        "audit",
        &[
            ("time", TEXT),
            ("agent", TEXT),
            ("connection", INT8),
            ("application", TEXT),
            ("sql", TEXT),
            ("route", TEXT),
            ("reason", TEXT),
            ("rows", INT8),
            ("bytes", INT8),
            ("duration_us", INT8),
            ("sqlstate", TEXT),
            ("age_ms", INT8),
        ],
        calls::audit,
    ),
    relation(
        "status",
        &[
            ("version", TEXT),
            ("agent", TEXT),
            ("role", TEXT),
            ("billing", TEXT),
            ("catalog_age_ms", INT8),
            ("tables", INT8),
            ("profiled_tables", INT8),
            ("learnings", INT8),
            ("search", TEXT),
        ],
        calls::status,
    ),
];

const fn required(name: &'static str, type_oid: Oid) -> ToolParameter {
    ToolParameter { name, type_oid, default: None }
}

const fn optional(name: &'static str, type_oid: Oid, default: &'static str) -> ToolParameter {
    ToolParameter { name, type_oid, default: Some(default) }
}

const fn relation(name: &'static str, columns: Columns, run: Run) -> Tool {
    Tool { name, signature: Signature { parameters: None, variadic: false, writes: false, columns }, run }
}

const fn function(name: &'static str, parameters: &'static [ToolParameter], columns: Columns, run: Run) -> Tool {
    let mut tool = relation(name, columns, run);
    tool.signature.parameters = Some(parameters);
    tool
}

impl Tool {
    const fn variadic(mut self) -> Self {
        self.signature.variadic = true;
        self
    }

    const fn writing(mut self) -> Self {
        self.signature.writes = true;
        self
    }

    fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }
}

impl Tools for Scout<'_> {
    fn signature(&self, name: &str) -> Option<&'static Signature> {
        Tool::named(name).map(|tool| &tool.signature)
    }

    fn call(&self, name: &str, arguments: &[Value], cx: &Context) -> Eval<Vec<Vec<Value>>> {
        let Some(tool) = Tool::named(name) else { return decline("no such tool") };
        charge_for_reading(cx, arguments)?;
        let rows = (tool.run)(&Call { scout: self, arguments, cx })?;
        let byte_count: usize = rows.iter().flatten().map(Value::heap_bytes).sum();
        cx.budget.spend(CALL_STEPS + byte_count / BYTES_PER_STEP)?;
        Ok(rows)
    }
}
