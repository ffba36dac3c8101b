//! Rejects calls whose effects a read-only transaction allows and `ROLLBACK` does not undo.
//!
//! Only the statement's own tokens are read. A call inside a view or a function is not seen, so the
//! warehouse role's privileges remain the last barrier.

use anyhow::{Result, bail, ensure};

use crate::catalog::is_listed;
use crate::sql::lexer::{self, Kind, Token};

/// What the functions do, and their names. `*` stands for any text.
const FUNCTIONS: &[(&str, &[&str])] = &[
    ("signals a server process", &["pg_cancel_backend", "pg_terminate_backend", "pg_log_*", "pg_reload_conf"]),
    ("runs SQL on another connection", &["dblink*", "pg_background_*"]),
    (
        "runs SQL that is given as text",
        &["query_to_xml*", "ts_stat", "ts_rewrite", "crosstab*", "connectby", "xpath_table"],
    ),
    (
        "accesses the server's files",
        &["lo_export", "lo_import", "pg_file_*", "pg_ls_*", "pg_read_*file*", "pg_rotate_logfile*", "pg_stat_file"],
    ),
    ("takes a session-level advisory lock", &["pg_advisory_lock*", "pg_try_advisory_lock*"]),
    (
        "changes a replication slot or origin",
        &[
            "pg_*_replication_slot",
            "pg_logical_slot_get_*",
            "pg_replication_origin_advance",
            "pg_replication_origin_create",
            "pg_replication_origin_drop",
            "pg_replication_origin_*_reset",
            "pg_replication_origin_*_setup",
            "pg_replication_slot_advance",
            "pg_sync_replication_slots",
        ],
    ),
    ("changes statistics", &["pg_stat_reset*", "pg_stat_*_reset", "pg_clear_*_stats", "pg_restore_*_stats"]),
    ("writes to the write-ahead log", &["pg_create_restore_point", "pg_logical_emit_message", "pg_switch_wal"]),
    (
        "controls backup or recovery",
        &["pg_backup_*", "pg_promote", "pg_start_backup", "pg_stop_backup", "pg_wal_replay_*"],
    ),
    ("changes an index", &["brin_*summarize_*", "gin_clean_pending_list"]),
    ("changes a table in place", &["heap_force_*", "pg_truncate_visibility_map"]),
    ("changes the saved learnings", &["save_learning", "forget_learning"]),
    ("changes a sequence", &["nextval", "setval"]),
    ("controls a Redshift cluster", &["change_*_priority", "reboot_cluster"]),
];

pub fn reject_irreversible_calls(sql: &str) -> Result<()> {
    check_tokens(sql)?;
    // With `standard_conforming_strings` off, a backslash escapes a quote, so constants end elsewhere.
    check_tokens(&sql.replace(r"\\", "  ").replace(r"\'", "  "))
}

fn check_tokens(sql: &str) -> Result<()> {
    let tokens: Vec<Token> = lexer::tokens(sql).collect();
    for (index, token) in tokens.iter().enumerate() {
        let is_escaped_name =
            token.kind == Kind::Other && token.text.starts_with(['u', 'U']) && token.text.ends_with('"');
        ensure!(!is_escaped_name, "run_query does not accept U&\"...\" identifiers; write the characters directly");

        let following = &tokens[index + 1..];
        // `(argument).function` is a call too.
        let is_field = matches!(&tokens[..index], [.., bracket, dot] if bracket.is_any(&[")", "]"]) && dot.is("."));
        let is_call = is_field || following.first().is_some_and(|next| next.is("("));
        let Some(name) = token.name().filter(|_| is_call) else { continue };
        if let Some((effect, _)) = FUNCTIONS.iter().find(|(_, patterns)| is_listed(patterns, &name)) {
            bail!("run_query is read-only: {name}() {effect}, which a rollback does not undo");
        }
        ensure!(
            name != "set_config" || sets_harmless_parameter(following),
            "run_query is read-only: set_config() needs a constant parameter name other than transaction_read_only"
        );
    }
    Ok(())
}

/// `arguments` are the tokens after `set_config`.
fn sets_harmless_parameter(arguments: &[Token]) -> bool {
    let [_, parameter, comma, ..] = arguments else { return false };
    comma.is(",") && parameter.plain_string().is_some_and(|name| !name.eq_ignore_ascii_case("transaction_read_only"))
}

#[cfg(test)]
mod tests {
    use super::reject_irreversible_calls;

    #[test]
    fn calls_are_rejected_in_any_spelling() {
        for sql in [
            "SELECT PG_Terminate_Backend /* x */ (1)",
            "SELECT pg_catalog.\"pg_cancel_backend\"(1)",
            "SELECT (pid).pg_terminate_backend FROM pg_stat_activity",
            r#"SELECT U&"setv\0061l"('s', 1)"#,
            r"SELECT '\'', pg_advisory_lock(1) --'",
            "SELECT * FROM dblink_exec('', '')",
            "SELECT pg_create_physical_replication_slot('s')",
            "SELECT pg_stat_statements_reset()",
            "SELECT pg_read_binary_file('f')",
            "SELECT * FROM scout.forget_learning(1)",
            "SELECT query_to_xml('SELECT 1', true, true, '')",
            "SELECT set_config('Transaction_Read_Only', NULL, false)",
            "SELECT set_config('transaction' || '_read_only', NULL, false)",
        ] {
            assert!(reject_irreversible_calls(sql).is_err(), "{sql}");
        }
    }

    #[test]
    fn names_that_are_not_calls_are_accepted() {
        for sql in [
            "SELECT 1 FROM pg_attrdef WHERE pg_get_expr(adbin, adrelid) LIKE 'nextval(%'",
            "SELECT t.nextval, dblink_name FROM t -- pg_switch_wal()",
            "SELECT * FROM pg_replication_slots, pg_catalog.pg_file_settings",
            "SELECT set_config('app.tenant', 'a', true), pg_advisory_xact_lock(1)",
        ] {
            assert!(reject_irreversible_calls(sql).is_ok(), "{sql}");
        }
    }
}
