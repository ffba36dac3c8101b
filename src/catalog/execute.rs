//! Which built-in functions the role may execute (manual, "Privileges").

use super::{Catalog, Privileges, Row, Securable, oid_value};
use crate::types::{Oid, oid};

const SQL_LANGUAGE: Oid = 14;

/// The built-in functions on which the role lacks EXECUTE. A default installation has some dozens.
struct Revoked {
    functions: Vec<(Oid, String)>,
    includes_operator_or_cast: bool,
}

impl Revoked {
    fn find(catalog: &Catalog) -> Self {
        let is_revoked = |row: &Row| {
            row.oid("oid") < oid::FIRST_USER_OBJECT
                && !row.get("proacl").is_null()
                && catalog.holds(catalog.role_oid(), Securable::FUNCTION, row.oid("oid"), Privileges::EXECUTE)
                    != Ok(true)
        };
        let rows = catalog.all_rows("pg_proc").filter(is_revoked);
        let functions: Vec<_> = rows.map(|row| (row.oid("oid"), row.text("proname").to_owned())).collect();
        let is_used_by = |table, column| {
            functions
                .iter()
                .any(|&(function, _)| catalog.rows_where(table, column, &oid_value(function)).next().is_some())
        };
        let includes_operator_or_cast = is_used_by("pg_operator", "oprcode") || is_used_by("pg_cast", "castfunc");
        Self { functions, includes_operator_or_cast }
    }
}

impl Catalog {
    /// Whether the role may execute this built-in row of `pg_proc` and, if it is written in SQL, what it calls.
    pub fn may_execute(&self, function: Row) -> bool {
        let is_sql = function.oid("prolang") == SQL_LANGUAGE;
        let is_needed = |(revoked, name): &(Oid, String)| {
            let is_called = || {
                function.text("prosrc").contains(name)
                    || function.text("prosqlbody").contains(&format!(":funcid {revoked} "))
            };
            *revoked == function.oid("oid") || is_sql && is_called()
        };
        !self.derived(Revoked::find).functions.iter().any(is_needed)
    }

    /// Postgres also calls these functions where a query does not name them: to group, to apply a
    /// type modifier, or after its planner has negated or commuted an operator.
    pub fn may_execute_all_operators_and_casts(&self) -> bool {
        !self.derived(Revoked::find).includes_operator_or_cast
    }
}
