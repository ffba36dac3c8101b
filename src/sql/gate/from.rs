//! Reads the items of FROM.

use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::tree::{Alias, Call, Condition, From, Join, JoinKind};
use super::{Reader, names, require, unsupported};
use crate::types::Eval;

impl Reader<'_> {
    pub(super) fn joined(&mut self, item: ast::TableWithJoins) -> Eval<From> {
        let ast::TableWithJoins { relation, joins } = item;
        let mut left = self.deeper(|reader| reader.factor(relation))?;
        for join in joins {
            let ast::Join { relation, global: false, join_operator } = join else { return unsupported() };
            let right = self.deeper(|reader| reader.factor(relation))?;
            let (kind, condition) = self.join_operator(join_operator)?;
            left = From::Join(Box::new(Join { kind, left, right, condition, alias: None }));
        }
        Ok(left)
    }

    fn join_operator(&mut self, operator: JoinOperator) -> Eval<(JoinKind, Condition)> {
        let (kind, constraint) = match operator {
            JoinOperator::CrossJoin(JoinConstraint::None) => {
                return Ok((JoinKind::Inner, Condition::Using(Vec::new())));
            }
            JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) => (JoinKind::Inner, constraint),
            JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) => (JoinKind::Left, constraint),
            JoinOperator::Right(constraint) | JoinOperator::RightOuter(constraint) => (JoinKind::Right, constraint),
            JoinOperator::FullOuter(constraint) => (JoinKind::Full, constraint),
            _ => return unsupported(),
        };
        let column = |name| match <[String; 1]>::try_from(names::object(name)?) {
            Ok([name]) => Ok(name),
            Err(_) => unsupported(),
        };
        let condition = match constraint {
            JoinConstraint::On(condition) => Condition::On(self.expr(condition)?),
            JoinConstraint::Using(names) => Condition::Using(names.into_iter().map(column).collect::<Eval<_>>()?),
            JoinConstraint::Natural => Condition::Natural,
            JoinConstraint::UsingAlias(_, _) | JoinConstraint::None => return unsupported(),
        };
        Ok((kind, condition))
    }

    fn factor(&mut self, factor: TableFactor) -> Eval<From> {
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version: None,
                with_ordinality,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } => {
                require(with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty())?;
                match args {
                    None if !with_ordinality => {
                        Ok(From::Relation { name: names::object(name)?, alias: optional(alias)? })
                    }
                    Some(ast::TableFunctionArgs { args, settings: None }) => {
                        self.table_function(name, args, with_ordinality, alias)
                    }
                    _ => unsupported(),
                }
            }
            TableFactor::Function { lateral: _, name, args, with_ordinality, alias } => {
                self.table_function(name, args, with_ordinality, alias)
            }
            TableFactor::Derived { lateral, subquery, alias, sample: None } => {
                require(alias.is_some() || self.version >= 160_000)?;
                Ok(From::Query { query: Box::new(self.query(subquery)?), lateral, alias: optional(alias)? })
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                match (self.joined(*table_with_joins)?, optional(alias)?) {
                    (From::Join(mut join), alias) if join.alias.is_none() => {
                        require(alias.as_ref().is_none_or(|alias| alias.columns.is_empty()))?;
                        join.alias = alias.map(|alias| alias.name);
                        Ok(From::Join(join))
                    }
                    _ => unsupported(),
                }
            }
            _ => unsupported(),
        }
    }

    fn table_function(
        &mut self,
        name: ast::ObjectName,
        arguments: Vec<ast::FunctionArg>,
        ordinality: bool,
        alias: Option<ast::TableAlias>,
    ) -> Eval<From> {
        let mut call = Box::new(Call { name: names::routine(names::parts(name)?)?, ..Call::default() });
        self.arguments(arguments, &mut call)?;
        Ok(From::Function { call, ordinality, alias: optional(alias)? })
    }
}

fn optional(alias: Option<ast::TableAlias>) -> Eval<Option<Alias>> {
    alias.map(names::alias).transpose()
}
