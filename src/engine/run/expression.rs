//! Computes an expression for the current rows.

use std::cmp::Ordering;
use std::rc::Rc;
use std::slice::from_ref;

use foldhash::HashSet;

use super::{Cursor, Kept, Row, Run};
use crate::engine::bound::{Expr, Key, Op, QueryId, Routine, Slot};
use crate::engine::functions::{Comparer, charge_for_reading};
use crate::engine::plan::Equality;
use crate::types::{Eval, Value, decline};

/// Fewer rows than this are searched one by one.
const WORTH_HASHING: usize = 4;
/// The same, for the items of an array.
const LONG_LIST: usize = 16;

/// The rows of an `IN (query)`, hashed.
pub struct Members<'a> {
    version: u64,
    equalities: Vec<Equality<'a>>,
    keys: HashSet<Vec<Value>>,
    has_null: bool,
}

/// The state of an ANY, ALL, AND or OR, which one term can decide.
struct Verdict {
    decisive: bool,
    value: Value,
}

impl Verdict {
    fn new(all: bool) -> Self {
        Self { decisive: !all, value: Value::Bool(all) }
    }

    /// Returns whether that settles it.
    fn add(&mut self, term: Value) -> Eval<bool> {
        let decides = !term.is_null() && term.try_bool()? == self.decisive;
        if decides || term.is_null() {
            self.value = term;
        }
        Ok(decides)
    }
}

impl<'a> Run<'a> {
    pub(super) fn holds(&mut self, test: &'a Expr) -> Eval<bool> {
        match self.value(test)? {
            Value::Null => Ok(false),
            value => value.try_bool(),
        }
    }

