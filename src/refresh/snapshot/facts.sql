-- What the warehouse computes for a snapshot. Each query runs under the role's own search_path, so
-- every name is qualified. A line that ends in "since N" is left out for older servers.

-- name: temporary
-- Other sessions' temporary objects come and go too often to be followed, so a snapshot has none.
WITH homes AS (
    SELECT oid FROM pg_catalog.pg_namespace WHERE nspname ~ '^pg_(toast_)?temp_'
), relations AS (
    SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't'
)
SELECT oid FROM homes
UNION ALL SELECT oid FROM relations
UNION ALL SELECT oid FROM pg_catalog.pg_type WHERE typnamespace IN (TABLE homes)
UNION ALL SELECT oid FROM pg_catalog.pg_constraint WHERE connamespace IN (TABLE homes)
UNION ALL SELECT oid FROM pg_catalog.pg_attrdef WHERE adrelid IN (TABLE relations)
UNION ALL SELECT oid FROM pg_catalog.pg_rewrite WHERE ev_class IN (TABLE relations)

-- name: hash
-- VACUUM and CREATE INDEX CONCURRENTLY change some flags in place, and pg_roles has no xmin.
-- A row of pg_depend changes by itself only when an object joins or leaves an extension.
WITH temporary AS ({temporary})
SELECT pg_catalog.concat(pg_catalog.count(*), ':', pg_catalog.sum(pg_catalog.hashtext(version)))
FROM (
    SELECT pg_catalog.concat(pg_catalog.date_part('epoch', pg_catalog.pg_conf_load_time())::bigint,
                             pg_catalog.timestamptz_send(pg_catalog.pg_postmaster_start_time()),
                             pg_catalog.pg_is_in_recovery()) AS version
    UNION ALL SELECT pg_catalog.concat(r.oid, r.rolname, r.rolsuper, r.rolinherit, r.rolcreaterole, r.rolcreatedb,
                                       r.rolcanlogin, r.rolreplication, r.rolbypassrls, r.rolconnlimit, ':',
                                       pg_catalog.timestamptz_send(r.rolvaliduntil)) FROM pg_catalog.pg_roles r
    UNION ALL SELECT pg_catalog.concat(umid, ':', srvid, ':', umuser, umoptions IS NULL,
                                       pg_catalog.cardinality(umoptions)) FROM pg_catalog.pg_user_mappings
    UNION ALL SELECT pg_catalog.concat(xmin, relhasindex, relhasrules, relhastriggers)
              FROM pg_catalog.pg_class WHERE relpersistence <> 't'
    UNION ALL SELECT pg_catalog.concat(xmin, indisvalid, indisready, indislive)
              FROM pg_catalog.pg_index WHERE indrelid NOT IN (TABLE temporary)
    UNION ALL SELECT xmin::pg_catalog.text FROM (
        SELECT xmin FROM pg_catalog.pg_aggregate
        UNION ALL SELECT xmin FROM pg_catalog.pg_am
        UNION ALL SELECT xmin FROM pg_catalog.pg_amop
        UNION ALL SELECT xmin FROM pg_catalog.pg_amproc
        UNION ALL SELECT xmin FROM pg_catalog.pg_attrdef WHERE adrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_auth_members
        UNION ALL SELECT xmin FROM pg_catalog.pg_cast
        UNION ALL SELECT xmin FROM pg_catalog.pg_collation
        UNION ALL SELECT xmin FROM pg_catalog.pg_constraint WHERE connamespace NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_conversion
        UNION ALL SELECT xmin FROM pg_catalog.pg_database
        UNION ALL SELECT xmin FROM pg_catalog.pg_db_role_setting
        UNION ALL SELECT xmin FROM pg_catalog.pg_default_acl
        UNION ALL SELECT xmin FROM pg_catalog.pg_depend WHERE deptype IN ('e', 'x')
        UNION ALL SELECT xmin FROM pg_catalog.pg_description WHERE objoid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_enum WHERE enumtypid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_event_trigger
        UNION ALL SELECT xmin FROM pg_catalog.pg_extension
        UNION ALL SELECT xmin FROM pg_catalog.pg_foreign_data_wrapper
        UNION ALL SELECT xmin FROM pg_catalog.pg_foreign_server
        UNION ALL SELECT xmin FROM pg_catalog.pg_foreign_table
        UNION ALL SELECT xmin FROM pg_catalog.pg_inherits WHERE inhrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_init_privs
        UNION ALL SELECT xmin FROM pg_catalog.pg_language
        UNION ALL SELECT xmin FROM pg_catalog.pg_namespace
        UNION ALL SELECT xmin FROM pg_catalog.pg_opclass
        UNION ALL SELECT xmin FROM pg_catalog.pg_operator
        UNION ALL SELECT xmin FROM pg_catalog.pg_opfamily
        UNION ALL SELECT xmin FROM pg_catalog.pg_parameter_acl -- since 15
        UNION ALL SELECT xmin FROM pg_catalog.pg_partitioned_table WHERE partrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_policy WHERE polrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_proc WHERE pronamespace NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_publication
        UNION ALL SELECT xmin FROM pg_catalog.pg_publication_namespace -- since 15
        UNION ALL SELECT xmin FROM pg_catalog.pg_publication_rel
        UNION ALL SELECT xmin FROM pg_catalog.pg_range
        UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE ev_class NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_seclabel
        UNION ALL SELECT xmin FROM pg_catalog.pg_sequence WHERE seqrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_shdescription
        UNION ALL SELECT xmin FROM pg_catalog.pg_shseclabel
        UNION ALL SELECT xmin FROM pg_catalog.pg_statistic_ext
        UNION ALL SELECT xmin FROM pg_catalog.pg_tablespace
        UNION ALL SELECT xmin FROM pg_catalog.pg_transform
        UNION ALL SELECT xmin FROM pg_catalog.pg_trigger WHERE tgrelid NOT IN (TABLE temporary)
        UNION ALL SELECT xmin FROM pg_catalog.pg_ts_config
        UNION ALL SELECT xmin FROM pg_catalog.pg_ts_config_map
        UNION ALL SELECT xmin FROM pg_catalog.pg_ts_dict
        UNION ALL SELECT xmin FROM pg_catalog.pg_ts_parser
        UNION ALL SELECT xmin FROM pg_catalog.pg_ts_template
        UNION ALL SELECT xmin FROM pg_catalog.pg_type WHERE typnamespace NOT IN (TABLE temporary)
    ) AS versions (xmin)
) AS versions

