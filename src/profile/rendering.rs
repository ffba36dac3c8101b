//! The settings that decide how a relation's rows are written out.

use crate::catalog::{Attribute, Catalog, Relation, RelationKind, closure};
use crate::types::{Oid, Settings, is_utc, oid};

/// The network types, `tsvector` and `tsquery`.
const OTHER_FIXED_TYPES: &[Oid] = &[650, 774, 829, 869, 3614, 3615];
const MONEY: Oid = 790;
/// The built-in range and multirange types, whose bounds are numbers, dates or timestamps.
const RANGES: &[Oid] = &[3904, 3906, 3908, 3910, 3912, 3926, 4451, 4532, 4533, 4534, 4535, 4536];
const GEOMETRY: &[Oid] = &[600, 601, 602, 603, 604, 628, 718];

/// What any type's output function may read, those of the `reg*` types included.
const OUTPUT: &[&str] = &[
    "bytea_output",
    "datestyle",
    "extra_float_digits",
    "intervalstyle",
    "lc_monetary",
    "quote_all_identifiers",
    "search_path",
    "timezone",
];

/// What a view's casts and date conversions may read besides.
const CONVERSION: &[&str] =
    &["array_nulls", "lc_numeric", "lc_time", "timezone_abbreviations", "xmlbinary", "xmloption"];

/// Sessions with equal renderings of a relation get the same bytes from it. Each value can be SET.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rendering(Vec<(&'static str, String)>);

impl Rendering {
    pub fn new(catalog: &Catalog, settings: &Settings, relation: &Relation) -> Self {
        let is_view = relation.kind == RelationKind::View;
        let mut names: Vec<&str> = if is_view {
            [OUTPUT, CONVERSION].concat()
        } else {
            let readable = relation.attributes.iter().filter(|attribute| attribute.readable);
            readable.flat_map(|attribute| settings_read(catalog, attribute)).flatten().copied().collect()
        };
        names.sort_unstable();
        names.dedup();

        // ISO dates show neither the field order nor the zone's name, though a view can see both.
        let iso = !is_view && catalog.show(settings, "datestyle").is_some_and(|style| style.starts_with("ISO"));
        let normalised = |name| {
            let value = match (name, catalog.show(settings, name)?) {
                ("datestyle", _) if iso => "ISO",
                ("timezone", zone) if iso && is_utc(zone) => "UTC",
                // Manual section 8.1.3: any positive value selects the shortest precise form.
                ("extra_float_digits", "2" | "3") => "1",
                (_, value) => value,
            };
            Some((name, value.to_owned()))
        };
        Self(names.into_iter().filter_map(normalised).collect())
    }

    /// Writes dates as `2026-07-20`, and times in UTC.
    pub fn iso() -> Self {
        Self(vec![("datestyle", "ISO".into()), ("timezone", "UTC".into())])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }
}

/// Whether the column's type is sure to have a binary output function. Most others have one too.
pub fn has_binary_form(catalog: &Catalog, attribute: &Attribute) -> bool {
    settings_read(catalog, attribute).all(|names| names != OUTPUT)
}

/// What is read to print the column's type, and each type that it is made of.
fn settings_read(catalog: &Catalog, attribute: &Attribute) -> impl Iterator<Item = &'static [&'static str]> {
    let parts = |type_oid| match catalog.type_of(type_oid) {
        Ok(found) if found.kind == b'd' => Some(vec![found.base]),
        Ok(found) if found.category == b'A' && found.element != 0 => Some(vec![found.element]),
        Ok(found) if found.kind == b'e' => Some(Vec::new()),
        Ok(found) if found.kind == b'c' => {
            Some(Vec::from_iter(catalog.columns_of(found.relation).map(|row| row.oid("atttypid"))))
        }
        _ => None,
    };
    let types = closure(attribute.field.type_oid, |type_oid| parts(type_oid).unwrap_or_default());
    types.into_iter().filter(move |&type_oid| parts(type_oid).is_none()).map(settings_of_base_type)
}

fn settings_of_base_type(type_oid: Oid) -> &'static [&'static str] {
    match type_oid {
        oid::BOOL | oid::INT2 | oid::INT4 | oid::INT8 | oid::OID | oid::NUMERIC | oid::JSON | oid::JSONB => &[],
        oid::TEXT | oid::VARCHAR | oid::BPCHAR | oid::NAME | oid::CHAR => &[],
        oid::UUID | oid::TIME | oid::TIMETZ | oid::BIT | oid::VARBIT => &[],
        oid::FLOAT4 | oid::FLOAT8 => &["extra_float_digits"],
        oid::DATE | oid::TIMESTAMP => &["datestyle"],
        oid::TIMESTAMPTZ => &["datestyle", "timezone"],
        oid::BYTEA => &["bytea_output"],
        oid::INTERVAL => &["intervalstyle"],
        MONEY => &["lc_monetary"],
        _ if GEOMETRY.contains(&type_oid) => &["extra_float_digits"],
        _ if RANGES.contains(&type_oid) => &["datestyle", "timezone"],
        _ if OTHER_FIXED_TYPES.contains(&type_oid) => &[],
        _ => OUTPUT,
    }
}
