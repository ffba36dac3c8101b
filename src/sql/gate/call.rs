//! Reads calls, the constructs that look like calls, and windows.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArguments, WindowFrameBound};

use super::tree::{Call, Expr, Frame, FrameUnit, Over, TypeName, Window};
use super::{Reader, names, require, unsupported};
use crate::types::Eval;

/// None of them is a keyword that EXTRACT refuses.
const DATE_FIELDS: &[&str] =
    &["year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "hour", "minute", "second", "epoch"];

pub fn built_in(name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::Call(Box::new(Call { name: names::built_in(name), arguments, ..Call::default() }))
}

/// The unquoted, unqualified name of a call.
pub fn keyword(function: &ast::Function) -> Option<&str> {
    match &function.name.0[..] {
        [only] => names::bare(only.as_ident()?),
        _ => None,
    }
}

impl Reader<'_> {
    pub(super) fn function(&mut self, function: ast::Function) -> Eval<Expr> {
        let construct: fn(Vec<Expr>) -> Option<Expr> = match keyword(&function) {
            Some("row") => |fields| Some(Expr::Row(fields)),
            Some("coalesce") => |values| (!values.is_empty()).then_some(Expr::Coalesce(values)),
            Some("greatest") => |values| (!values.is_empty()).then_some(Expr::Greatest(values)),
            Some("least") => |values| (!values.is_empty()).then_some(Expr::Least(values)),
            Some("nullif") => {
                |values| <[Expr; 2]>::try_from(values).ok().map(|[a, b]| Expr::NullIf(a.into(), b.into()))
            }
            Some(word @ ("exists" | "array")) => {
                let wrap = if word == "exists" { Expr::Exists } else { Expr::ArrayOf };
                let Expr::Scalar(query) = self.only_operand(function)? else { return unsupported() };
                return Ok(wrap(query));
            }
            _ => {
                let (name, mut call) = self.call(function)?;
                call.name = names::routine(names::parts(name)?)?;
                return Ok(Expr::Call(call));
            }
        };
        construct(self.operands(function)?).map_or_else(unsupported, Ok)
    }

    /// What EXISTS, ARRAY, ANY or ALL encloses. A query comes back as an [`Expr::Scalar`].
    pub(super) fn only_operand(&mut self, function: ast::Function) -> Eval<Expr> {
        if !matches!(function.args, FunctionArguments::Subquery(_)) {
            return <[Expr; 1]>::try_from(self.operands(function)?).map_or_else(|_| unsupported(), |[only]| Ok(only));
        }
        let FunctionArguments::Subquery(query) = function.args else { return unsupported() };
        Ok(Expr::Scalar(Box::new(self.query(query)?)))
    }

    fn operands(&mut self, function: ast::Function) -> Eval<Vec<Expr>> {
        require(matches!(&function.args, FunctionArguments::List(list) if list.duplicate_treatment.is_none()))?;
        let (_, call) = self.call(function)?;
        require(call.is_plain() && call.named.is_empty())?;
        Ok(call.arguments)
    }

    fn call(&mut self, function: ast::Function) -> Eval<(ast::ObjectName, Box<Call>)> {
        let ast::Function {
            name,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args: FunctionArguments::List(ast::FunctionArgumentList { duplicate_treatment, args, clauses }),
            within_group,
            filter,
            null_treatment: None,
            over,
        } = function
        else {
            return unsupported();
        };
        require(within_group.is_empty())?;
        let mut call = Box::new(Call::default());
        call.distinct = duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        if matches!(args[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]) {
            require(duplicate_treatment.is_none() && clauses.is_empty())?;
            call.star = true;
        } else {
            self.arguments(args, &mut call)?;
        }
        for clause in clauses {
            let ast::FunctionArgumentClause::OrderBy(keys) = clause else { return unsupported() };
            call.order = self.sorts(keys)?;
        }
        call.filter = filter.map(|filter| self.expr(*filter)).transpose()?;
        call.over = match over {
            None => None,
            Some(ast::WindowType::NamedWindow(name)) => Some(Over::Named(names::column(name)?)),
            Some(ast::WindowType::WindowSpec(window)) => Some(Over::Window(Box::new(self.window(window)?))),
        };
        Ok((name, call))
    }

    pub(super) fn arguments(&mut self, arguments: Vec<FunctionArg>, call: &mut Call) -> Eval<()> {
        for argument in arguments {
            match argument {
                FunctionArg::Named {
                    name,
                    arg: FunctionArgExpr::Expr(value),
                    operator: ast::FunctionArgOperator::RightArrow,
                } => {
                    call.named.push((names::label(name)?, self.expr(value)?));
                }
                _ if !call.named.is_empty() => return unsupported(),
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => call.arguments.push(self.expr(value)?),
                FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(name)) => {
                    call.arguments.push(Expr::Star(names::object(name)?));
                }
                _ => return unsupported(),
            }
        }
        Ok(())
    }

    /// The calls with keywords between their arguments (manual table 9.9 and section 9.9.1).
    pub(super) fn keyword_call(&mut self, expr: ast::Expr) -> Eval<Expr> {
        let (name, arguments) = match expr {
            ast::Expr::Substring {
                expr,
                substring_from: None,
                substring_for: Some(length),
                special: _,
                shorthand: _,
            } => {
                let int4 = TypeName { name: names::built_in("int4"), modifiers: Vec::new(), array: false };
                let length = Expr::Cast(self.boxed(length)?, Box::new(int4));
                return Ok(built_in("substring", vec![self.expr(*expr)?, Expr::Number("1".to_owned()), length]));
            }
            ast::Expr::Substring { expr, substring_from, substring_for, special: _, shorthand: _ } => {
                ("substring", vec![Some(expr), substring_from, substring_for])
            }
            ast::Expr::Trim { trim_where, trim_what, expr, trim_characters: None } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "btrim",
                };
                (name, vec![Some(expr), trim_what])
            }
            ast::Expr::Position { expr, r#in } => {
                require(super::expression::is_restricted(&expr) && super::expression::is_restricted(&r#in))?;
                ("position", vec![Some(r#in), Some(expr)])
            }
            ast::Expr::Extract { field: ast::DateTimeField::Custom(field), syntax: _, expr } => {
                require(DATE_FIELDS.contains(&field.value.as_str()))?;
                let name = if self.version >= 140_000 { "extract" } else { "date_part" };
                return Ok(built_in(name, vec![Expr::String(field.value), self.expr(*expr)?]));
            }
            ast::Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                ("overlay", vec![Some(expr), Some(overlay_what), Some(overlay_from), overlay_for])
            }
            _ => return unsupported(),
        };
        let arguments = arguments.into_iter().flatten().map(|argument| self.expr(*argument));
        Ok(built_in(name, arguments.collect::<Eval<_>>()?))
    }

    pub(super) fn window(&mut self, window: ast::WindowSpec) -> Eval<Window> {
        let ast::WindowSpec { window_name, partition_by, order_by, window_frame } = window;
        Ok(Window {
            base: window_name.map(names::column).transpose()?,
            partition: self.exprs(partition_by)?,
            order: self.sorts(order_by)?,
            frame: window_frame.map(|frame| self.frame(frame)).transpose()?,
        })
    }

    fn frame(&mut self, frame: ast::WindowFrame) -> Eval<Frame> {
        let ast::WindowFrame { units, start_bound, end_bound } = frame;
        let unit = match units {
            ast::WindowFrameUnits::Rows => FrameUnit::Rows,
            ast::WindowFrameUnits::Range => FrameUnit::Range,
            ast::WindowFrameUnits::Groups => FrameUnit::Groups,
        };
        let (start_side, start) = self.frame_bound(unit, start_bound)?;
        let (end_side, end) = self.frame_bound(unit, end_bound.unwrap_or(WindowFrameBound::CurrentRow))?;
        require(start_side <= end_side && (start.is_some() || start_side < 0) && (end.is_some() || end_side > 0))?;
        Ok(Frame { unit, start, end })
    }

    /// Which side of the current row the bound is on, as a sign, and how far.
    fn frame_bound(&mut self, unit: FrameUnit, bound: WindowFrameBound) -> Eval<(i32, Option<i32>)> {
        let (side, distance) = match bound {
            WindowFrameBound::CurrentRow => return Ok((0, Some(0))),
            WindowFrameBound::Preceding(distance) => (-1, distance),
            WindowFrameBound::Following(distance) => (1, distance),
        };
        match distance.map(|distance| self.expr(*distance)).transpose()? {
            None => Ok((side, None)),
            Some(Expr::Number(digits)) if unit != FrameUnit::Range => digits
                .parse::<u16>()
                .map_or_else(|_| unsupported(), |distance| Ok((side, Some(side * i32::from(distance))))),
            Some(_) => unsupported(),
        }
    }
}