-- name: begin
-- Compiling information_schema's views takes longer than running them.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
{reset};
SET LOCAL jit = off;
SET LOCAL max_parallel_workers_per_gather = 0;
SET LOCAL lock_timeout = '100ms';
SET LOCAL statement_timeout = '2min';
SAVEPOINT part

-- name: hurry
-- A part that is not essential and takes this long waits for its first use.
ROLLBACK TO part;
SET LOCAL statement_timeout = '15s';
SAVEPOINT part

-- name: session
SELECT current_user AS role, session_user AS login, pg_catalog.current_database() AS database,
       pg_catalog.version() AS version

-- name: postgres_settings
-- The connection's own name and encoding, and the modes of its transaction, are not the role's defaults.
SELECT name, coalesce(usual, setting) AS setting, coalesce(usual, pg_catalog.current_setting(name)) AS shown, source
FROM (
    SELECT *, CASE name
        WHEN 'application_name' THEN boot_val
        WHEN 'client_encoding' THEN reset_val
        WHEN 'transaction_isolation' THEN pg_catalog.current_setting('default_transaction_isolation')
        WHEN 'transaction_deferrable' THEN pg_catalog.current_setting('default_transaction_deferrable')
        WHEN 'transaction_read_only' THEN CASE WHEN pg_catalog.pg_is_in_recovery() THEN 'on'
            ELSE pg_catalog.current_setting('default_transaction_read_only') END
    END AS usual
    FROM pg_catalog.pg_settings
) AS settings
WHERE {public_setting}
UNION ALL SELECT name, value, value, source FROM ({connection_facts}) AS facts (name, value, source)

