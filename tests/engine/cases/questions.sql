-- Catalog questions in the styles of different agents, MCP servers, drivers and tools. They are model-written.
-- Finding tables.
select table_schema as "schema", table_name as "name" from information_schema.tables where table_type in ('BASE TABLE','VIEW') and table_schema <> all (array['pg_catalog','information_schema']) order by 1,2 -- ordered
SELECT table_name FROM information_schema.tables WHERE table_schema = ANY (current_schemas(false)) ORDER BY table_name ASC -- ordered
SELECT concat(table_schema, '.', table_name) AS fqn FROM information_schema.tables WHERE lower(table_name) SIMILAR TO '%(order|invoice|payment)%'
SELECT table_schema, string_agg(table_name, ', ' ORDER BY table_name) FROM information_schema.tables WHERE table_schema NOT LIKE 'pg%' AND table_schema != 'information_schema' GROUP BY table_schema
SELECT table_type, count(1) FROM information_schema.tables WHERE position('pg_' IN table_schema) = 0 GROUP BY table_type
SELECT t.* FROM information_schema.tables t WHERE t.table_name::text = 'orders'::text AND t.is_insertable_into::text = 'YES'
SELECT count(*) > 0 AS found FROM pg_tables WHERE schemaname || '.' || tablename = 'shop.orders'
SELECT tablename AS name, 'table' AS kind FROM pg_tables WHERE schemaname = 'finance' UNION ALL SELECT viewname, 'view' FROM pg_views WHERE schemaname = 'finance' UNION ALL SELECT matviewname, 'materialized view' FROM pg_matviews ORDER BY name -- ordered
SELECT n.nspname AS schema, c.relname AS table, CASE c.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'matview' WHEN 'p' THEN 'partitioned' END AS type FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = ANY ('{r,v,m,p}') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
SELECT c.oid::regclass::text FROM pg_class c WHERE c.relkind = 'r' AND c.relnamespace::regnamespace::text = 'stock'
SELECT quote_ident(schemaname) || '.' || quote_ident(tablename) FROM pg_tables WHERE schemaname = 'Legacy Import'
SELECT format('SELECT %L AS t, count(*) FROM %I.%I', tablename, schemaname, tablename) FROM pg_tables WHERE schemaname = 'hr'
SELECT split_part(table_name, '_', 1) AS prefix, count(*) AS n FROM information_schema.tables WHERE table_schema = 'finance' GROUP BY prefix ORDER BY n DESC, prefix -- ordered
SELECT regexp_replace(tablename, '_\d{4}$', '') AS family, array_agg(tablename ORDER BY tablename) FROM pg_tables WHERE tablename ~ '_\d{4}$' GROUP BY 1
SELECT wanted, to_regclass(wanted) IS NOT NULL AS present FROM unnest(ARRAY['shop.orders', 'shop.refunds']) AS wanted
SELECT v.name, t.table_type FROM (VALUES ('orders'), ('refunds')) AS v(name) LEFT JOIN information_schema.tables t ON t.table_name = v.name
SELECT table_name FROM information_schema.tables WHERE table_schema = 'shop' EXCEPT SELECT table_name FROM information_schema.table_constraints WHERE constraint_type = 'FOREIGN KEY'
SELECT schema_name, schema_owner, CASE WHEN schema_name LIKE 'pg\_%' OR schema_name = 'information_schema' THEN 'system' ELSE 'user' END AS kind FROM information_schema.schemata ORDER BY kind, schema_name -- ordered
SELECT n.nspname, count(c.oid) FILTER (WHERE c.relkind = 'r') AS tables, count(c.oid) FILTER (WHERE c.relkind = 'v') AS views FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid WHERE n.nspname NOT LIKE 'pg_%' GROUP BY n.nspname
SELECT nspname FROM pg_namespace WHERE has_schema_privilege(nspname, 'USAGE') AND NOT starts_with(nspname, 'pg_')
SELECT nspname FROM pg_namespace n WHERE NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid) AND NOT pg_is_other_temp_schema(n.oid)
SELECT table_name FROM information_schema.tables WHERE table_schema = $1 AND table_type = $2 ORDER BY table_name LIMIT $3 -- with shop; BASE TABLE; 5 -- ordered
SELECT relname FROM pg_class WHERE relname ILIKE '%' || $1 || '%' AND relkind = 'r' -- with ORDER
SELECT relname, relpersistence = 'u' AS unlogged, relrowsecurity, reloptions FROM pg_class WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'web') AND relkind = 'r'
-- Describing columns.
SELECT column_name, data_type || coalesce('(' || character_maximum_length::text || ')', '') AS type, is_nullable::boolean FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'products' ORDER BY ordinal_position -- ordered
SELECT column_name, CASE WHEN data_type = 'USER-DEFINED' THEN udt_name WHEN data_type = 'ARRAY' THEN substr(udt_name, 2) || '[]' ELSE data_type END FROM information_schema.columns WHERE table_name = 'all_types'
SELECT table_name, count(*) AS columns, sum(CASE WHEN is_nullable = 'YES' THEN 1 ELSE 0 END) AS nullable, round(100.0 * count(column_default) / count(*), 1) AS defaulted FROM information_schema.columns WHERE table_schema = 'shop' GROUP BY table_name
SELECT column_name, count(DISTINCT table_name) AS tables, array_agg(DISTINCT data_type::text) FROM information_schema.columns WHERE table_schema IN ('shop', 'stock') GROUP BY column_name HAVING count(DISTINCT table_name) > 1 ORDER BY tables DESC, column_name LIMIT 10 -- ordered
SELECT a.column_name FROM information_schema.columns a JOIN information_schema.columns b ON b.column_name = a.column_name AND b.table_name = 'customers' WHERE a.table_schema = 'shop' AND a.table_name = 'orders'
SELECT coalesce(a.column_name, b.column_name) AS name, a.data_type, b.data_type FROM (SELECT * FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'orders') a FULL OUTER JOIN (SELECT * FROM information_schema.columns WHERE table_schema = 'Legacy Import' AND table_name = 'orders') b ON a.column_name = b.column_name
SELECT table_name FROM information_schema.columns WHERE column_name IN ('order_id', 'product_id') GROUP BY table_schema, table_name HAVING count(*) = 2
SELECT table_name FROM information_schema.columns WHERE table_schema = 'shop' GROUP BY 1 HAVING array_agg(column_name::text) @> ARRAY['id', 'name']
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'stock' AND (data_type LIKE 'timestamp%' OR data_type = 'date')
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'shop' AND right(column_name, 3) = '_id'
SELECT table_name, column_name FROM information_schema.columns WHERE column_name ~* 'e-?mail|token|password' AND table_schema NOT IN ('pg_catalog')
SELECT table_name, column_name, is_identity, identity_generation, is_generated, generation_expression FROM information_schema.columns WHERE table_schema = 'shop' AND (is_identity = 'YES' OR is_generated <> 'NEVER' OR column_default LIKE 'nextval%')
SELECT 'CREATE TABLE ' || table_name || E' (\n' || string_agg('  ' || column_name || ' ' || data_type || CASE is_nullable WHEN 'NO' THEN ' NOT NULL' ELSE '' END, E',\n' ORDER BY ordinal_position) || E'\n);' FROM information_schema.columns WHERE table_schema = 'hr' GROUP BY table_name
SELECT jsonb_object_agg(table_name, columns) FROM (SELECT table_name, jsonb_agg(column_name ORDER BY ordinal_position) AS columns FROM information_schema.columns WHERE table_schema = 'hr' GROUP BY table_name) t
SELECT json_agg(t) FROM (SELECT column_name, data_type, ordinal_position FROM information_schema.columns WHERE table_schema = 'hr' AND table_name = 'notes' ORDER BY ordinal_position) t
SELECT to_jsonb(c) - 'table_catalog' FROM information_schema.columns c WHERE table_schema = 'hr' AND table_name = 'departments'
SELECT row_to_json(x) FROM (SELECT t.table_name, (SELECT coalesce(json_agg(json_build_object('n', c.column_name) ORDER BY c.ordinal_position), '[]'::json) FROM information_schema.columns c WHERE c.table_schema = t.table_schema AND c.table_name = t.table_name) AS columns FROM information_schema.tables t WHERE t.table_schema = 'hr') x
SELECT c.table_name, c.column_name, e.data_type FROM information_schema.columns c LEFT JOIN information_schema.element_types e ON (c.table_catalog, c.table_schema, c.table_name, 'TABLE', c.dtd_identifier) = (e.object_catalog, e.object_schema, e.object_name, e.object_type, e.collection_type_identifier) WHERE c.table_name = 'baskets'
SELECT a.attnum, a.attname, t.typname, a.attlen, a.atttypmod - 4 AS length, a.attnotnull FROM pg_class c, pg_attribute a, pg_type t WHERE c.relname = 'products' AND a.attnum > 0 AND a.attrelid = c.oid AND a.atttypid = t.oid ORDER BY a.attnum -- ordered
SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), (SELECT pg_catalog.pg_get_expr(d.adbin, d.adrelid, true) FROM pg_catalog.pg_attrdef d WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.atthasdef) FROM pg_catalog.pg_attribute a WHERE a.attrelid = to_regclass('shop.orders') AND a.attnum >= 1
SELECT a.attname, coalesce(b.typname, t.typname) AS base, t.typtype = 'd' AS is_domain, t.typcategory FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_type b ON b.oid = nullif(t.typbasetype, 0) WHERE a.attrelid = 'shop.products'::regclass AND a.attnum > 0
SELECT attname, CASE WHEN atttypid = 1700 AND atttypmod <> -1 THEN ((atttypmod - 4) >> 16) & 65535 END AS precision, CASE WHEN atttypid IN (1042, 1043) THEN atttypmod - 4 END AS length FROM pg_attribute WHERE attrelid = 'public.all_types'::regclass AND attnum > 0
SELECT attname, information_schema._pg_char_max_length(atttypid, atttypmod), information_schema._pg_numeric_scale(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'public.all_types'::regclass AND attnum > 0
SELECT attname, pg_get_serial_sequence('shop.categories', attname) FROM pg_attribute WHERE attrelid = 'shop.categories'::regclass AND attnum > 0
SELECT attrelid::regclass, array_agg(attname ORDER BY attnum) FROM pg_attribute WHERE attrelid IN (SELECT oid FROM pg_class WHERE relkind = 'm') AND attnum > 0 GROUP BY attrelid
SELECT c.relname, cols.list FROM pg_class c, LATERAL (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum) AS list FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) cols WHERE c.relnamespace = 'stock'::regnamespace AND c.relkind = 'r'
SELECT format_type(atttypid, NULL) AS type, count(*), round(100.0 * count(*) / sum(count(*)) OVER (), 2) AS share FROM pg_attribute WHERE attrelid > 16383 AND attnum > 0 GROUP BY 1
SELECT attname, row_number() OVER (ORDER BY attnum) AS position, lead(attname) OVER (ORDER BY attnum) AS next FROM pg_attribute WHERE attrelid = '"Legacy Import".orders'::regclass AND attnum > 0 AND NOT attisdropped
SELECT a.attname, co.collname FROM pg_attribute a JOIN pg_collation co ON co.oid = a.attcollation WHERE a.attrelid = 'hr.notes'::regclass
SELECT column_name, domain_schema, domain_name FROM information_schema.columns WHERE domain_name IS NOT NULL AND table_schema = 'shop'
SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = $1 AND table_name = ANY ($2::text[]) -- with shop; {orders,stores}
SELECT column_name FROM information_schema.columns WHERE table_schema = split_part($1, '.', 1) AND table_name = split_part($1, '.', 2) -- with shop.stores
SELECT column_name FROM information_schema.columns WHERE table_name = 'stores' AND table_schema = coalesce(nullif($1, '-'), current_schema()) -- with shop
-- Comments.
SELECT c.relname, coalesce(d.description, '') FROM pg_class c LEFT JOIN pg_description d ON d.objoid = c.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass WHERE c.relnamespace = 'shop'::regnamespace AND c.relkind IN ('r', 'v')
SELECT c.relname, a.attname, d.description FROM pg_description d JOIN pg_class c ON c.oid = d.objoid LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid WHERE d.description ILIKE '%euro%'
SELECT cols.column_name, (SELECT pg_catalog.col_description(c.oid, cols.ordinal_position::int) FROM pg_catalog.pg_class c WHERE c.oid = (SELECT ('"' || cols.table_schema || '"."' || cols.table_name || '"')::regclass::oid)) FROM information_schema.columns cols WHERE cols.table_name = 'customers'
SELECT table_name, obj_description((table_schema || '.' || table_name)::regclass) FROM information_schema.tables WHERE table_schema = 'shop'
SELECT relname FROM pg_class WHERE relkind = 'r' AND relnamespace = 'stock'::regnamespace AND obj_description(oid, 'pg_class') IS NULL
SELECT c.relname, count(col_description(c.oid, a.attnum)) || '/' || count(*) AS documented FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 WHERE c.relnamespace = 'shop'::regnamespace AND c.relkind = 'r' GROUP BY c.relname
SELECT t.table_name, pg_catalog.obj_description(pgc.oid, 'pg_class') FROM information_schema.tables t INNER JOIN pg_catalog.pg_class pgc ON t.table_name = pgc.relname WHERE t.table_schema = 'finance'
SELECT datname, shobj_description(oid, 'pg_database'), pg_encoding_to_char(encoding), datcollate FROM pg_database WHERE datname = current_database()
-- Keys and constraints.
SELECT c.column_name, bool_or(tc.constraint_type = 'PRIMARY KEY') AS pk, bool_or(tc.constraint_type = 'FOREIGN KEY') AS fk FROM information_schema.columns c LEFT JOIN information_schema.key_column_usage k USING (table_schema, table_name, column_name) LEFT JOIN information_schema.table_constraints tc USING (constraint_schema, constraint_name) WHERE c.table_schema = 'shop' AND c.table_name = 'order_items' GROUP BY c.column_name
SELECT c.column_name, CASE WHEN pk.column_name IS NOT NULL THEN 'PRI' ELSE '' END AS key FROM information_schema.columns c LEFT JOIN (SELECT ku.table_schema, ku.table_name, ku.column_name FROM information_schema.table_constraints tc JOIN information_schema.key_column_usage ku ON ku.constraint_name = tc.constraint_name AND ku.table_schema = tc.table_schema WHERE tc.constraint_type = 'PRIMARY KEY') pk ON (pk.table_schema, pk.table_name, pk.column_name) = (c.table_schema, c.table_name, c.column_name) WHERE c.table_name = 'levels'
SELECT k.table_name, k.column_name, u.table_name AS target, u.column_name AS target_column, r.delete_rule FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage k ON k.constraint_schema = r.constraint_schema AND k.constraint_name = r.constraint_name JOIN information_schema.key_column_usage u ON u.constraint_schema = r.unique_constraint_schema AND u.constraint_name = r.unique_constraint_name AND u.ordinal_position = k.position_in_unique_constraint
SELECT tc.table_name, string_agg(kcu.column_name, ', ' ORDER BY kcu.ordinal_position) FROM information_schema.table_constraints tc NATURAL JOIN information_schema.key_column_usage kcu WHERE tc.constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND tc.table_schema = 'shop' GROUP BY tc.table_name, tc.constraint_name
SELECT tc.table_name, cc.check_clause FROM information_schema.table_constraints tc, information_schema.check_constraints cc WHERE tc.constraint_name = cc.constraint_name AND tc.constraint_schema = cc.constraint_schema AND tc.table_name = 'customers'
SELECT conname, ARRAY(SELECT attname FROM unnest(conkey) WITH ORDINALITY k(n, i) JOIN pg_attribute ON attrelid = conrelid AND attnum = n ORDER BY i) AS columns FROM pg_constraint WHERE conrelid = 'shop.returns'::regclass
SELECT c.conname, s.attname, t.attname FROM pg_constraint c CROSS JOIN LATERAL unnest(c.conkey, c.confkey) AS k(source, target) JOIN pg_attribute s ON (s.attrelid, s.attnum) = (c.conrelid, k.source) JOIN pg_attribute t ON (t.attrelid, t.attnum) = (c.confrelid, k.target) WHERE c.contype = 'f'
SELECT k.conname, a.attname, b.attname FROM (SELECT conname, conrelid, confrelid, unnest(conkey) AS child, unnest(confkey) AS parent FROM pg_constraint WHERE contype = 'f') k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.child JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = k.parent
SELECT c.conname, a.attname FROM pg_constraint c, generate_subscripts(c.conkey, 1) AS i, pg_attribute a WHERE a.attrelid = c.conrelid AND a.attnum = c.conkey[i] AND c.connamespace = 'stock'::regnamespace
SELECT c.conname, a.attname FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = c.conrelid AND ARRAY[a.attnum] <@ c.conkey WHERE c.contype = 'u' AND c.conrelid > 16383
SELECT conrelid::regclass AS referrer, CASE confdeltype WHEN 'a' THEN 'NO ACTION' WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' END FROM pg_constraint WHERE confrelid = 'shop.orders'::regclass ORDER BY conrelid::regclass::text, conname -- ordered
SELECT 'out' AS direction, confrelid::regclass FROM pg_constraint WHERE conrelid = 'shop.orders'::regclass AND contype = 'f' UNION SELECT 'in', conrelid::regclass FROM pg_constraint WHERE confrelid = 'shop.orders'::regclass
SELECT confrelid::regclass, count(*), dense_rank() OVER (ORDER BY count(*) DESC) FROM pg_constraint WHERE contype = 'f' GROUP BY confrelid
SELECT conname, substring(pg_get_constraintdef(oid) FROM 'REFERENCES ([^(]+)') FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text LIKE 'stock.%'
SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace = 'hr'::regnamespace
SELECT conname, (regexp_matches(pg_get_constraintdef(oid), '''([^'']+)''', 'g'))[1] AS allowed FROM pg_constraint WHERE contype = 'c' AND conrelid = 'shop.customers'::regclass
WITH RECURSIVE reach(rel, depth, path) AS (SELECT 'shop.returns'::regclass::oid, 0, ARRAY['shop.returns'::regclass::oid] UNION ALL SELECT c.confrelid, r.depth + 1, r.path || c.confrelid FROM reach r JOIN pg_constraint c ON c.conrelid = r.rel AND c.contype = 'f' WHERE NOT c.confrelid = ANY (r.path)) SELECT rel::regclass, min(depth) FROM reach GROUP BY rel
WITH fk AS (SELECT conrelid, confrelid FROM pg_constraint WHERE contype = 'f') SELECT c.relname FROM pg_class c WHERE c.relkind = 'r' AND c.oid > 16383 AND c.oid NOT IN (SELECT conrelid FROM fk UNION SELECT confrelid FROM fk)
SELECT c.relname FROM pg_class c LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p' WHERE c.relkind = 'r' AND c.oid >= 16384 AND k.oid IS NULL
SELECT c.conname FROM pg_constraint c WHERE c.contype = 'f' AND NOT EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.conrelid AND i.indkey[0] = c.conkey[1])
SELECT c.conname FROM pg_constraint c WHERE c.contype = 'f' AND EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = c.conrelid AND (i.indkey::smallint[])[0:cardinality(c.conkey) - 1] @> c.conkey)
SELECT conname, condeferrable, convalidated, array_length(conkey, 1) > 1 AS composite FROM pg_constraint WHERE conrelid = $1::regclass AND contype::text = ANY (string_to_array($2, ',')) -- with shop.order_items; p,f
-- Indexes.
SELECT tablename, count(*), bool_or(indexdef ILIKE '%unique%') FROM pg_indexes WHERE schemaname = 'shop' GROUP BY tablename
SELECT t.relname, i.relname, array_to_string(array_agg(a.attname ORDER BY a.attnum), ', ') FROM pg_class t, pg_class i, pg_index x, pg_attribute a WHERE t.oid = x.indrelid AND i.oid = x.indexrelid AND a.attrelid = t.oid AND a.attnum = ANY (x.indkey) AND t.relname = 'orders' GROUP BY t.relname, i.relname
SELECT i.relname, am.amname, x.indisunique, pg_get_expr(x.indpred, x.indrelid) AS predicate, pg_get_expr(x.indexprs, x.indrelid) AS expression FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid JOIN pg_am am ON am.oid = i.relam WHERE i.relnamespace = 'shop'::regnamespace
SELECT indexrelid::regclass, ARRAY(SELECT pg_get_indexdef(indexrelid, k + 1, true) FROM generate_subscripts(indkey, 1) k ORDER BY k) FROM pg_index WHERE indrelid = 'shop.orders'::regclass
SELECT x.indexrelid::regclass, a.attname, k.place, x.indoption[k.place - 1] & 1 = 1 AS descending FROM pg_index x, unnest(x.indkey) WITH ORDINALITY k(attnum, place) LEFT JOIN LATERAL (SELECT attname FROM pg_attribute WHERE attrelid = x.indrelid AND attnum = k.attnum) a ON true WHERE x.indrelid = 'shop.orders'::regclass
SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey) WHERE i.indrelid = 'stock.levels'::regclass AND i.indisprimary ORDER BY array_position(i.indkey, a.attnum) -- ordered
SELECT indrelid::regclass, indkey::text, count(*) FROM pg_index WHERE indrelid > 16383 GROUP BY indrelid, indkey HAVING count(*) >= 1
SELECT i.indexrelid::regclass, o.opcname FROM pg_index i JOIN pg_opclass o ON o.oid = i.indclass[0] WHERE i.indrelid = 'shop.products'::regclass
SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum::text = ANY (string_to_array(i.indkey::text, ' ')) WHERE i.indrelid = 'shop.order_items'::regclass
SELECT indexname, pg_size_pretty(pg_relation_size((schemaname || '.' || indexname)::regclass)) FROM pg_indexes WHERE schemaname = 'stock'
SELECT indexrelname, pg_relation_size(indexrelid) FROM pg_stat_user_indexes WHERE relname = 'orders'
-- Sizes and estimates.
SELECT relname, CASE WHEN reltuples < 0 THEN NULL ELSE reltuples::bigint END AS rows FROM pg_class WHERE relkind = 'r' AND relnamespace = 'stock'::regnamespace ORDER BY 2 DESC NULLS LAST, 1 -- ordered
SELECT n.nspname, sum(greatest(c.reltuples, 0))::bigint, pg_size_pretty(sum(pg_table_size(c.oid))) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname IN ('shop', 'hr') GROUP BY 1
SELECT tablename, pg_size_pretty(pg_total_relation_size(schemaname || '.' || tablename)) AS total, pg_indexes_size(format('%I.%I', schemaname, tablename)) FROM pg_tables WHERE schemaname = 'shop' ORDER BY pg_total_relation_size(schemaname || '.' || tablename) DESC, 1 LIMIT 3 -- ordered
SELECT relname, round(pg_relation_size(oid) / 1024.0 / 1024, 2) AS mb FROM pg_class WHERE relkind = 'r' AND oid > 16383 AND pg_relation_size(oid) > 100 * 1024
SELECT relname, (reltuples / nullif(relpages, 0))::int AS per_page, relpages * current_setting('block_size')::bigint AS bytes FROM pg_class WHERE relname = 'page_views'
SELECT relname, to_char(reltuples::bigint, 'FM999,999,999') FROM pg_class WHERE relkind = 'r' AND reltuples > 1000 AND oid > 16383
SELECT relid::regclass, pg_total_relation_size(relid) - pg_relation_size(relid) AS external FROM pg_catalog.pg_statio_user_tables WHERE schemaname = 'hr'
SELECT * FROM (SELECT relnamespace::regnamespace AS schema, relname, rank() OVER (PARTITION BY relnamespace ORDER BY reltuples DESC) AS place FROM pg_class WHERE relkind = 'r' AND oid > 16383) ranked WHERE place = 1
SELECT s.attname, CASE WHEN s.n_distinct < 0 THEN round(-s.n_distinct * c.reltuples) ELSE s.n_distinct END AS distinct_values, round(s.null_frac::numeric, 3) FROM pg_stats s JOIN pg_class c ON c.relname = s.tablename AND c.relnamespace = s.schemaname::text::regnamespace WHERE s.schemaname = 'shop' AND s.tablename = 'orders'
SELECT attname FROM pg_stats WHERE tablename = 'page_views' AND n_distinct BETWEEN 1 AND 20
-- Views, partitions and dependencies.
SELECT table_name, is_updatable, check_option, left(view_definition, 40) FROM information_schema.views WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
SELECT schemaname, viewname FROM pg_views WHERE definition ILIKE '%shop.orders%'
SELECT matviewname, ispopulated, hasindexes, length(definition) > 0 FROM pg_matviews
SELECT DISTINCT v.oid::regclass FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid JOIN pg_class v ON v.oid = r.ev_class WHERE d.refobjid = 'shop.orders'::regclass AND d.classid = 'pg_rewrite'::regclass AND v.oid <> d.refobjid
SELECT view_name, table_name, array_agg(column_name::text ORDER BY column_name) FROM information_schema.view_column_usage WHERE view_schema = 'shop' GROUP BY 1, 2
SELECT p.relname, pg_get_partkeydef(p.oid), count(i.inhrelid) FROM pg_partitioned_table t JOIN pg_class p ON p.oid = t.partrelid LEFT JOIN pg_inherits i ON i.inhparent = p.oid GROUP BY p.relname, p.oid
WITH RECURSIVE tree AS (SELECT oid, relname::text AS path, 0 AS level FROM pg_class WHERE oid = 'finance.payments'::regclass UNION ALL SELECT c.oid, tree.path || ' > ' || c.relname, level + 1 FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid JOIN pg_class c ON c.oid = i.inhrelid) SELECT repeat('  ', level) || path FROM tree ORDER BY path -- ordered
SELECT relid, parentrelid, isleaf, level FROM pg_partition_tree('finance.payments')
SELECT child.relname, parent.relname FROM pg_inherits JOIN pg_class parent ON inhparent = parent.oid JOIN pg_class child ON inhrelid = child.oid WHERE NOT child.relispartition
SELECT s.relname, d.refobjid::regclass, a.attname FROM pg_class s JOIN pg_depend d ON d.objid = s.oid AND d.deptype IN ('a', 'i') JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid) WHERE s.relkind = 'S'
SELECT sequencename, data_type, start_value, increment_by, cycle FROM pg_sequences
SELECT c.relname FROM pg_class c WHERE c.relnamespace = 'public'::regnamespace AND NOT EXISTS (SELECT 1 FROM pg_depend WHERE objid = c.oid AND deptype = 'e')
-- Types, routines and triggers.
SELECT n.nspname, t.typname, string_agg(quote_literal(e.enumlabel), ', ' ORDER BY e.enumsortorder) FROM pg_enum e JOIN pg_type t ON t.oid = e.enumtypid JOIN pg_namespace n ON n.oid = t.typnamespace GROUP BY 1, 2
SELECT c.table_name, c.column_name, e.enumlabel FROM information_schema.columns c JOIN pg_type t ON t.typname = c.udt_name JOIN pg_enum e ON e.enumtypid = t.oid WHERE c.table_schema = 'shop'
SELECT enum_range(NULL::shop.order_status)::text[], enum_first(NULL::shop.order_status)
SELECT t.typname, format_type(t.typbasetype, t.typtypmod), t.typnotnull, (SELECT string_agg(pg_get_constraintdef(k.oid), ' ' ORDER BY k.conname) FROM pg_constraint k WHERE k.contypid = t.oid AND k.contype = 'c') FROM pg_type t WHERE t.typtype = 'd' AND t.typnamespace = 'shop'::regnamespace
SELECT udt_name, attribute_name, data_type FROM information_schema.attributes ORDER BY udt_name, ordinal_position -- ordered
SELECT t.oid, t.typname, t.typarray, r.rngsubtype FROM pg_type t LEFT JOIN pg_range r ON r.rngtypid = t.oid WHERE t.typtype IN ('r', 'e', 'd') OR t.typinput = 'array_in'::regproc AND t.typelem = 23
SELECT t.typname FROM pg_type t WHERE (t.typrelid = 0 OR (SELECT c.relkind = 'c' FROM pg_class c WHERE c.oid = t.typrelid)) AND NOT EXISTS (SELECT 1 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid) AND t.typnamespace = 'shop'::regnamespace
SELECT p.oid::regprocedure, l.lanname, p.prokind, p.provolatile, p.prorettype::regtype FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
SELECT r.routine_name, p.parameter_name, p.parameter_mode, p.data_type FROM information_schema.routines r LEFT JOIN information_schema.parameters p ON p.specific_name = r.specific_name WHERE r.routine_schema = 'shop' ORDER BY r.routine_name, p.ordinal_position -- ordered
SELECT proname, proargnames, oidvectortypes(proargtypes), pg_get_function_identity_arguments(oid) FROM pg_proc WHERE prosrc ILIKE '%shop.orders%'
SELECT event_object_table, trigger_name, action_timing, string_agg(event_manipulation, ' OR ' ORDER BY event_manipulation) FROM information_schema.triggers GROUP BY 1, 2, 3
SELECT tgname, tgrelid::regclass, tgfoid::regproc, CASE WHEN tgtype::int & 2 = 2 THEN 'BEFORE' ELSE 'AFTER' END, pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
SELECT e.extname, e.extversion, n.nspname, a.default_version FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace LEFT JOIN pg_available_extensions a ON a.name = e.extname
-- Roles, privileges and settings.
SELECT table_schema, table_name, array_agg(privilege_type::text ORDER BY privilege_type) FROM information_schema.table_privileges WHERE grantee = current_user AND table_schema = 'hr' GROUP BY 1, 2
SELECT tablename, has_table_privilege('intern', format('%I.%I', schemaname, tablename), 'SELECT') AS readable FROM pg_tables WHERE schemaname = 'shop'
SELECT c.relname FROM pg_class c WHERE c.relkind = 'r' AND c.oid > 16383 AND (has_table_privilege(c.oid, 'SELECT') OR has_any_column_privilege(c.oid, 'SELECT'))
SELECT attname FROM pg_attribute WHERE attrelid = 'hr.employees'::regclass AND attnum > 0 AND has_column_privilege('intern', attrelid, attnum, 'SELECT')
SELECT c.relname, g.grantee::regrole, g.privilege_type FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) g WHERE c.relnamespace = 'hr'::regnamespace AND c.relkind = 'r'
SELECT grantee, column_name FROM information_schema.column_privileges WHERE table_name = 'customers' AND grantee = 'intern'
SELECT r.rolname, r.rolsuper, ARRAY(SELECT b.rolname FROM pg_auth_members m JOIN pg_roles b ON b.oid = m.roleid WHERE m.member = r.oid ORDER BY 1) FROM pg_roles r WHERE r.rolcanlogin
SELECT rolname FROM pg_roles WHERE pg_has_role(current_user, oid, 'member')
SELECT usename, usesuper FROM pg_user WHERE usename = session_user
SELECT c.relname, c.relforcerowsecurity, p.policyname, p.cmd, p.roles, p.qual FROM pg_class c LEFT JOIN pg_policies p ON p.tablename = c.relname WHERE c.relrowsecurity
SELECT name, setting, unit FROM pg_settings WHERE name IN ('max_connections', 'work_mem', 'TimeZone')
SELECT json_build_object('database', current_database(), 'version', split_part(version(), ' ', 2), 'schemas', (SELECT count(*) FROM information_schema.schemata), 'tables', (SELECT count(*) FROM pg_tables WHERE schemaname = 'shop'))
-- Several things at once, as an MCP server asks.
WITH keys AS (SELECT conrelid, unnest(conkey) AS attnum, contype FROM pg_constraint WHERE contype IN ('p', 'f')) SELECT a.attname, a.attnum IN (SELECT attnum FROM keys WHERE conrelid = a.attrelid AND contype = 'p') AS pk FROM pg_attribute a WHERE a.attrelid = 'shop.order_items'::regclass AND a.attnum > 0
WITH target AS (SELECT $1::regclass AS oid) SELECT 'column' AS kind, attname::text FROM pg_attribute, target WHERE attrelid = target.oid AND attnum > 0 UNION ALL SELECT 'index', indexrelid::regclass::text FROM pg_index, target WHERE indrelid = target.oid -- with shop.orders
SELECT jsonb_pretty(jsonb_build_object('name', c.relname, 'columns', (SELECT jsonb_agg(jsonb_strip_nulls(jsonb_build_object('name', attname, 'note', col_description(attrelid, attnum))) ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0))) FROM pg_class c WHERE c.oid = 'shop.customers'::regclass
SELECT t.table_name, array_remove(array_agg(k.column_name::text ORDER BY k.column_name), NULL) FROM information_schema.tables t LEFT JOIN information_schema.key_column_usage k USING (table_schema, table_name) WHERE t.table_schema = 'stock' GROUP BY t.table_name
SELECT count(*) OVER () AS total, table_name FROM information_schema.tables WHERE table_schema = 'shop' ORDER BY table_name LIMIT 3 OFFSET 3 -- ordered
SELECT md5(string_agg(table_name || column_name || data_type, '' ORDER BY table_name, ordinal_position)) FROM information_schema.columns WHERE table_schema = 'shop'
