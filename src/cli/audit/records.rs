//! `pgscout audit`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;

use super::Period;
use crate::audit::report::{elapsed, one_line};
use crate::audit::{Cursor, Event, Filter, Reader, Record, Route, Search};
use crate::cli::source::BareSource;
use crate::cli::terminal::remark;

/// How many records a terminal is shown, unless it asks for a number or a period.
const SCREENFUL: usize = 50;
const MAX_SQL_CHARS: usize = 120;
const FOLLOW_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: BareSource,
    /// Only this agent's logins and statements
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only this connection's
    #[arg(long, value_name = "NUMBER")]
    connection: Option<u64>,
    /// Only statements that took one of these routes
    #[arg(long, value_delimiter = ',')]
    route: Vec<Route>,
    /// Only statements that name this table, as NAME or SCHEMA.NAME
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Only records with this text in their SQL, reason, agent, application or SQLSTATE
    #[arg(long, value_name = "TEXT", value_parser = Filter::phrase)]
    search: Option<regex::Regex>,
    /// Only failed statements and refused logins
    #[arg(long)]
    errors: bool,
    /// Only statements whose local answer differed from the warehouse's, under `serve --observe`
    #[arg(long)]
    mismatches: bool,
    #[command(flatten)]
    period: Period,
    /// Only the last N that match [default: 50 with --follow or on a terminal, unless --since is given]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Keep printing records as they are written
    #[arg(long, short, conflicts_with = "until")]
    follow: bool,
    /// `table` shortens long SQL, `wide` does not and adds reasons, and `json` is one whole record a line
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Wide,
    Json,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments {
        source,
        agent,
        connection,
        route,
        table,
        search,
        errors,
        mismatches,
        period,
        limit,
        follow,
        format,
    } = arguments;
    let folder = super::folder(&source.load()?)?;
    let filter = Filter { agent, connection, routes: route, table, search, errors, mismatches, ..period.filter()? };
    let is_glance = filter.since.is_none() && (follow || io::stdout().is_terminal());

    let mut out = BufWriter::new(io::stdout().lock());
    if format != Format::Json {
        writeln!(out, "{}", row(["TIME (UTC)", "AGENT", "CONN", "ROUTE", "ROWS", "TOOK", "ERROR", "STATEMENT"]))?;
    }
    let (mut cursor, mut damaged) = (Cursor::since(&folder, filter.since)?, 0);
    if let Some(last) = limit.or(is_glance.then_some(SCREENFUL)) {
        let search = Search { after: cursor, limit: last, max_bytes: u64::MAX, needle: b"" };
        let latest = search.latest(&folder, |record| filter.accepts(record))?;
        if latest.more && limit.is_none() {
            remark(format_args!("Showing the last {last}. Use --limit or --since for more."));
        }
        latest.records.iter().try_for_each(|record| print(&mut out, record, format))?;
        (cursor, damaged) = (latest.cursor, latest.damaged);
        if !follow {
            return Ok(finish(&mut out, damaged)?);
        }
    }
    let (mut reader, mut reported) = (Reader::new(&folder, cursor), 0);
    loop {
        while let Some(record) = reader.next_record()? {
            if filter.accepts(&record) {
                print(&mut out, &record, format)?;
            }
        }
        finish(&mut out, damaged + reader.damaged() - reported)?;
        if !follow {
            return Ok(());
        }
        reported = damaged + reader.damaged();
        std::thread::sleep(FOLLOW_EVERY);
    }
}

fn finish(out: &mut impl Write, damaged: u64) -> io::Result<()> {
    out.flush()?;
    if damaged > 0 {
        remark(format_args!("pgscout: damaged lines skipped: {damaged}"));
    }
    Ok(())
}

/// The widths are fixed, so that each record can be printed as it comes.
fn row([time, agent, connection, route, rows, took, error, text]: [&str; 8]) -> String {
    format!("{time:23}  {agent:12} {connection:>6}  {route:9} {rows:>7} {took:>9}  {error:5}  {text}")
}

fn print(out: &mut impl Write, record: &Record, format: Format) -> io::Result<()> {
    if format == Format::Json {
        serde_json::to_writer(&mut *out, record)?;
        return writeln!(out);
    }
    let whole = |text: &str| one_line(text, usize::MAX);
    let (route, rows, took) = match (record.event, record.route) {
        (Event::Statement, Some(route)) => (route.as_str(), record.rows.to_string(), elapsed(record.duration_us)),
        _ => ("login", String::new(), String::new()),
    };
    let text = match &record.sql {
        Some(sql) if format == Format::Table => one_line(sql, MAX_SQL_CHARS),
        Some(sql) => whole(sql),
        None => {
            let address = record.client_address.as_deref().unwrap_or_default();
            whole(&format!("{} from {address} {}", record.reason, record.application))
        }
    };
    let (time, connection) = (record.time.strftime("%F %T%.3f").to_string(), record.connection.to_string());
    let (agent, error) = (whole(&record.agent), whole(record.sqlstate.as_deref().unwrap_or_default()));
    writeln!(out, "{}", row([&time, &agent, &connection, route, &rows, &took, &error, &text]))?;

    // On lines of their own, where no statement's text can pass for them.
    let is_wide = format == Format::Wide && record.sql.is_some();
    let observed = record.observed.as_ref().filter(|_| is_wide);
    let notes = [
        is_wide.then(|| record.reason.clone()),
        observed.map(|observed| format!("would be {}", observed.route.as_str())),
        record.mismatch().map(|mismatch| format!("mismatch: {mismatch}")),
        record.sql_cut_from.map(|bytes| format!("cut from {bytes} bytes")),
    ];
    notes.iter().flatten().try_for_each(|note| writeln!(out, "    -> {}", whole(note)))
}
