SELECT pg_catalog.count(1), {counts} FROM (SELECT {columns} FROM {table} LIMIT {rows}) AS first_rows
