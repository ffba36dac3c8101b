SELECT pg_catalog.set_config(key, value, false)
FROM pg_catalog.json_each_text($1) LEFT JOIN pg_catalog.pg_settings ON pg_catalog.lower(name) = key
WHERE CASE WHEN name IS NOT NULL THEN source <> 'session'
      ELSE coalesce(pg_catalog.current_setting(key, true), '') = coalesce($2::pg_catalog.json ->> key, '') END
