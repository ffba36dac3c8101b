-- Precedence and spelling.
SELECT -2 ^ 2, 2 ^ 3 ^ 2, 1 + 2 * 3 % 4, - - 1, -2147483648, 2147483648, 9223372036854775808, 1e2, .5, 1.
SELECT 'ab' ~ 'a' || 'b', true = 'a' ~ 'b', NOT 1 = 2, 1 = 1 IS TRUE, 1 ISNULL, NULL NOTNULL, 'a' || 1 + 2
SELECT 2 BETWEEN 1 AND 3 AND false, 2 NOT BETWEEN 1 + 2 AND 5, 'a_c' LIKE 'a!_c' ESCAPE '!', 'abc' NOT SIMILAR TO 'a(b|d)%'
SELECT E'a\tb\\', $x$it's$x$, 'it''s' AS "A ""b""", text 'x', 1 AS select, 2 AS from, U.Oid FROM Pg_Am AS u
SELECT 1 OPERATOR(pg_catalog.+) 2, 'a' OPERATOR(pg_catalog.~) 'a' COLLATE pg_catalog.default
SELECT FROM pg_am
TABLE pg_enum ORDER BY oid LIMIT 2 -- ordered
((SELECT amname FROM pg_am) ORDER BY 1) LIMIT 3; -- ordered
SELECT trim(LEADING 'x' FROM 'xax'), trim('  a'), substring('hello' FOR 2), position('l' IN 'hello'), overlay('hello' PLACING 'J' FROM 1)
SELECT extract(YEAR FROM date '2024-02-29'), EXTRACT('dow' FROM timestamp '2024-02-29 10:00:00' AT TIME ZONE 'UTC' AT TIME ZONE 'UTC')
-- Names, types and modifiers of result columns.
SELECT true, NULL, 'a', 1::int, 1::integer::text, CAST('a' AS character varying(3)), 1.5::double precision, 'ab'::char, 1::numeric(4, 1)
SELECT amname::name, amname::text, (amname), amname COLLATE "C", CASE WHEN true THEN 1 END, CASE WHEN true THEN 'a' ELSE amname END FROM pg_am
SELECT (SELECT amname FROM pg_am WHERE oid = 403), (SELECT 1), (VALUES (2)), EXISTS (SELECT 1), ARRAY(SELECT 1), ARRAY[1], ROW(1), (1, 2)
SELECT coalesce(is_nullable, 'NO'), coalesce(is_nullable, is_identity), nullif(column_name, 'id'), is_nullable::varchar FROM information_schema.columns WHERE table_name = 'stores'
SELECT coalesce('a'::varchar(3), 'b'::varchar(3)), greatest('a'::varchar(3), 'b'::varchar(4)), ARRAY['a'::varchar(2)], nullif('a'::char(2), 'b')
SELECT 'a'::varchar(3) UNION ALL SELECT 'b'::varchar(3)
SELECT current_user, session_user, user, current_role, current_catalog, current_schema
WITH w AS (SELECT amname AS n, oid FROM pg_am) SELECT s.*, w.n FROM (SELECT * FROM w) s JOIN w USING (oid)
SELECT pg_catalog.pg_am.amname, pg_catalog.pg_am.* FROM pg_am
SELECT a, (a).amname, row_to_json(a), to_json(a.*) FROM pg_am a
SELECT s, s IS NULL, s IS NOT NULL FROM pg_am a LEFT JOIN (SELECT 403::oid AS oid, NULL::int) s USING (oid)
SELECT (aclexplode(nspacl)).* FROM pg_namespace WHERE nspname = 'shop'
SELECT (k).x, (s.k).n FROM (SELECT information_schema._pg_expandarray(indkey) AS k FROM pg_index WHERE indrelid = 'shop.order_items'::regclass) s
SELECT a.tableoid, l.tableoid, (SELECT a.tableoid::regclass), pg_catalog."count"(*) OVER () FROM pg_am a LEFT JOIN pg_language l ON false
-- Joins.
SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (NULL, 'c')) l(k, a) FULL JOIN (VALUES (2::int8, 'x'), (3, 'y'), (NULL, 'z')) r(k, b) USING (k)
SELECT * FROM pg_am a RIGHT JOIN pg_opfamily f USING (oid) WHERE opfname = 'bool_ops'
SELECT * FROM information_schema.tables NATURAL JOIN information_schema.views WHERE table_schema = 'shop'
SELECT tablename, table_name FROM pg_tables t JOIN (SELECT table_name::text AS tablename, table_name FROM information_schema.tables) i USING (tablename) WHERE schemaname = 'hr'
SELECT a.amname, n FROM pg_am a LEFT JOIN generate_series(1, 2) n ON a.amname = 'gin' AND n > 1
SELECT a.amname, b.amname FROM pg_am a LEFT JOIN pg_am b ON false WHERE b.oid IS NULL
SELECT a.amname, s.one FROM pg_am a LEFT JOIN (SELECT 1 AS one, 403::oid AS oid) s ON s.oid = a.oid WHERE coalesce(s.one, 2) = 2
SELECT count(*) FROM pg_am a JOIN pg_am b JOIN pg_am c ON c.oid = b.oid ON b.oid <= a.oid
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY
SELECT * FROM generate_series(1, 2), lower('A') l, json_each('{"a": 1}') AS e(k), current_schema()
-- Subqueries and NULL.
SELECT 1 IN (2, NULL), 1 NOT IN (2, NULL), NULL::int IN (SELECT 1 WHERE false), 1 = ALL ('{}'), NULL = ANY ('{}'::int[]), 1 > ALL (SELECT 0)
SELECT n, n IN (SELECT unnest(ARRAY[1, 2, 3, 4, NULL])), (n, 1) NOT IN (VALUES (1, 1), (2, 2), (3, NULL), (4, 4), (NULL, 2)) FROM unnest(ARRAY[1, 2, 3, 9, NULL]) n
SELECT (1, 2) < (1, 3), (1, NULL::int) >= (0, 1), (1, NULL::int) <= (1, 1), (1, 2) IS DISTINCT FROM (1, NULL), ROW(NULL, NULL) IS NULL, ROW(1, NULL) IS NOT NULL
SELECT relname FROM pg_class c WHERE relkind = 'p' AND EXISTS (SELECT * FROM pg_class p WHERE p.relname > c.relname)
SELECT amname, (WITH w AS (SELECT a.oid) SELECT (SELECT count(*) FROM w, pg_opclass WHERE opcmethod = w.oid)) FROM pg_am a
SELECT (ARRAY[1, 2, 3])[2], (ARRAY[1, 2, 3])[0], (ARRAY[1, 2, 3])[2:], (ARRAY[1, 2, 3])[:1], (ARRAY[1])[3:2], ARRAY[]::text[], ARRAY[1, '2']::text[]
SELECT indkey[0], indkey[0:0], indkey::int2[] FROM pg_index WHERE indrelid = 'shop.orders'::regclass
WITH c AS (SELECT relname, relkind FROM pg_class) SELECT a.relkind, (SELECT count(*) FROM c) FROM c a WHERE a.relname = 'orders'
SELECT a.amname, s.relname FROM pg_am a LEFT JOIN (SELECT relname, relam FROM pg_class) s ON s.relam = a.oid WHERE s.relname IS NULL
SELECT * FROM (SELECT amname, row_number() OVER (ORDER BY oid) FROM pg_am) s, (SELECT oid FROM pg_am ORDER BY 1 LIMIT 2) l WHERE amname = 'gin' AND oid > 2
SELECT * FROM (SELECT DISTINCT ON (amtype) amname FROM pg_am ORDER BY amtype, oid) s WHERE amname = 'gin'
-- Groups, sets and windows.
SELECT count(*), sum(1), max(amname), array_agg(oid) FROM pg_am WHERE false
SELECT 1 FROM pg_am HAVING true
SELECT amtype FROM pg_am WHERE false GROUP BY 1
SELECT c.relname, count(*) FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid WHERE relkind = 'm' GROUP BY c.oid -- since 14
SELECT upper(left(amname, 1)) || '!', length(left(amname, 1)) + count(*) FROM pg_am GROUP BY left(amname, 1)
SELECT length(amname) AS amname, count(*) FROM pg_am GROUP BY amname ORDER BY amname, 2 -- ordered
SELECT amtype, (SELECT count(*) FROM pg_am b WHERE b.amtype = a.amtype) FROM pg_am a GROUP BY (amtype, amtype)
SELECT DISTINCT count(*) FROM pg_am GROUP BY amtype ORDER BY count(*) DESC -- ordered
SELECT string_agg(DISTINCT amname, ',' ORDER BY amname DESC), array_agg(DISTINCT amtype), json_object_agg(amname, oid ORDER BY oid) FROM pg_am
SELECT array_agg(amname) FROM (SELECT amname FROM pg_am ORDER BY oid DESC) s
SELECT DISTINCT ON (amtype) amname FROM pg_am ORDER BY amtype DESC, oid -- ordered
SELECT unnest(ARRAY[1, 1, 2, NULL, NULL]) INTERSECT ALL SELECT unnest(ARRAY[1, 1, 1, NULL])
SELECT unnest(ARRAY[1, 1, 2, NULL, NULL]) EXCEPT ALL SELECT unnest(ARRAY[1, NULL])
SELECT 1 UNION SELECT 2.5 INTERSECT SELECT 2.5 UNION ALL SELECT NULL ORDER BY 1 DESC -- ordered
SELECT generate_series(1, 3), unnest(ARRAY['a']), amname FROM pg_am ORDER BY 3, 1 DESC LIMIT 5 -- ordered
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT (i + 1) % 4 FROM n) SELECT * FROM n
WITH RECURSIVE n AS (SELECT 1 AS i, ARRAY[1] AS path UNION ALL SELECT i + j, path || j FROM generate_series(1, 2) j JOIN n ON i < 4), m AS (TABLE n) TABLE m
WITH pg_am AS (SELECT amname FROM pg_am) SELECT * FROM pg_am
SELECT amname, ntile(3) OVER w, lag(amname, 2, '-') OVER w, sum(1) OVER (w ROWS 1 PRECEDING), count(*) OVER () FROM pg_am WINDOW w AS (ORDER BY oid)
SELECT amname, rank() OVER (ORDER BY amtype), last_value(amtype) OVER (ORDER BY amtype), cume_dist() OVER (ORDER BY length(amname)) FROM pg_am
-- Parameters.
SELECT $1, $2::int, $3 || 'x' -- with a; 2; b
SELECT relname FROM pg_class WHERE relname = $1 AND relkind = ANY ($2) AND oid > $3 ORDER BY 1 LIMIT $4 OFFSET $5 -- with orders; {r,v}; 0; 5; 0
SELECT table_name FROM information_schema.tables WHERE table_schema = $1 AND table_name LIKE $2 AND table_type IN ($3, $4) -- with shop; %o%; VIEW; BASE TABLE
SELECT nspname FROM pg_namespace WHERE ($1::text IS NULL OR nspname = $1) AND $2 -- with hr; true
SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum BETWEEN $2 AND $3 -- with shop.orders; 1; 3
SELECT $1 UNION ALL SELECT oid FROM pg_am -- with 7
SELECT coalesce($1, 1), CASE WHEN $2 THEN $3 END, format_type($4, $5) -- with 5; t; x; 1043; 14
-- Patterns that are first searched for by a fragment.
SELECT attname FROM pg_attribute WHERE attname ILIKE '%ER\_I_' AND attrelid > 16383
SELECT attname FROM pg_attribute WHERE attname LIKE 'Gr_ße' OR attname LIKE '%\\%'
SELECT description FROM pg_description WHERE description LIKE '%Bicycles, _arts%'
