-- Queries on users' tables that a sample or a complete list answers.
SELECT * FROM shop.orders LIMIT 5 -- any rows -- reason 5 of 100 stored rows
SELECT o.total AS amount, upper(o.channel), id + 1 FROM shop.orders o LIMIT 3 OFFSET 4 -- any rows -- reason 3 of 100 stored rows
SELECT shop.orders.status FROM shop.orders FETCH FIRST 100 ROWS ONLY -- any rows
SELECT id FROM shop.orders LIMIT $1 -- with 7 -- any rows
SELECT * FROM (SELECT id, note FROM shop.orders LIMIT 4) recent -- any rows
WITH few AS (TABLE shop.products LIMIT 2) SELECT name FROM few -- any rows
SELECT * FROM shop.orders WHERE 1 = 0 -- reason 0 of 0 stored rows
SELECT * FROM shop.orders WHERE total > 5 AND false ORDER BY note
SELECT DISTINCT note FROM shop.orders WHERE id > 4 LIMIT 0
TABLE shop.countries -- reason 6 of 6 stored rows
SELECT * FROM public.all_types
SELECT * FROM "Legacy Import".orders
SELECT code, name FROM shop.countries WHERE in_eu AND currency <> 'DKK'
SELECT id, name FROM shop.categories WHERE parent_id IS NOT NULL ORDER BY parent_id DESC, id LIMIT 4 -- ordered
SELECT DISTINCT currency, in_eu FROM shop.countries
SELECT DISTINCT channel FROM shop.orders -- reason the column's complete list of values
SELECT DISTINCT channel FROM shop.orders WHERE channel <> 'web' ORDER BY 1 DESC -- ordered
SELECT DISTINCT status FROM shop.orders ORDER BY status -- ordered
SELECT DISTINCT colour FROM shop.products ORDER BY colour NULLS FIRST -- ordered
SELECT upper(tier) FROM shop.customers GROUP BY tier ORDER BY tier -- ordered
SELECT DISTINCT newsletter FROM shop.customers ORDER BY 1 -- ordered
SELECT DISTINCT device FROM web.page_views LIMIT 2 -- any rows