    pub(super) fn row(&mut self, exprs: &'a [Expr]) -> Eval<Row> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.value(expr)?);
        }
        Ok(values.into())
    }

    /// The value of a column or a constant, without a copy.
    #[inline]
    fn at_hand<'v>(&'v self, expr: &'v Expr) -> Option<&'v Value> {
        match expr.op {
            Op::Column(slot) => Some(self.cell(slot)),
            Op::Relabel => self.at_hand(&expr.args[0]),
            _ => self.inputs.get(expr),
        }
    }

    #[inline]
    pub(super) fn value(&mut self, expr: &'a Expr) -> Eval<Value> {
        match self.at_hand(expr) {
            Some(value) => Ok(value.clone()),
            None => self.operation(expr),
        }
    }

    fn operation(&mut self, expr: &'a Expr) -> Eval<Value> {
        let args = &expr.args[..];
        self.cx.budget.spend(1 + args.len() / 4)?;
        match &expr.op {
            Op::Const(_) | Op::Parameter(_) | Op::Untyped(..) | Op::Hoisted(_) | Op::Column(_) => {
                decline("a value is missing")
            }
            Op::Rank(slot) => Ok(self.rank(*slot)),
            Op::WholeRow(range) | Op::TableOid(range) if matches!(self.cursors[*range], Cursor::Null) => {
                Ok(Value::Null)
            }
            Op::WholeRow(_) | Op::Row => self.list(args).map(|fields| Value::Record(fields.into())),
            Op::Array => self.list(args).map(Value::array),
            Op::Subject => Ok(self.subject.clone()),
            Op::Relabel | Op::TableOid(_) => self.value(&args[0]),
            Op::Call(routine) => self.call(routine, args),
            Op::Quantified(routine, all) => self.quantified(routine, *all, args),
            Op::IsDistinct(_) | Op::NullIf(_) => self.null_aware(&expr.op, args),
            Op::And | Op::Or => self.connective(expr.op == Op::And, args),
            Op::Not | Op::Is(_) | Op::IsNull { .. } | Op::Field(_) => unary(&expr.op, self.value(&args[0])?),
            Op::Case => self.case(args),
            Op::Coalesce => args
                .iter()
                .map(|arg| self.value(arg))
                .find(|value| value != &Ok(Value::Null))
                .unwrap_or(Ok(Value::Null)),
            Op::Extreme(key, wanted) => self.extreme(key, *wanted, args),
            Op::Element => subscript(&self.list(args)?),
            Op::Slice => self.slice(args),
            Op::Scalar(query) => self.scalar(*query),
            Op::Exists(query) => self.rows(*query, Some(1)).map(|kept| Value::Bool(!kept.rows.is_empty())),
            Op::ArrayOf(query) => self.array_of(*query),
            Op::Among { query, range, all } => self.among(*query, *range, *all, &args[0]),
        }
    }

    fn list(&mut self, exprs: &'a [Expr]) -> Eval<Vec<Value>> {
        self.cx.budget.spend(exprs.len())?;
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    fn slice(&mut self, args: &'a [Expr]) -> Eval<Value> {
        let args = self.list(args)?;
        self.cx.budget.spend(args[0].as_items().map_or(0, <[Value]>::len))?;
        subscript(&args)
    }

    fn rank(&self, slot: Slot) -> Value {
        match (&self.cursors[slot.range], self.cell(slot)) {
            (Cursor::Stored(table, row), value) if !value.is_null() && table.columns[slot.column].cells.is_sorted() => {
                Value::Int(table.columns[slot.column].cells.codes()[*row as usize].into())
            }
            (_, value) => value.clone(),
        }
    }

    fn call(&mut self, routine: &Routine, args: &'a [Expr]) -> Eval<Value> {
        match args {
            [only] => {
                let args = [self.value(only)?];
                routine.resolved.call(self.cx, routine.collation, &args)
            }
            [left, right] => match (self.at_hand(left), self.at_hand(right)) {
                (Some(left), Some(right)) => self.binary(routine, left, right),
                _ => {
                    let args = [self.value(left)?, self.value(right)?];
                    routine.resolved.call(self.cx, routine.collation, &args)
                }
            },
            _ => {
                let args = self.list(args)?;
                routine.resolved.call(self.cx, routine.collation, &args)
            }
        }
    }

    #[inline]
    fn binary(&self, routine: &Routine, left: &Value, right: &Value) -> Eval<Value> {
        match (left, right) {
            (Value::Int(_), Value::Int(_)) | (Value::Text(_), Value::Text(_))
                if routine.equality.as_ref().is_some_and(Comparer::key_is_identity) =>
            {
                charge_for_reading(self.cx, from_ref(left))?;
                Ok(Value::Bool(left == right))
            }
            _ => routine.resolved.call(self.cx, routine.collation, &[left.clone(), right.clone()]),
        }
    }

    fn quantified(&mut self, routine: &Routine, all: bool, args: &'a [Expr]) -> Eval<Value> {
        let (value, array) = (self.value(&args[0])?, self.value(&args[1])?);
        if array.is_null() {
            return Ok(Value::Null);
        }
        let (items, mut verdict) = (&array.try_array()?.items, Verdict::new(all));
        let is_keyed = matches!(value, Value::Int(_) | Value::Text(_))
            && routine.equality.as_ref().is_some_and(Comparer::key_is_identity);
        if !all && is_keyed && items.len() >= LONG_LIST && args[1].is_constant() {
            let hashed = if self.lists.contains_key(&items.as_ptr()) { &[] } else { &items[..] };
            charge_for_reading(self.cx, hashed)?;
            charge_for_reading(self.cx, from_ref(&value))?;
            let list = self.lists.entry(items.as_ptr()).or_insert_with(|| items.iter().cloned().collect());
            let found = list.contains(&value);
            return Ok(if !found && list.contains(&Value::Null) { Value::Null } else { Value::Bool(found) });
        }
        self.cx.budget.spend(items.len() / 2)?;
        for item in items {
            if verdict.add(self.binary(routine, &value, item)?)? {
                break;
            }
        }
        Ok(verdict.value)
    }

    fn null_aware(&mut self, op: &Op, args: &'a [Expr]) -> Eval<Value> {
        let (left, right) = (self.value(&args[0])?, self.value(&args[1])?);
        let same = match op {
            Op::IsDistinct(equals) | Op::NullIf(equals) if !left.is_null() && !right.is_null() => {
                self.binary(equals, &left, &right)?.try_bool()?
            }
            _ => left.is_null() && right.is_null(),
        };
        Ok(match op {
            Op::NullIf(_) if same => Value::Null,
            Op::NullIf(_) => left,
            _ => Value::Bool(!same),
        })
    }

    fn connective(&mut self, all: bool, terms: &'a [Expr]) -> Eval<Value> {
        let mut verdict = Verdict::new(all);
        for term in terms {
            if verdict.add(self.value(term)?)? {
                break;
            }
        }
        Ok(verdict.value)
    }

    fn case(&mut self, args: &'a [Expr]) -> Eval<Value> {
        let (subject, arms) = args.split_at(1 - args.len() % 2);
        let subject = subject.first().map(|subject| self.value(subject)).transpose()?;
        for arm in arms.as_chunks::<2>().0 {
            if let Some(subject) = &subject {
                self.subject = subject.clone();
            }
            if self.holds(&arm[0])? {
                return self.value(&arm[1]);
            }
        }
        self.value(&arms[arms.len() - 1])
    }

    fn extreme(&mut self, key: &Key, wanted: Ordering, args: &'a [Expr]) -> Eval<Value> {
        let mut best = Value::Null;
        for value in self.list(args)?.into_iter().filter(|value| !value.is_null()) {
            if best.is_null() || key.comparer.compare(self.cx, &value, &best)? == wanted {
                best = value;
            }
        }
        Ok(best)
    }

    fn scalar(&mut self, query: QueryId) -> Eval<Value> {
        match &self.rows(query, Some(2))?.rows[..] {
            [] => Ok(Value::Null),
            [row] => Ok(row[0].clone()),
            _ => decline("a subquery gives more than one row"),
        }
    }

    fn array_of(&mut self, query: QueryId) -> Eval<Value> {
        let rows = self.rows(query, None)?.rows;
        self.cx.budget.spend(rows.len())?;
        Ok(Value::array(rows.iter().map(|row| row[0].clone()).collect()))
    }

    fn among(&mut self, query: QueryId, range: usize, all: bool, test: &'a Expr) -> Eval<Value> {
        let kept = self.rows(query, None)?;
        // Postgres may compute the left side before it finds that there are no rows.
        if kept.rows.is_empty() && test.partial {
            self.point(range, Cursor::Null);
            self.value(test)?;
        }
        if !all
            && kept.rows.len() >= WORTH_HASHING
            && let Some(members) = self.members(&kept, range, test)?
        {
            match self.key(&members.equalities, |equality| equality.outer)? {
                Some(key) if members.keys.contains(&key) => return Ok(Value::Bool(true)),
                Some(_) if !members.has_null => return Ok(Value::Bool(false)),
                _ if members.equalities.len() == 1 => return Ok(Value::Null),
                _ => {}
            }
        }
        let mut verdict = Verdict::new(all);
        for row in kept.rows.iter() {
            self.point(range, Cursor::Computed(row.clone()));
            if verdict.add(self.value(test)?)? {
                break;
            }
        }
        Ok(verdict.value)
    }

    /// `None` unless the test is made of equalities.
    fn members(&mut self, kept: &Kept, range: usize, test: &'a Expr) -> Eval<Option<Rc<Members<'a>>>> {
        if let Some(members) = self.members.get(&range).filter(|members| members.version == kept.version) {
            return Ok(Some(members.clone()));
        }
        let tests = if test.op == Op::And { &test.args[..] } else { from_ref(test) };
        let Some(equalities) = tests.iter().map(|test| Equality::of(test, range)).collect() else { return Ok(None) };
        let mut members = Members { version: kept.version, equalities, keys: HashSet::default(), has_null: false };
        self.cx.budget.spend(kept.rows.len() * (3 + tests.len()))?;
        for row in kept.rows.iter() {
            self.point(range, Cursor::Computed(row.clone()));
            match self.key(&members.equalities, |equality| equality.inner)? {
                Some(key) => _ = members.keys.insert(key),
                None => members.has_null = true,
            }
        }
        let members = Rc::new(members);
        self.members.insert(range, members.clone());
        Ok(Some(members))
    }
}

fn unary(op: &Op, value: Value) -> Eval<Value> {
    Ok(match *op {
        Op::IsNull { negated, of_fields: true } if !value.is_null() => {
            Value::Bool(value.try_record()?.iter().all(|field| field.is_null() != negated))
        }
        Op::IsNull { negated, .. } => Value::Bool(value.is_null() != negated),
        Op::Is(truth) => Value::Bool(truth == if value.is_null() { None } else { Some(value.try_bool()?) }),
        _ if value.is_null() => Value::Null,
        Op::Field(place) => {
            value.try_record()?.get(place).cloned().map_or_else(|| decline("a record of another shape"), Ok)?
        }
        _ => Value::Bool(!value.try_bool()?),
    })
}

/// An array and one subscript, or the two bounds of a slice.
fn subscript(args: &[Value]) -> Eval<Value> {
    if args.iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    let array = args[0].try_array()?;
    let place = |subscript: &Value| subscript.try_int().map(|subscript| subscript - i64::from(array.lower_bound));
    let Some(last) = args.get(2) else {
        let item = usize::try_from(place(&args[1])?).ok().and_then(|place| array.items.get(place));
        return Ok(item.cloned().unwrap_or(Value::Null));
    };
    let within = |place: i64| place.clamp(0, array.items.len() as i64) as usize;
    let slice = array.items.get(within(place(&args[1])?)..within(place(last)? + 1)).unwrap_or_default();
    // In binary, Postgres would still flag the slice as holding NULLs.
    if !slice.is_empty() && !slice.contains(&Value::Null) && array.items.contains(&Value::Null) {
        return decline("a slice that leaves out an array's NULLs");
    }
    Ok(Value::array(slice.to_vec()))
}
