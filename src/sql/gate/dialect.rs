//! Teaches sqlparser Postgres' precedence (manual section 4.1.6) and its calls with keywords inside.

use std::cell::Cell;

use sqlparser::ast::{DataType, DateTimeField, Expr, ExtractSyntax, Ident, ObjectName, TrimWhereField, TypedString};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::{keywords, tokens};

const OR: u8 = 1;
const AND: u8 = 2;
const NOT: u8 = 3;
const IS: u8 = 4;
const COMPARISON: u8 = 5;
const LIKE: u8 = 6;
const OTHER: u8 = 7;
const SUM: u8 = 8;
const PRODUCT: u8 = 9;
const POWER: u8 = 10;
const AT: u8 = 11;
const COLLATE: u8 = 12;
const SIGN: u8 = 13;
const CAST: u8 = 14;

type Parsed<T> = Result<T, ParserError>;

#[derive(Debug)]
pub struct Strict {
    /// Operands left to read. sqlparser backtracks over brackets, at worst exponentially.
    fuel: Cell<usize>,
}

impl Strict {
    pub fn new(tokens: usize) -> Self {
        Self { fuel: Cell::new(4 * tokens) }
    }
}

impl Dialect for Strict {
    fn is_identifier_start(&self, _: char) -> bool {
        false
    }

    fn is_identifier_part(&self, _: char) -> bool {
        false
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed<Expr>> {
        let Some(fuel) = self.fuel.get().checked_sub(1) else { return Some(Err(ParserError::RecursionLimitExceeded)) };
        self.fuel.set(fuel);
        let [first, second] = parser.peek_tokens_ref();
        let word = match &first.token {
            Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_) => {
                return Some(parser.parse_value().map(Expr::Value));
            }
            Token::LParen if matches!(&second.token, Token::Word(word) if word.keyword == Keyword::VALUES) => {
                return Some(subquery(parser));
            }
            Token::Word(word) if word.keyword == Keyword::NoKeyword => word,
            _ => return None,
        };
        let bare = word.quote_style.is_none() && parser.get_current_token().token != Token::Period;
        let read = match (&second.token, word.value.as_str()) {
            (Token::LParen, "substring") if bare => substring,
            (Token::LParen, "trim") if bare => trim,
            (Token::LParen, "position") if bare => position,
            (Token::LParen, "overlay") if bare => overlay,
            (Token::LParen, "extract") if bare => extract,
            (Token::LParen, _) => return Some(call(parser)),
            (Token::SingleQuotedString(_), _) => return Some(typed_string(parser)),
            _ => return Some(parser.parse_identifier().map(Expr::Identifier)),
        };
        parser.advance_token();
        parser.advance_token();
        Some(read(parser).and_then(|expr| parser.expect_token(&Token::RParen).and(Ok(expr))))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Parsed<u8>> {
        use Keyword as K;
        let keyword = |token: &Token| if let Token::Word(word) = token { word.keyword } else { K::NoKeyword };
        let negatable = |token| matches!(keyword(token), K::IN | K::BETWEEN | K::LIKE | K::ILIKE | K::SIMILAR);
        let token = &parser.peek_token_ref().token;
        Some(Ok(match (token, keyword(token)) {
            (_, K::OR) => OR,
            (_, K::AND) => AND,
            (_, K::IS) => IS,
            (_, K::COLLATE) => COLLATE,
            (_, K::NOT) if negatable(&parser.peek_nth_token_ref(1).token) => LIKE,
            _ if negatable(token) => LIKE,
            (Token::Eq | Token::Neq | Token::Lt | Token::Gt | Token::LtEq | Token::GtEq, _) => COMPARISON,
            (Token::CustomBinaryOperator(name), _) if name == tokens::AT_TIME_ZONE => AT,
            (Token::CustomBinaryOperator(_), _) => OTHER,
            (Token::Plus | Token::Minus, _) => SUM,
            (Token::Mul | Token::Div | Token::Mod, _) => PRODUCT,
            (Token::Caret, _) => POWER,
            (Token::DoubleColon, _) => CAST,
            _ => 0,
        }))
    }

    /// Asked only for how far an operand reaches.
    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::MulDivModOp => SIGN,
            Precedence::UnaryNot => NOT,
            Precedence::Colon => 0,
            _ => LIKE,
        }
    }

    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        keywords::may_alias(*keyword)
    }

    fn is_table_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        keywords::may_alias(*keyword)
    }

    fn supports_cte_materialization(&self) -> bool {
        true
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_empty_projections(&self) -> bool {
        true
    }

    fn supports_select_expr_star(&self) -> bool {
        true
    }

    fn supports_subquery_as_function_arg(&self) -> bool {
        true
    }

    fn supports_array_typedef_with_brackets(&self) -> bool {
        true
    }

    fn supports_left_associative_joins_without_parens(&self) -> bool {
        false
    }
}