-- name: public_setting
vartype <> 'string' OR setting IN ('', '(disabled)')
OR name !~* '(conninfo|_command|password|passphrase|secret|token|_key)$'

-- name: settings
-- The connection's own name and encoding are not the role's defaults.
SELECT name, coalesce(usual, setting) AS setting, coalesce(usual, pg_catalog.current_setting(name)) AS shown
FROM (
    SELECT *, CASE name WHEN 'application_name' THEN boot_val WHEN 'client_encoding' THEN reset_val END AS usual
    FROM pg_catalog.pg_settings
) AS settings
WHERE {public_setting}

-- name: system_columns
SELECT a.attrelid AS relation, n.nspname AS schema_name, c.relname AS table_name, a.attname AS name,
       a.attnum AS number, a.atttypid AS declared_type, a.attcollation AS collation, t.typlen AS length,
       CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END AS type,
       CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE a.atttypmod END AS modifier,
       pg_catalog.has_column_privilege(a.attrelid, a.attnum, 'SELECT') AS readable
FROM pg_catalog.pg_attribute a
JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
WHERE n.nspname IN ('pg_catalog', 'information_schema') AND c.relkind IN ('r', 'v') AND a.attnum > 0
ORDER BY a.attrelid, a.attnum

-- name: keywords
SELECT * FROM pg_catalog.pg_get_keywords()

-- name: uses
-- From the stored trees, because pg_depend leaves out built-in functions.
SELECT DISTINCT owner, coalesce(found[1], found[3]) AS field, coalesce(found[2], '0')::pg_catalog.oid AS target
FROM (
    SELECT ev_class, ev_action FROM pg_catalog.pg_rewrite WHERE ev_type = '1' AND ev_class >= 16384
    UNION ALL SELECT polrelid, polqual FROM pg_catalog.pg_policy
    UNION ALL SELECT contypid, conbin FROM pg_catalog.pg_constraint WHERE contypid <> 0
) AS trees (owner, tree),
pg_catalog.regexp_matches(
    tree::pg_catalog.text COLLATE "C",
    ':(funcid|aggfnoid|winfnoid|tsmhandler|opno|eqop|sortop|relid|resulttype) ([0-9]+)'
    '|[{:](COERCEVIAIO|JSONEXPR|TABLEFUNC|SQLVALUEFUNCTION|hasForUpdate true)', 'g'
) AS found

-- name: type_modifiers
SELECT t.oid, modifier, pg_catalog.substr(pg_catalog.format_type(e.oid, modifier),
                                          pg_catalog.length(pg_catalog.format_type(e.oid, -1)) + 1) AS text
FROM (
    SELECT atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE atttypmod >= 0 AND atttypid >= 16384
    UNION SELECT typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtypmod >= 0 AND typbasetype >= 16384
) AS used (oid, modifier)
JOIN pg_catalog.pg_type t ON t.oid = used.oid
JOIN pg_catalog.pg_type e ON e.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END

-- name: encodings
SELECT number, pg_catalog.pg_encoding_to_char(number) AS name, pg_catalog.pg_encoding_max_length(number) AS longest
FROM pg_catalog.generate_series(-1, 63) AS number

-- name: recovery
SELECT pg_catalog.pg_is_in_recovery() AS is_standby

-- name: tablespace_locations
SELECT oid, pg_catalog.pg_tablespace_location(oid) AS location FROM pg_catalog.pg_tablespace

-- name: access_method_properties
SELECT oid,
       pg_catalog.pg_indexam_has_property(oid, 'can_order') AS can_order,
       pg_catalog.pg_indexam_has_property(oid, 'can_unique') AS can_unique,
       pg_catalog.pg_indexam_has_property(oid, 'can_multi_col') AS can_multi_col,
       pg_catalog.pg_indexam_has_property(oid, 'can_exclude') AS can_exclude,
       pg_catalog.pg_indexam_has_property(oid, 'can_include') AS can_include
