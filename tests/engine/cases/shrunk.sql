-- Shrunk from the generator's finds. Each fails under a plan that some version of Postgres picks.
SELECT 12 / b FROM pg_am, LATERAL (SELECT amname, length('')) s(a, b) WHERE false
SELECT 1 FROM pg_am, (SELECT 0) s(b) WHERE 12 / b = ANY (SELECT b WHERE false)
SELECT 1 FROM pg_constraint c LEFT JOIN unnest(c.confkey) k(n) ON (c.conname, 12 / c.coninhcount) = (c.confrelid::regclass::text, n)
WITH w(b) AS (SELECT 12 / relchecks FROM pg_class WHERE relname = 'orders' AND relchecks + relchecks + relchecks > 99) SELECT * FROM w WHERE b = 1
SELECT 1 FROM pg_constraint c LEFT JOIN generate_series(1, 12 / c.coninhcount) g(n) ON c.coninhcount = 77
SELECT s.b FROM pg_constraint c LEFT JOIN LATERAL (SELECT 12 / c.coninhcount LIMIT 1) s(b) ON c.coninhcount = 77
SELECT * FROM (SELECT (SELECT 'id' FROM pg_index) AS y FROM pg_am WHERE oid::int + 1 + 1 + 1 = 0) s WHERE y = 'id'
SELECT 12 / b FROM pg_class, LATERAL (SELECT coalesce(position('_' IN 'id'), relnatts)) s(b) WHERE false
SELECT 12 / (false AND relhasindex)::int FROM pg_class WHERE oid = 0
SELECT s.b FROM pg_constraint c LEFT JOIN LATERAL (SELECT 12 / c.coninhcount WHERE c.conname = 'id') s(b) ON c.conislocal
SELECT 1 FROM pg_tables WHERE schemaname = 'id' AND CASE WHEN 0 = $1 THEN schemaname ELSE (SELECT amname FROM pg_am) END ~ '^[a-p]' -- with 1
SELECT 1 FROM (SELECT * FROM pg_constraint) c WHERE coninhcount = ANY (confkey) AND coninhcount IS DISTINCT FROM 12 / coninhcount
SELECT 1 FROM pg_constraint c, LATERAL (SELECT 1 WHERE 12 / c.coninhcount = 1) s WHERE c.conislocal AND pg_table_is_visible(c.confrelid)
SELECT 1 FROM (SELECT relchecks FROM pg_class WHERE relchecks + relchecks + relchecks > 0) s WHERE 12 / relchecks = 1
SELECT 12 / relchecks, generate_series(1, relchecks) FROM pg_class WHERE oid = 1259
SELECT 1 FROM pg_class c, LATERAL (SELECT 1 / c.relnatts WHERE c.relname = pg_get_userbyid(10)) s(b) WHERE c.oid = 1259 AND c.relnatts IN (SELECT 12 / s.b FROM pg_am)
SELECT 1 FROM pg_class WHERE 12 / relchecks = 1 AND relnatts = relchecks::bigint
SELECT 1 FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid AND CASE WHEN k.coninhcount = 12 / c.relchecks THEN true END WHERE k.confrelid > 16383 AND pg_table_is_visible(c.oid)
SELECT 1 FROM pg_language l LEFT JOIN unnest(ARRAY[0, length(l.lanname)]) WITH ORDINALITY u(n, o) ON 1 <> 1 OR (l.lanname, u.o - 12 / u.n) = (pg_get_userbyid(l.lanowner)::varchar, u.o)
SELECT 1 FROM pg_class WHERE 1 <> 1 OR (pg_get_userbyid(relowner) || relname || 'a' = 'id' AND 12 / relchecks = 1)
SELECT (SELECT relname FROM pg_class), count(*) FROM generate_series(1, 0) GROUP BY 1
SELECT (SELECT min((SELECT relname FROM pg_class)) FROM pg_namespace WHERE nspname = amname) FROM pg_am
