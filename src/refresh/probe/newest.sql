SELECT pg_catalog.max({column})::date FROM {table} WHERE pg_catalog.isfinite({column})
