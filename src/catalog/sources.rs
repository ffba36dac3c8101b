//! Everything that a snapshot can hold. A system relation that is not listed here is live or secret.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::types::Keeping;

type Names = &'static [&'static str];

/// One part of a snapshot.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// A `pg_catalog` relation, `information_schema.` and a relation, or a query in `facts.sql`.
    pub name: &'static str,
    pub is_fact: bool,
    pub load: Load,
    /// Columns of SQL text that depends on `search_path` and the output settings.
    pub deparsed: Names,
    /// Those of them whose first qualified name stays qualified under any `search_path`.
    pub headed: Names,
    /// That text is not SQL and leaves some names unquoted, so it cannot be translated.
    pub is_prose: bool,
    /// Columns that are withheld if any value looks as if it holds a secret.
    pub guarded: Names,
    kept: Columns,
    estimates: Columns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The catalog cannot be built without it.
    Core,
    Eager,
    /// Slow or huge in a large warehouse, where it waits for its first use.
    EagerIfSmall,
    FirstUse,
    /// Read by a step of its own, without which there is no snapshot.
    Essential,
    /// Read by a step of its own.
    Apart,
}

#[derive(Clone, Copy, Debug)]
enum Columns {
    Only(Names),
    Except(Names),
}

impl Columns {
    fn has(self, column: &str) -> bool {
        match self {
            Self::Only(names) => names.contains(&column),
            Self::Except(names) => !names.contains(&column),
        }
    }
}

const fn stored(name: &'static str) -> Source {
    Source {
        name,
        is_fact: false,
        load: Load::Eager,
        deparsed: &[],
        headed: &[],
        is_prose: false,
        guarded: &[],
        kept: Columns::Except(&[]),
        estimates: Columns::Only(&[]),
    }
}

const fn core(name: &'static str) -> Source {
    stored(name).load(Load::Core)
}

const fn fact(name: &'static str) -> Source {
    Source { is_fact: true, ..stored(name) }
}

const fn definitions(name: &'static str) -> Source {
    fact(name).deparsed(&["plain", "pretty"])
}

const fn counters(name: &'static str) -> Source {
    let names = &["relid", "indexrelid", "schemaname", "relname", "indexrelname", "n_live_tup"];
    stored(name).only(names).estimates(&["n_live_tup"])
}

impl Source {
    const fn load(self, load: Load) -> Self {
        Self { load, ..self }
    }

    const fn deparsed(self, deparsed: Names) -> Self {
        Self { deparsed, ..self }
    }

    const fn headed(self, headed: Names) -> Self {
        Self { headed, ..self }
    }

    const fn prose(self) -> Self {
        Self { is_prose: true, ..self }
    }

    const fn guarded(self, guarded: Names) -> Self {
        Self { guarded, ..self }
    }

    const fn only(self, names: Names) -> Self {
        Self { kept: Columns::Only(names), ..self }
    }

    const fn without(self, names: Names) -> Self {
        Self { kept: Columns::Except(names), ..self }
    }

    const fn estimates(self, names: Names) -> Self {
        Self { estimates: Columns::Only(names), ..self }
    }

    /// The catalog hash does not cover it, so even its set of rows expires by age.
    const fn unhashed(self) -> Self {
        Self { estimates: Columns::Except(&[]), ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<HashMap<&str, &Source>> =
            LazyLock::new(|| SOURCES.iter().map(|source| (source.name, source)).collect());
        BY_NAME.get(name).copied()
    }

    pub fn of_relation(schema: &str, name: &str) -> Option<&'static Self> {
        let source = if schema == "pg_catalog" { Self::named(name) } else { Self::named(&format!("{schema}.{name}")) };
        source.filter(|source| !source.is_fact)
    }

    pub fn keeping(&self, column: &str) -> Keeping {
        match (self.kept.has(column), self.estimates.has(column)) {
            (false, _) => Keeping::Withheld,
            (true, true) => Keeping::Estimate,
            (true, false) => Keeping::Exact,
        }
    }

    pub fn has_estimates(&self) -> bool {
        !matches!(self.estimates, Columns::Only([]))
    }

    /// Whether none of its columns is live or secret.
    pub fn is_replayable(&self) -> bool {
        matches!(self.kept, Columns::Except([])) && self.guarded.is_empty()
    }

    pub fn is_unhashed(&self) -> bool {
        matches!(self.estimates, Columns::Except(_))
    }
}

