//! A table as YAML, with labels that say how far each figure can be trusted.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::learnings::Notes;
use super::names::{self, How, Resolution};
use super::{Column, Link, Refusal, Table, View, yaml};
use crate::profile::{ColumnProfile, Distinct, Part, Profiles, TableProfile};
use crate::types::Oid;

const MAX_TABLES: usize = 10;
const MAX_NAME_CHARS: usize = 1000;
/// Of candidates, incoming keys and learnings, each of which can run to thousands.
const MAX_LISTED: usize = 25;
const MAX_ENUM_LABELS: usize = 200;
/// After this, the date of the newest row would make a live table look abandoned.
const NEWEST_IS_SHOWN_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Debug)]
pub struct Description {
    /// The schema and name, unless the request was ambiguous or matched nothing.
    pub table: Option<(String, String)>,
    pub oid: Option<Oid>,
    pub resolution: &'static str,
    pub yaml: String,
}

/// All that is known of a role's tables.
pub struct Facts<'a> {
    pub view: &'a View,
    pub profiles: &'a Profiles,
    pub notes: &'a Notes,
    pub now: Timestamp,
    /// Whether the store is confirmed within `max_age`. If not, every value is shown with its date.
    pub is_confirmed: bool,
}

/// How much to say of a table.
#[derive(Clone, Copy)]
pub struct Detail {
    /// Enum labels and incoming keys, which a whole schema gives elsewhere.
    pub standalone: bool,
    pub profiles: bool,
    /// Comments and learnings.
    pub prose: bool,
    pub max_columns: usize,
    pub types: bool,
}

impl Detail {
    pub const ALL: Self = Self { standalone: true, profiles: true, prose: true, max_columns: usize::MAX, types: true };
}

impl<'f> Facts<'f> {
    pub fn describe(&self, arguments: &[&str]) -> Result<Vec<Description>, Refusal> {
        arguments.iter().try_for_each(|name| Refusal::unless_within("table name", name, MAX_NAME_CHARS))?;
        // Agents often pass a list, or an array, as one argument.
        let names = arguments.iter().flat_map(|&text| match self.view.knows(text) {
            true => vec![text],
            false => text.trim_matches(['{', '}']).split(',').map(str::trim).collect(),
        });
        let names = names.take(MAX_TABLES + 1).collect_vec();
        if names.len() > MAX_TABLES {
            return Err(Refusal::OverLimit(format!("describe_tables takes at most {MAX_TABLES} names in one call")));
        }
        Ok(names.iter().map(|name| self.describe_one(name)).collect())
    }

    fn describe_one(&self, name: &str) -> Description {
        let asked = yaml::quoted(name);
        match self.view.resolve(name) {
            Resolution::Found(at, how) => {
                let table = &self.view.tables[at];
                let mut yaml = match how {
                    How::Exact => String::new(),
                    _ => format!("# {asked} was read as {} ({})\n", yaml::comment(&table.qualified()), how.as_str()),
                };
                yaml += &self.in_full(at);
                Description {
                    table: Some((table.schema.clone(), table.name.clone())),
                    oid: Some(table.oid),
                    resolution: how.as_str(),
                    yaml,
                }
            }
            Resolution::Ambiguous(tables) => {
                let candidates = abridged(tables.iter().map(|&at| self.view.tables[at].qualified()), MAX_LISTED);
                let yaml = format!("# {asked} is ambiguous. Ask again for one of: {}\n", yaml::comment(&candidates));
                Description { table: None, oid: None, resolution: "ambiguous", yaml }
            }
            Resolution::Unknown => {
                let nearest = self.view.nearest_tables(&[&names::parts(name).pop().unwrap_or_default()], 5).join(", ");
                let advice = match nearest.is_empty() {
                    true => "Look for it with search_catalog.".to_owned(),
                    false => format!("Nearest names: {}", yaml::comment(&nearest)),
                };
                let yaml = format!("# {asked} is not a table that this role can read. {advice}\n");
                Description { table: None, oid: None, resolution: "not found", yaml }
            }
        }
    }

    pub fn in_full(&self, at: usize) -> String {
        let mut out = String::new();
        self.write_table(&mut out, "", &self.view.tables[at].qualified(), at, Detail::ALL);
        out
    }

    /// One line, for a long list of tables.
    pub fn in_brief(&self, at: usize) -> String {
        let table = &self.view.tables[at];
        let comment = table.comment.as_ref().map(|comment| yaml::quoted(&shortened(comment, 200)));
        let columns = format!("columns: {}", abridged(table.columns.iter().map(|column| &column.sql_name), 12));
        let heading = Some(self.heading(table, true)).filter(|heading| !heading.is_empty());
        yaml::comment(&[heading, comment, Some(columns)].into_iter().flatten().join("; ")).into_owned()
    }

