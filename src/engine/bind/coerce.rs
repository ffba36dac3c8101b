//! Casts, written and implied (manual chapter 10).

use super::{Binder, ensure, invalid, split_name};
use crate::engine::bound::{Collation, Expr, Op, Routine};
use crate::engine::functions::{self, Coercion, Ty};
use crate::sql::gate::tree;
use crate::types::{Eval, decline, oid};

/// Starts the name of a cast's routine.
pub const CAST: &str = "::";

impl<'a> Binder<'a> {
    pub(super) fn written_cast(&mut self, value: &'a tree::Expr, name: &tree::TypeName) -> Eval<Expr> {
        let (to, type_mod) = self.named_type(name)?;
        let value = match (value, functions::element_type(self.cx, &to)?) {
            // The items take the element type directly, so they need not have one in common.
            (tree::Expr::Array(items), Some(element)) => {
                if type_mod >= 0 || functions::array_type(self.cx, &element)? != to {
                    return decline("an array constructor cast to this type");
                }
                let mut cast = Vec::with_capacity(items.len());
                for item in self.exprs(items)? {
                    if functions::element_type(self.cx, &item.ty)?.is_some() {
                        return decline("an array of several dimensions");
                    }
                    cast.push(self.cast(item, &element, -1, Coercion::Explicit)?);
                }
                self.node(Op::Array, cast, to.clone())?
            }
            _ => self.expr(value)?,
        };
        self.cast(value, &to, type_mod, Coercion::Explicit)
    }

    fn named_type(&mut self, name: &tree::TypeName) -> Eval<(Ty, i32)> {
        /// Modifiers are stored with this added.
        const HEADER: i32 = 4;
        let (schema, base) = split_name(self.cx, &name.name)?;
        let base = self.cx.catalog.find_type(self.cx.settings, schema, base)?;
        if base.kind == b'p' {
            return decline("a cast to a pseudo-type");
        }
        let type_mod = match (base.oid, &name.modifiers[..]) {
            (_, []) => -1,
            (oid::VARCHAR | oid::BPCHAR, &[length @ 1..=10_485_760]) => length + HEADER,
            (oid::NUMERIC, &[precision @ 1..=1000]) => (precision << 16) + HEADER,
            (oid::NUMERIC, &[precision @ 1..=1000, scale]) if scale <= precision => {
                ((precision << 16) | scale) + HEADER
            }
            _ => return decline("a type modifier on this type"),
        };
        let ty = if name.array { functions::array_type(self.cx, &base.oid.into())? } else { base.oid.into() };
        self.statement.reads.catalog |= ty.reads_catalog();
        Ok((ty, type_mod))
    }

    pub(super) fn coerce(&mut self, value: Expr, to: &Ty, how: Coercion) -> Eval<Expr> {
        if value.ty.oid == to.oid { Ok(value) } else { self.cast(value, to, -1, how) }
    }

    fn cast(&mut self, value: Expr, to: &Ty, type_mod: i32, how: Coercion) -> Eval<Expr> {
        if value.ty.oid == to.oid && value.type_mod == type_mod {
            return Ok(value);
        }
        if value.ty.oid == oid::UNKNOWN {
            let typed = self.give_type(value, to)?;
            return self.cast(typed, to, type_mod, how);
        }
        self.statement.calls_functions = true;
        let op = match functions::cast(self.cx, &value.ty, to, type_mod, how)? {
            None => Op::Relabel,
            Some(resolved) => {
                self.add_reads(resolved.reads);
                let name = format!("{CAST}{type_mod}");
                Op::Call(Box::new(Routine { name, resolved, collation: value.collation.oid(), equality: None }))
            }
        };
        // A literal is converted at once, so that a long list of them stays cheap.
        let literal = match (&op, &value.op) {
            (Op::Call(cast), Op::Const(literal)) => {
                Some(cast.resolved.call(self.cx, cast.collation, std::slice::from_ref(literal))?)
            }
            (_, Op::Const(literal)) => Some(literal.clone()),
            _ => None,
        };
        let mut cast = match literal {
            Some(literal) => Expr {
                collation: self.result_collation(to.oid, value.collation)?,
                ..self.leaf(Op::Const(literal), to.clone())?
            },
            None => self.node(op, vec![value], to.clone())?,
        };
        cast.type_mod = type_mod;
        // A domain with a collation of its own imposes it.
        if !matches!(cast.collation, Collation::None | Collation::Explicit(_))
            && functions::base_type(self.cx, to.oid)? != to.oid
        {
            let own = self.type_collation(to.oid)?;
            cast.collation = if own == oid::DEFAULT_COLLATION { cast.collation } else { Collation::implicit(own) };
        }
        Ok(cast)
    }

    /// Reads a literal as that type at once, as Postgres does, or settles a parameter's type.
    fn give_type(&mut self, value: Expr, to: &Ty) -> Eval<Expr> {
        let op = match value.op {
            Op::Const(literal) => match functions::cast(self.cx, &value.ty, to, -1, Coercion::Implicit)? {
                None => Op::Const(literal),
                Some(input) => {
                    self.add_reads(input.reads);
                    Op::Const(input.call(self.cx, oid::NO_COLLATION, &[literal])?)
                }
            },
            Op::Untyped(parameter, mention) => {
                let settled = &mut self.statement.parameters[parameter];
                ensure(*settled == oid::UNKNOWN || *settled == to.oid, "a parameter is used as two types")?;
                *settled = to.oid;
                self.untyped[mention] = false;
                self.statement.reads.catalog |= to.reads_catalog();
                Op::Parameter(parameter)
            }
            _ => return invalid("a value without a type"),
        };
        Ok(Expr { collation: self.result_collation(to.oid, value.collation)?, ..self.leaf(op, to.clone())? })
    }

    /// What nothing else gave a type becomes text.
    pub(super) fn typed(&mut self, value: Expr) -> Eval<Expr> {
        if value.ty.oid == oid::UNKNOWN { self.give_type(value, &oid::TEXT.into()) } else { Ok(value) }
    }

    pub(super) fn coerced(&mut self, value: &'a tree::Expr, to: crate::types::Oid) -> Eval<Expr> {
        let value = self.expr(value)?;
        self.coerce(value, &to.into(), Coercion::Assignment)
    }

    pub(super) fn boolean(&mut self, value: &'a tree::Expr) -> Eval<Expr> {
        self.coerced(value, oid::BOOL)
    }

    /// Brings values to their common type, and gives that with the modifier they share.
    pub(super) fn unify(&mut self, values: Vec<Expr>) -> Eval<(Vec<Expr>, Ty, i32)> {
        let ty = functions::common_type(self.cx, &types_of(&values))?;
        let values =
            values.into_iter().map(|value| self.coerce(value, &ty, Coercion::Implicit)).collect::<Eval<Vec<_>>>()?;
        let type_mod = common_type_mod(values.iter().map(|value| value.type_mod));
        Ok((values, ty, type_mod))
    }
}

pub fn types_of(values: &[Expr]) -> Vec<Ty> {
    values.iter().map(|value| value.ty.clone()).collect()
}

pub fn common_type_mod(mut type_mods: impl Iterator<Item = i32>) -> i32 {
    type_mods.next().filter(|&first| type_mods.all(|other| other == first)).unwrap_or(-1)
}
