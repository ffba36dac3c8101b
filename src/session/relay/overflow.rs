//! Adds a LIMIT to a peek, and makes sure that a cut result cannot be taken for a whole one.

use std::sync::Arc;

use bytes::BufMut;
use itertools::Itertools;

use super::Watch;
use super::expected::{Expected, Fate, Sent};
use super::forward::SIDE_STATEMENT;
use super::watch::{Purpose, Seen};
use crate::config::Overflow;
use crate::route::Peek;
use crate::session::Session;
use crate::session::chunk::{Chunk, Step};
use crate::session::statement::Statement;
use crate::wire::backend::{self, Severity, Status};
use crate::wire::frontend::{self, Bind, Message, Target};
use crate::wire::{Field, Format, Frame, frames};

const OVERFLOW: &str = "54000";
const PREVIEW_CHARACTERS: usize = 3600;
const CELL_CHARACTERS: usize = 100;

pub struct Limit {
    statement: Arc<Statement>,
    peek: Peek,
    pub max_rows: u64,
    /// The rows were too large to hold back, so the client has had them.
    pub spilled: bool,
    is_binary: bool,
    /// The peek has overflowed, and its error and ReadyForQuery are still to be sent.
    error: Option<OverflowError>,
}

enum OverflowError {
    /// The client has had this many rows as a result.
    AfterRows(u64),
    WithPreview,
}

fn with_limit(statement: &Statement, peek: Peek, rows: u64) -> Vec<u8> {
    let (before, after) = statement.text.split_at(peek.end);
    [before, format!(" LIMIT {rows}").as_bytes(), after].concat()
}

impl Session {
    /// Only the extra row proves an overflow.
    fn limited(&self, statement: &Statement, peek: Peek) -> Vec<u8> {
        with_limit(statement, peek, u64::from(self.router.config.limits.max_rows) + 1)
    }

    pub(super) fn send_limited_query(&mut self, statement: &Statement, peek: Peek) {
        let sql = self.limited(statement, peek);
        frontend::query(&mut self.to_warehouse, &sql);
    }

    /// The client's statement stays as it is, since its next run may be no peek.
    pub(super) fn send_limited_bind(&mut self, step: &Step, bind: &Bind, statement: &Arc<Statement>, peek: Peek) {
        let sql = self.limited(statement, peek);
        let mut replies: Vec<&'static [u8]> = Vec::new();
        // Binding it is what makes Postgres check that its result type has not changed.
        if step.inherited {
            self.to_warehouse.put_slice(step.frame.0);
            frontend::close(&mut self.to_warehouse, Target::Portal(bind.portal));
            replies.extend([b"2", b"3"].map(|tag| &tag[..]));
        }
        frontend::close(&mut self.to_warehouse, Target::Statement(SIDE_STATEMENT));
        frontend::parse(&mut self.to_warehouse, SIDE_STATEMENT, &sql, &statement.declared);
        replies.extend([b"3", b"1"].map(|tag| &tag[..]));
        for ends in replies {
            let (statement, reason, started) = (Some(statement.clone()), "a peek".into(), self.attempts.started());
            self.expect(Expected { sent: Sent::Other(ends), fate: Fate::Hidden, statement, reason, started });
        }
        Bind { statement: SIDE_STATEMENT, ..*bind }.put(&mut self.to_warehouse);
    }

    /// Call once the chunk is sent.
    pub(super) fn watch_peek(&mut self, chunk: &Chunk, statement: &Arc<Statement>, peek: Peek) -> Box<Watch> {
        let bind =
            chunk.steps.iter().find_map(|step| if let Message::Bind(bind) = step.message { Some(bind) } else { None });
        if bind.is_some() {
            frontend::close(&mut self.to_warehouse, Target::Statement(SIDE_STATEMENT));
            self.expect_own(b"3", Fate::Hidden);
        }
        let is_binary =
            bind.and_then(|bind| bind.bound()).is_some_and(|bound| bound.result_formats.0.contains(&Format::Binary));
        let max_rows = self.router.config.limits.max_rows.into();
        let limit = Limit { statement: statement.clone(), peek, max_rows, spilled: false, is_binary, error: None };
        Watch::new(Purpose::Limiting(limit))
    }

    /// Gives the client the rows that were held back. Does nothing unless a peek is being watched.
    pub(super) fn end_peek(&mut self, complete: Frame) {
        let is_peek = |watch: &mut Box<Watch>| matches!(watch.purpose, Purpose::Limiting(_));
        let Some(mut watch) = self.remote.watch.take_if(is_peek) else { return };
        let (Purpose::Limiting(limit), seen) = (&mut watch.purpose, &watch.seen) else { return };
        let limits = &self.router.config.limits;
        let (truncates, preview_rows) = (limits.overflow == Overflow::Truncate, u64::from(limits.preview_rows));
        let overflowed = seen.count > limit.max_rows;
        let shows_rows = !overflowed || truncates || self.reported.application() == "psql";
        let shown = match (overflowed, limit.spilled) {
            (true, false) if shows_rows => preview_rows.min(limit.max_rows),
            (true, false) => 0,
            _ => seen.count.min(limit.max_rows),
        };
        if !limit.spilled {
            frames(&seen.rows).take(shown as usize).for_each(|row| self.to_client.put_slice(row.0));
        }
        self.remote.tally.rows = shown;
        if let Some(running) = self.remote.expected.front_mut() {
            running.reason = if overflowed { "a peek with too many rows" } else { "a peek, which came whole" }.into();
        }
        self.remote.tally.sqlstate = (overflowed && !truncates).then(|| OVERFLOW.to_owned());

        if !overflowed {
            self.to_client.put_slice(complete.0);
        } else if truncates {
            let notice = self.format_truncation(limit, shown);
            self.get_encoding().write_report(&mut self.to_client, Severity::Notice, "00000", &notice);
            backend::select_complete(&mut self.to_client, shown);
        } else {
            if shows_rows {
                backend::select_complete(&mut self.to_client, shown);
            }
            limit.error = Some(if shows_rows { OverflowError::AfterRows(shown) } else { OverflowError::WithPreview });
            // The warehouse's ReadyForQuery does not reflect the error.
            let batch_ends = self.remote.expected.iter_mut().filter(|expected| expected.sent.ends_at_ready());
            batch_ends.for_each(|expected| expected.fate = Fate::Hidden);
        }
        self.remote.watch = Some(watch);
    }