    pub fn profile(&self, table: &Table) -> Option<&'f TableProfile> {
        self.profiles.get(&table.oid).filter(|_| !table.row_security).map(|profile| &**profile)
    }

    pub fn rows(&self, table: &Table) -> Option<u64> {
        self.profile(table).and_then(|profile| profile.estimated_rows).or(table.estimated_rows)
    }

    fn heading(&self, table: &Table, profiles: bool) -> String {
        let is_recent = |profile: &&TableProfile| self.now.duration_since(profile.profiled_at) < NEWEST_IS_SHOWN_FOR;
        let newest = self.profile(table).filter(is_recent).and_then(|profile| {
            let taken_at = profile.get_time_if_outdated(&Part::Newest, self.is_confirmed);
            Some(format!("newest {}{}", profile.newest?, taken_at.map_or_default(format_as_of)))
        });
        let remarks = [
            table.kind.map(str::to_owned),
            (table.partitions > 0).then(|| format!("{} partitions", table.partitions)),
            table.row_security.then(|| "row security applies".to_owned()),
            self.rows(table).filter(|_| profiles).map(|rows| format!("~{} rows", rounded(rows))),
            newest.filter(|_| profiles),
        ];
        remarks.into_iter().flatten().join(", ")
    }

    pub fn write_table(&self, out: &mut String, indent: &str, key: &str, at: usize, detail: Detail) {
        let table = &self.view.tables[at];
        let shown = shown_columns(table, detail.max_columns);
        let omitted = match table.columns.len() - shown.len() {
            0 => String::new(),
            count => format!("and {count} more"),
        };
        *out += &format!("{indent}{}:", yaml::scalar(key));
        if !detail.types {
            *out += &format!(" {}", yaml::list(shown.iter().map(|&column| &table.columns[column].sql_name)));
            return yaml::end_line(out, &omitted);
        }
        yaml::end_line(out, &self.heading(table, detail.profiles));
        if let Some(comment) = table.comment.as_ref().filter(|_| detail.prose) {
            *out += &format!("{indent}  description: {}\n", yaml::quoted(comment));
        }
        *out += &format!("{indent}  columns:");
        yaml::end_line(out, &omitted);
        for column in shown {
            *out += &format!("{indent}    - {}", yaml::scalar(&table.columns[column].sql_name));
            yaml::end_line(out, &self.column_remarks(table, column, detail));
        }
        let mut section = |name: &str, items: &mut dyn Iterator<Item = String>| {
            for (count, item) in items.take(MAX_LISTED).enumerate() {
                if count == 0 {
                    *out += &format!("{indent}  {name}:\n");
                }
                *out += &format!("{indent}    - {item}\n");
            }
            if let more @ 1.. = items.count() {
                *out += &format!("{indent}    # and {more} more\n");
            }
        };
        section("keys", &mut self.composite_keys(table).map(|key| yaml::scalar(&key).into_owned()));
        if detail.standalone {
            let incoming = |link: &Link| format!("{} → {}", self.far_end(link), table.column_list(&link.columns));
            let mut links = table.referenced_by.iter().map(|link| yaml::scalar(&incoming(link)).into_owned());
            section("referenced_by", &mut links);
        }
        if detail.prose {
            section("learnings", &mut self.notes.about(at).rev().map(|note| note.to_yaml()));
        }
    }

    fn far_end(&self, link: &Link) -> String {
        let other = &self.view.tables[link.other];
        match link.other_columns.len() {
            1 => format!("{}.{}", other.qualified(), other.column_list(&link.other_columns)),
            _ => format!("{} ({})", other.qualified(), other.column_list(&link.other_columns)),
        }
    }

    /// A key of one column goes on that column's line instead.
    fn composite_keys<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = String> + 'a {
        let primary = [("PRIMARY KEY", &table.primary_key, None)];
        let unique = table.unique_keys.iter().filter(|key| **key != table.primary_key).map(|key| ("UNIQUE", key, None));
        let foreign = table.references.iter().map(|link| ("FK", &link.columns, Some(link)));
        let keys = primary.into_iter().chain(unique).chain(foreign).filter(|(_, columns, _)| columns.len() > 1);
        keys.map(|(label, columns, link)| {
            let target = link.map_or_default(|link| format!(" → {}", self.far_end(link)));
            format!("{label} ({}){target}", table.column_list(columns))
        })
    }

    fn column_remarks(&self, table: &Table, at: usize, detail: Detail) -> String {
        let column = &table.columns[at];
        let mut remarks = column.type_name.clone();
        if table.primary_key == [at] {
            remarks += ", PRIMARY KEY";
        } else {
            remarks += if column.not_null { ", NOT NULL" } else { "" };
            remarks += if table.unique_keys.iter().any(|key| *key == [at]) { ", UNIQUE" } else { "" };
        }
        for link in table.references.iter().filter(|link| link.columns == [at]) {
            remarks += &format!(", FK → {}", self.far_end(link));
        }
        if let Some(labels) = column.enum_labels.as_ref().filter(|_| detail.standalone) {
            remarks += &format!(", enum: {}", abridged(labels.iter().map(|label| literal(label)), MAX_ENUM_LABELS));
        }
        if let Some(comment) = column.comment.as_ref().filter(|_| detail.prose) {
            remarks += &format!(", {}", yaml::quoted(comment));
        }
        let labels = self.profile(table).filter(|_| detail.profiles).and_then(|profile| {
            let list_label = format_list_label(profile, &column.name, self.is_confirmed);
            Some(labels(profile.columns.get(&column.name)?, column, &list_label))
        });
        if let Some(labels) = labels.filter(|text| !text.is_empty()) {
            remarks += &format!(" /* {labels} */");
        }
        remarks
    }
}

