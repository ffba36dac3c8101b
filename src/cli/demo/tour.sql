SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')
SELECT column_name, data_type, is_nullable FROM information_schema.columns WHERE table_schema = 'shop' AND table_name = 'orders'
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'shop.orders'::regclass
SELECT * FROM shop.orders LIMIT 5
SELECT DISTINCT device FROM web.page_views
SELECT * FROM web.page_views
SELECT channel, sum(total) FROM shop.orders GROUP BY channel
SELECT table_name FROM scout.search_catalog('revenue by month')
