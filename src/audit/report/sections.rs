//! A report in words and tables, shared by the terminal, the HTML page and the dashboard.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

use super::{Group, Report, Routes, Usage};
use crate::audit::Route;

/// A headline number.
#[derive(Serialize)]
pub struct Figure {
    pub label: &'static str,
    pub value: String,
    pub detail: String,
}

#[derive(Serialize)]
pub struct Section {
    pub title: &'static str,
    pub note: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "kind", content = "heading", rename_all = "lowercase")]
pub enum Column {
    Text(&'static str),
    Number(&'static str),
    Sql(&'static str),
}

impl Column {
    pub fn heading(self) -> &'static str {
        let (Self::Text(heading) | Self::Number(heading) | Self::Sql(heading)) = self;
        heading
    }
}

use Column::{Number, Sql, Text};

/// A column of a list, and how to fill it.
type Cell = (Column, fn(&Group) -> String);

const COUNT: Cell = (Number("Statements"), |group| grouped(group.count));
const TOTAL: Cell = (Number("Total"), |group| elapsed(group.total_us));
const EXAMPLE: Cell = (Sql("Example"), |group| group.sql.clone());

const fn named(heading: &'static str) -> Cell {
    (Text(heading), |group| group.name.clone())
}

impl Report {
    /// The period covered, and anything that makes the figures incomplete.
    pub fn summary(&self) -> String {
        let mut summary = match self.totals.from.zip(self.totals.to) {
            Some((from, to)) => format!("From {} to {} UTC.", from.strftime("%F %T"), to.strftime("%F %T")),
            None => "No records.".to_owned(),
        };
        if self.damaged_lines > 0 {
            summary += &format!(" Damaged lines skipped: {}.", grouped(self.damaged_lines));
        }
        if !self.lists_are_exact {
            summary += " There were too many different statements to hold, so counts in the lists are lower bounds.";
        }
        summary
    }

    pub fn figures(&self) -> Vec<Figure> {
        let (totals, savings) = (&self.totals, &self.savings);
        let mismatches = totals.observed.as_ref().map_or(0, |observed| observed.mismatches);
        let answered =
            totals.observed.as_ref().map_or(0, |observed| local(&observed.routes)).saturating_sub(mismatches)
                + local(&totals.routes);
        let [statements, _, awake, cost] = saved(&savings.saved);
        let [local_label, statements_label, time_label, money_label] = match savings.would_be {
            true => ["Would be local", "Would save statements", "Would save awake time", "Would save money"],
            false => ["Answered locally", "Statements saved", "Awake time saved", "Money saved"],
        };
        let figure = |label, value, detail| Figure { label, value, detail };
        let (failed, refused) = (totals.failed_statements, totals.refused_logins);
        let mut figures = vec![
            figure(
                "Agents' statements",
                grouped(totals.statements),
                format!("{} failed; logins refused: {}", grouped(failed), grouped(refused)),
            ),
            figure(local_label, share(answered, totals.statements), format!("{} of them", grouped(answered))),
            figure(
                statements_label,
                statements,
                format!("net of {} for upkeep", grouped(totals.routes[&Route::Upkeep])),
            ),
            figure(time_label, awake, "estimate".to_owned()),
        ];
        figures.extend(
            savings.price_per_hour.map(|price| figure(money_label, cost, format!("estimate, at {price} an hour"))),
        );
        if let Some(observed) = &totals.observed {
            let compared = grouped(local(&observed.routes));
            figures.push(figure("Mismatches", grouped(mismatches), format!("in {compared} local answers observed")));
        }
        figures
    }

    /// Those with nothing to show are left out.
    pub fn sections(&self) -> Vec<Section> {
        let slowest: Cell = (Number("Slowest"), |group| elapsed(group.max_us));
        let local: Cell = (Number("Local"), |group| grouped(group.local));
        let catalog = &self.forwarded_catalog_queries;
        let mut sections = vec![
            Section {
                note: "The local answer differed from the warehouse's. `pgscout audit --mismatches` lists each time."
                    .into(),
                ..list("Mismatches", &self.mismatches, &[named("Difference"), COUNT, EXAMPLE])
            },
            self.savings_section(),
            self.routes_section(),
            self.agents_section(),
            list("Tables touched", &self.tables, &[named("Table"), COUNT, local, TOTAL]),
            list("Peeks limited", &self.limited_peeks, &[named("Table"), COUNT, TOTAL]),
            list("Slowest forwarded queries", &self.slowest_forwarded, &[slowest, COUNT, EXAMPLE]),
            list("Most repeated forwarded queries", &self.most_repeated_forwarded, &[COUNT, TOTAL, EXAMPLE]),
            list("Why catalog queries were forwarded", catalog, &[named("Reason"), COUNT, EXAMPLE]),
            list("Errors", &self.errors, &[named("SQLSTATE"), COUNT, EXAMPLE]),
        ];
        sections.retain(|section| !section.rows.is_empty() && self.totals.from.is_some());
        sections
    }

    fn savings_section(&self) -> Section {
        let savings = &self.savings;
        let used = |usage: &Usage| {
            let [statements, wake_ups] = [usage.statements, usage.wake_ups].map(|count| grouped(count.unsigned_abs()));
            [statements, wake_ups, seconds(usage.awake_seconds), format!("{:.2}", usage.cost.unwrap_or(0.0))]
        };
        let labels = ["Statements", "Wake-ups (estimate)", "Awake time (estimate)", "Money (estimate)"];
        let labels = labels.map(String::from).into_iter().take(if savings.price_per_hour.is_some() { 4 } else { 3 });
        let rows =
            itertools::izip!(labels, used(&savings.without_proxy), used(&savings.with_proxy), saved(&savings.saved));
        let price = match savings.price_per_hour {
            Some(price) => format!("It costs {price} an hour."),
            None => "Set warehouse.price_per_hour to see money.".to_owned(),
        };
        Section {
            title: if savings.would_be { "Would-be savings" } else { "Savings" },
            note: format!(
                "Net of upkeep. The estimates assume a warehouse that nobody else uses, which suspends after {} idle \
                 and bills at least {} for a wake-up. {price}",
                seconds(savings.suspend_after_seconds),
                seconds(savings.minimum_billed_seconds),
            ),
            columns: vec![Text("Warehouse"), Number("Without pgscout"), Number("With pgscout"), Number("Saved")],
            rows: rows.map(|row| <[String; 4]>::from(row).into()).collect(),
        }
    }

    fn routes_section(&self) -> Section {
        let totals = &self.totals;
        let mut columns = vec![Text("Route"), Number("Statements"), Number("Share")];
        columns.extend(totals.observed.as_ref().map(|_| Number("Would be")));
        let row = |(&route, &count): (&Route, &u64)| {
            let share = if route == Route::Upkeep { String::new() } else { share(count, totals.statements) };
            let mut row = vec![route.as_str().to_owned(), grouped(count), share];
            row.extend(totals.observed.as_ref().map(|observed| count_of(&observed.routes, route)));
            row
        };
        Section { title: "Routes", note: String::new(), columns, rows: totals.routes.iter().map(row).collect() }
    }

    fn agents_section(&self) -> Section {
        let numbers = ["Logins", "Local", "Limited", "Forwarded", "Errors", "Rows", "Bytes"];
        let rows = self.totals.agents.iter().map(|(name, agent)| {
            vec![
                name.clone(),
                grouped(agent.logins),
                grouped(local(&agent.routes)),
                count_of(&agent.routes, Route::Limited),
                count_of(&agent.routes, Route::Forwarded),
                grouped(agent.errors),
                grouped(agent.rows),
                bytesize::ByteSize(agent.bytes).to_string(),
            ]
        });
        let columns = [Text("Agent")].into_iter().chain(numbers.map(Number)).collect();
        Section { title: "Agents", note: String::new(), columns, rows: rows.collect() }
    }
}

fn list(title: &'static str, groups: &[Group], cells: &[Cell]) -> Section {
    Section {
        title,
        note: String::new(),
        columns: cells.iter().map(|(column, _)| *column).collect(),
        rows: groups.iter().map(|group| cells.iter().map(|(_, fill)| fill(group)).collect()).collect(),
    }
}

fn local(routes: &Routes) -> u64 {
    routes.iter().filter(|(route, _)| route.is_local()).map(|(_, count)| count).sum()
}

fn count_of(routes: &Routes, route: Route) -> String {
    grouped(routes.get(&route).copied().unwrap_or(0))
}

/// Statements, wake-ups, awake time and money. What would round to zero is nothing, and a loss says so.
fn saved(usage: &Usage) -> [String; 4] {
    let describe = |amount: f64, unit: f64, show: fn(f64) -> String| match amount {
        _ if amount.abs() < unit / 2.0 => "nothing".to_owned(),
        ..0.0 => format!("nothing ({} more)", show(-amount)),
        _ => show(amount),
    };
    [
        describe(usage.statements as f64, 1.0, |count| grouped(count as u64)),
        describe(usage.wake_ups as f64, 1.0, |count| grouped(count as u64)),
        describe(usage.awake_seconds, 1.0, seconds),
        describe(usage.cost.unwrap_or(0.0), 0.01, |cost| format!("{cost:.2}")),
    ]
}

/// With commas between thousands.
pub(super) fn grouped(count: u64) -> String {
    count.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// Rounded down, so that only all is 100%.
fn share(part: u64, whole: u64) -> String {
    match (100 * part).checked_div(whole).unwrap_or(0) {
        0 if part > 0 => "<1%".to_owned(),
        percent => format!("{percent}%"),
    }
}

pub(super) fn seconds(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs(seconds.round() as u64)).to_string()
}

/// A statement's duration, given in microseconds.
pub fn elapsed(micros: u64) -> String {
    match micros {
        ..1_000 => format!("{micros} µs"),
        1_000..1_000_000 => format!("{:.1} ms", micros as f64 / 1e3),
        1_000_000..60_000_000 => format!("{:.1} s", micros as f64 / 1e6),
        _ => seconds(micros as f64 / 1e6),
    }
}
