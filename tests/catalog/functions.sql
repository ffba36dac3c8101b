-- Each line is one query, which must be answered locally and as Postgres answers it.
-- A line that ends in "since N" is left out for older servers.

SELECT oid, format_type(oid, NULL), format_type(oid, -1), oid::regtype, pg_type_is_visible(oid) FROM pg_type
SELECT DISTINCT format_type(atttypid, atttypmod) FROM pg_attribute
SELECT format_type(0, 0), format_type(1, NULL), format_type(NULL, 1), format_type(1700, 655366), format_type(25, 7)
SELECT oid, oid::regclass, pg_table_is_visible(oid), obj_description(oid, 'pg_class'), obj_description(oid) FROM pg_class
SELECT oid::regproc, oid::regprocedure, pg_function_is_visible(oid), oidvectortypes(proargtypes) FROM pg_proc
SELECT oid::regoper, oid::regoperator, pg_operator_is_visible(oid) FROM pg_operator
SELECT oid::regcollation, pg_collation_is_visible(oid) FROM pg_collation
SELECT oid::regnamespace, nspowner::regrole, pg_get_userbyid(nspowner), pg_get_userbyid(1), pg_is_other_temp_schema(oid) FROM pg_namespace
SELECT oid, pg_opclass_is_visible(oid), pg_opfamily_is_visible(opcfamily), pg_table_is_visible(oid) FROM pg_opclass
SELECT cfgname, pg_ts_config_is_visible(oid), pg_ts_parser_is_visible(cfgparser) FROM pg_ts_config
SELECT dictname, pg_ts_dict_is_visible(oid), pg_ts_template_is_visible(dicttemplate) FROM pg_ts_dict
SELECT conname, pg_conversion_is_visible(oid), pg_encoding_to_char(conforencoding) FROM pg_conversion
SELECT to_regclass('orders'), to_regclass('shop.orders'), to_regclass('SHOP . "stores"'), to_regclass('nowhere.orders'), to_regclass('none')
SELECT to_regtype('mood'), to_regtype('lab.mood[]'), to_regtype('text'), to_regtype('double precision'), to_regtype('varchar(3)'), to_regtype('absent')
SELECT to_regproc('twice'), to_regproc('lab.near'), to_regproc('lower'), to_regprocedure('twice(int)'), to_regprocedure('lab.twice(bigint)')
SELECT to_regoper('=~='), to_regoperator('+(int,int)'), to_regrole('intern'), to_regrole('none'), to_regnamespace('"order"'), to_regcollation('"C"')
SELECT attrelid, attnum, col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid > 16383
SELECT rolname, shobj_description(oid, 'pg_authid') FROM pg_roles
SELECT oid, obj_description(oid, 'pg_constraint'), pg_get_constraintdef(oid), pg_get_constraintdef(oid, true), pg_get_expr(conbin, conrelid) FROM pg_constraint
SELECT oid, pg_get_expr(adbin, adrelid), pg_get_expr(adbin, adrelid, true) FROM pg_attrdef
SELECT pg_get_indexdef(indexrelid), pg_get_indexdef(indexrelid, 0, true), pg_get_indexdef(indexrelid, 1, false), pg_get_expr(indpred, indrelid), pg_get_expr(indexprs, indrelid, true) FROM pg_index
SELECT oid, pg_get_viewdef(oid), pg_get_viewdef(oid, true), pg_get_partkeydef(oid), pg_get_expr(relpartbound, oid), pg_get_partition_constraintdef(oid) FROM pg_class WHERE oid > 16383
SELECT pg_get_viewdef('shop.products_on_sale'), pg_get_viewdef('lab.aliased', true), pg_get_viewdef('lab.hidden'::regclass, 0), pg_get_indexdef(1), pg_get_constraintdef(1)
SELECT pg_get_triggerdef(oid), pg_get_triggerdef(oid, true) FROM pg_trigger
SELECT pg_get_ruledef(oid), pg_get_ruledef(oid, true) FROM pg_rewrite WHERE ev_class > 16383
SELECT polname, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid) FROM pg_policy
SELECT pg_get_statisticsobjdef(oid), pg_statistics_obj_is_visible(oid) FROM pg_statistic_ext
SELECT pg_get_statisticsobjdef_columns(oid) FROM pg_statistic_ext -- since 14
SELECT oid, pg_get_function_arguments(oid), pg_get_function_identity_arguments(oid), pg_get_function_result(oid), pg_get_expr(proargdefaults, 0) FROM pg_proc
SELECT oid, pg_get_function_sqlbody(oid) FROM pg_proc -- since 14
SELECT pg_get_functiondef(oid) FROM pg_proc WHERE oid > 16383 AND prokind <> 'a'
SELECT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, refobjsubid) FROM pg_depend WHERE objid > 16383
SELECT oid, pg_get_replica_identity_index(oid), pg_stat_get_live_tuples(oid) >= 0 FROM pg_class WHERE relkind = 'r' AND oid > 16383
SELECT nameconcatoid(proname, oid), nameconcatoid(repeat('é', 31)::name, oid) FROM pg_proc WHERE oid > 16383
SELECT t.* FROM pg_ts_parser p, ts_token_type(p.oid) t
SELECT pg_get_serial_sequence('public.orders', 'id'), pg_get_serial_sequence('lab.orders', 'id'), pg_get_serial_sequence('lab.orders', 'parent')
SELECT c.oid, t.* FROM pg_class c, pg_partition_tree(c.oid) t
SELECT c.oid, pg_partition_root(c.oid), ARRAY(SELECT pg_partition_ancestors(c.oid)) FROM pg_class c WHERE c.oid > 16383
SELECT oid, pg_relation_is_publishable(oid), pg_relation_filenode(oid), row_security_active(oid) FROM pg_class WHERE oid > 16383
SELECT c.oid, attnum, pg_relation_is_updatable(c.oid, false), pg_column_is_updatable(c.oid, attnum, true) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid > 16383 AND (relkind IN ('r', 'p') OR relkind IN ('v', 'm') AND attnum > 0)
SELECT amname, pg_indexam_has_property(oid, 'can_order'), pg_indexam_has_property(oid, 'CAN_INCLUDE') FROM pg_am
SELECT oid, pg_index_has_property(oid, 'backward_scan'), pg_index_column_has_property(oid, 1, 'desc'), pg_index_column_has_property(oid, 2, 'returnable') FROM pg_class
SELECT indexrelid, information_schema._pg_index_position(indexrelid, 2::smallint) FROM pg_index
SELECT pg_basetype('shop.amount'), pg_basetype('text') -- since 17
SELECT spcname, pg_tablespace_location(oid), has_tablespace_privilege(oid, 'CREATE') FROM pg_tablespace
SELECT oid, pg_relation_size(oid), pg_table_size(oid), pg_indexes_size(oid), pg_total_relation_size(oid), pg_relation_size(oid, 'fsm'), pg_relation_size(oid, 'vm'), pg_relation_size(1) FROM pg_class WHERE relnamespace = 'lab'::regnamespace