/// In order. Keys are the last to go.
fn shown_columns(table: &Table, limit: usize) -> Vec<usize> {
    let keys = table.primary_key.iter().chain(table.references.iter().flat_map(|link| &link.columns));
    keys.copied().chain(0..table.columns.len()).unique().take(limit).sorted().collect()
}

fn format_as_of(time: Timestamp) -> String {
    format!(" as of {}", time.strftime("%F"))
}

/// `all values`, or `values as of 2027-01-04` if the list of `column` may be outdated.
pub fn format_list_label(profile: &TableProfile, column: &str, is_confirmed: bool) -> String {
    match profile.get_time_if_outdated(&Part::List(column.to_owned()), is_confirmed) {
        Some(taken_at) => format!("values{}", format_as_of(taken_at)),
        None => "all values".to_owned(),
    }
}

fn labels(profile: &ColumnProfile, column: &Column, list_label: &str) -> String {
    // Postgres prints `t`, which a query cannot use bare.
    let shown = |value| match (&*column.type_name, value) {
        ("boolean", "t") => "true".into(),
        ("boolean", "f") => "false".into(),
        _ => literal(value),
    };
    let distinct = profile.distinct.as_ref().and_then(|distinct| match distinct {
        Distinct::All { values, has_null } => {
            let values =
                values.iter().map(|value| shown(value.as_str())).chain(has_null.then_some("NULL".into())).join(", ");
            (!values.is_empty()).then(|| format!("{list_label}: {values}"))
        }
        Distinct::AtLeast(count) => Some(format!("distinct values: {count}+")),
    });
    // Rounding must not turn "a few" into "none", or "most" into "all".
    let fraction = |share: f32| if share > 0.0 && share < 1.0 { share.clamp(0.01, 0.99) } else { share };
    let nulls =
        profile.null_fraction.filter(|_| !column.not_null).map(|share| (fraction(share) * 100.0).round() / 100.0);
    distinct.into_iter().chain(nulls.map(|share| format!("null fraction: {share}"))).join(" | ")
}

/// Bare where that cannot mislead, and otherwise as SQL would write it.
fn literal(value: &str) -> Cow<'_, str> {
    let is_word = value.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    if is_word && !value.is_empty() && !value.eq_ignore_ascii_case("null") {
        value.into()
    } else {
        in_quotes(value).into()
    }
}

pub fn in_quotes(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}

/// To two figures, so that the text stays the same while a table grows a little.
fn rounded(rows: u64) -> String {
    if rows < 1000 {
        return rows.to_string();
    }
    let step = 10f64.powi(rows.ilog10() as i32 - 1);
    let rows = (rows as f64 / step).round() * step;
    let (unit, suffix) = [(1e9, 'B'), (1e6, 'M')].into_iter().find(|(unit, _)| rows >= *unit).unwrap_or((1e3, 'k'));
    format!("{}{suffix}", rows / unit)
}

pub fn abridged<T: std::fmt::Display>(mut items: impl Iterator<Item = T>, limit: usize) -> String {
    let listed = items.by_ref().take(limit).join(", ");
    match items.count() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

pub fn shortened(text: &str, chars: usize) -> Cow<'_, str> {
    text.char_indices().nth(chars).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn row_counts_keep_two_figures() {
        let counts = [0, 999, 1_049, 29_999, 599_777, 999_999, 2_440_000, 41_000_000_000].map(rounded);
        assert_eq!(counts, ["0", "999", "1k", "30k", "600k", "1M", "2.4M", "41B"]);
    }

    #[test]
    fn values_that_could_mislead_are_quoted() {
        let values = ["", "NULL", "a, b", "it's", "ok"].map(str::to_owned).to_vec();
        let profile =
            ColumnProfile { null_fraction: Some(0.001), distinct: Some(Distinct::All { values, has_null: true }) };
        assert_eq!(
            labels(&profile, &Column::default(), "all values"),
            "all values: '', 'NULL', 'a, b', 'it''s', ok, NULL | null fraction: 0.01"
        );
    }

    #[test]
    fn the_newest_date_goes_after_a_week_and_the_count_stays() {
        let view = View::sketch("agent", &["app.events: id"], &[]);
        let profile = TableProfile {
            profiled_at: Timestamp::UNIX_EPOCH,
            estimated_rows: Some(2_400_000),
            newest: Some(jiff::civil::date(1969, 12, 31)),
            ..TableProfile::default()
        };
        let (profiles, notes) = (Profiles::from([(1, profile.into())]), Notes::default());
        let heading = |days: i64| {
            let now = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24 * days);
            Facts { view: &view, profiles: &profiles, notes: &notes, now, is_confirmed: true }
                .heading(&view.tables[0], true)
        };
        assert_eq!(heading(6), "~2.4M rows, newest 1969-12-31");
        assert_eq!(heading(7), "~2.4M rows");
    }
}
