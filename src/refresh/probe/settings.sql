SELECT pg_catalog.set_config(key, value, true) FROM pg_catalog.json_each_text($1)
