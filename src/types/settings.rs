//! The run-time parameters in which a session differs from its role's defaults.

use std::collections::BTreeMap;
use std::sync::Arc;

/// Lower-case names, with values as SHOW prints them. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings(Arc<BTreeMap<String, String>>);

impl Settings {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// `None` goes back to the role's default.
    pub fn set(&mut self, name: &str, value: Option<&str>) {
        let values = Arc::make_mut(&mut self.0);
        match value {
            Some(value) => values.insert(name.to_owned(), value.to_owned()),
            None => values.remove(name),
        };
    }

    pub fn set_if_absent(&mut self, name: &str, value: &str) {
        if self.get(name).is_none() {
            self.set(name, Some(value));
        }
    }
}

/// Whether a time zone is UTC under another name.
pub fn is_utc(zone: &str) -> bool {
    let name = zone.trim_prefix("Etc/");
    ["UTC", "UCT", "GMT", "GMT0", "GMT+0", "GMT-0", "Greenwich", "Universal", "Zulu"].contains(&name)
}
