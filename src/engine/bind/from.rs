//! The relations, subqueries and functions of FROM (manual section 7.2.1).

use itertools::Itertools;

use super::query::{Role, rename};
use super::scope::{Handle, Item, Range};
use super::{Binder, ensure, invalid, split_name};
use crate::catalog::Found;
use crate::engine::TOOLS_SCHEMA;
use crate::engine::bound::{
    Callee, Collation, Expr, Fold, From, Op, Output, Producer, Ranges, Scan, Slot, Source, Stored,
};
use crate::engine::functions::Body;
use crate::sql::gate::tree::{self, Alias};
use crate::types::{Eval, Keeping, Oid, decline, oid};
use crate::wire::Field;

/// An item of FROM before it has a range and an alias.
struct Entry<'a> {
    name: Option<&'a str>,
    source: Source,
    range: Range,
    uses: Ranges,
}

impl<'a> Binder<'a> {
    pub(super) fn sources(&mut self, items: &'a [tree::From]) -> Eval<Vec<From>> {
        let from = items.iter().map(|item| self.source(item)).collect::<Eval<_>>()?;
        self.check_names(0).and(Ok(from))
    }

    /// Of the level's items from this place on.
    pub(super) fn check_names(&mut self, first: usize) -> Eval<()> {
        let items = &self.level().items[first..];
        let clash = items.iter().filter_map(|item| item.name).array_combinations().any(|[a, b]| a == b);
        ensure(!clash, "two entries of FROM have one name")
    }

    /// Adds what it makes visible to the level's items.
    pub(super) fn source(&mut self, item: &'a tree::From) -> Eval<From> {
        let (entry, alias) = match item {
            tree::From::Join(join) => return self.join(join),
            tree::From::Relation { name, alias } => (self.relation(name), alias),
            tree::From::Query { query, lateral, alias } => (self.derived(query, *lateral), alias),
            tree::From::Function { call, ordinality, alias } => {
                (self.functions(call, *ordinality, alias.as_ref()), alias)
            }
        };
        self.add_entry(entry?, alias.as_ref())
    }

    fn add_entry(&mut self, entry: Entry<'a>, alias: Option<&'a Alias>) -> Eval<From> {
        let Entry { name, source, mut range, uses } = entry;
        let renamed = alias.map_or(&[][..], |alias| &alias.columns);
        rename(&mut range.columns, renamed)?;
        let (relation, width) = (range.relation, range.columns.len());
        let has_row = match &source {
            Source::Stored(_) => renamed.is_empty(),
            Source::Functions { .. } => width > 1,
            Source::Query(_) | Source::Working(_) => true,
        };
        let range = self.add_range(range)?;
        self.level().items.push(Item {
            name: alias.map(|alias| alias.name.as_str()).or(name),
            relation: relation.filter(|_| alias.is_none()),
            row: has_row.then_some(range),
            columns: (0..width).map(|column| Handle::Slot(Slot { range, column })).collect(),
            exposed: true,
        });
        Ok(From::Scan(Scan { range, source, uses }))
    }

