-- A warehouse of :tables tables: one of 100,000 rows, and the rest of 120, each with one foreign key.
-- Their names are made from three lists of words, so there can be 3,001 at most.

SET ROLE agent;
SET bench.tables = :tables;

CREATE TABLE visits AS
SELECT n AS id, '/page/' || n % 500 AS path, ('{phone,desktop,tablet}'::text[])[1 + n % 3] AS device,
    n % 900 AS load_ms, timestamptz '2025-01-01' + n * interval '1 minute' AS visited_at
FROM generate_series(1, 100000) n;
ALTER TABLE visits ADD PRIMARY KEY (id);

DO $$
DECLARE
    subjects text[] := '{customer,order,invoice,payment,refund,product,supplier,shipment,depot,carrier,employee,payroll,
        contract,campaign,coupon,review,ticket,lead,quote,budget,asset,vehicle,route,store,shift,course,survey,
        warranty,licence,subscription}';
    aspects text[] := '{details,events,notes,ratings,changes,costs,targets,owners,alerts,limits}';
    stages text[] := '{"",_daily,_weekly,_monthly,_archive,_draft,_import,_forecast,_europe,_asia}';
    parent text;
    name text;
BEGIN
    FOR n IN 0 .. current_setting('bench.tables')::int - 2 LOOP
        name := subjects[1 + n % 30] || '_' || aspects[1 + n / 30 % 10] || stages[1 + n / 300];
        parent := CASE WHEN n = 0 THEN 'visits' WHEN n < 30 THEN 'customer_details' ELSE subjects[1 + n % 30] || '_details' END;
        EXECUTE format($table$
            CREATE TABLE %1$I (
                id integer PRIMARY KEY, parent_id integer NOT NULL, %2$I varchar(40) NOT NULL, %3$I numeric(12, 2),
                status text NOT NULL DEFAULT 'open', approved boolean, remark text, updated_at timestamptz NOT NULL
            );
            INSERT INTO %1$I
            SELECT n, n, 'name ' || n, n * 1.25, ('{open,held,closed}'::text[])[1 + n %% 3], n %% 2 = 0,
                CASE WHEN n %% 4 = 0 THEN 'remark ' || n END, timestamptz '2025-01-01' + n * interval '1 day'
            FROM generate_series(1, 120) n;
            ALTER TABLE %1$I ADD FOREIGN KEY (parent_id) REFERENCES %4$I;
            COMMENT ON TABLE %1$I IS %5$L
        $table$, name, subjects[1 + n % 30] || '_name', subjects[1 + n * 7 % 30] || '_amount', parent,
            'One row for each of the ' || replace(name, '_', ' '));
        COMMIT;
    END LOOP;
END $$;

RESET ROLE;
VACUUM ANALYZE;
