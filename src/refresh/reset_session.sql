SELECT pg_catalog.set_config('client_encoding', 'UTF8', true),
       CASE WHEN NOT has_login_trigger THEN pg_catalog.set_config('session_authorization', NULL, true) END,
       CASE WHEN NOT has_login_trigger THEN pg_catalog.set_config('role', NULL, true) END
FROM (
  SELECT EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtevent = 'login' AND evtenabled <> 'D')
) AS triggers (has_login_trigger)
