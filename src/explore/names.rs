//! From a name as an agent wrote it to the table it meant.

use itertools::Itertools;

use super::View;

/// No identifier is longer, so a longer name is near nothing.
const MAX_NAME_CHARS: usize = 63;

pub enum Resolution {
    /// The table, and how the name led to it.
    Found(usize, How),
    Ambiguous(Vec<usize>),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    Exact,
    BareName,
    Partition,
    OtherSchema,
    NearMiss,
}

impl How {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Exact => "exact name",
            Self::BareName => "the only table of that name",
            Self::Partition => "one of its partitions",
            Self::OtherSchema => "the only table of that name, in another schema",
            Self::NearMiss => "near miss",
        }
    }
}

/// Cuts at the dots outside double quotes. Unlike SQL, it keeps capitals and allows spaces.
pub fn parts(name: &str) -> Vec<String> {
    let (mut parts, mut part, mut in_quotes) = (Vec::new(), String::new(), false);
    let mut chars = name.trim().chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' if in_quotes && chars.next_if_eq(&'"').is_some() => part.push('"'),
            '"' => in_quotes = !in_quotes,
            '.' if !in_quotes => parts.push(std::mem::take(&mut part)),
            c => part.push(c),
        }
    }
    parts.push(part);
    parts
}

pub fn same(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// The edits between two names, if they are few enough to be a slip. `wanted` is in lower case.
fn slip(wanted: &str, name: &str) -> Option<usize> {
    let length = wanted.chars().count();
    let allowed = (length / 4).clamp(1, 3);
    let is_close = length.abs_diff(name.chars().count()) <= allowed;
    is_close.then(|| strsim::osa_distance(wanted, &name.to_lowercase())).filter(|&edits| edits <= allowed)
}

/// Up to `limit` of the items whose names resemble one of those wanted, nearest first.
pub fn nearest<'a, T>(wanted: &[&str], items: impl Iterator<Item = (T, &'a str)>, limit: usize) -> Vec<T> {
    let wanted = wanted.iter().filter(|name| name.chars().count() <= MAX_NAME_CHARS);
    let wanted = wanted.map(|name| name.to_lowercase()).collect_vec();
    let remoteness = |wanted: &str, name: &str| {
        let holds = |long: &str, short: &str| short.len() >= 3 && long.contains(short);
        let overlap = || {
            let name = name.to_lowercase();
            (holds(&name, wanted) || holds(wanted, &name)).then(|| 4 + name.len().abs_diff(wanted.len()))
        };
        slip(wanted, name).or_else(overlap)
    };
    let mut known = foldhash::HashMap::default();
    let ranked = items.filter_map(|(item, name)| {
        let least = || wanted.iter().filter_map(|wanted| remoteness(wanted, name)).min();
        Some(((*known.entry(name).or_insert_with(least))?, item))
    });
    ranked.sorted_by_key(|(remoteness, _)| *remoteness).map(|(_, item)| item).take(limit).collect()
}

impl View {
    /// Whether the name resolves without comparing it with every table's.
    pub fn knows(&self, name: &str) -> bool {
        let parts = parts(name);
        !matches!(self.look_up(parts.iter().nth_back(1), &parts[parts.len() - 1]), Resolution::Unknown)
    }

    /// By exact name, then as a bare name, then as a near miss.
    pub(super) fn resolve(&self, name: &str) -> Resolution {
        let parts = parts(name);
        let (schema, table) = (parts.iter().nth_back(1), &parts[parts.len() - 1]);
        match self.look_up(schema, table) {
            Resolution::Unknown => self.guess(schema, table),
            resolution => resolution,
        }
    }

    fn look_up(&self, schema: Option<&String>, name: &str) -> Resolution {
        let readable = self.named(name).iter().filter_map(|entry| Some((entry, entry.table?)));
        let found = readable.filter(|(entry, _)| schema.is_none_or(|schema| same(schema, &entry.schema)));
        match &found.max_set_by_key(|(entry, _)| (entry.name == name, Some(&entry.schema) == schema))[..] {
            [] => Resolution::Unknown,
            [(entry, table)] if entry.is_partition => Resolution::Found(*table, How::Partition),
            [(_, table)] => Resolution::Found(*table, if schema.is_some() { How::Exact } else { How::BareName }),
            several => Resolution::Ambiguous(several.iter().map(|(_, table)| *table).unique().collect()),
        }
    }

    /// A slip within the schema that was named beats the right name in another.
    fn guess(&self, schema: Option<&String>, name: &str) -> Resolution {
        let (schema, name) = (schema.map(|schema| schema.to_lowercase()), name.to_lowercase());
        let slips = self.tables.iter().enumerate().filter_map(|(at, table)| {
            let edits = slip(&name, &table.name)?;
            let schema_edits = schema.as_ref().map_or(Some(0), |schema| slip(schema, &table.schema));
            Some((at, (schema_edits.is_none(), edits + schema_edits.unwrap_or(0))))
        });
        match &slips.min_set_by_key(|(_, distance)| *distance)[..] {
            [] => Resolution::Unknown,
            [(at, (true, 0))] => Resolution::Found(*at, How::OtherSchema),
            [(at, _)] => Resolution::Found(*at, How::NearMiss),
            several => Resolution::Ambiguous(several.iter().map(|(at, _)| *at).collect()),
        }
    }

    /// The qualified names of the tables that most resemble any of these bare names.
    pub(super) fn nearest_tables(&self, wanted: &[&str], limit: usize) -> Vec<String> {
        let tables = self.tables.iter().map(|table| (table, table.name.as_str()));
        nearest(wanted, tables, limit).into_iter().map(|table| table.qualified()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_resolve_in_order_of_certainty() {
        let tables =
            ["crm.notes: id", "hr.notes: id", "public.users: id", "public.Users: id", "Old ERP.Order Head: id"];
        let view = View::sketch("agent", &tables, &["vault.salaries"]);
        let resolve = |name| match view.resolve(name) {
            Resolution::Found(at, how) => format!("{} {how:?}", view.tables[at].qualified()),
            Resolution::Ambiguous(tables) => tables.iter().map(|&at| view.tables[at].qualified()).join(" or "),
            Resolution::Unknown => "unknown".to_owned(),
        };
        assert_eq!(resolve("public.users"), "public.users Exact");
        assert_eq!(resolve("warehouse.public.\"Users\""), "public.\"Users\" Exact");
        assert_eq!(resolve("order head"), "\"Old ERP\".\"Order Head\" BareName");
        assert_eq!(resolve("public.\"Order Head\""), "\"Old ERP\".\"Order Head\" OtherSchema");
        assert_eq!(resolve("HR.ntoes"), "hr.notes NearMiss");
        assert_eq!(resolve("notes"), "crm.notes or hr.notes");
        for name in ["vault.salaries", "salarys", "", ".", "\""] {
            assert_eq!(resolve(name), "unknown", "{name}");
        }
    }
}
