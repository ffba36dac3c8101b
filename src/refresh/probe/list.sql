WITH head AS (
  SELECT pg_catalog.count(DISTINCT value) AS kinds
  FROM (SELECT t.{column} AS value FROM {table} AS t LIMIT {first_rows}) AS first_rows
), found AS (
  SELECT DISTINCT t.{column} AS value FROM {table} AS t WHERE (SELECT kinds FROM head) <= {max_values} LIMIT {limit}
), tally AS (
  SELECT greatest((SELECT kinds FROM head), pg_catalog.count(value)) AS kinds,
         pg_catalog.bool_or(value IS NULL) AS has_null,
         pg_catalog.max(pg_catalog.octet_length(value::text)) AS longest
  FROM found
)
SELECT kinds, has_null,
       CASE WHEN kinds <= {max_values} THEN (
         SELECT pg_catalog.count(1) FROM (SELECT FROM {table} AS t WHERE t.{column} IS NOT NULL LIMIT {enough}) AS filled
       ) END,
       value
FROM tally LEFT JOIN found ON kinds <= {max_values} AND longest <= {max_bytes} AND value IS NOT NULL
ORDER BY value