    fn relation(&mut self, written: &'a [String]) -> Eval<Entry<'a>> {
        let (schema, name) = split_name(self.cx, written)?;
        let entry = |source, columns, relation, uses| Entry {
            name: Some(name),
            source,
            range: Range { columns, relation },
            uses,
        };
        if schema.is_none()
            && let Some((source, columns, uses)) = self.cte(name)?
        {
            return Ok(entry(source, columns, None, uses));
        }
        if let Some(signature) = self.signature(written)? {
            if signature.parameters.is_some() {
                return decline(format!("{TOOLS_SCHEMA}.{name} is a function, and needs brackets"));
            }
            let source =
                Source::Functions { calls: vec![self.tool_call(name, signature, Vec::new())], ordinality: false };
            return Ok(entry(source, self.tool_columns(signature)?, None, Ranges::NONE));
        }
        self.statement.reads.catalog = true;
        let source = Source::Stored(self.statement.tables.len());
        let (relation, columns) = match self.cx.catalog.find(self.cx.settings, schema, name)? {
            Found::User(relation) => (relation.oid, self.user_relation(relation)?),
            Found::System(relation) => (relation, self.system_relation(relation)?),
        };
        Ok(entry(source, columns, Some(relation), Ranges::NONE))
    }

    fn system_relation(&mut self, relation: Oid) -> Eval<Vec<Output>> {
        let table = self.cx.catalog.rows(self.cx.settings, relation)?;
        // Where no column is exact, neither is the set of rows.
        self.statement.reads.estimates |= table.columns.iter().all(|column| column.keeping != Keeping::Exact);
        self.statement.tables.push(Stored::System(relation));
        Ok(table
            .columns
            .iter()
            .map(|column| stored(&column.field, column.declared_type, column.collation, column.keeping))
            .collect())
    }

    fn derived(&mut self, query: &'a tree::Query, lateral: bool) -> Eval<Entry<'a>> {
        let hidden = if lateral { Vec::new() } else { std::mem::take(&mut self.level().items) };
        let id = self.query(query, Role::Plain)?;
        self.level().items.extend(hidden);
        let query = &mut self.statement.queries[id];
        if !query.uses.is_empty() {
            query.expose();
        }
        let range = Range { columns: query.columns.clone(), relation: None };
        Ok(Entry { name: None, source: Source::Query(id), range, uses: query.uses })
    }

    fn functions(&mut self, call: &'a tree::Call, ordinality: bool, alias: Option<&Alias>) -> Eval<Entry<'a>> {
        let (mut calls, mut columns) = (Vec::new(), Vec::new());
        if let Some((producer, signature)) = self.tool(call)? {
            calls.push(producer);
            columns = self.tool_columns(signature)?;
        } else if call.name == ["unnest"] && call.arguments.len() > 1 {
            for array in self.exprs(&call.arguments)? {
                calls.push(self.table_function(call, vec![array], None, &mut columns)?);
            }
        } else {
            let args = self.exprs(&call.arguments)?;
            calls.push(self.table_function(call, args, alias, &mut columns)?);
        }
        if ordinality {
            columns.push(Output::of("ordinality".to_owned(), &self.leaf(Op::Row, oid::INT8.into())?));
        }
        let uses = Ranges::used_by(calls.iter().flat_map(|call| &call.args));
        let (name, range) = (call.name.last().map(String::as_str), Range { columns, relation: None });
        Ok(Entry { name, source: Source::Functions { calls, ordinality }, range, uses })
    }

    fn table_function(
        &mut self,
        call: &tree::Call,
        args: Vec<Expr>,
        alias: Option<&Alias>,
        columns: &mut Vec<Output>,
    ) -> Eval<Producer> {
        let (routine, args) = self.resolve_call(call, args)?;
        if matches!(routine.resolved.body, Body::Aggregate(_) | Body::Window) {
            return invalid("an aggregate in FROM");
        }
        let returns = &routine.resolved.returns;
        let spread = match &returns.fields {
            Some(fields) if args.iter().all(|arg| arg.ty.fields.is_none()) => {
                for (name, ty) in fields.iter() {
                    columns.push(Output::of(name.clone(), &self.leaf(Op::Row, ty.clone())?));
                }
                Some(fields.len())
            }
            _ if matches!(self.cx.catalog.base_type(returns.oid, -1)?.0.kind, b'c' | b'p') => {
                return decline("a function in FROM whose columns are not known");
            }
            _ => {
                let name =
                    routine.resolved.output_name.as_ref().or(alias.map(|alias| &alias.name)).unwrap_or(&routine.name);
                columns.push(Output { name: name.clone(), ..self.result_of(&routine, &args)? });
                None
            }
        };
        Ok(Producer { callee: Callee::Function(routine), args, spread })
    }
}

/// The modifier in a domain's field is the domain's own, which the column does not repeat.
pub fn stored(field: &Field, declared_type: Oid, collation: Oid, keeping: Keeping) -> Output {
    Output {
        name: field.name.clone(),
        ty: declared_type.into(),
        type_mod: if declared_type == field.type_oid { field.type_mod } else { -1 },
        collation: Collation::implicit(collation),
        origin: (field.table, field.column),
        keeping,
        fold: Fold::No,
    }
}
