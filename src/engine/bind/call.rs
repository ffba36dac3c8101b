//! Calls of functions and of the `scout` tools.

use super::coerce::types_of;
use super::scope::{Allowed, Level, Range};
use super::{Binder, ensure, invalid, split_name};
use crate::engine::bound::{Callee, Collation, Computed, Expr, Op, Output, Producer, Ranges, Routine, Slot};
use crate::engine::functions::{self, Body, Coercion, Comparer, Resolved, Ty};
use crate::engine::{Signature, TOOLS_SCHEMA, ToolParameter};
use crate::sql::gate::tree;
use crate::types::{Eval, Value, decline, oid};

impl<'a> Binder<'a> {
    /// Coerces the arguments to what was resolved.
    pub(super) fn routine(
        &mut self,
        name: &str,
        resolved: Resolved,
        args: Vec<Expr>,
    ) -> Eval<(Box<Routine>, Vec<Expr>)> {
        let coerced =
            args.into_iter().zip(&resolved.arguments).map(|(arg, ty)| self.coerce(arg, ty, Coercion::Implicit));
        let args = coerced.collect::<Eval<Vec<_>>>()?;
        Ok((self.call_site(name, resolved, &args)?, args))
    }

    pub(super) fn call_site(&mut self, name: &str, resolved: Resolved, args: &[Expr]) -> Eval<Box<Routine>> {
        self.add_reads(resolved.reads);
        self.statement.calls_functions = true;
        let collation = Collation::of_all(args)?.oid();
        let keyed = resolved.is_equality && resolved.arguments.iter().all(|ty| ty.fields.is_none());
        let equality = keyed.then(|| Comparer::for_equality(self.cx, &resolved.arguments[0], collation).ok()).flatten();
        Ok(Box::new(Routine { name: name.to_owned(), resolved, collation, equality }))
    }

    pub(super) fn invoke(&mut self, routine: Box<Routine>, args: Vec<Expr>) -> Eval<Expr> {
        let ty = routine.resolved.returns.clone();
        self.node(Op::Call(routine), args, ty)
    }

    pub(super) fn session_value(&mut self, function: &str) -> Eval<Expr> {
        let resolved = functions::function(self.cx, Some("pg_catalog"), function, &[])?;
        let routine = self.call_site(function, resolved, &[])?;
        self.invoke(routine, Vec::new())
    }

    pub(super) fn resolve_call(&mut self, call: &tree::Call, args: Vec<Expr>) -> Eval<(Box<Routine>, Vec<Expr>)> {
        if !call.named.is_empty() {
            return decline("named arguments");
        }
        let (schema, name) = split_name(self.cx, &call.name)?;
        let resolved = functions::function(self.cx, schema, name, &types_of(&args))?;
        self.routine(name, resolved, args)
    }

    pub(super) fn call(&mut self, call: &'a tree::Call) -> Eval<Expr> {
        if let Some((producer, signature)) = self.tool(call)? {
            let columns = self.tool_columns(signature)?;
            let fields = columns.iter().map(|column| (column.name.clone(), column.ty.clone())).collect();
            let record = self.leaf(Op::Row, Ty::record(oid::RECORD, fields)?)?;
            let result =
                <[Output; 1]>::try_from(columns).map_or_else(|_| Output::of(String::new(), &record), |[only]| only);
            return self.set_call(Producer { spread: None, ..producer }, &result);
        }
        let args = self.exprs(&call.arguments)?;
        let written = if call.order.is_empty() { Vec::new() } else { args.clone() };
        let (routine, args) = self.resolve_call(call, args)?;
        match routine.resolved.body {
            Body::Aggregate(_) | Body::Window => self.aggregate_call(call, routine, args, &written),
            _ if !call.is_plain() => invalid("a plain function is called as an aggregate"),
            Body::Scalar(_) => self.invoke(routine, args),
            Body::Set(_) => {
                let result = self.result_of(&routine, &args)?;
                self.set_call(Producer { callee: Callee::Function(routine), args, spread: None }, &result)
            }
        }
    }

    pub(super) fn result_of(&self, routine: &Routine, args: &[Expr]) -> Eval<Output> {
        let result = self.leaf(Op::Row, routine.resolved.returns.clone())?;
        let collation = self.result_collation(result.ty.oid, Collation::of_all(args)?)?;
        Ok(Output { collation, ..Output::of(routine.name.clone(), &result) })
    }

