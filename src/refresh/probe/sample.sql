SELECT {columns} FROM {table} LIMIT {rows}
