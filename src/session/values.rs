//! Which values of which settings are certain to be accepted, and how SHOW then prints them.

use itertools::Itertools;

use crate::catalog::{Catalog, Setting};
use crate::sql::command::SetValue;
use crate::types::Settings;

/// Settings for which Postgres checks nothing but the type and range. So it is for all `enable_*`.
const PLAIN: [&str; 21] = [
    "bytea_output",
    "check_function_bodies",
    "client_min_messages",
    "default_transaction_deferrable",
    "default_transaction_isolation",
    "default_transaction_read_only",
    "escape_string_warning",
    "extra_float_digits",
    "idle_in_transaction_session_timeout",
    "intervalstyle",
    "jit",
    "lock_timeout",
    "max_parallel_workers_per_gather",
    "plan_cache_mode",
    "row_security",
    "standard_conforming_strings",
    "statement_timeout",
    "synchronize_seqscans",
    "synchronous_commit",
    "work_mem",
    "xmloption",
];

/// Largest first, in the smallest (manual section 20.1.1).
const TIME_UNITS: &[(&str, i64)] = &[("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000), ("ms", 1)];
const MEMORY_UNITS: &[(&str, i64)] = &[("TB", 1 << 30), ("GB", 1 << 20), ("MB", 1 << 10), ("kB", 1)];

/// The values of a SET, as the one string that `set_config` would take.
pub fn joined(catalog: &Catalog, name: &str, values: &[SetValue]) -> Option<String> {
    let text = |value: &SetValue| match value {
        SetValue::Text(text) if name == "search_path" => Some(catalog.quote_ident(text).into_owned()),
        SetValue::Text(text) => Some(text.clone()),
        // The parser would print any other number differently.
        SetValue::Number(digits) => digits.parse::<i32>().ok().map(|number| number.to_string()),
    };
    let texts: Vec<_> = values.iter().map(text).collect::<Option<_>>()?;
    (texts.len() == 1 || matches!(name, "search_path" | "datestyle")).then(|| texts.join(", "))
}

pub fn is_known(catalog: &Catalog, name: &str) -> bool {
    let is_plain = || PLAIN.contains(&name) || name.starts_with("enable_");
    matches!(name, "application_name" | "client_encoding" | "datestyle" | "search_path" | "timezone")
        || is_plain() && catalog.setting(name).is_some_and(|setting| setting.context == "user")
}

/// `name` is in lower case. `None` leaves the judgement to the warehouse.
pub fn shown(catalog: &Catalog, current: &Settings, name: &str, text: &str) -> Option<String> {
    is_known(catalog, name).then_some(())?;
    match name {
        "application_name" => {
            (text.len() < 64 && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))).then(|| text.to_owned())
        }
        "client_encoding" => encoding(catalog, text).map(str::to_owned),
        "datestyle" => date_style(catalog.show(current, name)?, text),
        "search_path" => {
            let mut trial = Settings::default();
            trial.set(name, Some(text));
            catalog.listed_schemas(&trial).ok().map(|_| text.to_owned())
        }
        "timezone" => catalog.time_zone(text).map(str::to_owned),
        // Debugging messages come only from the warehouse.
        "client_min_messages" => plain(catalog.setting(name)?, text).filter(|level| !level.starts_with("debug")),
        "default_transaction_read_only" => {
            plain(catalog.setting(name)?, text).filter(|value| value == "on" || !may_be_standby(catalog))
        }
        _ => plain(catalog.setting(name)?, text),
    }
}

pub fn may_be_standby(catalog: &Catalog) -> bool {
    catalog.setting("transaction_read_only").is_some_and(|setting| setting.value == "on")
}

/// Postgres ignores case and punctuation in an encoding's name.
fn encoding(catalog: &Catalog, text: &str) -> Option<&'static str> {
    let bare: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
    match bare.to_ascii_lowercase().as_str() {
        _ if text == "UNICODE" => Some("UNICODE"),
        "utf8" | "unicode" if text.len() < 64 => Some("UTF8"),
        "sqlascii" if catalog.setting("server_encoding")?.value == "UTF8" => Some("SQL_ASCII"),
        _ => None,
    }
}

fn date_style(current: &str, text: &str) -> Option<String> {
    let words = text.split(',').map(|word| word.trim_matches(' ').to_ascii_uppercase()).collect_vec();
    let order = match &words[..] {
        [style] if style == "ISO" => current.rsplit(' ').next()?,
        [style, order] if style == "ISO" && ["MDY", "DMY", "YMD"].contains(&order.as_str()) => order,
        _ => return None,
    };
    Some(format!("ISO, {order}"))
}

fn plain(setting: &Setting, text: &str) -> Option<String> {
    match (setting.vartype.as_str(), text.to_ascii_lowercase().as_str()) {
        ("bool", "on" | "true" | "yes" | "1") => Some("on".into()),
        ("bool", "off" | "false" | "no" | "0") => Some("off".into()),
        ("enum", word) => setting.choices.iter().find(|choice| *choice == word).cloned(),
        ("integer", _) => integer(setting, text),
        _ => None,
    }
}

fn integer(setting: &Setting, text: &str) -> Option<String> {
    let units = match setting.unit.as_deref() {
        None => &[],
        Some("ms") => TIME_UNITS,
        Some("kB") => MEMORY_UNITS,
        Some(_) => return None,
    };
    let digits = text.trim_end_matches(|character: char| character.is_ascii_alphabetic());
    let scale = match &text[digits.len()..] {
        "" => 1,
        unit => units.iter().find(|(name, _)| *name == unit)?.1,
    };
    // With a leading zero it would be octal.
    let number = digits.trim_end_matches(' ');
    let value = number.parse::<i64>().ok().filter(|value| value.to_string() == number)?.checked_mul(scale)?;
    let [min, max] = [&setting.min, &setting.max].map(|bound| bound.as_ref()?.parse::<i64>().ok());
    (min?..=max?).contains(&value).then_some(())?;
    Some(match units.iter().find(|(_, scale)| value > 0 && value % scale == 0) {
        Some((unit, scale)) => format!("{}{unit}", value / scale),
        None => value.to_string(),
    })
}
