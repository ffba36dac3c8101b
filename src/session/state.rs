//! The session's settings, and the transaction that is being held back.

use std::sync::Arc;

use bytes::Bytes;

use super::statement::Statement;
use crate::types::Settings;

/// A transaction starts with the value of the first as that of the second.
const MODES: [(&str, &str); 3] = [
    ("default_transaction_isolation", "transaction_isolation"),
    ("default_transaction_read_only", "transaction_read_only"),
    ("default_transaction_deferrable", "transaction_deferrable"),
];

/// Cheap to clone, so that a draft can be taken back.
#[derive(Clone)]
pub struct State {
    /// The settings at login, where they are not the current catalog's defaults.
    pub login: Settings,
    /// Whether RESET is known to go back to `login`. False if only the warehouse could judge the login.
    pub resets_to_login: bool,
    pub committed: Settings,
    /// What COMMIT would keep.
    session: Settings,
    /// What a statement sees, with SET LOCAL and the transaction's modes.
    pub current: Settings,
    pub block: Block,
    /// What the warehouse must run to be in the same transaction.
    pub held: Vec<Held>,
    savepoints: Vec<Savepoint>,
    /// A query has run, after which the transaction's modes are fixed.
    pub queried: bool,
}

/// A transaction block that the warehouse has not been told of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    None,
    Open,
    Failed,
}

#[derive(Clone)]
pub struct Held {
    pub statement: Arc<Statement>,
    pub part: usize,
    /// Of its Bind, or empty.
    pub arguments: Bytes,
}

#[derive(Clone)]
struct Savepoint {
    name: Arc<str>,
    session: Settings,
    current: Settings,
}

impl State {
    pub fn new(startup: Option<Settings>) -> Self {
        let committed = startup.clone().unwrap_or_default();
        Self {
            login: committed.clone(),
            resets_to_login: startup.is_some(),
            session: committed.clone(),
            current: with_modes(&committed),
            committed,
            block: Block::None,
            held: Vec::new(),
            savepoints: Vec::new(),
            queried: false,
        }
    }

    pub fn set(&mut self, name: &str, value: Option<&str>, local: bool) {
        self.current.set(name, value);
        if !local {
            self.session.set(name, value);
        }
    }

    /// Records that `name` had `value` at login. Wherever the session has set `name` itself, that value stays.
    pub fn add_login_value(&mut self, name: &str, value: &str) {
        let mode = MODES.iter().find(|(default, _)| *default == name).map(|(_, mode)| *mode);
        let mut scopes = vec![&mut self.login, &mut self.committed, &mut self.session];
        let mut current_scopes = vec![&mut self.current];
        for savepoint in &mut self.savepoints {
            scopes.push(&mut savepoint.session);
            current_scopes.push(&mut savepoint.current);
        }
        for settings in current_scopes {
            if let Some(mode) = mode {
                settings.set_if_absent(mode, value);
            }
            scopes.push(settings);
        }
        scopes.into_iter().for_each(|settings| settings.set_if_absent(name, value));
    }

    /// RESET ALL, which leaves the transaction's modes alone.
    pub fn reset_all(&mut self) {
        let before = std::mem::replace(&mut self.current, self.login.clone());
        MODES.iter().for_each(|(_, mode)| self.current.set(mode, before.get(mode)));
        self.session = self.login.clone();
    }

    /// Takes the settings that the warehouse says it has, under a transaction that has changed none.
    pub fn adopt(&mut self, committed: Settings) {
        self.current = with_modes(&committed);
        (self.session, self.committed) = (committed.clone(), committed);
    }

    pub fn commit(&mut self) {
        self.committed = self.session.clone();
        self.roll_back();
    }

    pub fn roll_back(&mut self) {
        self.hand_over();
        self.session = self.committed.clone();
        self.current = with_modes(&self.committed);
    }

    /// An error undoes an implicit transaction. It fails a block, and undoes the settings since its last savepoint.
    pub fn fail(&mut self) {
        if self.block == Block::None {
            return self.roll_back();
        }
        self.block = Block::Failed;
        (self.session, self.current) = match self.savepoints.last() {
            Some(savepoint) => (savepoint.session.clone(), savepoint.current.clone()),
            None => (self.committed.clone(), with_modes(&self.committed)),
        };
    }

    /// The transaction is the warehouse's from here on. Its settings stay in force until it ends.
    pub fn hand_over(&mut self) {
        self.block = Block::None;
        self.held.clear();
        self.savepoints.clear();
        self.queried = false;
    }

    /// Whether it matters to the settings how the transaction ends.
    pub fn has_changes(&self) -> bool {
        self.session != self.committed
    }

    pub fn has_uncommitted_settings(&self) -> bool {
        self.has_changes() || self.has_savepoints() || self.current != with_modes(&self.committed)
    }

    pub fn has_savepoints(&self) -> bool {
        !self.savepoints.is_empty()
    }

    pub fn save(&mut self, name: &str) {
        let (session, current) = (self.session.clone(), self.current.clone());
        self.savepoints.push(Savepoint { name: name.into(), session, current });
    }

    pub fn release(&mut self, name: &str) -> Option<()> {
        let level = self.level_of(name)?;
        self.savepoints.truncate(level);
        Some(())
    }

    pub fn roll_back_to(&mut self, name: &str) -> Option<()> {
        let level = self.level_of(name)?;
        self.savepoints.truncate(level + 1);
        let Savepoint { session, current, .. } = self.savepoints[level].clone();
        (self.session, self.current, self.block) = (session, current, Block::Open);
        Some(())
    }

    fn level_of(&self, name: &str) -> Option<usize> {
        self.savepoints.iter().rposition(|savepoint| &*savepoint.name == name)
    }
}

fn with_modes(committed: &Settings) -> Settings {
    let mut current = committed.clone();
    for (default, mode) in MODES {
        if let Some(value) = committed.get(default) {
            current.set(mode, Some(value));
        }
    }
    current
}
