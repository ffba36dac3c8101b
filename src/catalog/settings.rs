//! The role's run-time parameters, and `pg_settings` as one session would see it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::{Catalog, ConnectionFacts, Row, is_role_source};
use crate::types::{Eval, Keeping, Settings, Table, Value};

/// A row of `pg_settings`.
#[derive(Clone, Debug)]
pub struct Setting {
    /// As spelt in SHOW's column heading, such as `TimeZone`.
    pub name: String,
    /// As SHOW prints it in a fresh session of this role.
    pub value: String,
    /// `ALTER ROLE` or `ALTER DATABASE` gave it this value.
    pub is_role_default: bool,
    pub context: String,
    pub vartype: String,
    pub unit: Option<String>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub choices: Vec<String>,
}

/// What a new session of the role starts with. The maps are keyed by lower-case name.
pub struct Defaults {
    settings: HashMap<String, Setting>,
    time_zones: HashMap<String, String>,
    /// Empty unless the warehouse is a known Postgres.
    pub facts: ConnectionFacts,
}

/// `server_version` in the form of `server_version_num`, or 0.
pub fn announced_version(greeting: &[(String, String)]) -> u32 {
    let text = greeting.iter().find(|(name, _)| name == "server_version").map_or("", |(_, value)| value);
    let numeric = text.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    let mut numbers = numeric.split('.').map(|number| number.parse::<u8>().map_or(0, u32::from));
    let mut next = || numbers.next().unwrap_or(0);
    match next() {
        major @ 10.. => major * 10_000 + next(),
        major => major * 10_000 + next() * 100 + next(),
    }
}

impl Defaults {
    fn of(catalog: &Catalog) -> Self {
        let search_path = catalog.all_rows("other_search_path").map(|row| ("search_path", row.text("search_path"), ""));
        let announced = catalog.greeting().iter().map(|(name, value)| (name.as_str(), value.as_str(), ""));
        let mut facts = ConnectionFacts::default();
        let shown = catalog.all_rows("settings").map(|row| (row.text("name"), row.text("shown"), row.text("source")));
        let shown = shown.filter(|(name, value, source)| !facts.add_row(name, value, source));
        let settings = search_path.chain(announced).chain(shown).map(|(name, value, source)| {
            let row = catalog.rows_where("pg_settings", "name", &Value::text(name)).next();
            let text = |column| row.and_then(|row| row.optional_text(column));
            let choices = row.map_or(&[][..], |row| row.items("enumvals"));
            let setting = Setting {
                name: name.to_owned(),
                value: value.to_owned(),
                // Other engines do not say where a value comes from.
                is_role_default: source.is_empty() || is_role_source(source),
                // A parameter that is only announced can be shown, but only the warehouse can set it.
                context: text("context").unwrap_or_else(|| "internal".to_owned()),
                vartype: text("vartype").unwrap_or_else(|| "string".to_owned()),
                unit: text("unit"),
                min: text("min_val"),
                max: text("max_val"),
                choices: choices.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            };
            (name.to_ascii_lowercase(), setting)
        });
        let zones = catalog.all_rows("pg_timezone_names").map(|row| row.text("name"));
        Self {
            settings: settings.collect(),
            time_zones: zones.map(|name| (name.to_ascii_lowercase(), name.to_owned())).collect(),
            facts,
        }
    }

    /// The settings of `self` whose role or database default is different in `newer`.
    pub fn list_changed_settings<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = (&'a str, &'a Setting)> {
        self.settings.iter().filter_map(|(name, old)| {
            let new = newer.settings.get(name)?;
            let has_changed = old.value != new.value && (old.is_role_default || new.is_role_default);
            has_changed.then_some((name.as_str(), old))
        })
    }
}

impl Catalog {
    pub fn defaults(&self) -> &Arc<Defaults> {
        self.shared.settings.get_or_init(|| Arc::new(Defaults::of(self)))
    }

    /// The `statement_timeout` of a session with these settings, unless it is disabled.
    pub fn get_statement_timeout(&self, settings: &Settings) -> Option<Duration> {
        let milliseconds = in_base_unit(self.show(settings, "statement_timeout")?, "ms")?.parse().ok()?;
        (milliseconds > 0).then(|| Duration::from_millis(milliseconds))
    }

    /// By lower-case name.
    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.defaults().settings.get(name)
    }

    /// What SHOW prints in a session with these settings.
    pub fn show<'a>(&'a self, settings: &'a Settings, name: &str) -> Option<&'a str> {
        settings.get(name).or_else(|| Some(&self.setting(name)?.value))
    }

    /// The warehouse's own spelling of a time zone name that `pg_timezone_names` lists.
    pub fn time_zone(&self, name: &str) -> Option<&str> {
        self.defaults().time_zones.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    /// `setting` stays withheld unless every value is known.
    pub(super) fn settings_table(&self, settings: &Settings) -> Eval<Arc<Table>> {
        let stored = self.part("pg_settings")?;
        let values = Row::all(stored).map(|row| match settings.get(&row.text("name").to_ascii_lowercase()) {
            Some(shown) => in_base_unit(shown, row.text("unit")).map(Value::text),
            None => Some(self.rows_where("settings", "name", row.get("name")).next()?.get("setting").clone()),
        });
        let mut table = Table::clone(stored);
        let column = table.columns.iter_mut().find(|column| column.field.name == "setting");
        if let (Some(column), Some(cells)) = (column, values.collect()) {
            (column.keeping, column.cells) = (Keeping::Exact, Arc::new(cells));
        }
        Ok(Arc::new(table))
    }
}

/// `pg_settings` has `5000` where SHOW prints `5s`.
fn in_base_unit(shown: &str, unit: &str) -> Option<String> {
    if unit.is_empty() || shown.parse::<i64>().is_ok() {
        return Some(shown.to_owned());
    }
    let (amount, unit) = (quantity(shown)?, quantity(unit)?);
    (amount.checked_rem(unit)? == 0).then(|| (amount / unit).to_string())
}

/// In bytes or microseconds (manual section 20.1.1).
fn quantity(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let scale: u64 = match unit {
        "B" | "us" => 1,
        "kB" => 1 << 10,
        "MB" => 1 << 20,
        "GB" => 1 << 30,
        "TB" => 1 << 40,
        "ms" => 1_000,
        "s" => 1_000_000,
        "min" => 60_000_000,
        "h" => 3_600_000_000,
        "d" => 86_400_000_000,
        _ => return None,
    };
    scale.checked_mul(if number.is_empty() { 1 } else { number.parse().ok()? })
}
