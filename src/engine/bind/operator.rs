//! Operators, and the comparisons that are built from them (manual sections 9.2, 9.23 and 9.24).

use super::coerce::types_of;
use super::query::Role;
use super::scope::Range;
use super::{Binder, ensure, invalid};
use crate::catalog::Dialect;
use crate::engine::bound::{Expr, Op, Routine, Slot};
use crate::engine::functions::{self, Coercion, Resolved, Ty};
use crate::sql::gate::tree::{self, Expr as Tree, Operator};
use crate::types::{Eval, Value, decline, oid};

const EQUALS: Operator = Operator::plain("=");

impl<'a> Binder<'a> {
    fn resolve(&self, operator: &Operator, types: &[Ty]) -> Eval<Resolved> {
        functions::operator(self.cx, operator.qualified.then_some("pg_catalog"), &operator.name, types)
    }

    fn operands(&mut self, operator: &Operator, args: Vec<Expr>) -> Eval<(Box<Routine>, Vec<Expr>)> {
        let resolved = self.resolve(operator, &types_of(&args))?;
        self.routine(&operator.name, resolved, args)
    }

    fn apply(&mut self, operator: &Operator, args: Vec<Expr>) -> Eval<Expr> {
        let (routine, args) = self.operands(operator, args)?;
        self.invoke(routine, args)
    }

    pub(super) fn comparison(&mut self, operator: &Operator, left: Expr, right: Expr) -> Eval<Expr> {
        let test = self.apply(operator, vec![left, right])?;
        ensure(test.ty.oid == oid::BOOL, "a comparison that is not boolean").and(Ok(test))
    }

    pub(super) fn prefix(&mut self, operator: &Operator, value: &'a Tree) -> Eval<Expr> {
        let value = self.expr(value)?;
        self.apply(operator, vec![value])
    }

    pub(super) fn infix(&mut self, left: &'a Tree, operator: &Operator, right: &'a Tree) -> Eval<Expr> {
        match (left, right) {
            (Tree::Row(left), Tree::Row(right)) => {
                let (left, right) = (self.row_fields(left)?, self.row_fields(right)?);
                self.compare_rows(operator, left, right)
            }
            (Tree::Row(_), Tree::Scalar(_)) => decline("a row compared with a subquery"),
            // `WHERE 1 = 0` is how drivers ask for a table's columns, and means the same everywhere.
            (Tree::Number(left), Tree::Number(right)) if self.cx.catalog.dialect() != Dialect::Postgres => {
                match (left.parse::<i32>(), &*operator.name, right.parse::<i32>()) {
                    (Ok(left), name @ ("=" | "<>"), Ok(right)) => {
                        self.constant(Value::Bool((left == right) == (name == "=")), oid::BOOL)
                    }
                    _ => decline("the warehouse is not a known Postgres"),
                }
            }
            _ => {
                let args = vec![self.expr(left)?, self.expr(right)?];
                self.apply(operator, args)
            }
        }
    }

    fn row_fields(&mut self, fields: &'a [Tree]) -> Eval<Vec<Expr>> {
        if fields.iter().any(|field| matches!(field, Tree::Star(_))) {
            return decline("a row constructor of this shape");
        }
        self.exprs(fields)
    }

    fn compare_rows(&mut self, operator: &Operator, left: Vec<Expr>, right: Vec<Expr>) -> Eval<Expr> {
        /// An ordering of rows nests two levels for each field.
        const MAX_ORDERED_FIELDS: usize = 8;
        ensure(!left.is_empty() && left.len() == right.len(), "rows of different lengths are compared")?;
        let count = left.len();
        let mut pairs = left.into_iter().zip(right);
        let strictly = match &*operator.name {
            name if count == 1 || matches!(name, "=" | "<>") => {
                let tests = pairs.map(|(left, right)| self.comparison(operator, left, right)).collect::<Eval<_>>()?;
                return self.connect(if name == "=" { Op::And } else { Op::Or }, tests);
            }
            "<" | "<=" if count <= MAX_ORDERED_FIELDS => Operator::plain("<"),
            ">" | ">=" if count <= MAX_ORDERED_FIELDS => Operator::plain(">"),
            _ => return decline("this comparison of rows"),
        };
        let Some((left, right)) = pairs.next_back() else { return invalid("an empty row") };
        let mut rest = self.comparison(operator, left, right)?;
        for (left, right) in pairs.rev() {
            self.cx.budget.spend((left.size() + right.size()) * Expr::STEPS)?;
            let decided = self.comparison(&strictly, left.clone(), right.clone())?;
            let tied = self.comparison(&EQUALS, left, right)?;
            let later = self.condition(Op::And, vec![tied, rest])?;
            rest = self.condition(Op::Or, vec![decided, later])?;
        }
        Ok(rest)
    }

    /// AND or OR, of which one term needs none.
    fn connect(&mut self, op: Op, mut terms: Vec<Expr>) -> Eval<Expr> {
        if terms.len() == 1 { Ok(terms.remove(0)) } else { self.condition(op, terms) }
    }

    pub(super) fn between(&mut self, value: &'a Tree, low: &'a Tree, high: &'a Tree, negated: bool) -> Eval<Expr> {
        let (op, names) = if negated { (Op::Or, ["<", ">"]) } else { (Op::And, [">=", "<="]) };
        let tests = vec![
            self.infix(value, &Operator::plain(names[0]), low)?,
            self.infix(value, &Operator::plain(names[1]), high)?,
        ];
        self.condition(op, tests)
    }