/// In the order of reading. View definitions come last, because they lock every table that they read.
pub static SOURCES: &[Source] = &[
    fact("session").load(Load::Essential),
    fact("settings").load(Load::Apart),
    fact("system_columns").load(Load::Essential),
    fact("ranks").load(Load::Apart),
    fact("other_tables").load(Load::Essential),
    fact("other_columns").load(Load::Essential),
    fact("other_attributes").load(Load::Apart),
    fact("other_hidden_columns").load(Load::Apart),
    fact("other_functions").load(Load::Apart),
    fact("other_row_counts").load(Load::Apart),
    fact("other_row_security").load(Load::Apart),
    fact("other_search_path").load(Load::Apart),
    fact("redshift_row_counts").load(Load::Apart),
    fact("redshift_row_security").load(Load::Apart),
    fact("redshift_masking").load(Load::Apart),
    fact("redshift_superuser").load(Load::Apart),
    fact("redshift_security_admin").load(Load::Apart),
    // The other columns describe the session that read them. `setting` is filled in from "settings".
    core("pg_settings").without(&["setting", "source", "reset_val", "sourcefile", "sourceline"]),
    core("pg_aggregate"),
    core("pg_am"),
    core("pg_amop"),
    core("pg_amproc"),
    core("pg_attrdef"),
    core("pg_attribute"),
    core("pg_auth_members"),
    core("pg_cast"),
    core("pg_class").estimates(&[
        "relpages",
        "reltuples",
        "relallvisible",
        "relallfrozen",
        "relfrozenxid",
        "relminmxid",
    ]),
    core("pg_collation"),
    core("pg_constraint"),
    core("pg_conversion"),
    core("pg_database").estimates(&["datfrozenxid", "datminmxid"]),
    core("pg_depend"),
    core("pg_description"),
    core("pg_enum"),
    core("pg_index"),
    core("pg_inherits"),
    core("pg_language"),
    core("pg_namespace"),
    core("pg_opclass"),
    core("pg_operator"),
    core("pg_opfamily"),
    core("pg_proc"),
    core("pg_range"),
    core("pg_roles").guarded(&["rolconfig"]),
    core("pg_shdescription"),
    core("pg_statistic_ext"),
    core("pg_ts_config"),
    core("pg_ts_dict"),
    core("pg_ts_parser"),
    core("pg_ts_template"),
    core("pg_type"),
    fact("keywords").load(Load::Core),
    fact("uses").load(Load::Core),
    fact("type_modifiers").load(Load::Core),
    fact("encodings"),
    fact("recovery"),
    fact("token_types"),
    fact("tablespace_locations"),
    fact("access_method_properties"),
    fact("database_size").unhashed(),
    fact("database_sizes").unhashed().load(Load::FirstUse),
    fact("tablespace_sizes").unhashed().load(Load::FirstUse),
    fact("constant_expressions").deparsed(&["plain", "pretty"]),
    fact("function_signatures").deparsed(&["arguments", "identity_arguments", "result"]),
    stored("pg_available_extension_versions").unhashed(),
    stored("pg_available_extensions").unhashed(),
    stored("pg_db_role_setting").guarded(&["setconfig"]),
    stored("pg_default_acl"),
    stored("pg_event_trigger"),
    stored("pg_extension"),
    stored("pg_foreign_data_wrapper").guarded(&["fdwoptions"]),
    stored("pg_foreign_server").guarded(&["srvoptions"]),
    stored("pg_foreign_table").guarded(&["ftoptions"]),
    stored("pg_group"),
    stored("pg_init_privs"),
    stored("pg_parameter_acl"),
    stored("pg_partitioned_table"),
    stored("pg_policy"),
    stored("pg_publication"),
    stored("pg_publication_namespace"),
    stored("pg_publication_rel"),
    stored("pg_rewrite").without(&["ev_action"]),
    stored("pg_seclabel"),
    stored("pg_sequence"),
    stored("pg_sequences").without(&["last_value"]),
    stored("pg_shseclabel"),
    stored("pg_stats")
        .only(&[
            "schemaname",
            "tablename",
            "attname",
            "inherited",
            "null_frac",
            "avg_width",
            "n_distinct",
            "correlation",
        ])
        .unhashed(),
    stored("pg_subscription").without(&["subconninfo", "subskiplsn"]).unhashed(),
    stored("pg_tables"),
    stored("pg_tablespace"),
    stored("pg_timezone_names").only(&["name"]),
    stored("pg_transform"),
    stored("pg_trigger"),
    stored("pg_ts_config_map"),
    stored("pg_user").guarded(&["useconfig"]),
    stored("pg_user_mappings").without(&["umoptions"]),
    counters("pg_stat_all_indexes"),
    counters("pg_stat_all_tables"),
    counters("pg_stat_sys_indexes"),
    counters("pg_stat_sys_tables"),
    counters("pg_stat_user_indexes"),
    counters("pg_stat_user_tables"),
    counters("pg_statio_all_indexes"),
    counters("pg_statio_all_sequences"),
    counters("pg_statio_all_tables"),
    counters("pg_statio_user_indexes"),
    counters("pg_statio_user_sequences"),
    counters("pg_statio_user_tables"),
    stored("information_schema.administrable_role_authorizations"),
    stored("information_schema.applicable_roles"),
    stored("information_schema.attributes").deparsed(&["attribute_default"]),
    stored("information_schema.character_sets"),
    stored("information_schema.check_constraint_routine_usage"),
    stored("information_schema.collation_character_set_applicability"),
    stored("information_schema.collations"),
    stored("information_schema.column_column_usage"),
    stored("information_schema.column_domain_usage"),
    stored("information_schema.column_options"),
    stored("information_schema.column_privileges").load(Load::EagerIfSmall),
    stored("information_schema.column_udt_usage").load(Load::EagerIfSmall),
    stored("information_schema.constraint_column_usage"),
    stored("information_schema.constraint_table_usage"),
    stored("information_schema.data_type_privileges").load(Load::EagerIfSmall),
    stored("information_schema.domain_constraints"),
    stored("information_schema.domain_udt_usage"),
    stored("information_schema.domains").deparsed(&["domain_default"]),
    stored("information_schema.element_types").load(Load::EagerIfSmall),
    stored("information_schema.enabled_roles"),
    stored("information_schema.foreign_data_wrapper_options").without(&["option_value"]),
    stored("information_schema.foreign_data_wrappers"),
    stored("information_schema.foreign_server_options").without(&["option_value"]),
    stored("information_schema.foreign_servers"),
    stored("information_schema.foreign_table_options").without(&["option_value"]),
    stored("information_schema.foreign_tables"),
    stored("information_schema.information_schema_catalog_name"),
    stored("information_schema.key_column_usage"),
    stored("information_schema.parameters").deparsed(&["parameter_default"]),
    stored("information_schema.referential_constraints"),
    stored("information_schema.role_column_grants").load(Load::EagerIfSmall),
    stored("information_schema.role_routine_grants"),
    stored("information_schema.role_table_grants"),
    stored("information_schema.role_udt_grants"),
    stored("information_schema.role_usage_grants"),
    stored("information_schema.routine_column_usage"),
    stored("information_schema.routine_privileges"),
    stored("information_schema.routine_routine_usage"),
    stored("information_schema.routine_sequence_usage"),
    stored("information_schema.routine_table_usage"),
    stored("information_schema.routines"),
    stored("information_schema.schemata"),
    stored("information_schema.sequences"),
    stored("information_schema.sql_features"),
    stored("information_schema.sql_implementation_info"),
    stored("information_schema.sql_parts"),
    stored("information_schema.sql_sizing"),
    stored("information_schema.table_constraints"),
    stored("information_schema.table_privileges"),
    stored("information_schema.transforms"),
    stored("information_schema.triggered_update_columns"),
    stored("information_schema.udt_privileges"),
    stored("information_schema.usage_privileges"),
    stored("information_schema.user_defined_types"),
    stored("information_schema.user_mapping_options").without(&["option_value"]),
    stored("information_schema.user_mappings"),
    stored("information_schema.view_column_usage"),
    stored("information_schema.view_routine_usage"),
    stored("information_schema.view_table_usage"),
    // From here on, reading can wait behind an exclusive lock on a user's table.
    stored("information_schema.tables"),
    stored("information_schema.columns").deparsed(&["column_default", "generation_expression"]),
    stored("information_schema.check_constraints").deparsed(&["check_clause"]),
    stored("information_schema.triggers").deparsed(&["action_condition", "action_statement"]),
    stored("pg_indexes").deparsed(&["indexdef"]).headed(&["indexdef"]),
    stored("pg_policies").deparsed(&["qual", "with_check"]),
    stored("pg_publication_tables").deparsed(&["rowfilter"]),
    fact("sizes").unhashed(),
    fact("index_properties").load(Load::EagerIfSmall),
    fact("partition_definitions").deparsed(&["key", "bounds"]),
    fact("statistics_definitions").deparsed(&["plain", "columns"]).headed(&["plain"]),
    fact("function_definitions").deparsed(&["plain", "body"]).headed(&["plain"]),
    fact("object_descriptions").deparsed(&["plain"]).prose().load(Load::EagerIfSmall),
    definitions("expressions"),
    definitions("constraint_definitions"),
    definitions("index_definitions").headed(&["plain"]),
    definitions("index_columns"),
    definitions("trigger_definitions").headed(&["plain"]),
    definitions("rule_definitions").headed(&["plain"]),
    fact("updatability").load(Load::EagerIfSmall),
    definitions("view_definitions"),
    stored("pg_rules").deparsed(&["definition"]).headed(&["definition"]),
    stored("pg_matviews").deparsed(&["definition"]),
    stored("pg_views").deparsed(&["definition"]),
    stored("information_schema.views").deparsed(&["view_definition"]),
];
