//! The shape of the YAML file.
//!
//! Every value is kept as the text that was written, so `password: 007` stays `007`, and variables
//! are put in only after parsing, so a secret's content is never read as YAML.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_saphyr::Error as YamlError;

use super::{Error, nearest};

pub type Text = Option<String>;

/// Declares a section whose keys are all optional, and which refuses any other key.
macro_rules! section {
    ($name:ident { $($(#[$attribute:meta])* $key:ident $(: $type:ty)?),* $(,)? }) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name { $($(#[$attribute])* pub $key: section!(@type $($type)?)),* }
    };
    (@type) => { Text };
    (@type $type:ty) => { Option<$type> };
}

section!(File {
    listen,
    state_dir,
    max_age,
    warehouse: Warehouse,
    #[serde(deserialize_with = "present")]
    agents: BTreeMap<String, Option<Agent>>,
    tls: Tls,
    limits: Limits,
    profile: Profile,
    cache: Cache,
    audit: Audit,
    search: Search,
    admin: Admin,
    hints,
    observe,
});
section!(Warehouse { url, billing, idle_timeout, suspend_after, minimum_billed, price_per_hour });
section!(Agent {
    #[serde(deserialize_with = "present")]
    password,
    #[serde(deserialize_with = "present")]
    warehouse_user,
    #[serde(deserialize_with = "present")]
    warehouse_password,
});
section!(Tls { cert, key });
section!(Limits {
    max_rows,
    preview_rows,
    overflow,
    connections,
    handshake_timeout,
    message_size,
    prepared_statements,
    portals,
    drain_timeout,
});
section!(Profile {
    budget,
    workers,
    never_sample: Vec<String>,
    max_values,
    sample_rows,
    null_fraction_rows,
    null_fraction_columns,
    max_rows_to_sample,
    max_rows_for_newest,
    reprofile_after,
    statement_timeout,
    lock_timeout,
});
section!(Cache { replay_size, sample_size });
section!(Audit { enabled, literals, file_size, retention });
section!(Search { semantic, model });
section!(Admin {
    listen,
    #[serde(deserialize_with = "present")]
    token,
});

/// Refuses a key without a value: `password: #x1` is a comment, and must not mean "no password".
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

pub fn parse(text: &str) -> Result<File, Error> {
    serde_saphyr::from_str::<Option<File>>(text).map(Option::unwrap_or_default).map_err(|error| {
        let number = error.location().map_or(0, |location| location.line() as usize);
        let line = text.lines().nth(number.saturating_sub(1)).unwrap_or_default();
        let place = if number == 0 { String::new() } else { format!("line {number}: ") };
        Error(place + &explain(error.original_error(), line))
    })
}

/// The parser's own messages quote the file, and so its secrets.
fn explain(error: &YamlError, line: &str) -> String {
    match error {
        // These two come from pasting, and are hard to see.
        _ if line.starts_with("```") => "this is a Markdown fence; remove the lines of backticks".into(),
        _ if line.contains('\u{a0}') => "this line holds a no-break space; type its spaces again".into(),
        YamlError::SerdeUnknownField { field, expected, .. } => {
            // An unquoted comma inside { } turns the rest of a secret into a key.
            let near_secrets = expected.iter().any(|key| ["url", "password", "token"].contains(key));
            let is_word = field.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
            let starts_line = line.trim_start().trim_start_matches('"').starts_with(field.as_str());
            let known = expected.join(", ");
            match nearest(field, expected.iter().copied()) {
                Some(key) => format!("unknown setting {field:?}; did you mean {key:?}?"),
                None if is_word && (starts_line || !near_secrets) => {
                    format!("unknown setting {field:?}; the settings at this level are {known}")
                }
                None => format!("unknown setting; the settings at this level are {known}"),
            }
        }
        YamlError::DuplicateMappingKey { .. } => "this key is given twice; keep one".into(),
        YamlError::NullIntoString { .. } => "a value is missing; give one, in quotes if it starts with #".into(),
        YamlError::MultipleDocuments { .. } => "the file holds several YAML documents; keep one".into(),
        YamlError::Unexpected { expected, .. } if expected.contains("sequence") => {
            "a list is expected here, such as [\"a\", \"b\"]".into()
        }
        YamlError::Unexpected { expected, .. } if expected.contains("mapping") => {
            "\"key: value\" settings are expected here, with a space after each colon".into()
        }
        _ if line.starts_with('\t') || line.trim_start_matches(' ').starts_with('\t') => {
            "YAML cannot be indented with tabs; use spaces".into()
        }
        _ if line.contains("${") => "this is not valid YAML; put quotes around \"${VARIABLE}\"".into(),
        _ => "this is not valid here; check the indentation, and quote any value that holds : # * & , [ or {".into(),
    }
}
