//! Prepares a statement in the warehouse once something forwarded needs it there.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::expected::{Expected, Fate, Sent};
use crate::route::{Mentions, Use};
use crate::session::Session;
use crate::session::chunk::Step;
use crate::session::named::Name;
use crate::session::statement::Place;
use crate::wire::backend::Status;
use crate::wire::frontend::{self, Message, Target};

/// Reserves a statement's name. It always parses, and fails if a function runs it by that name.
const PLACEHOLDER: &[u8] = b"DO $$BEGIN RAISE 'pgscout has not prepared this statement in the warehouse'; END$$";

impl Session {
    /// The statements that the step may use, and that the warehouse lacks for that use.
    pub(super) fn list_missing_statements(&self, step: &Step) -> Vec<(Name, Use)> {
        let mut missing: Vec<(Name, Use)> = Vec::new();
        let mut require = |name: &[u8], usage| {
            let is_missing = self.statements.get(name).is_some_and(|prepared| match (prepared.place, usage) {
                (Place::Held, Use::Name) => true,
                (Place::Held | Place::NameOnly, Use::Text) => !prepared.statement.triage.calls_a_tool(),
                _ => false,
            });
            if is_missing {
                missing.push((name.into(), usage));
            }
        };
        match step.message {
            Message::Bind(bind) if step.inherited => require(bind.statement, Use::Text),
            Message::Describe(Target::Statement(name)) if step.inherited => require(name, Use::Text),
            Message::Parse { name, .. } if !name.is_empty() => require(name, Use::Name),
            _ => {}
        }
        if let Some(statement) = &step.statement
            && matches!(step.message, Message::Query(_) | Message::Parse { .. } | Message::Bind(_))
        {
            match &statement.triage.mentions {
                Mentions::Named(names) => names.iter().for_each(|(name, usage)| require(name.as_bytes(), *usage)),
                Mentions::All => self.statements.iter().for_each(|(name, _)| require(name, Use::Text)),
                Mentions::Dynamic => {
                    // Preparing a statement can fail, so only those that the text names get more than a placeholder.
                    let words = LazyCell::new(|| list_words(&statement.text));
                    for (name, _) in self.statements.iter().filter(|(_, prepared)| prepared.place != Place::Sent) {
                        require(name, if words.contains(&name.to_ascii_lowercase()) { Use::Text } else { Use::Name });
                    }
                }
            }
        }
        // A statement that is required twice is sent once, with its text if either use needs that.
        missing.sort_by(|a, b| (&a.0, a.1 == Use::Name).cmp(&(&b.0, b.1 == Use::Name)));
        missing.dedup_by(|later, first| later.0 == first.0);
        missing
    }

    /// The step that needs it waits for the reply, which may show that its result type has changed.
    pub(super) fn parse_late(&mut self, name: &[u8], usage: Use, for_query: bool) {
        let Some(prepared) = self.statements.get(name) else { return };
        let (statement, out) = (prepared.statement.clone(), &mut self.to_warehouse);
        let may_have_failed = self.remote.status == Status::Failed;
        let replies = match usage {
            Use::Name => {
                // In a failed transaction, Postgres accepts only an empty statement.
                let is_usable = self.remote.server_id.is_some() && !may_have_failed;
                // A pooler's backend may have another client's statement of this name.
                frontend::close(out, Target::Statement(name));
                frontend::parse(out, name, if is_usable { PLACEHOLDER } else { b"" }, &[]);
                vec![Sent::Placed(name.into(), Place::Held), Sent::Placed(name.into(), Place::NameOnly)]
            }
            Use::Text => {
                let inferred = prepared.description.as_ref().and_then(|described| described.parameters.as_deref());
                let mut replies = Vec::new();
                // Describe fails, as the client's use should, if a function has deallocated the placeholder.
                if prepared.place == Place::NameOnly && !self.remote.is_pooled {
                    frontend::describe(out, Target::Statement(name));
                    replies.push(Sent::Other(b"Tn"));
                }
                frontend::close(out, Target::Statement(name));
                frontend::parse(out, name, &statement.text, inferred.unwrap_or(&statement.declared));
                frontend::describe(out, Target::Statement(name));
                let placed = |place| Sent::Placed(name.into(), place);
                replies.extend([placed(Place::Held), placed(Place::Sent), Sent::Describe(name.into())]);
                replies
            }
        };
        for sent in replies {
            let (statement, reason) = (Some(statement.clone()), "prepared when first needed".into());
            self.expect(Expected { sent, fate: Fate::Hidden, statement, reason, started: self.attempts.started() });
        }
        self.batch.for_query |= for_query && !self.batch.forwarded;
        self.batch.forwarded = true;
        self.remote.awaited = true;
    }
}

/// The runs of identifier characters in `text`, in lower case, including those inside string constants.
fn list_words(text: &[u8]) -> HashSet<Vec<u8>> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').map(<[u8]>::to_ascii_lowercase).collect()
}
