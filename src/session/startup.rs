//! The settings in a start-up message (manual section 34.1.2, `options`).

use super::values;
use crate::catalog::Catalog;
use crate::types::Settings;

/// `None` unless every one is known to be valid, and no login trigger can add others.
pub fn settings(catalog: &Catalog, parameters: &[(String, String)]) -> Option<Settings> {
    if catalog.defaults().facts.has_login_trigger {
        return None;
    }
    let mut settings = Settings::default();
    for (name, text) in list_assignments(parameters)? {
        let shown = values::shown(catalog, &settings, &name, &text)?;
        settings.set(&name, Some(&shown));
    }
    Some(settings)
}

/// Lower-case names and their values, in the order that Postgres applies them. `None` if `options` has another switch.
pub fn list_assignments(parameters: &[(String, String)]) -> Option<Vec<(String, String)>> {
    let (options, named): (Vec<_>, Vec<_>) = parameters.iter().cloned().partition(|(name, _)| name == "options");
    let options = options.iter().map(|(_, text)| assignments(text)).collect::<Option<Vec<_>>>()?;
    let all = options.into_iter().flatten().chain(named);
    Some(all.map(|(name, value)| (name.to_ascii_lowercase(), value)).collect())
}

/// Reads `-c name=value` and `--name=value`, and no other switch.
fn assignments(options: &str) -> Option<Vec<(String, String)>> {
    let mut words = words(options).into_iter();
    let mut assignments = Vec::new();
    while let Some(word) = words.next() {
        let assignment = match word.as_str() {
            "-c" => words.next()?,
            _ => word.strip_prefix("-c").or_else(|| word.strip_prefix("--"))?.to_owned(),
        };
        let (name, value) = assignment.split_once('=')?;
        assignments.push((name.replace('-', "_"), value.to_owned()));
    }
    Some(assignments)
}

/// Split at white space, unless a backslash comes first.
fn words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::assignments;

    #[test]
    fn each_spelling_of_an_option_is_read() {
        let found = assignments(r" -c a=1  -cb=x\ y --long-name=\\").unwrap();
        let found: Vec<_> = found.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        assert_eq!(found, [("a", "1"), ("b", "x y"), ("long_name", "\\")]);
    }

    #[test]
    fn other_switches_are_left_to_the_warehouse() {
        for options in ["-e", "-c", "-c a", "a=1"] {
            assert_eq!(assignments(options), None, "{options}");
        }
    }
}
