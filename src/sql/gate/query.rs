//! Reads a query and its clauses.

use sqlparser::ast;

use super::tree::{Body, Cte, Direction, Expr, Query, Select, SetOperator, Sort};
use super::{Reader, names, require, unsupported};
use crate::types::Eval;

impl Reader<'_> {
    pub(super) fn query(&mut self, query: Box<ast::Query>) -> Eval<Query> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch: None,
            locks,
            for_clause: None,
            settings: None,
            format_clause: None,
            pipe_operators,
        } = *query
        else {
            return unsupported();
        };
        require(pipe_operators.is_empty() && locks.is_empty())?;
        // Clauses outside brackets join those inside, as in Postgres, and none may be given twice.
        let mut query = self.body(body)?;
        if let Some(ast::With { with_token: _, recursive, cte_tables }) = with {
            require(query.with.is_empty())?;
            query.recursive = recursive;
            for cte in cte_tables {
                query.with.push(self.cte(cte)?);
            }
        }
        if let Some(order) = order_by {
            let ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: None } = order else {
                return unsupported();
            };
            require(query.order.is_empty())?;
            query.order = self.sorts(keys)?;
        }
        if let Some(clause) = limit_clause {
            self.limits(clause, &mut query)?;
        }
        Ok(query)
    }

    fn cte(&mut self, cte: ast::Cte) -> Eval<Cte> {
        let ast::Cte { alias, query, from: None, materialized: _, closing_paren_token: _ } = cte else {
            return unsupported();
        };
        Ok(Cte { alias: names::alias(alias)?, query: self.deeper(|reader| reader.query(query))? })
    }

    fn limits(&mut self, clause: ast::LimitClause, query: &mut Query) -> Eval<()> {
        let ast::LimitClause::LimitOffset { limit, offset, limit_by } = clause else { return unsupported() };
        require(limit_by.is_empty())?;
        if let Some(limit) = limit {
            require(query.limit.is_none())?;
            query.limit = Some(Box::new(self.expr(limit)?));
        }
        if let Some(ast::Offset { value, rows }) = offset {
            let simple = matches!(value, ast::Expr::Value(_) | ast::Expr::Nested(_));
            require(query.offset.is_none() && (simple || rows == ast::OffsetRows::None))?;
            query.offset = Some(Box::new(self.expr(value)?));
        }
        Ok(())
    }

    fn body(&mut self, body: Box<ast::SetExpr>) -> Eval<Query> {
        self.deeper(|reader| match *body {
            ast::SetExpr::Query(query) => reader.query(query),
            ast::SetExpr::Select(select) => Ok(plain(Body::Select(reader.select(select)?))),
            ast::SetExpr::Values(ast::Values { explicit_row: false, value_keyword: false, rows }) => {
                let rows = rows.into_iter().map(|row| reader.exprs(row.content));
                Ok(plain(Body::Values(rows.collect::<Eval<_>>()?)))
            }
            ast::SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let (operator, all) = set_operator(op, set_quantifier)?;
                let (left, right) = (Box::new(reader.body(left)?), Box::new(reader.body(right)?));
                Ok(plain(Body::Set { operator, all, left, right }))
            }
            _ => unsupported(),
        })
    }

    fn select(&mut self, select: Box<ast::Select>) -> Eval<Box<Select>> {
        let ast::Select {
            select_token: _,
            optimizer_hints: _,
            distinct,
            select_modifiers: None,
            top: None,
            top_before_distinct: _,
            projection,
            exclude: None,
            into: None,
            from,
            lateral_views,
            prewhere: None,
            selection,
            connect_by,
            group_by: ast::GroupByExpr::Expressions(group, group_modifiers),
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify: None,
            window_before_qualify: _,
            value_table_mode: None,
            flavor: ast::SelectFlavor::Standard,
        } = *select
        else {
            return unsupported();
        };
        require(lateral_views.is_empty() && connect_by.is_empty() && group_modifiers.is_empty())?;
        require(cluster_by.is_empty() && distribute_by.is_empty() && sort_by.is_empty())?;

        let mut select = Box::new(Select::default());
        select.distinct_on = match distinct {
            None | Some(ast::Distinct::All) => None,
            Some(ast::Distinct::Distinct) => Some(Vec::new()),
            Some(ast::Distinct::On(keys)) if keys.is_empty() => return unsupported(),
            Some(ast::Distinct::On(keys)) => Some(self.exprs(keys)?),
        };
        require(select.distinct_on.is_none() || !projection.is_empty())?;
        select.targets = projection.into_iter().map(|item| self.target(item)).collect::<Eval<_>>()?;
        select.from = from.into_iter().map(|item| self.joined(item)).collect::<Eval<_>>()?;
        select.filter = selection.map(|filter| self.expr(filter)).transpose()?;
        for key in group {
            match key {
                ast::Expr::Tuple(keys) => select.group.extend(self.exprs(keys)?),
                key => select.group.push(self.expr(key)?),
            }
        }
        select.having = having.map(|having| self.expr(having)).transpose()?;
        for ast::NamedWindowDefinition(name, window) in named_window {
            let ast::NamedWindowExpr::WindowSpec(window) = window else { return unsupported() };
            select.windows.push((names::column(name)?, self.window(window)?));
        }
        Ok(select)
    }

    fn target(&mut self, item: ast::SelectItem) -> Eval<(Expr, Option<String>)> {
        use ast::SelectItemQualifiedWildcardKind as Qualifier;
        let (star, options) = match item {
            ast::SelectItem::UnnamedExpr(expr) => return Ok((self.expr(expr)?, None)),
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                return Ok((self.expr(expr)?, Some(self.target_label(alias)?)));
            }
            ast::SelectItem::Wildcard(options) => (Expr::Star(Vec::new()), options),
            ast::SelectItem::QualifiedWildcard(Qualifier::ObjectName(name), options) => {
                (Expr::Star(names::object(name)?), options)
            }
            ast::SelectItem::QualifiedWildcard(Qualifier::Expr(ast::Expr::Nested(row)), options) => {
                (Expr::Fields(self.boxed(row)?), options)
            }
            _ => return unsupported(),
        };
        require(options == ast::WildcardAdditionalOptions::default())?;
        Ok((star, None))
    }

    pub(super) fn sorts(&mut self, keys: Vec<ast::OrderByExpr>) -> Eval<Vec<Sort>> {
        let sort = |key| {
            let ast::OrderByExpr { expr, options: ast::OrderByOptions { sort, nulls_first }, with_fill: None } = key
            else {
                return unsupported();
            };
            let descending = match sort {
                None | Some(ast::OrderBySort::Asc) => false,
                Some(ast::OrderBySort::Desc) => true,
                Some(ast::OrderBySort::Using(_)) => return unsupported(),
            };
            let direction = Direction { descending, nulls_first: nulls_first.unwrap_or(descending) };
            Ok(Sort { expr: self.expr(expr)?, direction })
        };
        keys.into_iter().map(sort).collect()
    }
}

fn plain(body: Body) -> Query {
    Query { with: Vec::new(), recursive: false, body, order: Vec::new(), limit: None, offset: None }
}

fn set_operator(operator: ast::SetOperator, quantifier: ast::SetQuantifier) -> Eval<(SetOperator, bool)> {
    let operator = match operator {
        ast::SetOperator::Union => SetOperator::Union,
        ast::SetOperator::Intersect => SetOperator::Intersect,
        ast::SetOperator::Except => SetOperator::Except,
        ast::SetOperator::Minus => return unsupported(),
    };
    match quantifier {
        ast::SetQuantifier::All => Ok((operator, true)),
        ast::SetQuantifier::Distinct | ast::SetQuantifier::None => Ok((operator, false)),
        _ => unsupported(),
    }
}
