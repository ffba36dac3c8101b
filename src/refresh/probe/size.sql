SELECT pg_catalog.sum(pg_catalog.pg_relation_size(id)), pg_catalog.sum(pg_catalog.pg_stat_get_live_tuples(id))
FROM pg_catalog.unnest($1::pg_catalog.oid[]) AS id