    pub(super) fn is_distinct(&mut self, left: &'a Tree, right: &'a Tree) -> Eval<Expr> {
        match (left, right) {
            (value, Tree::Null) | (Tree::Null, value) => {
                let value = self.expr(value)?;
                self.condition(Op::IsNull { negated: true, of_fields: false }, vec![value])
            }
            (Tree::Row(left), Tree::Row(right)) => {
                ensure(!left.is_empty() && left.len() == right.len(), "rows of different lengths are compared")?;
                let pairs = self.row_fields(left)?.into_iter().zip(self.row_fields(right)?);
                let tests = pairs.map(|(left, right)| self.values_distinct(left, right)).collect::<Eval<_>>()?;
                self.connect(Op::Or, tests)
            }
            _ => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.values_distinct(left, right)
            }
        }
    }

    fn values_distinct(&mut self, left: Expr, right: Expr) -> Eval<Expr> {
        let (routine, args) = self.operands(&EQUALS, vec![left, right])?;
        self.condition(Op::IsDistinct(routine), args)
    }

    pub(super) fn null_if(&mut self, left: &'a Tree, right: &'a Tree) -> Eval<Expr> {
        let args = vec![self.expr(left)?, self.expr(right)?];
        let (routine, args) = self.operands(&EQUALS, args)?;
        let (ty, type_mod) = (args[0].ty.clone(), args[0].type_mod);
        Ok(Expr { type_mod, ..self.node(Op::NullIf(routine), args, ty)? })
    }

    /// As in Postgres, the items that read no column become one array if they have a common type.
    pub(super) fn in_list(&mut self, tree: &'a Tree, list: &'a [Tree], negated: bool) -> Eval<Expr> {
        let (op, operator) = if negated { (Op::And, Operator::plain("<>")) } else { (Op::Or, EQUALS) };
        if matches!(tree, Tree::Row(_)) {
            let tests = list.iter().map(|item| self.infix(tree, &operator, item)).collect::<Eval<_>>()?;
            return self.connect(op, tests);
        }
        let value = self.expr(tree)?;
        let (mut single, fixed): (Vec<_>, Vec<_>) =
            self.exprs(list)?.into_iter().partition(|item| self.is_local(item.uses));
        let types: Vec<Ty> = [&value].into_iter().chain(&fixed).map(|item| item.ty.clone()).collect();
        let common = (fixed.len() > 1).then(|| functions::common_type(self.cx, &types).ok()).flatten();
        let common = common.filter(|ty| ty.oid != oid::RECORD).and_then(|ty| Some((self.array_type(&ty).ok()?, ty)));

        let is_untyped = matches!(value.op, Op::Untyped(..));
        let (mut first, mut tests) = (Some(value), Vec::new());
        let mut value = |binder: &mut Self| match first.take() {
            Some(value) => Ok(value),
            None if is_untyped => decline("a parameter compared with several columns"),
            None => binder.expr(tree),
        };
        match common {
            None => single.extend(fixed),
            Some((array, element)) => {
                let items = fixed
                    .into_iter()
                    .map(|item| self.coerce(item, &element, Coercion::Implicit))
                    .collect::<Eval<_>>()?;
                let (value, array) = (value(self)?, self.node(Op::Array, items, array)?);
                tests.push(self.over_array(value, &operator, negated, array)?);
            }
        }
        for item in single {
            let value = value(self)?;
            tests.push(self.comparison(&operator, value, item)?);
        }
        self.connect(op, tests)
    }

    pub(super) fn quantified(
        &mut self,
        value: &'a Tree,
        operator: &Operator,
        all: bool,
        among: &'a Tree,
    ) -> Eval<Expr> {
        if let Tree::Scalar(query) = among {
            return self.over_query(value, operator, all, query);
        }
        let (value, array) = (self.expr(value)?, self.expr(among)?);
        self.over_array(value, operator, all, array)
    }

    fn over_array(&mut self, value: Expr, operator: &Operator, all: bool, array: Expr) -> Eval<Expr> {
        let element = match functions::element_type(self.cx, &array.ty)? {
            Some(element) => element,
            None if array.ty.oid == oid::UNKNOWN => array.ty.clone(),
            None => return invalid("ANY or ALL over something other than an array"),
        };
        let resolved = self.resolve(operator, &[value.ty.clone(), element.clone()])?;
        ensure(resolved.returns.oid == oid::BOOL, "a comparison that is not boolean")?;
        let wanted = &resolved.arguments[1];
        let array_type = if wanted.oid == element.oid { array.ty.clone() } else { self.array_type(wanted)? };
        let value = self.coerce(value, &resolved.arguments[0], Coercion::Implicit)?;
        let args = vec![value, self.coerce(array, &array_type, Coercion::Implicit)?];
        let routine = self.call_site(&operator.name, resolved, &args)?;
        self.condition(Op::Quantified(routine, all), args)
    }

    fn over_query(&mut self, value: &'a Tree, operator: &Operator, all: bool, query: &'a tree::Query) -> Eval<Expr> {
        let query = self.query(query, Role::Plain)?;
        let sets = self.level().sets.calls.len();
        let left = if let Tree::Row(fields) = value { self.row_fields(fields)? } else { vec![self.expr(value)?] };
        ensure(sets == self.level().sets.calls.len(), "a set-returning function is compared with a subquery")?;
        let range = self.add_range(Range::default())?;
        self.statement.queries[query].expose();
        let columns = self.statement.queries[query].columns.iter().enumerate();
        let right = columns.map(|(column, output)| output.at(Slot { range, column })).collect();
        let test = self.compare_rows(operator, left, right)?;
        if let Some(user) = &mut self.user {
            user.subquery_conditions.push(test.clone());
        }
        self.among(test, query, range, all)
    }
}
