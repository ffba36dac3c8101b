-- Valid queries that only the warehouse can answer.
SELECT count(*) FROM shop.countries -- reason aggregate over user data
SELECT channel, count(*) FROM shop.orders GROUP BY channel -- reason aggregate over user data
SELECT id, row_number() OVER () FROM shop.orders LIMIT 1 -- reason aggregate over user data
SELECT count(*) FROM (SELECT DISTINCT channel FROM shop.orders) c -- reason aggregate over user data
SELECT * FROM shop.orders LIMIT 101 -- reason more rows than a sample holds
SELECT * FROM shop.orders LIMIT 5 OFFSET 99 -- reason more rows than a sample holds
SELECT * FROM shop.orders ORDER BY id LIMIT 1 -- reason more rows than a sample holds
SELECT * FROM shop.orders WHERE channel = 'phone' LIMIT 1 -- reason more rows than a sample holds
SELECT DISTINCT channel FROM shop.orders WHERE total > 5 -- reason more rows than a sample holds
SELECT DISTINCT channel, status FROM shop.orders LIMIT 3 -- reason more rows than a sample holds
SELECT channel FROM shop.orders, generate_series(1, 0) LIMIT 3 -- reason more rows than a sample holds
SELECT * FROM shop.countries, shop.stores -- reason combines user data
SELECT * FROM ONLY public.change_log LIMIT 1 -- reason uses ONLY
SELECT * FROM shop.countries FOR UPDATE -- reason syntax that is invalid, or that only the warehouse knows
SELECT last_value FROM pg_sequences -- reason column last_value is live, secret or closed to the role
SELECT xmin FROM pg_class -- reason a system column
SELECT (SELECT max(c.relnatts)) FROM pg_class c -- reason an aggregate of an outer query
SELECT amtype, count(*) FROM pg_am GROUP BY ROLLUP (amtype) -- reason no single rollup takes these types
SELECT (ARRAY[1, NULL])[1:1] -- reason a slice that leaves out an array's NULLs
SELECT CASE WHEN 1 = 1 THEN a ELSE 'z'::name END FROM (VALUES ('id'), ('Name')) v(a) ORDER BY 1 -- reason a CASE that constants decide, between arms of different collations