FROM pg_catalog.pg_am

-- name: index_properties
SELECT indexrelid AS oid, number,
       pg_catalog.pg_index_has_property(indexrelid, 'clusterable') AS clusterable,
       pg_catalog.pg_index_has_property(indexrelid, 'index_scan') AS index_scan,
       pg_catalog.pg_index_has_property(indexrelid, 'bitmap_scan') AS bitmap_scan,
       pg_catalog.pg_index_has_property(indexrelid, 'backward_scan') AS backward_scan,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'asc') AS asc,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'desc') AS desc,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'nulls_first') AS nulls_first,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'nulls_last') AS nulls_last,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'orderable') AS orderable,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'distance_orderable') AS distance_orderable,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'returnable') AS returnable,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'search_array') AS search_array,
       pg_catalog.pg_index_column_has_property(indexrelid, number, 'search_nulls') AS search_nulls
FROM pg_catalog.pg_index, pg_catalog.generate_series(1, indnatts::integer) AS number
WHERE indrelid NOT IN ({temporary})

-- name: database_size
SELECT oid, datname, pg_catalog.pg_database_size(oid) AS size
FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()

-- name: database_sizes
SELECT oid, datname, pg_catalog.pg_database_size(oid) AS size
FROM pg_catalog.pg_database WHERE pg_catalog.has_database_privilege(oid, 'CONNECT')

-- name: tablespace_sizes
SELECT oid, spcname, pg_catalog.pg_tablespace_size(oid) AS size
FROM pg_catalog.pg_tablespace
WHERE pg_catalog.has_tablespace_privilege(oid, 'CREATE')
   OR oid = (SELECT dattablespace FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())

-- name: sizes
SELECT oid, pg_catalog.pg_relation_size(oid) AS main, pg_catalog.pg_table_size(oid) AS table,
       pg_catalog.pg_indexes_size(oid) AS indexes, pg_catalog.pg_relation_size(oid, 'fsm') AS fsm,
       pg_catalog.pg_relation_size(oid, 'vm') AS vm
FROM pg_catalog.pg_class WHERE relpersistence <> 't'

-- name: updatability
-- Column 0 stands for the relation itself.
SELECT c.oid, number, triggers,
       CASE number WHEN 0 THEN pg_catalog.pg_relation_is_updatable(c.oid, triggers) END AS events,
       pg_catalog.pg_column_is_updatable(c.oid, number::smallint, triggers) AS updatable
FROM pg_catalog.pg_class c, pg_catalog.generate_series(0, c.relnatts::integer) AS number,
     (VALUES (false), (true)) AS ways (triggers)
WHERE c.relkind IN ('v', 'm', 'f') AND c.relpersistence <> 't' AND c.oid >= 16384

-- name: constant_expressions
-- They name no column, so printing them takes no lock.
SELECT tree, pg_catalog.pg_get_expr(tree, 0) AS plain, pg_catalog.pg_get_expr(tree, 0, true) AS pretty
FROM (
    SELECT DISTINCT ON (tree::pg_catalog.text COLLATE "C") tree
    FROM (
        SELECT adbin FROM pg_catalog.pg_attrdef WHERE adrelid NOT IN ({temporary})
        UNION ALL SELECT relpartbound FROM pg_catalog.pg_class
        UNION ALL SELECT typdefaultbin FROM pg_catalog.pg_type
        UNION ALL SELECT proargdefaults FROM pg_catalog.pg_proc
        UNION ALL SELECT conbin FROM pg_catalog.pg_constraint WHERE contypid <> 0
    ) AS trees (tree)
    WHERE pg_catalog.strpos(tree::pg_catalog.text, '{VAR ') = 0
) AS trees

-- name: expressions
SELECT relation, tree, pg_catalog.pg_get_expr(tree, relation) AS plain,
       pg_catalog.pg_get_expr(tree, relation, true) AS pretty
