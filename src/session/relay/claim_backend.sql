SELECT pg_catalog.set_config(name, value, false)
FROM (
  SELECT name, NULL FROM pg_catalog.pg_settings WHERE source = 'session' AND context = 'user' AND name !~ '^transaction_'
  UNION ALL SELECT pg_catalog.unnest((pg_catalog.string_to_array(pg_catalog.current_setting('pgscout.owner', true), ' '))[2:]), NULL
  UNION ALL SELECT key, value FROM pg_catalog.json_each_text($1)
) AS assignments (name, value)
WHERE (SELECT pg_catalog.split_part(coalesce(pg_catalog.current_setting('pgscout.owner', true), 'none'), ' ', 1) NOT IN ('', $2))
  AND pg_catalog.lower(name) NOT IN ('application_name', 'client_encoding', 'datestyle', 'standard_conforming_strings', 'timezone')
