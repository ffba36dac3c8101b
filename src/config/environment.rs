//! What settings are read against: variables, the home folder and the settings file's folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home: Option<PathBuf>,
    /// Holds the default `state_dir`.
    pub state: Option<PathBuf>,
    /// What relative paths start from.
    pub folder: PathBuf,
}

impl Environment {
    pub fn of_process(folder: &Path) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self {
            variables: std::env::vars_os().filter_map(text).collect(),
            home: dirs::home_dir(),
            state: super::states_folder(),
            folder: folder.to_owned(),
        }
    }

    /// An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Replaces each `${NAME}`, and reads `$${` as a plain `${`. What is put in is not looked at again.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let (name, after) = after
                .split_once('}')
                .filter(|(name, _)| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
                .ok_or("has a \"${\" that does not start ${VARIABLE}; write \"$${\" for the characters themselves")?;
            let value =
                self.variable(name).ok_or_else(|| format!("needs the variable {name}, which is unset or empty"));
            expanded.push_str(value?);
            rest = after;
        }
        Ok(expanded + rest)
    }

    pub fn path(&self, text: &str) -> PathBuf {
        match (Path::new(text).strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.folder.join(text),
        }
    }

    /// A file under the home folder, if it is there.
    pub fn home_file(&self, name: &str) -> Option<PathBuf> {
        self.home.as_ref().map(|home| home.join(name)).filter(|path| path.exists())
    }
}
