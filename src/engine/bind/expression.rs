//! Value expressions (manual section 4.2), other than operators and calls.

use std::cmp::Ordering;

use super::query::Role;
use super::scope::Allowed;
use super::{Binder, ensure, invalid};
use crate::engine::bound::{Body, Collation, Expr, Key, Op, Output, QueryId, Ranges};
use crate::engine::functions::{self, Comparer, Ty};
use crate::sql::gate::tree::{self, Direction, Expr as Tree, Operator};
use crate::types::{Eval, Value, decline, numeric, oid};

impl<'a> Binder<'a> {
    pub(super) fn exprs(&mut self, exprs: &'a [Tree]) -> Eval<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// Only picks the method, so that the frames of a deep expression stay small.
    pub(super) fn expr(&mut self, expr: &'a Tree) -> Eval<Expr> {
        self.cx.budget.spend(Expr::STEPS)?;
        match expr {
            Tree::Null => self.constant(Value::Null, oid::UNKNOWN),
            Tree::Bool(value) => self.constant(Value::Bool(*value), oid::BOOL),
            Tree::String(text) => self.constant(Value::text(text.as_str()), oid::UNKNOWN),
            Tree::Number(digits) => self.number(digits),
            Tree::Parameter(parameter) => self.parameter(*parameter),
            Tree::Session(_, function) => self.session_value(function),
            Tree::Column(name) => self.column(name),
            Tree::Star(name) => self.whole_row(name),
            Tree::Field(record, name) => self.named_field(record, name),
            Tree::Fields(_) => invalid("a row is expanded outside the select list"),
            Tree::Element(array, index) => self.subscript(array, Op::Element, &[Some(index)]),
            Tree::Slice(array, low, high) => self.subscript(array, Op::Slice, &[low.as_deref(), high.as_deref()]),
            Tree::Cast(value, name) => self.written_cast(value, name),
            Tree::Collate(value, name) => self.collate(value, name),
            Tree::Prefix(operator, value) => self.prefix(operator, value),
            Tree::Infix(left, operator, right) => self.infix(left, operator, right),
            Tree::And(terms) => self.logic(Op::And, terms),
            Tree::Or(terms) => self.logic(Op::Or, terms),
            Tree::Not(term) => self.logic(Op::Not, std::slice::from_ref(term)),
            Tree::Is(term, truth) => self.logic(Op::Is(*truth), std::slice::from_ref(term)),
            Tree::IsNull { value, negated } => self.null_test(value, *negated),
            Tree::IsDistinct(left, right) => self.is_distinct(left, right),
            Tree::Between { value, low, high, negated } => self.between(value, low, high, *negated),
            Tree::In { value, list, negated } => self.in_list(value, list, *negated),
            Tree::Quantified { value, operator, all, among } => self.quantified(value, operator, *all, among),
            Tree::NullIf(left, right) => self.null_if(left, right),
            Tree::Call(call) => self.call(call),
            Tree::Case { subject, arms, otherwise } => {
                self.without_sets(|binder| binder.case(subject.as_deref(), arms, otherwise.as_deref()))
            }
            Tree::Coalesce(values) => self.without_sets(|binder| binder.choice(values, None)),
            Tree::Greatest(values) => self.choice(values, Some(Ordering::Greater)),
            Tree::Least(values) => self.choice(values, Some(Ordering::Less)),
            Tree::Row(fields) => self.row(fields),
            Tree::Array(items) => self.array(items),
            Tree::Scalar(query) => self.scalar(query),
            Tree::Exists(query) => self.exists(query),
            Tree::ArrayOf(query) => self.array_of(query),
        }
    }

    fn without_sets(&mut self, bind: impl FnOnce(&mut Self) -> Eval<Expr>) -> Eval<Expr> {
        let allowed = self.level().allowed.min(Allowed::Windows);
        self.allowing(allowed, bind)
    }

    fn number(&mut self, digits: &str) -> Eval<Expr> {
        match (digits.parse::<i64>(), digits) {
            (Ok(number), _) if i32::try_from(number).is_ok() => self.constant(Value::Int(number), oid::INT4),
            (Ok(number), _) => self.constant(Value::Int(number), oid::INT8),
            (_, digits) if let Some(number) = numeric::parse(digits) => {
                self.constant(Value::numeric(number), oid::NUMERIC)
            }
            _ => decline("a number with too many digits"),
        }
    }

    fn parameter(&mut self, parameter: usize) -> Eval<Expr> {
        let types = &mut self.statement.parameters;
        types.resize(types.len().max(parameter + 1), oid::UNKNOWN);
        let ty = Ty::from(types[parameter]);
        self.statement.reads.catalog |= ty.reads_catalog();
        if ty.oid != oid::UNKNOWN {
            return self.leaf(Op::Parameter(parameter), ty);
        }
        self.untyped.push(true);
        self.leaf(Op::Untyped(parameter, self.untyped.len() - 1), ty)
    }

    fn logic(&mut self, op: Op, terms: &'a [Tree]) -> Eval<Expr> {
        let terms = terms.iter().map(|term| self.boolean(term)).collect::<Eval<_>>()?;
        self.condition(op, terms)
    }

    fn null_test(&mut self, value: &'a Tree, negated: bool) -> Eval<Expr> {
        let value = self.expr(value)?;
        let base = functions::base_type(self.cx, value.ty.oid)?;
        let of_fields = base == oid::RECORD || self.cx.catalog.type_of(base)?.kind == b'c';
        // Postgres tests the fields of a written row one by one, rows among them included.
        if value.ty.fields.iter().flat_map(|fields| fields.iter()).any(|(_, ty)| ty.fields.is_some()) {
            return decline("a NULL test on nested rows");
        }
        self.condition(Op::IsNull { negated, of_fields }, vec![value])
    }

    fn case(&mut self, subject: Option<&'a Tree>, arms: &'a [(Tree, Tree)], otherwise: Option<&'a Tree>) -> Eval<Expr> {
        let subject = subject.map(|subject| self.expr(subject).and_then(|subject| self.typed(subject))).transpose()?;
        let (mut tests, mut results) = (Vec::new(), Vec::new());
        for (test, result) in arms {
            tests.push(match &subject {
                None => self.boolean(test)?,
                Some(subject) => {
                    let left = if subject.is_constant() {
                        subject.clone()
                    } else {
                        self.leaf(Op::Subject, subject.ty.clone())?
                    };
                    let right = self.expr(test)?;
                    self.comparison(
                        &Operator::plain("="),
                        Expr { collation: subject.collation.inherited(), ..left },
                        right,
                    )?
                }
            });
            results.push(self.expr(result)?);
        }
        // ELSE counts first in choosing the type.
        results.insert(0, self.expr(otherwise.unwrap_or(&Tree::Null))?);
        let (mut results, ty, type_mod) = self.unify(results)?;
        let collation = self.result_collation(ty.oid, Collation::of_all(&results)?)?;
        // Postgres puts the chosen arm in the CASE's place, and then sorts by that arm's collation.
        let is_unlike = |result: &Expr| !result.is_constant() && result.collation.oid() != collation.oid();
        if subject.iter().chain(&tests).any(Expr::may_fold) && results.iter().any(is_unlike) {
            return decline("a CASE that constants decide, between arms of different collations");
        }
        results.rotate_left(1);
        let args = subject.into_iter().chain(itertools::interleave(tests, results)).collect();
        Ok(Expr { type_mod, collation, ..self.node(Op::Case, args, ty)? })
    }

    /// COALESCE, or else GREATEST or LEAST.
    fn choice(&mut self, values: &'a [Tree], wanted: Option<Ordering>) -> Eval<Expr> {
        let values = self.exprs(values)?;
        let (values, ty, type_mod) = self.unify(values)?;
        let op = match wanted {
            None => Op::Coalesce,
            Some(wanted) => {
                let comparer = Comparer::new(self.cx, &ty, Collation::of_all(&values)?.oid())?;
                Op::Extreme(Key { column: 0, comparer, direction: Direction::default() }, wanted)
            }
        };
        Ok(Expr { type_mod, ..self.node(op, values, ty)? })
    }

    fn row(&mut self, fields: &'a [Tree]) -> Eval<Expr> {
        if fields.is_empty()
            || fields.len() > super::select::MAX_COLUMNS
            || fields.iter().any(|field| matches!(field, Tree::Star(_)))
        {
            return decline("a row constructor of this shape");
        }
        let values = self.exprs(fields)?;
        let fields = (1..).zip(&values).map(|(number, value)| (format!("f{number}"), value.ty.clone())).collect();
        self.node(Op::Row, values, Ty::record(oid::RECORD, fields)?)
    }

    fn array(&mut self, items: &'a [Tree]) -> Eval<Expr> {
        ensure(!items.is_empty(), "an empty array without a type")?;
        let items = self.exprs(items)?;
        let (items, element, type_mod) = self.unify(items)?;
        let ty = self.array_type(&element)?;
        Ok(Expr { type_mod, ..self.node(Op::Array, items, ty)? })
    }

    pub(super) fn array_type(&self, element: &Ty) -> Eval<Ty> {
        if functions::element_type(self.cx, element)?.is_some() {
            return decline("an array of several dimensions");
        }
        functions::array_type(self.cx, element)
    }

    fn subscript(&mut self, array: &'a Tree, op: Op, bounds: &[Option<&'a Tree>]) -> Eval<Expr> {
        if matches!(array, Tree::Element(..)) {
            return decline("an array of several dimensions");
        }
        let array = self.expr(array)?;
        let base = functions::base_type(self.cx, array.ty.oid)?;
        let Some(element) = functions::element_type(self.cx, &array.ty)?.filter(|_| base == array.ty.oid) else {
            return decline("a subscript on something other than an array");
        };
        let ty = if op == Op::Slice { functions::array_type(self.cx, &element)? } else { element };
        let type_mod = array.type_mod;
        let mut args = vec![array];
        for (bound, open) in bounds.iter().zip([i32::MIN, i32::MAX]) {
            args.push(match bound {
                Some(bound) => self.coerced(bound, oid::INT4)?,
                None => self.constant(Value::Int(open.into()), oid::INT4)?,
            });
        }
        Ok(Expr { type_mod, ..self.node(op, args, ty)? })
    }

