//! Reads expressions.

use sqlparser::ast::{self, AccessExpr, BinaryOperator, Expr as Parsed, Subscript, UnaryOperator};

use super::tree::{Expr, Operator};
use super::{Reader, call, names, require, tokens, unsupported};
use crate::types::Eval;

impl Reader<'_> {
    pub(super) fn exprs(&mut self, exprs: Vec<Parsed>) -> Eval<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn boxed(&mut self, expr: Box<Parsed>) -> Eval<Box<Expr>> {
        self.expr(*expr).map(Box::new)
    }

    /// Only picks the reader, so that the frames of a deep expression stay small.
    pub(super) fn expr(&mut self, expr: Parsed) -> Eval<Expr> {
        let read: fn(&mut Self, Parsed) -> Eval<Expr> = match (&expr, Level::of(&expr)) {
            (Parsed::BinaryOp { left: _, op: BinaryOperator::And | BinaryOperator::Or, right: _ }, _) => {
                Self::connective
            }
            (Parsed::BinaryOp { left: _, op: _, right: _ } | Parsed::UnaryOp { op: _, expr: _ }, _) => Self::operation,
            (_, Some(Level::Like)) => Self::predicate,
            (_, Some(Level::Distinct | Level::Test)) => Self::test,
            _ => Self::operand,
        };
        self.deeper(|reader| read(reader, expr))
    }

    fn operand(&mut self, expr: Parsed) -> Eval<Expr> {
        match expr {
            Parsed::Nested(inner) => self.expr(*inner),
            Parsed::Value(value) => literal(value.value),
            Parsed::Identifier(ident) => identifier(ident),
            Parsed::CompoundIdentifier(parts) => names::dotted(parts).map(Expr::Column),
            Parsed::CompoundFieldAccess { root, access_chain } => self.access(*root, access_chain),
            Parsed::Function(function) => self.function(function),
            Parsed::Subquery(query) => Ok(Expr::Scalar(Box::new(self.query(query)?))),
            Parsed::Tuple(fields) if fields.len() > 1 => self.exprs(fields).map(Expr::Row),
            Parsed::Array(ast::Array { elem, named: true }) => self.exprs(elem).map(Expr::Array),
            Parsed::Collate { expr, collation } => Ok(Expr::Collate(self.boxed(expr)?, names::object(collation)?)),
            Parsed::Cast { kind: ast::CastKind::Cast | ast::CastKind::DoubleColon, expr, data_type, format: None } => {
                Ok(Expr::Cast(self.boxed(expr)?, Box::new(self.type_name(data_type)?)))
            }
            Parsed::TypedString(ast::TypedString { data_type, value, uses_odbc_syntax: false }) => {
                let name = self.type_name(data_type)?;
                require(name.modifiers.is_empty())?;
                Ok(Expr::Cast(Box::new(literal(value.value)?), Box::new(name)))
            }
            Parsed::Case { case_token: _, end_token: _, operand, conditions, else_result } => {
                self.case(operand, conditions, else_result)
            }
            other => self.keyword_call(other),
        }
    }

    fn case(
        &mut self,
        subject: Option<Box<Parsed>>,
        arms: Vec<ast::CaseWhen>,
        otherwise: Option<Box<Parsed>>,
    ) -> Eval<Expr> {
        let subject = subject.map(|subject| self.boxed(subject)).transpose()?;
        let arm = |ast::CaseWhen { condition, result }| Ok((self.expr(condition)?, self.expr(result)?));
        let arms = arms.into_iter().map(arm).collect::<Eval<_>>()?;
        Ok(Expr::Case { subject, arms, otherwise: otherwise.map(|value| self.boxed(value)).transpose()? })
    }

    /// A run of ANDs or ORs becomes one list, however long.
    fn connective(&mut self, mut expr: Parsed) -> Eval<Expr> {
        let and = matches!(expr, Parsed::BinaryOp { left: _, op: BinaryOperator::And, right: _ });
        let connective = if and { BinaryOperator::And } else { BinaryOperator::Or };
        let mut terms = Vec::new();
        let first = loop {
            match expr {
                Parsed::BinaryOp { left, op, right } if op == connective => {
                    terms.push(self.expr(*right)?);
                    expr = *left;
                }
                first => break first,
            }
        };
        terms.push(self.expr(first)?);
        terms.reverse();
        Ok(if and { Expr::And(terms) } else { Expr::Or(terms) })
    }

    fn operation(&mut self, expr: Parsed) -> Eval<Expr> {
        let level = Level::of(&expr);
        match expr {
            Parsed::BinaryOp { left, op: BinaryOperator::Custom(name), right } if name == tokens::AT_TIME_ZONE => {
                Ok(call::built_in("timezone", self.exprs(vec![*right, *left])?))
            }
            Parsed::BinaryOp { left, op, right } => {
                let left = self.left_operand(left, level)?;
                self.infix(left, operator(op)?, right)
            }
            Parsed::UnaryOp { op, expr } => Ok(match (op, self.boxed(expr)?) {
                (UnaryOperator::Not, value) => Expr::Not(value),
                (UnaryOperator::Plus, value) => Expr::Prefix(Operator::plain("+"), value),
                (UnaryOperator::Minus, value) => match *value {
                    Expr::Number(digits) => {
                        Expr::Number(digits.strip_prefix('-').map_or_else(|| format!("-{digits}"), str::to_owned))
                    }
                    _ => Expr::Prefix(Operator::plain("-"), value),
                },
                _ => return unsupported(),
            }),
            _ => unsupported(),
        }
    }

    /// Postgres does not chain comparisons, as in `a < b < c`.
    fn left_operand(&mut self, left: Box<Parsed>, level: Option<Level>) -> Eval<Box<Expr>> {
        require(level.is_none() || Level::of(&left) != level)?;
        self.boxed(left)
    }

    fn infix(&mut self, value: Box<Expr>, operator: Operator, right: Box<Parsed>) -> Eval<Expr> {
        match *right {
            Parsed::Function(function) if is_quantifier(&function) => {
                let all = call::keyword(&function) == Some("all");
                Ok(Expr::Quantified { value, operator, all, among: Box::new(self.only_operand(function)?) })
            }
            _ => Ok(Expr::Infix(value, operator, self.boxed(right)?)),
        }
    }

    fn predicate(&mut self, expr: Parsed) -> Eval<Expr> {
        let level = Some(Level::Like);
        let (value, operators, negated, pattern, escape) = match expr {
            Parsed::Like { negated, any: false, expr, pattern, escape_char } => {
                (expr, ["~~", "!~~"], negated, pattern, escape_char)
            }
            Parsed::ILike { negated, any: false, expr, pattern, escape_char } => {
                (expr, ["~~*", "!~~*"], negated, pattern, escape_char)
            }
            Parsed::SimilarTo { negated, expr, pattern, escape_char } => {
                (expr, ["~", "!~"], negated, pattern, escape_char)
            }
            Parsed::Between { expr, negated, low, high } if is_restricted(&low) => {
                let value = self.left_operand(expr, level)?;
                return Ok(Expr::Between { value, low: self.boxed(low)?, high: self.boxed(high)?, negated });
            }
            Parsed::In { expr, target, negated, global: false } => {
                let value = self.left_operand(expr, level)?;
                return self.membership(value, target, negated);
            }
            _ => return unsupported(),
        };
        let (value, operator) = (self.left_operand(value, level)?, Operator::plain(operators[usize::from(negated)]));
        let translation = match (operators[0], &escape) {
            ("~", _) => "similar_to_escape",
            (_, Some(_)) => "like_escape",
            (_, None) => return self.infix(value, operator, pattern),
        };
        require(escape.as_deref().is_none_or(|escape| matches!(escape, Parsed::Value(_))))?;
        let arguments = self.exprs([pattern].into_iter().chain(escape).map(|argument| *argument).collect())?;
        Ok(Expr::Infix(value, operator, Box::new(call::built_in(translation, arguments))))
    }

    fn membership(&mut self, value: Box<Expr>, target: ast::InTarget, negated: bool) -> Eval<Expr> {
        let mut list = match target {
            ast::InTarget::List(list) if !list.is_empty() => self.exprs(list)?,
            ast::InTarget::Subquery(query) => vec![Expr::Scalar(Box::new(self.query(query)?))],
            _ => return unsupported(),
        };
        if !matches!(list[..], [Expr::Scalar(_)]) {
            return Ok(Expr::In { value, list, negated });
        }
        let among = Box::new(list.remove(0));
        Ok(negate(Expr::Quantified { value, operator: Operator::plain("="), all: false, among }, negated))
    }

    fn test(&mut self, expr: Parsed) -> Eval<Expr> {
        let mut tested = |value| self.left_operand(value, Some(Level::Distinct));
        let (value, truth, negated) = match expr {
            Parsed::IsNull(value) => return Ok(Expr::IsNull { value: tested(value)?, negated: false }),
            Parsed::IsNotNull(value) => return Ok(Expr::IsNull { value: tested(value)?, negated: true }),
            Parsed::IsDistinctFrom(a, b) => return Ok(Expr::IsDistinct(tested(a)?, self.boxed(b)?)),
            Parsed::IsNotDistinctFrom(a, b) => return Ok(negate(Expr::IsDistinct(tested(a)?, self.boxed(b)?), true)),
            Parsed::IsTrue(value) => (value, Some(true), false),
            Parsed::IsNotTrue(value) => (value, Some(true), true),
            Parsed::IsFalse(value) => (value, Some(false), false),
            Parsed::IsNotFalse(value) => (value, Some(false), true),
            Parsed::IsUnknown(value) => (value, None, false),
            Parsed::IsNotUnknown(value) => (value, None, true),
            _ => return unsupported(),
        };
        Ok(negate(Expr::Is(tested(value)?, truth), negated))
    }

    /// Only a column, a parameter or something in brackets takes a field or subscript.
    fn access(&mut self, root: Parsed, chain: Vec<AccessExpr>) -> Eval<Expr> {
        require(chain.len() <= 6)?;
        let mut chain = chain.into_iter().peekable();
        let mut value = match root {
            Parsed::Identifier(first) => {
                let mut parts = vec![first];
                while let Some(step) = chain.next_if(|step| matches!(step, AccessExpr::Dot(_))) {
                    let AccessExpr::Dot(Parsed::Identifier(part)) = step else { return unsupported() };
                    parts.push(part);
                }
                Expr::Column(names::dotted(parts)?)
            }
            Parsed::Value(ast::ValueWithSpan { value: value @ ast::Value::Placeholder(_), span: _ }) => literal(value)?,
            Parsed::Nested(_) | Parsed::Subquery(_) => self.expr(root)?,
            _ => return unsupported(),
        };
        while let Some(step) = chain.next() {
            let another = matches!((&step, chain.peek()), (AccessExpr::Subscript(_), Some(AccessExpr::Subscript(_))));
            require(!another)?;
            let mut bound = |bound: Option<Parsed>| bound.map(|bound| self.boxed(Box::new(bound))).transpose();
            value = match step {
                AccessExpr::Dot(Parsed::Identifier(field)) => Expr::Field(Box::new(value), names::label(field)?),
                AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, stride: None }) => {
                    Expr::Slice(Box::new(value), bound(lower_bound)?, bound(upper_bound)?)
                }
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    Expr::Element(Box::new(value), Box::new(self.expr(index)?))
                }
                _ => return unsupported(),
            };
        }
        Ok(value)
    }
}

