//! The lexer, triage, gate, binder and engine. An input is a statement, then a NUL before each parameter.

#![no_main]

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use bytes::Bytes;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use pgscout::catalog::Row;
use pgscout::engine::{self, Arguments, Budget};
use pgscout::explore::hints;
use pgscout::route::{Names, Triage};
use pgscout::types::{Oid, Settings};
use pgscout::wire::{Format, Formats};
use pgscout_fuzz::mutation::{Dictionary, or_bytes};
use pgscout_fuzz::{World, in_crate, seed};

/// As much as the proxy's threads have.
const STACK_BYTES: usize = 2 << 20;
/// A tool needs the background budget, which is too large to wait for.
const CANCEL_AFTER: Duration = Duration::from_millis(50);
const TOOL_CALLS: [&str; 6] = [
    "SELECT * FROM scout.search_catalog('late orders by store', 3)",
    "SELECT * FROM scout.describe_tables('shop.orders', 'stock.*', 'ordrs')",
    "SELECT * FROM scout.schema(900)",
    "SELECT * FROM scout.forget_learning(1)",
    "SELECT * FROM scout.learnings",
    "SELECT * FROM scout.status",
];

static WORLD: LazyLock<World> = LazyLock::new(|| World::load("sql"));
static STATEMENTS: LazyLock<Vec<String>> = LazyLock::new(|| [from_tests(), calls(), parameters()].concat());
static DICTIONARY: LazyLock<Dictionary> = LazyLock::new(|| Dictionary::of(STATEMENTS.clone()));

fuzz_target!(init: seed("sql", STATEMENTS.iter().map(|sql| sql.clone().into())), |input: &[u8]| {
    let (cancelled, (running, finished)) = (Arc::new(AtomicBool::new(false)), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        let work = || {
            run(input, cancelled.clone());
            drop(running);
        };
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap();
        finished.recv_timeout(CANCEL_AFTER).ok();
        cancelled.store(true, Ordering::Relaxed);
    });
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let sql = str::from_utf8(&data[..size]).ok().filter(|_| !seed.is_multiple_of(3));
    or_bytes(sql.and_then(|sql| DICTIONARY.mutate(sql, seed)).map(Vec::from), data, size, max_size)
});

fn run(input: &[u8], cancelled: Arc<AtomicBool>) {
    let (World { store, catalog, .. }, settings) = (&*WORLD, &Settings::default());
    let mut parts = input.split(|&byte| byte == 0);
    let text = parts.next().unwrap_or_default();
    let triage = Triage::of(text, Names { store, catalog: Some(catalog), settings });
    let Ok(sql) = str::from_utf8(text) else { return };
    assert!(triage.parts.iter().all(|part| sql.get(part.range.clone()).is_some()));

    // A binary value starts with the byte 1, and has its other bytes raised by one so that none is a NUL.
    let value = |part: &[u8]| match part {
        [] => (Format::Text, None),
        [1, bytes @ ..] => (Format::Binary, Some(bytes.iter().map(|byte| byte - 1).collect())),
        text => (Format::Text, Some(Bytes::copy_from_slice(text))),
    };
    let (formats, values): (Vec<_>, Vec<_>) = parts.map(value).unzip();
    let result_formats = Formats::all(if input.len().is_multiple_of(4) { Format::Binary } else { Format::Text });
    let arguments =
        Arguments { values: &values, value_formats: Formats(formats.into()), result_formats, row_limit: None };
    let budget = if triage.calls_a_tool() { Budget::background(cancelled) } else { Budget::inline() };
    if WORLD.ask(store, sql, &arguments, &budget).is_err() && input.len().is_multiple_of(8) {
        for sqlstate in ["42P01", "42703"] {
            hints::nearest_names(catalog, settings, sql, sqlstate, Some(input.len() * 3 / 4));
        }
        hints::missing_value(store, catalog, settings, sql);
    }
}

/// The test suites' files of one statement, or one select list, a line.
fn from_tests() -> Vec<String> {
    let mut statements = Vec::from(TOOL_CALLS.map(str::to_owned));
    for (folder, prefix) in [("engine/cases", ""), ("functions/lists", "SELECT "), ("proxy/routes", "")] {
        for file in fs::read_dir(in_crate("../tests").join(folder)).unwrap() {
            let text = fs::read_to_string(file.unwrap().path()).unwrap();
            let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with(['-', '#']));
            let bare = lines.filter_map(|line| line.trim_start_matches("declined: ").split(" -- ").next());
            statements.extend(bare.map(|line| format!("{prefix}{line}")));
        }
    }
    statements
}

/// A call of every function and operator that the engine binds.
fn calls() -> Vec<String> {
    let constant = |oid| {
        let (text, name) = example(oid);
        format!("'{text}'::{name}")
    };
    let call = |function: Row| {
        let arguments: Vec<_> =
            function.items("proargtypes").iter().filter_map(|ty| ty.as_oid()).map(constant).collect();
        format!("SELECT {}({})", function.text("proname"), arguments.join(", "))
    };
    let operation = |operator: Row| {
        let [left, right] = ["oprleft", "oprright"].map(|side| constant(operator.oid(side)));
        format!("SELECT {left} {} {right}", operator.text("oprname"))
    };
    let catalog = &WORLD.catalog;
    catalog
        .all_rows("pg_proc")
        .map(call)
        .chain(catalog.all_rows("pg_operator").map(operation))
        .filter(|sql| binds(sql))
        .collect()
}

/// A text and a binary parameter of every built-in type.
fn parameters() -> Vec<String> {
    let types = WORLD.catalog.all_rows("pg_type").filter(|ty| ty.oid("oid") < 10_000);
    let pair = |ty: Row| {
        let (text, name) = example(ty.oid("oid"));
        let (sql, zeros) = (format!("SELECT $1::{name}"), "\x01".repeat(ty.int("typlen").try_into().unwrap_or(20)));
        binds(&sql).then(|| [format!("{sql}\0{text}"), format!("{sql}\0\x01{zeros}")])
    };
    types.filter_map(pair).flatten().collect()
}

/// A value that suits the type, and the name of a type that it can have.
fn example(oid: Oid) -> (&'static str, String) {
    let Some(ty) = WORLD.catalog.by_oid("pg_type", oid) else { return ("1", "int4".into()) };
    let name = match ty.text("typname") {
        name if name.starts_with("any") && name.ends_with("array") && !name.contains("non") => "_int4",
        name if name.starts_with("any") => "int4",
        name => name,
    };
    let text = match name {
        _ if name.starts_with('_') => "{1,2}",
        "date" | "timestamp" | "timestamptz" | "time" | "timetz" => "2026-07-20 10:00",
        "interval" => "1 day",
        "json" | "jsonb" => r#"{"1": [1, "a"]}"#,
        _ => "1",
    };
    (text, format!("\"{name}\""))
}

fn binds(sql: &str) -> bool {
    WORLD.with_context(&WORLD.store, &Budget::inline(), |cx| engine::prepare(sql, &[], cx).is_ok())
}