    fn named_field(&mut self, record: &'a Tree, name: &str) -> Eval<Expr> {
        let record = self.expr(record)?;
        let fields = functions::fields_of(self.cx, &record.ty)?;
        let mut places = (0..fields.len()).filter(|&place| fields[place].0 == name);
        match (places.next(), places.next()) {
            (Some(place), None) => self.field(record, place),
            _ => decline(format!("no single field is named {name}")),
        }
    }

    pub(super) fn field(&mut self, mut record: Expr, place: usize) -> Eval<Expr> {
        if matches!(record.op, Op::WholeRow(_)) {
            return Ok(record.args.swap_remove(place));
        }
        let ty = functions::fields_of(self.cx, &record.ty)?[place].1.clone();
        // A record's type does not say which modifiers and collations its fields had.
        if record.ty.oid != oid::RECORD || matches!(ty.oid, oid::UNKNOWN | oid::VARCHAR | oid::BPCHAR | oid::NUMERIC) {
            return decline("a field whose exact type is not known");
        }
        let sets = &self.level().sets;
        let from_call = match record.op {
            Op::Column(slot) => !sets.calls.is_empty() && slot.range == sets.range,
            _ => matches!(record.op, Op::Call(_)),
        };
        let mut field = self.node(Op::Field(place), vec![record], ty)?;
        if !from_call && field.collation != Collation::None {
            field.collation = Collation::Conflict;
        }
        Ok(field)
    }

