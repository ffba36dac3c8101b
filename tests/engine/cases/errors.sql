-- Each of these is an error in Postgres.
-- Syntax that the parser would take.
SELECT TOP 1 relname FROM pg_class
SELECT 1 == 1
SELECT 1 < 2 < 3
SELECT 1 FROM pg_am JOIN pg_language
SELECT 1, FROM pg_am
SELECT amname FROM pg_am QUALIFY true
SELECT amname FROM pg_am LIMIT 1, 2
SELECT 1 END; SELECT 2
SELECT order FROM pg_am
SELECT `amname` FROM pg_am
SELECT * EXCEPT (oid) FROM pg_am
SELECT 1 IN ()
SELECT amname FROM pg_am ORDER BY amname LIMIT 1 LIMIT 2
SELECT 'a' 'b'
SELECT count(DISTINCT *) FROM pg_am
-- Names.
SELECT oid FROM pg_am, pg_language
SELECT pg_am.oid FROM pg_am a
SELECT 1 FROM pg_am, pg_am
SELECT * FROM pg_am a, (SELECT a.oid) s
SELECT 1 FROM pg_am a, pg_language l JOIN pg_namespace n ON n.oid = a.oid
SELECT 1 FROM pg_am a RIGHT JOIN LATERAL (SELECT a.oid) s ON true
SELECT a.oid FROM (pg_am a JOIN pg_language l USING (oid)) j
SELECT 1 FROM pg_am JOIN pg_language USING (amname)
SELECT 1 FROM pg_am JOIN pg_language USING (oid, oid)
SELECT amname AS n FROM pg_am WHERE n = 'btree'
SELECT amname AS n FROM pg_am ORDER BY n || ''
SELECT amname n, amtype n FROM pg_am ORDER BY n
SELECT * FROM (SELECT 1) s(a, b)
SELECT *
WITH a AS (SELECT 1), a AS (SELECT 2) TABLE a
WITH a AS (TABLE b), b AS (SELECT 1) TABLE a
-- Grouping and ordering.
SELECT amname, count(*) FROM pg_am
SELECT amname FROM pg_am GROUP BY amname::text
SELECT (SELECT amname) FROM pg_am GROUP BY amtype
SELECT a FROM pg_am a GROUP BY amname
SELECT a.tableoid FROM pg_am a GROUP BY amname
SELECT t.tableoid FROM pg_tables t
SELECT count(*) FROM pg_am GROUP BY 1
SELECT 1 FROM pg_am WHERE count(*) > 1
SELECT max(count(*)) FROM pg_am
SELECT count() FROM pg_am
SELECT amtype FROM pg_am GROUP BY 1 ORDER BY amname
SELECT amtype FROM pg_am GROUP BY 1 HAVING amname = 'btree'
SELECT DISTINCT amtype FROM pg_am ORDER BY amname
SELECT DISTINCT ON (amtype) amname FROM pg_am ORDER BY amname
SELECT string_agg(DISTINCT amname, ',' ORDER BY oid) FROM pg_am
SELECT amname FROM pg_am ORDER BY 2
SELECT amname FROM pg_am ORDER BY 'amname'
SELECT to_json(amname) FROM pg_am ORDER BY 1
SELECT DISTINCT to_json(amname) FROM pg_am WHERE false
SELECT lower(DISTINCT amname) FROM pg_am
SELECT row_number() FROM pg_am
SELECT 1 FROM pg_am WHERE row_number() OVER () = 1
SELECT sum(row_number() OVER ()) FROM pg_am
SELECT count(DISTINCT oid) OVER () FROM pg_am
SELECT rank() OVER (ORDER BY amname) FROM pg_am GROUP BY amtype
SELECT count(*) OVER w FROM pg_am
SELECT CASE WHEN true THEN generate_series(1, 2) END
SELECT 1 WHERE generate_series(1, 2) = 1
SELECT sum(generate_series(1, 2))
-- Types and collations.
SELECT 1 WHERE 1
SELECT 1 UNION SELECT 'a'
SELECT 1 UNION SELECT 1, 2
SELECT NULL UNION SELECT NULL UNION SELECT 1
SELECT coalesce(amname, 1) FROM pg_am
SELECT ARRAY[]
VALUES (1), (1, 2)
SELECT (1, 2) = (1, 2, 3)
SELECT 1 IN (SELECT 1, 2)
SELECT 1 = ANY (1)
SELECT 1 COLLATE "C"
SELECT 'a' COLLATE "C" < 'b' COLLATE "POSIX"
SELECT a < b FROM (SELECT 'a' COLLATE "C", 'b' COLLATE "POSIX") s(a, b)
SELECT 1 FROM pg_am a FULL JOIN pg_am b ON a.oid < b.oid
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1::int8 FROM n WHERE i < 3) TABLE n
WITH RECURSIVE n(t) AS (SELECT 'a'::text UNION ALL SELECT amname::text FROM n, pg_am WHERE false) TABLE n
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT (SELECT i FROM n)) TABLE n
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT max(i) FROM n) TABLE n
WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT a.i FROM n a, n b) TABLE n
SELECT $1 IS NULL OR amname = $1 FROM pg_am -- with btree
SELECT concat($1) -- with a
SELECT $2::int -- with 1; 2
SELECT amname FROM pg_am WHERE oid = $1 -- with btree
-- Errors that no row of the result would show.
SELECT 1 / 0 FROM pg_am WHERE false
SELECT 1 / 0 LIMIT 0
SELECT CASE WHEN oid = 0 THEN 1 / 0 END FROM pg_am
SELECT 1 / $1 FROM pg_am WHERE amname = 'none' -- with 0
SELECT 1 FROM pg_class WHERE relname = 'none' AND oid = 'none'::regclass
SELECT 1 FROM pg_class WHERE relname = 'none' AND relname ~ '('
SELECT 1 FROM pg_class WHERE relkind = 'x' AND oid = (SELECT oid FROM pg_am)
SELECT 1 FROM pg_tables WHERE schemaname = 'public' AND tablename::regclass::oid > 0
SELECT 1 FROM pg_am a JOIN pg_class c ON c.relam = a.oid WHERE a.amname = 'gin' AND 10 / c.relchecks > 0
SELECT 10 / relchecks FROM pg_class ORDER BY relchecks DESC LIMIT 1
SELECT 1 LIMIT -1
SELECT 2147483647 + relnatts FROM pg_class