/// The precedence levels that do not associate.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Comparison,
    Like,
    Distinct,
    /// IS NULL and the like, which may follow each other.
    Test,
}

impl Level {
    fn of(expr: &Parsed) -> Option<Self> {
        use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        Some(match expr {
            Parsed::BinaryOp { left: _, op: Eq | NotEq | Lt | Gt | LtEq | GtEq, right: _ } => Self::Comparison,
            Parsed::Like { .. } | Parsed::ILike { .. } | Parsed::SimilarTo { .. } => Self::Like,
            Parsed::Between { .. } | Parsed::In { .. } => Self::Like,
            Parsed::IsDistinctFrom(..) | Parsed::IsNotDistinctFrom(..) => Self::Distinct,
            Parsed::IsNull(_) | Parsed::IsTrue(_) | Parsed::IsFalse(_) | Parsed::IsUnknown(_) => Self::Test,
            Parsed::IsNotNull(_) | Parsed::IsNotTrue(_) | Parsed::IsNotFalse(_) | Parsed::IsNotUnknown(_) => Self::Test,
            _ => return None,
        })
    }
}

/// Whether it may stand unbracketed before the AND of BETWEEN, or in `position(a IN b)`.
pub fn is_restricted(expr: &Parsed) -> bool {
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        match expr {
            Parsed::Collate { .. } | Parsed::UnaryOp { op: UnaryOperator::Not, expr: _ } => return false,
            Parsed::Function(function) if is_quantifier(function) => return false,
            Parsed::BinaryOp { op: BinaryOperator::Custom(name), .. } if name == tokens::AT_TIME_ZONE => return false,
            Parsed::BinaryOp { left, op: _, right } => pending.extend([&**left, &**right]),
            Parsed::UnaryOp { op: _, expr } | Parsed::Cast { kind: ast::CastKind::DoubleColon, expr, .. } => {
                pending.push(expr)
            }
            _ => {}
        }
    }
    true
}