FROM (
    SELECT adrelid, adbin FROM pg_catalog.pg_attrdef WHERE pg_catalog.strpos(adbin::pg_catalog.text, '{VAR ') > 0
    UNION ALL SELECT conrelid, conbin FROM pg_catalog.pg_constraint WHERE conrelid <> 0
    UNION ALL SELECT indrelid, indexprs FROM pg_catalog.pg_index
    UNION ALL SELECT indrelid, indpred FROM pg_catalog.pg_index
    UNION ALL SELECT polrelid, polqual FROM pg_catalog.pg_policy
    UNION ALL SELECT polrelid, polwithcheck FROM pg_catalog.pg_policy
    UNION ALL SELECT partrelid, partexprs FROM pg_catalog.pg_partitioned_table
    UNION ALL SELECT prrelid, prqual FROM pg_catalog.pg_publication_rel -- since 15
) AS trees (relation, tree)
WHERE tree IS NOT NULL AND relation NOT IN ({temporary})

-- name: function_signatures
SELECT oid, pg_catalog.pg_get_function_arguments(oid) AS arguments,
       pg_catalog.pg_get_function_identity_arguments(oid) AS identity_arguments,
       pg_catalog.pg_get_function_result(oid) AS result
FROM pg_catalog.pg_proc WHERE pronamespace NOT IN ({temporary})

-- name: function_definitions
SELECT oid, pg_catalog.pg_get_functiondef(oid) AS plain
       , pg_catalog.pg_get_function_sqlbody(oid) AS body -- since 14
FROM pg_catalog.pg_proc
WHERE prokind <> 'a' AND pronamespace NOT IN ({temporary}) AND (
    oid >= 16384
    OR prosqlbody IS NOT NULL -- since 14
)

-- name: partition_definitions
SELECT oid, pg_catalog.pg_get_partkeydef(oid) AS key, pg_catalog.pg_get_partition_constraintdef(oid) AS bounds
FROM pg_catalog.pg_class WHERE (relkind = 'p' OR relispartition) AND relpersistence <> 't'

-- name: statistics_definitions
SELECT oid, pg_catalog.pg_get_statisticsobjdef(oid) AS plain
       , pg_catalog.pg_get_statisticsobjdef_columns(oid) AS columns -- since 14
FROM pg_catalog.pg_statistic_ext

-- name: object_descriptions
SELECT classid, objid, objsubid, pg_catalog.pg_describe_object(classid, objid, objsubid) AS plain
FROM (
    SELECT DISTINCT ends.*
    FROM pg_catalog.pg_depend d,
    LATERAL (VALUES (d.classid, d.objid, d.objsubid), (d.refclassid, d.refobjid, d.refobjsubid))
        AS ends (classid, objid, objsubid)
    WHERE (d.objid >= 16384 OR d.deptype = 'e') AND d.objid NOT IN ({temporary})
) AS objects

-- name: token_types
-- Only of the built-in parser, since another could run any code.
SELECT p.oid, t.* FROM pg_catalog.pg_ts_parser p, pg_catalog.ts_token_type(p.oid) t WHERE p.oid < 16384

-- name: constraint_definitions
SELECT oid, pg_catalog.pg_get_constraintdef(oid) AS plain, pg_catalog.pg_get_constraintdef(oid, true) AS pretty
FROM pg_catalog.pg_constraint WHERE connamespace NOT IN ({temporary})

-- name: index_definitions
SELECT indexrelid AS oid, pg_catalog.pg_get_indexdef(indexrelid) AS plain,
       pg_catalog.pg_get_indexdef(indexrelid, 0, true) AS pretty
FROM pg_catalog.pg_index WHERE indrelid NOT IN ({temporary})

-- name: index_columns
SELECT indexrelid AS oid, number, pg_catalog.pg_get_indexdef(indexrelid, number, false) AS plain,
       pg_catalog.pg_get_indexdef(indexrelid, number, true) AS pretty