fn call(parser: &mut Parser) -> Parsed<Expr> {
    let name = parser.parse_identifier()?;
    parser.parse_function(ObjectName::from(name))
}

fn subquery(parser: &mut Parser) -> Parsed<Expr> {
    parser.expect_token(&Token::LParen)?;
    let query = parser.parse_query()?;
    parser.expect_token(&Token::RParen).and(Ok(Expr::Subquery(query)))
}

fn typed_string(parser: &mut Parser) -> Parsed<Expr> {
    let name: Ident = parser.parse_identifier()?;
    let data_type = DataType::Custom(ObjectName::from(name), Vec::new());
    Ok(Expr::TypedString(TypedString { data_type, value: parser.parse_value()?, uses_odbc_syntax: false }))
}

fn operand(parser: &mut Parser) -> Parsed<Box<Expr>> {
    parser.parse_expr().map(Box::new)
}

fn after_keyword(parser: &mut Parser, keyword: Keyword) -> Parsed<Option<Box<Expr>>> {
    parser.parse_keyword(keyword).then(|| operand(parser)).transpose()
}

fn after_comma(parser: &mut Parser) -> Parsed<Option<Box<Expr>>> {
    parser.consume_token(&Token::Comma).then(|| operand(parser)).transpose()
}

fn substring(parser: &mut Parser) -> Parsed<Expr> {
    let expr = operand(parser)?;
    let (substring_from, substring_for) = match after_comma(parser)? {
        Some(start) => (Some(start), after_comma(parser)?),
        None => (after_keyword(parser, Keyword::FROM)?, after_keyword(parser, Keyword::FOR)?),
    };
    Ok(Expr::Substring { expr, substring_from, substring_for, special: false, shorthand: false })
}

fn trim(parser: &mut Parser) -> Parsed<Expr> {
    let side = match parser.parse_one_of_keywords(&[Keyword::BOTH, Keyword::LEADING, Keyword::TRAILING]) {
        Some(Keyword::LEADING) => TrimWhereField::Leading,
        Some(Keyword::TRAILING) => TrimWhereField::Trailing,
        _ => TrimWhereField::Both,
    };
    let from_first = parser.parse_keyword(Keyword::FROM);
    let first = operand(parser)?;
    let (expr, trim_what) = if !from_first && parser.parse_keyword(Keyword::FROM) {
        (operand(parser)?, Some(first))
    } else {
        (first, after_comma(parser)?)
    };
    Ok(Expr::Trim { trim_where: Some(side), trim_what, expr, trim_characters: None })
}

fn position(parser: &mut Parser) -> Parsed<Expr> {
    let expr = Box::new(parser.parse_subexpr(LIKE)?);
    parser.expect_keyword_is(Keyword::IN)?;
    Ok(Expr::Position { expr, r#in: Box::new(parser.parse_subexpr(LIKE)?) })
}

fn extract(parser: &mut Parser) -> Parsed<Expr> {
    let field = DateTimeField::Custom(parser.parse_identifier()?);
    parser.expect_keyword_is(Keyword::FROM)?;
    Ok(Expr::Extract { field, syntax: ExtractSyntax::From, expr: operand(parser)? })
}

fn overlay(parser: &mut Parser) -> Parsed<Expr> {
    let expr = operand(parser)?;
    parser.expect_keyword_is(Keyword::PLACING)?;
    let overlay_what = operand(parser)?;
    parser.expect_keyword_is(Keyword::FROM)?;
    let overlay_from = operand(parser)?;
    Ok(Expr::Overlay { expr, overlay_what, overlay_from, overlay_for: after_keyword(parser, Keyword::FOR)? })
}
