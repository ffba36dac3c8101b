//! The settings that local answers assume.

use crate::catalog::Catalog;
use crate::types::Settings;

/// Settings that change how SQL is read or names are printed, and the values that the engine assumes.
const ASSUMED: [(&str, &[&str], &str); 8] = [
    ("client_encoding", &["UTF8", "UNICODE", "SQL_ASCII"], "client_encoding is not UTF8"),
    ("standard_conforming_strings", &["on"], "standard_conforming_strings is off"),
    ("backslash_quote", &["safe_encoding", "on"], "backslash_quote is off"),
    ("transform_null_equals", &["off"], "transform_null_equals is on"),
    ("array_nulls", &["on"], "array_nulls is off"),
    ("quote_all_identifiers", &["off"], "quote_all_identifiers is on"),
    ("row_security", &["on"], "row_security is off"),
    ("restrict_nonsystem_relation_kind", &[""], "restrict_nonsystem_relation_kind is set"),
];

/// Why nothing can be answered locally under these settings, if that is so.
pub fn obstacle(catalog: &Catalog, settings: &Settings) -> Option<&'static str> {
    let differs = |name, values: &[&str]| catalog.show(settings, name).is_some_and(|value| !values.contains(&value));
    ASSUMED.iter().find(|(name, values, _)| differs(name, values)).map(|(.., reason)| *reason)
}
