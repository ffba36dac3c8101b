//! The settings that ParameterStatus tells of.

use bytes::BytesMut;

use crate::catalog::Catalog;
use crate::types::Settings;
use crate::wire::backend;

/// What one side has been told, in the order of its greeting.
#[derive(Clone, Default)]
pub struct Reported {
    values: Vec<(String, String)>,
    /// The session's settings when the values were last brought into line with them.
    followed: Settings,
}

impl Reported {
    pub fn new(greeting: Vec<(String, String)>) -> Self {
        Self { values: greeting, followed: Settings::default() }
    }

    pub fn at_login(catalog: &Catalog, startup: &Settings) -> Self {
        let mut reported = Self::new(catalog.greeting().to_vec());
        reported.follow(catalog, startup, &mut BytesMut::new());
        reported
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn application(&self) -> &str {
        self.get("application_name").unwrap_or_default()
    }

    /// Before version 14, a change is reported as it is made, and so is a SET that changes nothing.
    pub fn is_prompt(&self) -> bool {
        crate::catalog::announced_version(&self.values) < 140_000
    }

    pub fn put_all(&self, out: &mut BytesMut) {
        self.values.iter().for_each(|(name, value)| backend::parameter_status(out, name, value));
    }

    /// Reports the value again, if the setting is one that is reported.
    pub fn repeat(&self, name: &str, out: &mut BytesMut) {
        let reported = self.values.iter().filter(|(known, _)| known.eq_ignore_ascii_case(name));
        reported.for_each(|(name, value)| backend::parameter_status(out, name, value));
    }

    /// Returns whether the value is new.
    pub fn set(&mut self, name: &str, value: &str) -> bool {
        match self.values.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) if old == value => return false,
            Some((_, old)) => value.clone_into(old),
            None => self.values.push((name.to_owned(), value.to_owned())),
        }
        true
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn follows(&self, settings: &Settings) -> bool {
        self.followed == *settings
    }

    /// Reports the settings that have changed since the last call.
    pub fn follow(&mut self, catalog: &Catalog, settings: &Settings, out: &mut BytesMut) {
        for (name, value) in &mut self.values {
            let key = name.to_ascii_lowercase();
            let now = catalog.show(settings, &key).filter(|_| settings.get(&key) != self.followed.get(&key));
            if let Some(now) = now.filter(|now| now != value) {
                now.clone_into(value);
                backend::parameter_status(out, name, value);
            }
        }
        self.assume(settings);
    }

    /// The warehouse has reported these settings itself.
    pub fn assume(&mut self, settings: &Settings) {
        self.followed = settings.clone();
    }

    /// Reports whatever the warehouse holds differently.
    pub fn match_up(&mut self, warehouse: &Self, out: &mut BytesMut) {
        for (name, value) in &warehouse.values {
            if self.set(name, value) {
                backend::parameter_status(out, name, value);
            }
        }
    }
}
