SELECT (pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()) * 1000000)::bigint::text || ' '
       || (pg_catalog.date_part('epoch', pg_catalog.pg_stat_get_bgwriter_stat_reset_time()) * 1000000)::bigint::text || ' '
       || CASE
         WHEN EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = 'citus') THEN NULL
         WHEN NOT standby THEN pg_catalog.pg_current_snapshot()::text
         WHEN pg_catalog.to_regproc('aurora_version') IS NULL THEN pg_catalog.pg_last_wal_replay_lsn()::text
       END AS position,
       standby
FROM pg_catalog.pg_is_in_recovery() AS standby
