SELECT c.oid, s.attname, s.inherited, s.null_frac, s.n_distinct
FROM pg_catalog.pg_class AS c
JOIN pg_catalog.pg_namespace AS n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
  SELECT attname, inherited, null_frac, n_distinct FROM pg_catalog.pg_stats
  WHERE schemaname = n.nspname AND tablename = c.relname OFFSET 0
) AS s
WHERE c.oid = ANY ($1::pg_catalog.oid[])
