//! Which collation an expression has (manual section 24.2.2.1).

use itertools::Itertools;

use super::{Binder, ensure, invalid};
use crate::engine::bound::{Collation, Expr, Op};
use crate::sql::gate::tree;
use crate::types::{Eval, Oid, oid};

impl Collation {
    pub(super) fn implicit(collation: Oid) -> Self {
        if collation == oid::NO_COLLATION { Self::None } else { Self::Implicit(collation) }
    }

    pub(super) fn oid(self) -> Oid {
        match self {
            Self::Implicit(collation) | Self::Explicit(collation) => collation,
            Self::None | Self::Conflict => oid::NO_COLLATION,
        }
    }

    /// As seen from outside the query that made it.
    pub(super) fn inherited(self) -> Self {
        if let Self::Explicit(collation) = self { Self::Implicit(collation) } else { self }
    }

    pub(super) fn of_all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Eval<Self> {
        exprs.into_iter().try_fold(Self::None, |all, expr| all.merge(expr.collation))
    }

    pub(super) fn merge(self, other: Self) -> Eval<Self> {
        use Collation::{Conflict, Explicit, Implicit};
        Ok(match (self, other) {
            _ if self == other => self,
            (Explicit(_), Explicit(_)) => return invalid("two explicit collations meet"),
            (explicit @ Explicit(_), _) | (_, explicit @ Explicit(_)) => explicit,
            (Self::None, only) | (only, Self::None) => only,
            (Implicit(oid::DEFAULT_COLLATION), only) | (only, Implicit(oid::DEFAULT_COLLATION)) => only,
            _ => Conflict,
        })
    }
}

impl<'a> Binder<'a> {
    /// The commonest types need no catalog, which a warehouse that is not Postgres lacks.
    pub(super) fn type_collation(&self, type_oid: Oid) -> Eval<Oid> {
        Ok(match type_oid {
            oid::BOOL | oid::INT2 | oid::INT4 | oid::INT8 | oid::FLOAT8 | oid::OID | oid::UNKNOWN | oid::RECORD => {
                oid::NO_COLLATION
            }
            oid::TEXT | oid::VARCHAR => oid::DEFAULT_COLLATION,
            _ => self.cx.catalog.type_of(type_oid)?.collation,
        })
    }

    pub(super) fn result_collation(&self, type_oid: Oid, inputs: Collation) -> Eval<Collation> {
        let own = Collation::implicit(self.type_collation(type_oid)?);
        Ok(if own == Collation::None || inputs == Collation::None { own } else { inputs })
    }

    pub(super) fn collate(&mut self, value: &'a tree::Expr, name: &[String]) -> Eval<Expr> {
        let value = self.expr(value)?;
        let quoted = name.iter().map(|part| format!("\"{}\"", part.replace('"', "\"\""))).join(".");
        let Some(collation) = self.cx.catalog.reg_oid(self.cx.settings, oid::REGCOLLATION, &quoted)? else {
            return invalid("no such collation");
        };
        self.statement.reads.catalog |= collation >= oid::FIRST_USER_OBJECT;
        let collation = Collation::Explicit(collation);
        // A literal stays untyped under COLLATE.
        if value.ty.oid == oid::UNKNOWN {
            return Ok(Expr { collation, ..value });
        }
        ensure(self.type_collation(value.ty.oid)? != oid::NO_COLLATION, "COLLATE on a type without collations")?;
        let (ty, type_mod) = (value.ty.clone(), value.type_mod);
        Ok(Expr { collation, type_mod, ..self.node(Op::Relabel, vec![value], ty)? })
    }
}
