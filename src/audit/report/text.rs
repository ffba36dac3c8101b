//! A report for a terminal.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
use itertools::Itertools;

use super::{Column, Report, Section};

const MAX_CELL_CHARS: usize = 100;

impl Report {
    pub fn text(&self) -> String {
        if self.totals.from.is_none() {
            return self.summary();
        }
        let mut figures = Table::new();
        figures.add_rows(self.figures().into_iter().map(|figure| [figure.label.into(), figure.value, figure.detail]));
        let head = [self.summary(), figures.load_style(NOTHING).trim_fmt()];
        head.into_iter().chain(self.sections().iter().map(section)).join("\n\n")
    }
}

fn section(section: &Section) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(section.columns.iter().map(|column| column.heading()));
    table.add_rows(section.rows.iter().map(|row| row.iter().map(|cell| one_line(cell, MAX_CELL_CHARS))));
    for (column, kind) in table.column_iter_mut().zip(&section.columns) {
        if matches!(kind, Column::Number(_)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let note = if section.note.is_empty() { String::new() } else { format!("\n {}", section.note) };
    format!("{}\n{}{note}", section.title, table.trim_fmt())
}

/// A client's text, made safe for a terminal: it cannot start a line, send an escape sequence or
/// reorder what is around it.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let spaced = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let mut line = String::new();
    for (count, character) in spaced.enumerate() {
        match character {
            _ if count == max_chars => return line + "…",
            '\0'..' ' | '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                line.extend(character.escape_unicode());
            }
            _ => line.push(character),
        }
    }
    line
}
