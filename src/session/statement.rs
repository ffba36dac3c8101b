//! A statement's text, and what Parse and Bind make of it.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;

use super::Session;
use super::encoding::ClientEncoding;
use crate::route::{Answer, Description, Names, Part, Triage};
use crate::types::{Oid, Settings};
use crate::wire::frontend::Bound;

/// The text of one Query or Parse.
pub struct Statement {
    pub text: Box<[u8]>,
    pub declared: Box<[Oid]>,
    pub triage: Triage,
    /// What names were resolved against: a generation of the catalog, and a search path.
    basis: (Option<u64>, Settings),
}

#[derive(Clone)]
pub struct Prepared {
    pub statement: Arc<Statement>,
    /// What the client has been told of it, which must not change.
    pub description: Option<Arc<Description>>,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The warehouse gets its Parse when it is first needed there.
    Held,
    /// The warehouse has a placeholder of that name.
    NameOnly,
    Sent,
    /// Sent late, when its result type was no longer the same.
    Changed,
}

#[derive(Clone)]
pub struct Portal {
    pub statement: Arc<Statement>,
    /// Absent for a portal in the warehouse.
    pub local: Option<LocalPortal>,
}

#[derive(Clone)]
pub struct LocalPortal {
    pub bound: Arc<Bound>,
    /// The same as the Bind had them, kept only for a command that may be replayed.
    pub arguments: Bytes,
    pub description: Arc<Description>,
    /// The rows not yet fetched. Commands and tools have none until Execute.
    pub rest: Option<Answer>,
}

impl Statement {
    /// Stands for something that the warehouse knows by a name, such as what SQL's PREPARE made.
    pub fn called(name: &[u8]) -> Arc<Self> {
        Self::unread([b"EXECUTE ", name].concat().into(), "was not prepared through the protocol")
    }

    pub fn unread(text: Box<[u8]>, reason: &'static str) -> Arc<Self> {
        Arc::new(Self { text, declared: Box::default(), triage: Triage::unread(reason), basis: Default::default() })
    }

    pub fn sql(&self, part: &Part) -> &str {
        str::from_utf8(&self.text[part.range.clone()]).unwrap_or_default()
    }
}

impl Prepared {
    /// Whether a client that was given the earlier description can read rows of this one.
    pub fn agrees_with(&self, now: &Description) -> bool {
        self.description.as_ref().is_none_or(|earlier| {
            let [before, after] = [&earlier.fields, &now.fields]
                .map(|fields| fields.iter().map(|field| (&field.name, field.type_oid, field.type_mod)));
            before.eq(after) && earlier.parameters.as_ref().zip(now.parameters.as_ref()).is_none_or(|(a, b)| a == b)
        })
    }
}

impl Session {
    pub(super) fn read_statement(&self, text: &[u8], declared: &[Oid]) -> Arc<Statement> {
        let (store, settings) = (&*self.client.asker.store, &self.state.current);
        let catalog = store.catalog();
        let names = Names { store, catalog: catalog.as_deref(), settings };
        let mut text = Cow::Borrowed(text);
        let triage = if text.contains(&b'\\') && self.reported.get("standard_conforming_strings") == Some("off") {
            Triage::unread("standard_conforming_strings is off")
        } else if text.is_ascii() || self.get_encoding() == ClientEncoding::Utf8 {
            Triage::of(&text, names)
        } else {
            // A tool's text never reaches the warehouse, so it can be kept as UTF-8.
            let decoded = self.get_encoding().decode(&text).unwrap_or_default().into_owned();
            let triage = Triage::of(decoded.as_bytes(), names);
            if triage.calls_a_tool() {
                text = Cow::Owned(decoded.into_bytes());
                triage
            } else {
                Triage::unread("client_encoding is not UTF8")
            }
        };
        let basis = (catalog.map(|catalog| catalog.generation()), settings.clone());
        Arc::new(Statement { text: text.into(), declared: declared.into(), triage, basis })
    }

    /// A prepared statement, read again if its names may now mean something else.
    pub(super) fn prepared_statement(&mut self, name: &[u8]) -> Option<Arc<Statement>> {
        let statement = &self.statements.get(name)?.statement;
        let (generation, settings) = &statement.basis;
        let is_current = *generation == self.client.asker.store.catalog().map(|catalog| catalog.generation())
            && settings.get("search_path") == self.state.current.get("search_path");
        // A tool's text is already UTF-8, so it must not be decoded again.
        if is_current || statement.triage.calls_a_tool() {
            return Some(statement.clone());
        }
        let statement = self.read_statement(&statement.text, &statement.declared);
        self.statements.get_mut(name)?.statement = statement.clone();
        Some(statement)
    }
}