SELECT r.oid, c.oid, p, has_table_privilege(r.oid, c.oid, p) FROM pg_roles r, pg_class c, unnest(ARRAY['SELECT', 'insert, Delete', 'TRUNCATE', 'SELECT WITH GRANT OPTION']) p WHERE c.relkind IN ('r', 'v', 'S', 'p') AND (c.oid > 16383 OR c.relname ~ '^pg_s')
SELECT attrelid, attnum, has_column_privilege('intern', attrelid, attnum, 'SELECT'), has_column_privilege(attrelid, attname, 'UPDATE WITH GRANT OPTION') FROM pg_attribute WHERE attrelid > 16383 AND NOT attisdropped
SELECT oid, has_any_column_privilege('intern', oid, 'SELECT'), has_any_column_privilege(oid, 'UPDATE'), has_table_privilege('public', oid, 'SELECT') FROM pg_class
SELECT oid, has_table_privilege(oid, 'MAINTAIN') FROM pg_class -- since 17
SELECT seqrelid, has_sequence_privilege('intern', seqrelid, 'USAGE'), has_sequence_privilege(seqrelid, 'UPDATE') FROM pg_sequence
SELECT r.oid, n.oid, has_schema_privilege(r.rolname, n.nspname, 'USAGE'), has_schema_privilege(r.oid, n.oid, 'CREATE') FROM pg_roles r, pg_namespace n
SELECT rolname, has_database_privilege(oid, current_database(), 'CREATE'), has_database_privilege(oid, 'template1', 'temp'), has_database_privilege(oid, 'template0', 'CONNECT') FROM pg_roles
SELECT oid, has_function_privilege('intern', oid, 'EXECUTE'), has_function_privilege(oid, 'EXECUTE WITH GRANT OPTION') FROM pg_proc
SELECT oid, has_type_privilege('intern', oid, 'USAGE') FROM pg_type WHERE typname !~ 'multirange'
SELECT lanname, has_language_privilege(oid, 'USAGE'), has_server_privilege('archive', 'USAGE'), has_foreign_data_wrapper_privilege('paper', 'USAGE') FROM pg_language
SELECT has_table_privilege('shop.orders', 'SELECT'), has_function_privilege('lab.twice(bigint)', 'EXECUTE'), has_type_privilege('lab.mood', 'USAGE')
SELECT r, has_table_privilege(r, 1::oid, 'SELECT'), has_sequence_privilege(r, 1::oid, 'USAGE'), has_any_column_privilege(r, 1::oid, 'SELECT'), has_column_privilege(r, 1::oid, 'id', 'SELECT'), has_column_privilege(r, 1::oid, 1::smallint, 'SELECT') FROM unnest(ARRAY['postgres', 'intern']::name[]) r
SELECT r, has_schema_privilege(r, 1::oid, 'USAGE'), has_type_privilege(r, 1::oid, 'USAGE'), has_function_privilege(r, 1::oid, 'EXECUTE'), has_database_privilege(r, 2::oid, 'CONNECT'), has_tablespace_privilege(r, 1::oid, 'CREATE'), has_language_privilege(r, 1::oid, 'USAGE'), has_server_privilege(r, 1::oid, 'USAGE'), has_foreign_data_wrapper_privilege(r, 1::oid, 'USAGE') FROM unnest(ARRAY['postgres', 'intern']::name[]) r
SELECT a.oid, b.oid, pg_has_role(a.oid, b.rolname, 'MEMBER'), pg_has_role(a.rolname, b.oid, 'USAGE'), pg_has_role(b.oid, 'usage, member') FROM pg_roles a, pg_roles b
SELECT c.oid, a.* FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
SELECT k, acldefault(k::"char", 10) FROM unnest(ARRAY['r', 's', 'd', 'f', 'l', 'n', 't', 'F', 'S', 'T']) k

SELECT version(), current_user, session_user, current_database(), current_schema(), current_schemas(true), current_schemas(false)
SELECT current_setting('search_path'), current_setting('TimeZone'), current_setting('work_mem', true), current_setting('application_name'), current_setting('transaction_isolation')
SELECT name, setting, unit, vartype FROM pg_settings
SELECT getdatabaseencoding(), pg_client_encoding(), pg_char_to_encoding('UTF8'), pg_encoding_max_length(6), pg_is_in_recovery(), pg_my_temp_schema()
SELECT * FROM pg_available_extensions()
SELECT *, quote_ident(word) FROM pg_get_keywords()
