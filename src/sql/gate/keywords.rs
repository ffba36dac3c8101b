//! Where Postgres lets a keyword be a name (manual appendix C), and which keywords sqlparser sees.

use sqlparser::keywords::Keyword;

/// As of the newest version, which reserves the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Free,
    /// May name a column or table, but not a function or type.
    ColumnName,
    /// May name a function or type, but not a column or table.
    FunctionName,
    Reserved,
}

#[rustfmt::skip]
pub fn class(word: &str) -> Class {
    match word {
        "all" | "analyse" | "analyze" | "and" | "any" | "array" | "as" | "asc" | "asymmetric" | "both" | "case"
        | "cast" | "check" | "collate" | "column" | "constraint" | "create" | "current_catalog" | "current_date"
        | "current_role" | "current_time" | "current_timestamp" | "current_user" | "default" | "deferrable" | "desc"
        | "distinct" | "do" | "else" | "end" | "except" | "false" | "fetch" | "for" | "foreign" | "from" | "grant"
        | "group" | "having" | "in" | "initially" | "intersect" | "into" | "lateral" | "leading" | "limit"
        | "localtime" | "localtimestamp" | "not" | "null" | "offset" | "on" | "only" | "or" | "order" | "placing"
        | "primary" | "references" | "returning" | "select" | "session_user" | "some" | "symmetric" | "system_user"
        | "table" | "then" | "to" | "trailing" | "true" | "union" | "unique" | "user" | "using" | "variadic" | "when"
        | "where" | "window" | "with" => Class::Reserved,
        "authorization" | "binary" | "collation" | "concurrently" | "cross" | "current_schema" | "freeze" | "full"
        | "ilike" | "inner" | "is" | "isnull" | "join" | "left" | "like" | "natural" | "notnull" | "outer"
        | "overlaps" | "right" | "similar" | "tablesample" | "verbose" => Class::FunctionName,
        "between" | "bigint" | "bit" | "boolean" | "char" | "character" | "coalesce" | "dec" | "decimal" | "exists"
        | "extract" | "float" | "greatest" | "grouping" | "inout" | "int" | "integer" | "interval" | "json"
        | "json_array" | "json_arrayagg" | "json_exists" | "json_object" | "json_objectagg" | "json_query"
        | "json_scalar" | "json_serialize" | "json_table" | "json_value" | "least" | "merge_action" | "national"
        | "nchar" | "none" | "normalize" | "nullif" | "numeric" | "out" | "overlay" | "position" | "precision"
        | "real" | "row" | "setof" | "smallint" | "substring" | "time" | "timestamp" | "treat" | "trim" | "values"
        | "varchar" | "xmlattributes" | "xmlconcat" | "xmlelement" | "xmlexists" | "xmlforest" | "xmlnamespaces"
        | "xmlparse" | "xmlpi" | "xmlroot" | "xmlserialize" | "xmltable" => Class::ColumnName,
        _ => Class::Free,
    }
}

/// Words that may name a column, yet label one only after AS.
#[rustfmt::skip]
pub fn needs_as(word: &str) -> bool {
    matches!(word, "char" | "character" | "day" | "filter" | "hour" | "minute" | "month" | "over" | "precision"
        | "second" | "varying" | "within" | "without" | "year")
}

/// Every other word reaches sqlparser as a plain name, which shuts out other dialects' syntax.
#[rustfmt::skip]
pub fn shown(word: &str) -> Keyword {
    use Keyword::*;
    match word {
        "all" => ALL, "and" => AND, "array" => ARRAY, "as" => AS, "asc" => ASC, "between" => BETWEEN, "both" => BOTH,
        "by" => BY, "case" => CASE, "cast" => CAST, "collate" => COLLATE, "cross" => CROSS, "current" => CURRENT,
        "desc" => DESC, "distinct" => DISTINCT, "else" => ELSE, "end" => END, "escape" => ESCAPE, "except" => EXCEPT,
        "false" => FALSE, "first" => FIRST, "following" => FOLLOWING, "for" => FOR, "from" => FROM, "full" => FULL,
        "group" => GROUP, "groups" => GROUPS, "having" => HAVING, "ilike" => ILIKE, "in" => IN, "inner" => INNER,
        "intersect" => INTERSECT, "is" => IS, "join" => JOIN, "last" => LAST, "lateral" => LATERAL,
        "leading" => LEADING, "left" => LEFT, "like" => LIKE, "limit" => LIMIT, "materialized" => MATERIALIZED,
        "natural" => NATURAL, "not" => NOT, "null" => NULL, "nulls" => NULLS, "offset" => OFFSET, "on" => ON,
        "or" => OR, "order" => ORDER, "ordinality" => ORDINALITY, "outer" => OUTER, "over" => OVER,
        "partition" => PARTITION, "placing" => PLACING, "preceding" => PRECEDING, "range" => RANGE,
        "recursive" => RECURSIVE, "right" => RIGHT, "row" => ROW, "rows" => ROWS, "select" => SELECT,
        "similar" => SIMILAR, "then" => THEN, "to" => TO, "trailing" => TRAILING, "true" => TRUE,
        "unbounded" => UNBOUNDED, "union" => UNION, "unknown" => UNKNOWN, "using" => USING, "values" => VALUES,
        "when" => WHEN, "where" => WHERE, "window" => WINDOW, "with" => WITH,
        _ => NoKeyword,
    }
}

/// Whether a word that is shown as this keyword can be an alias without AS.
pub fn may_alias(keyword: Keyword) -> bool {
    use Keyword::*;
    matches!(keyword, NoKeyword | CURRENT | FIRST | GROUPS | LAST | NULLS | PARTITION | RANGE | ROW | ROWS | UNKNOWN)
}