FROM pg_catalog.pg_index, pg_catalog.generate_series(1, indnatts::integer) AS number
WHERE indrelid NOT IN ({temporary})

-- name: trigger_definitions
SELECT oid, pg_catalog.pg_get_triggerdef(oid) AS plain, pg_catalog.pg_get_triggerdef(oid, true) AS pretty
FROM pg_catalog.pg_trigger WHERE tgrelid NOT IN ({temporary})

-- name: rule_definitions
SELECT oid, pg_catalog.pg_get_ruledef(oid) AS plain, pg_catalog.pg_get_ruledef(oid, true) AS pretty
FROM pg_catalog.pg_rewrite WHERE ev_class >= 16384 AND ev_class NOT IN ({temporary})

-- name: view_definitions
SELECT oid, pg_catalog.pg_get_viewdef(oid) AS plain, pg_catalog.pg_get_viewdef(oid, true) AS pretty
FROM pg_catalog.pg_class WHERE relkind IN ('v', 'm') AND relpersistence <> 't'

-- name: ranks
SELECT text FROM pg_catalog.json_array_elements_text($1) AS text ORDER BY 1

-- The rest is for warehouses that are not a known Postgres. Any of it but the first two may fail.

-- name: other_tables
SELECT table_schema AS schema_name, table_name, table_type FROM information_schema.tables
WHERE table_type <> 'LOCAL TEMPORARY'

-- name: other_columns
SELECT table_schema AS schema_name, table_name, column_name, CAST(ordinal_position AS integer) AS "position",
       data_type, is_nullable, column_default
FROM information_schema.columns
WHERE table_schema NOT IN ('pg_catalog', 'information_schema', 'crdb_internal', 'pg_extension')

-- name: other_hidden_columns
-- CockroachDB lists the columns that SELECT * leaves out, such as rowid. Other engines lack is_hidden.
SELECT table_schema AS schema_name, table_name, column_name FROM information_schema.columns WHERE is_hidden = 'YES'

-- name: other_attributes
SELECT n.nspname AS schema_name, c.relname AS table_name, a.attname AS column_name, c.oid AS relation,
       a.attnum AS number, coalesce(d.typbasetype, a.atttypid) AS type, a.attlen AS length,
       coalesce(d.typtypmod, a.atttypmod) AS modifier
FROM pg_catalog.pg_attribute a
LEFT JOIN pg_catalog.pg_type d ON d.oid = a.atttypid AND d.typtype = 'd'
JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE a.attnum > 0 AND c.relkind <> 'i'
  AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'crdb_internal', 'pg_extension')

-- name: other_functions
SELECT DISTINCT p.proname, p.provolatile, CASE WHEN p.pronargs > 0 THEN 1 ELSE 0 END AS pronargs,
       n.nspname IN ('pg_catalog', 'information_schema') AS built_in
FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace

-- name: other_row_counts
SELECT n.nspname AS schema_name, c.relname AS table_name, CAST(c.reltuples AS varchar) AS row_count
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r'

-- name: other_row_security
SELECT n.nspname AS schema_name, c.relname AS table_name
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace WHERE c.relrowsecurity

-- name: other_search_path
SHOW search_path

-- name: redshift_row_counts
SELECT "schema" AS schema_name, "table" AS table_name, CAST(tbl_rows AS varchar) AS row_count FROM svv_table_info

-- name: redshift_row_security
SELECT relschema AS schema_name, relname AS table_name FROM svv_rls_relation WHERE is_rls_on

-- name: redshift_masking
SELECT DISTINCT schema_name, table_name FROM svv_attached_masking_policy

-- name: redshift_superuser
-- The two views above list every policy only for a superuser or a member of sys:secadmin.
SELECT usename FROM pg_catalog.pg_user WHERE usename = current_user AND usesuper

-- name: redshift_security_admin
SELECT role_name FROM svv_user_grants WHERE user_name = current_user AND role_name = 'sys:secadmin'