    pub(super) fn sublink(&mut self, op: Op, query: QueryId, ty: Ty) -> Eval<Expr> {
        let query = &self.statement.queries[query];
        Ok(Expr { uses: query.uses, partial: query.partial, ..self.leaf(op, ty)? })
    }

    fn exists(&mut self, query: &'a tree::Query) -> Eval<Expr> {
        let query = self.query(query, Role::Exists)?;
        self.sublink(Op::Exists(query), query, oid::BOOL.into())
    }

    fn one_column(&mut self, query: &'a tree::Query) -> Eval<(QueryId, Output)> {
        let query = self.query(query, Role::Plain)?;
        match &self.statement.queries[query].columns[..] {
            [column] => Ok((query, column.clone())),
            _ => invalid("a subquery must give one column"),
        }
    }

    fn scalar(&mut self, query: &'a tree::Query) -> Eval<Expr> {
        let (query, Output { ty, type_mod, collation, .. }) = self.one_column(query)?;
        let one_row = match &self.statement.queries[query].body {
            Body::Select(select) => select.group.as_ref().is_some_and(Vec::is_empty) && select.sets.calls.is_empty(),
            _ => false,
        };
        self.partials += usize::from(!one_row);
        let scalar = self.sublink(Op::Scalar(query), query, ty)?;
        let scalar = Expr { type_mod, collation: collation.inherited(), partial: scalar.partial || !one_row, ..scalar };
        if scalar.partial && scalar.uses.is_empty() {
            self.statement.scalars.push(scalar.clone());
        }
        Ok(scalar)
    }

    fn array_of(&mut self, query: &'a tree::Query) -> Eval<Expr> {
        let (query, Output { ty, type_mod, collation, .. }) = self.one_column(query)?;
        let ty = self.array_type(&ty)?;
        Ok(Expr { type_mod, collation: collation.inherited(), ..self.sublink(Op::ArrayOf(query), query, ty)? })
    }

    pub(super) fn among(&mut self, test: Expr, query: QueryId, range: usize, all: bool) -> Eval<Expr> {
        let among = self.sublink(Op::Among { query, range, all }, query, oid::BOOL.into())?;
        let uses = among.uses | (test.uses - Ranges::only(range));
        let alone = Expr { op: Op::ArrayOf(query), ..among.clone() };
        Ok(Expr { uses, partial: among.partial || test.partial, args: vec![test, alone], ..among })
    }
}
