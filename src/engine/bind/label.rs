//! The name that a result column gets without an alias.

use crate::sql::gate::tree::{Body, Expr, Query};
use crate::types::{Eval, decline};

const NAMELESS: &str = "?column?";

enum Label<'a> {
    None,
    /// A type's name or `case`, which gives way to an enclosing one.
    Weak(&'a str),
    Strong(&'a str),
}

pub fn of(expr: &Expr, version: u32) -> Eval<&str> {
    Ok(match figure(expr, version)? {
        Label::None => NAMELESS,
        Label::Weak(name) | Label::Strong(name) => name,
    })
}

fn figure<'a>(expr: &'a Expr, version: u32) -> Eval<Label<'a>> {
    let last = |name: &'a [String]| name.last().map_or(NAMELESS, String::as_str);
    let unless_strong = |inner, name| {
        Ok(if let strong @ Label::Strong(_) = figure(inner, version)? { strong } else { Label::Weak(name) })
    };
    Ok(Label::Strong(match expr {
        Expr::Column(name) | Expr::Star(name) => last(name),
        Expr::Call(call) => last(&call.name),
        Expr::Field(_, name) => name,
        Expr::Session(keyword, _) => keyword,
        Expr::Element(inner, _) | Expr::Slice(inner, ..) | Expr::Collate(inner, _) => return figure(inner, version),
        Expr::Cast(inner, ty) => return unless_strong(inner, last(&ty.name)),
        Expr::Case { otherwise: Some(inner), .. } => return unless_strong(inner, "case"),
        Expr::Case { otherwise: None, .. } => return Ok(Label::Weak("case")),
        // TRUE and FALSE used to be casts of strings.
        Expr::Bool(_) if version < 150_000 => return Ok(Label::Weak("bool")),
        Expr::Coalesce(_) => "coalesce",
        Expr::NullIf(..) => "nullif",
        Expr::Greatest(_) => "greatest",
        Expr::Least(_) => "least",
        Expr::Row(_) => "row",
        Expr::Array(_) | Expr::ArrayOf(_) => "array",
        Expr::Exists(_) => "exists",
        Expr::Scalar(query) => first_column(query, version)?,
        _ => return Ok(Label::None),
    }))
}

fn first_column(query: &Query, version: u32) -> Eval<&str> {
    match &query.body {
        Body::Values(_) => Ok("column1"),
        Body::Set { left, .. } => first_column(left, version),
        Body::Select(select) => match select.targets.first() {
            None | Some((Expr::Star(_) | Expr::Fields(_), _)) => decline("a column named after a subquery's *"),
            Some((_, Some(alias))) => Ok(alias),
            Some((expr, None)) => of(expr, version),
        },
    }
}
