//! Decides whether a peek gets a LIMIT.
//!
//! A LIMIT would cut a relation's side effects short, so it is added only where a validated catalog rules them out.

use std::sync::Arc;

use itertools::Itertools;

use crate::catalog::{Catalog, Relation, RelationKind};
use crate::config::Overflow;
use crate::route::{Effect, Peek};
use crate::session::chunk::Chunk;
use crate::session::state::Block;
use crate::session::statement::Statement;
use crate::session::{Request, Session};
use crate::sql::{lexer, peek};
use crate::types::Need;
use crate::wire::backend::Status;

pub enum PeekPlan<'a> {
    Limit(&'a Arc<Statement>, Peek),
    /// The chunk is not a peek, or is one that must run as it is.
    Unlimited,
    /// Whether the transaction has written is known only once it has answered.
    AwaitReplies,
    /// The search path must be read back to resolve the relation's name.
    ReadSettings,
    ValidateCatalog,
}

impl Session {
    /// With `assumes_valid_catalog`, the plan is the one that follows if a validation finds no change.
    pub(in crate::session) fn plan_peek<'a>(&self, chunk: &'a Chunk, assumes_valid_catalog: bool) -> PeekPlan<'a> {
        let remote = &self.remote;
        let Some((statement, peek)) = chunk.peek() else { return PeekPlan::Unlimited };
        if self.router.config.limits.overflow == Overflow::Off || self.batch.executed || remote.copying {
            return PeekPlan::Unlimited;
        } else if !remote.is_quiet() {
            return PeekPlan::AwaitReplies;
        } else if remote.wrote || remote.status == Status::Failed || self.state.block == Block::Failed {
            return PeekPlan::Unlimited;
        } else if remote.unsure && self.can_read_settings() {
            return PeekPlan::ReadSettings;
        }

        let store = &self.client.asker.store;
        let catalog = store.catalog();
        let is_confirmed_since_start =
            !store.is_outdated() && store.age().is_some_and(|age| age < self.attempts.started().elapsed());
        // A view may have been redefined, and an unknown relation created, since the last confirmation.
        let relation = catalog.as_ref().zip(peek.relation).and_then(|(catalog, oid)| catalog.relation(oid));
        let is_validated = assumes_valid_catalog
            || is_confirmed_since_start
            || relation.is_some_and(is_plain_table) && store.is_within_max_age();
        match catalog {
            Some(catalog) if is_validated && self.is_free_of_side_effects(statement, peek, &catalog) => {
                PeekPlan::Limit(statement, peek)
            }
            _ if is_validated || self.attempts.has_validated_peek => PeekPlan::Unlimited,
            _ => PeekPlan::ValidateCatalog,
        }
    }

    pub(super) fn request_peek_validation(&mut self) -> Request {
        self.attempts.has_validated_peek = true;
        self.router.stores.doubt();
        self.set_fetch_deadline();
        Request::Fetch(Need::Refresh, self.state.current.clone())
    }

    fn is_free_of_side_effects(&self, statement: &Statement, peek: Peek, catalog: &Catalog) -> bool {
        let remote = &self.remote;
        if peek.relation.is_some() && statement.triage.effect != Effect::Nothing {
            return false;
        } else if peek.relation.is_some() && !remote.unsure && remote.opaque.is_none() {
            return true;
        }
        // The name may resolve to a temporary relation, or to one in another schema.
        let tokens = lexer::tokens(statement.sql(&statement.triage.parts[0])).collect_vec();
        let Some(peek::Peek { relation: target, .. }) = peek::recognise(&tokens) else { return false };
        if target.schema.is_some() && peek.relation.is_some() {
            return true;
        }
        let may_be_temporary_view = remote.has_temporary_view || remote.unsure && remote.pinned;
        let mut candidates = catalog.relations().iter().filter(|relation| relation.name == target.name);
        !may_be_temporary_view && candidates.all(is_plain_table)
    }
}

/// Whether reading it runs no query, policy or foreign scan.
fn is_plain_table(relation: &Relation) -> bool {
    !relation.row_security && !matches!(relation.kind, RelationKind::View | RelationKind::Foreign)
}
