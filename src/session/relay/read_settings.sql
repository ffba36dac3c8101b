SELECT pg_catalog.lower(name), pg_catalog.current_setting(name), source
FROM pg_catalog.pg_settings
WHERE context OPERATOR(pg_catalog.=) ANY ('{user,superuser}')
  AND name OPERATOR(pg_catalog.<>) ALL ('{transaction_isolation,transaction_read_only,transaction_deferrable}')
UNION ALL SELECT name, '', 'prepared' FROM pg_catalog.pg_prepared_statements
UNION ALL VALUES
  ('backend pid', pg_catalog.pg_backend_pid()::pg_catalog.text, 'state'),
  ('temporary schema', pg_catalog.pg_my_temp_schema()::pg_catalog.text, 'state'),
  ('temporary view', (EXISTS (
    SELECT FROM pg_catalog.pg_class
    WHERE pg_catalog.pg_my_temp_schema() <> 0 AND relnamespace = pg_catalog.pg_my_temp_schema()
      AND (relkind = 'v' OR relrowsecurity)
  ))::pg_catalog.text, 'state'),
  ('read only', pg_catalog.current_setting('transaction_read_only'), 'state')