    fn set_call(&mut self, producer: Producer, result: &Output) -> Eval<Expr> {
        ensure(self.level().allowed == Allowed::Sets, "a set-returning function is not allowed here")?;
        if Ranges::used_by(&producer.args).meets(self.level().sets.ranges()) {
            return decline("a set-returning function of another");
        }
        self.computed(|level| &mut level.sets, producer, result)
    }

    /// Adds a call to one of the query's computed ranges, and reads its result.
    pub(super) fn computed<T: PartialEq>(
        &mut self,
        pick: for<'l> fn(&'l mut Level<'a>) -> &'l mut Computed<T>,
        call: T,
        result: &Output,
    ) -> Eval<Expr> {
        if pick(self.level()).calls.is_empty() {
            pick(self.level()).range = self.add_range(Range::default())?;
        }
        let budget = self.cx.budget;
        let Computed { range, calls } = pick(self.level());
        budget.spend(calls.len())?;
        let column = calls.iter().position(|other| *other == call).unwrap_or_else(|| {
            calls.push(call);
            calls.len() - 1
        });
        Ok(Expr { collation: result.collation, ..result.at(Slot { range: *range, column }) })
    }

    /// The tool of that name, unless the warehouse has a relation of its own there.
    pub(super) fn signature(&self, name: &[String]) -> Eval<Option<&'static Signature>> {
        match name {
            [schema, name]
                if schema == TOOLS_SCHEMA && self.cx.catalog.find(self.cx.settings, Some(schema), name).is_err() =>
            {
                self.cx
                    .tools
                    .signature(name)
                    .map_or_else(|| decline(format!("there is no tool named {name}")), |tool| Ok(Some(tool)))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn tool(&mut self, call: &'a tree::Call) -> Eval<Option<(Producer, &'static Signature)>> {
        let Some(signature) = self.signature(&call.name)? else { return Ok(None) };
        let name = &call.name[1];
        let Some(parameters) = signature.parameters.filter(|_| call.is_plain()) else {
            return decline(format!("write SELECT * FROM {TOOLS_SCHEMA}.{name}"));
        };
        let usage = || {
            let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
            decline(format!("{TOOLS_SCHEMA}.{name} takes ({})", names.join(", ")))
        };
        let mut written: Vec<Option<&tree::Expr>> = call.arguments.iter().map(Some).collect();
        if written.len() > parameters.len() && !signature.variadic {
            return usage();
        }
        written.resize(written.len().max(parameters.len()), None);
        for (name, value) in &call.named {
            match parameters.iter().position(|parameter| parameter.name == name) {
                Some(place) if written[place].is_none() => written[place] = Some(value),
                _ => return usage(),
            }
        }
        let mut args = Vec::with_capacity(written.len());
        for (place, value) in written.into_iter().enumerate() {
            let &ToolParameter { type_oid, default, .. } = &parameters[place.min(parameters.len() - 1)];
            let value = match (value, default) {
                (Some(value), _) => self.expr(value)?,
                (None, Some(default)) => self.constant(Value::text(default), oid::UNKNOWN)?,
                (None, None) => return usage(),
            };
            args.push(self.coerce(value, &type_oid.into(), Coercion::Assignment)?);
        }
        if signature.writes && !args.iter().all(Expr::is_constant) {
            return decline(format!("the arguments of {TOOLS_SCHEMA}.{name} must be constants or parameters"));
        }
        Ok(Some((self.tool_call(name, signature, args), signature)))
    }

    pub(super) fn tool_call(&mut self, name: &str, signature: &Signature, args: Vec<Expr>) -> Producer {
        self.statement.reads.tools = true;
        self.statement.writes |= signature.writes;
        Producer {
            callee: Callee::Tool(name.to_owned()),
            args,
            spread: Some(signature.columns.len()).filter(|&count| count > 1),
        }
    }

    /// Their text sorts by bytes, which needs no word from the warehouse.
    pub(super) fn tool_columns(&self, signature: &Signature) -> Eval<Vec<Output>> {
        let column = |&(name, type_oid): &(&str, _)| {
            let collation = self.result_collation(type_oid, Collation::Implicit(oid::C_COLLATION))?;
            Ok(Output { collation, ..Output::of(name.to_owned(), &self.constant(Value::Null, type_oid)?) })
        };
        signature.columns.iter().map(column).collect()
    }
}

impl<T> Computed<T> {
    pub(super) fn ranges(&self) -> Ranges {
        if self.calls.is_empty() { Ranges::NONE } else { Ranges::only(self.range) }
    }
}