fn is_quantifier(function: &ast::Function) -> bool {
    matches!(call::keyword(function), Some("any" | "some" | "all"))
}

fn negate(expr: Expr, negated: bool) -> Expr {
    if negated { Expr::Not(Box::new(expr)) } else { expr }
}

fn identifier(ident: ast::Ident) -> Eval<Expr> {
    const SESSION: [(&str, &str); 6] = [
        ("current_user", "current_user"),
        ("current_role", "current_user"),
        ("user", "current_user"),
        ("session_user", "session_user"),
        ("current_catalog", "current_database"),
        ("current_schema", "current_schema"),
    ];
    match SESSION.iter().find(|(keyword, _)| names::bare(&ident) == Some(keyword)) {
        Some((keyword, function)) => Ok(Expr::Session(keyword, function)),
        None => Ok(Expr::Column(vec![names::column(ident)?])),
    }
}

fn literal(value: ast::Value) -> Eval<Expr> {
    Ok(match value {
        ast::Value::Null => Expr::Null,
        ast::Value::Boolean(value) => Expr::Bool(value),
        ast::Value::Number(digits, false) => Expr::Number(digits),
        ast::Value::SingleQuotedString(text) => Expr::String(text),
        ast::Value::Placeholder(name) => match name.strip_prefix('$').map(str::parse::<u16>) {
            Some(Ok(number @ 1..)) => Expr::Parameter(usize::from(number) - 1),
            _ => return unsupported(),
        },
        _ => return unsupported(),
    })
}

fn operator(operator: BinaryOperator) -> Eval<Operator> {
    Ok(Operator::plain(match operator {
        BinaryOperator::Eq => "=",
        BinaryOperator::NotEq => "<>",
        BinaryOperator::Lt => "<",
        BinaryOperator::Gt => ">",
        BinaryOperator::LtEq => "<=",
        BinaryOperator::GtEq => ">=",
        BinaryOperator::Plus => "+",
        BinaryOperator::Minus => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Modulo => "%",
        BinaryOperator::BitwiseXor => "^",
        BinaryOperator::Custom(name) => {
            return Ok(match name.strip_prefix(tokens::QUALIFIED) {
                Some(name) => Operator { qualified: true, name: name.to_owned().into() },
                None => Operator { qualified: false, name: name.into() },
            });
        }
        _ => return unsupported(),
    }))
}
