//! Timing, and showing what was timed.

use std::time::{Duration, Instant};

pub fn seconds<T>(act: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    act();
    started.elapsed().as_secs_f64()
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median time of as many runs as fit in 0.3 s, and at least three. Each is given its number.
pub fn typical<T>(mut act: impl FnMut(usize) -> T) -> f64 {
    let deadline = Instant::now() + Duration::from_millis(300);
    median((0..200).take_while(|run| *run < 3 || Instant::now() < deadline).map(|run| seconds(|| act(run))))
}

/// About three significant digits, or the whole number.
pub fn number(value: f64) -> String {
    let decimals = [100.0, 10.0, 0.1].iter().filter(|bound| value < **bound).count();
    format!("{value:.decimals$}")
}

pub fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{} ms", number(seconds * 1000.0)) } else { format!("{} s", number(seconds)) }
}

/// Our time, and how many times as fast as the other that is.
pub fn against(ours: f64, other: f64) -> String {
    format!("{} ({}×)", time(ours), number(other / ours))
}

/// A Markdown table that is filled in a column at a time.
pub struct Table {
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { rows: vec![header.into_iter().map(|cell| cell.to_string()).collect()] }
    }

    /// Adds cells to the row that starts with `labels`, and shows them as progress.
    pub fn add(&mut self, labels: [&str; 2], cells: impl IntoIterator<Item = String>) {
        let cells = Vec::from_iter(cells);
        eprintln!("{}: {}", labels[0], cells.join(", "));
        match self.rows.iter_mut().find(|row| row[..2] == labels) {
            Some(row) => row.extend(cells),
            None => self.rows.push(labels.map(str::to_owned).into_iter().chain(cells).collect()),
        }
    }

    pub fn titled(&self, title: &str) -> String {
        let mut lines = Vec::from_iter(self.rows.iter().map(|row| format!("| {} |\n", row.join(" | "))));
        lines.insert(1, format!("|---|---|{}\n", "--:|".repeat(self.rows[0].len() - 2)));
        format!("### {title}\n\n{}", lines.concat())
    }
}