    /// Runs once the last reply to the peek's chunk has arrived.
    pub(super) fn finish_peek(&mut self, limit: Limit, seen: &Seen) {
        match limit.error {
            None => {}
            Some(OverflowError::WithPreview) if limit.is_binary || seen.fields.is_none() => {
                let sql = with_limit(&limit.statement, limit.peek, self.router.config.limits.preview_rows.into());
                self.ask_privately(&sql, "fetches a peek's preview as text");
                self.remote.watch = Some(Watch::new(Purpose::Previewing(limit)));
            }
            Some(_) => self.fail_peek(&limit, seen),
        }
    }

    /// Sends the overflow error, which aborts a transaction block as any error does.
    pub(super) fn fail_peek(&mut self, limit: &Limit, seen: &Seen) {
        let message = match limit.error {
            Some(OverflowError::AfterRows(row_count)) => self.format_truncation(limit, row_count),
            _ => self.overflow_message(limit, seen),
        };
        self.get_encoding().write_report(&mut self.to_client, Severity::Error, OVERFLOW, &message);
        if self.remote.status == Status::InTransaction {
            self.abort_warehouse_transaction();
        }
        backend::ready(&mut self.to_client, self.remote.status);
    }

    fn format_truncation(&self, limit: &Limit, row_count: u64) -> String {
        format!("only the first {row_count} rows are shown: {}", self.advice(limit))
    }

    /// Whether `profile.never_sample` may cover the column, in which case no message quotes its values.
    fn is_never_sampled(&self, field: &Field) -> bool {
        if self.router.config.profile.never_sample.is_empty() {
            return false;
        }
        let snapshot = self.client.asker.store.snapshot();
        let policy = snapshot.as_ref().and_then(|snapshot| snapshot.policies.get(field.table));
        policy.is_none_or(|policy| policy.is_never_sampled(field.column))
    }

    fn advice(&self, limit: &Limit) -> String {
        let catalog = self.client.asker.store.catalog();
        let size = catalog.as_ref().and_then(|catalog| {
            let relation = catalog.relation(limit.peek.relation?)?;
            let rows = relation.estimated_rows.filter(|&rows| rows > limit.max_rows)?;
            Some(format!(" ({}.{} has about {rows})", relation.schema, relation.name))
        });
        let (max_rows, size) = (limit.max_rows, size.unwrap_or_default());
        format!(
            "the result has more than {max_rows} rows{size}. Add LIMIT n for some of them, or LIMIT ALL for every row"
        )
    }

    fn overflow_message(&self, limit: &Limit, seen: &Seen) -> String {
        let mut message = format!("pgscout did not return this result: {}.", self.advice(limit));
        let Some(fields) = &seen.fields else { return message };
        let width = (PREVIEW_CHARACTERS / 3 / fields.len().max(1)).clamp(12, CELL_CHARACTERS);
        let heading = fields.iter().map(|field| cell(&field.name, CELL_CHARACTERS)).join(" | ");
        let mut preview = cell(&heading, PREVIEW_CHARACTERS / 2);
        let is_withheld = fields.iter().map(|field| self.is_never_sampled(field)).collect_vec();
        let encoding = self.get_encoding();
        let format_cell = |(value, &is_withheld): (Option<&[u8]>, &bool)| match value {
            _ if is_withheld => "(withheld)".to_owned(),
            Some(value) => cell(&encoding.decode_lossy(&value[..value.len().min(4 * (width + 1))]), width),
            None => "NULL".to_owned(),
        };
        let mut count = 0;
        for row in
            frames(&seen.rows).take(self.router.config.limits.preview_rows as usize).filter_map(backend::read_data_row)
        {
            let line = row.into_iter().zip(&is_withheld).map(format_cell).join(" | ");
            if preview.chars().count() + line.chars().count() >= PREVIEW_CHARACTERS {
                break;
            }
            preview += &format!("\n{line}");
            count += 1;
        }
        message += &format!(" Its columns and first {count} rows:\n{preview}");
        message
    }
}

/// On one line, so that no value can pass for another row.
fn cell(text: &str, width: usize) -> String {
    let mut characters = text.chars().map(|character| if character.is_control() { ' ' } else { character });
    let shown: String = characters.by_ref().take(width).collect();
    if characters.next().is_some() { shown + "..." } else { shown }
}
