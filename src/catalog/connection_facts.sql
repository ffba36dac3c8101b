SELECT * FROM (
  SELECT DISTINCT ON (1) pg_catalog.lower(pg_catalog.split_part(entry, '=', 1)), pg_catalog.substring(entry, '=(.*)'), 'custom'
  FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) AS entry
  WHERE setrole IN (0, pg_catalog.to_regrole(pg_catalog.quote_ident(session_user))::pg_catalog.oid)
    AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
    AND entry ~ '^[^=]*[.]' AND entry !~* 'pass|pwd|secret|token|key|credential|auth|conn[a-z_]*(info|str)|://.*@'
  ORDER BY 1, setrole DESC, setdatabase DESC
) AS custom_defaults
UNION ALL VALUES
  ('current user', current_user::pg_catalog.text, 'fact'),
  ('session user', session_user::pg_catalog.text, 'fact'),
  ('server', pg_catalog.encode(pg_catalog.timestamptz_send(pg_catalog.pg_postmaster_start_time()), 'hex'), 'fact'),
  ('login trigger', (EXISTS (
    SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D'
  ))::pg_catalog.text, 'fact')
