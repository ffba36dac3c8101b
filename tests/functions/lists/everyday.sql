-- Strings
'shop' || '.' || 'orders', 'n=' || 5, true || '!', 'x'::char(3) || '|'
concat('a', NULL, 1.50, true), concat_ws(', ', 'a', NULL, 2)
format('%I.%I = %L, %s%%', 'Shop', 'order', 'it''s', NULL), format('%-6s|%6s|%1$s', 'ab', 'cd')
quote_ident('user'), quote_ident('plain'), quote_literal('a\b'), quote_nullable(NULL::int)
upper('größe' COLLATE "C"), lower('ÉCOLE'), initcap(replace('order_lines'::name, '_', ' '))
substring('catalog' FROM 2 FOR 3), substr('catalog', -1, 4), left('catalog', -2), right('catalog', 3)
trim(BOTH '"' FROM '"a"'), trim(LEADING FROM '  a '), position('t' IN 'catalog'), overlay('catalog' PLACING 'XY' FROM 2)
lpad('7', 3, '0'), rpad('name', 2), repeat('-', 4), reverse('añb'), translate('a_b', '_b', ' '), md5('a')
split_part('a.b.c', '.', 2), string_to_array('a,,b', ',', ''), parse_ident('Shop."Order Lines"')
encode(sha256('abc'), 'hex'), convert_from('\xc3a9', 'UTF8'), length('\x0001'::bytea)

-- Patterns
'order_lines' LIKE 'order\_%', 'Orders' ILIKE '%RDER_', 'a%' LIKE 'a!%' ESCAPE '!', 'abc' SIMILAR TO '(a|b)%'
'pg_toast_1' ~ '^pg_(toast|temp)', 'Email' ~* '(e_?mail|phone)$', 'x' !~ '\d', 'created_at' ~ '_(at|on)$'
'orders' ~ '^(?!pg_|sql_).*s$', 'pg_class' ~ '^(?!pg_)', 'Ab' ~* '^(?=a)..'
substring('CREATE INDEX i ON t USING btree (a, b)' FROM '\((.*)\)')
regexp_match('CREATE INDEX i ON t USING btree (a, b)', 'USING (\w+) \((.*?)\)')
regexp_replace('nextval(''s''::regclass)', '::[a-z ]+', '', 'g'), regexp_replace(E'a \n b', '\s+', ' ', 'g')
regexp_replace('customer_id', '_id$', ''), regexp_replace('a.b', '^(.*)\.(.*)$', '\2 of \1')
regexp_matches('CHECK (s IN (''a'', ''b''))', '''([^'']+)''', 'g')
regexp_split_to_table('a, b,c', ',\s*')
regexp_replace('Größe – 12', '\s+|\d', '_', 'g')
regexp_matches('FROM a.b JOIN (c', '(?:from|join)\s+\(*([\w.]+)', 'gi')
15: regexp_count('banana', 'an'), regexp_like('Abc', '^a', 'i'), regexp_substr('v12', '\d+'), regexp_instr('añb', 'b')

-- Numbers
7 / 2, 7 % -2, 7 / 2.0, 2 ^ 10, 1e3, -2147483648, 5 & 4, 1 << 4, 1024.0 ^ 2
round(100.0 * 1 / 3, 1), round(2.5), round(2.5::float8), trunc(-1.99, 1), ceil(-0.5), abs(-3), sqrt(2.0)
12345678::float4, 1234567::float4::bigint, 0.1::float8 + 0.2, 1e15::float8, (-1)::float4::numeric
pg_size_pretty(10239::bigint), pg_size_pretty(123456789::bigint), pg_size_pretty(1e13), pg_size_bytes('1.5 GB')
to_char(1234567, 'FM999,999,999'), to_char(0.256 * 100, '990.0%'), to_char(-5, '0000'), to_hex(255)
width_bucket(7, 0, 50, 5), width_bucket(50, 0, 50, 5), gcd(12, -18), lcm(4, 6)
greatest(1, 2.5), least('b', 'a'), nullif(1, 1), coalesce(NULL, 2::int2, 3::int8), num_nulls(1, NULL)

-- Arrays and sets
ARRAY['a b', NULL, '', 'null'], ARRAY[1, 2] || 3, 0 || ARRAY[1]
14: '{1}'::int2[] || '{2}'::int8[]
array_to_string(ARRAY[1, NULL], ',', '?'), array_length('{}'::int[], 1), cardinality('{}'::int[])
array_position('3 1'::int2vector, 1::int2), '3 1'::int2vector::int2[], ('3 1'::int2vector)[0], array_upper('3 1'::oidvector, 1)
string_to_array('3 1'::int2vector::text, ' ')::int[], 1 = ANY ('3 1'::int2vector)
ARRAY[1, 2] @> ARRAY[2], ARRAY['a'] <@ '{a,b}', ARRAY[1] && ARRAY[2], array_remove(ARRAY['a', NULL], NULL)
* FROM unnest(ARRAY['a', 'b']) WITH ORDINALITY
generate_series(5, 1, -2), generate_subscripts('3 1'::int2vector, 1)
* FROM information_schema._pg_expandarray('3 1'::int2vector)
* FROM pg_options_to_table('{fillfactor=70,flag}')
information_schema._pg_char_max_length(1043, 14), information_schema._pg_numeric_scale(1700, 655366)
information_schema._pg_truetypid(a.*, t.*), information_schema._pg_truetypmod(a, t) FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'information_schema.schemata'::regclass AND attnum = 1

-- Aggregates
count(x), sum(x), avg(x), min(x), stddev(x), var_pop(x), bit_or(x), bool_or(x > 2) FROM (VALUES (1), (2), (4), (NULL)) t(x)
string_agg(x, ', ' ORDER BY x DESC), array_agg(DISTINCT x), max(x) FROM (VALUES ('a'), ('b'), ('a'), (NULL)) t(x)
sum(x), array_agg(x), json_agg(x), string_agg(x::text, '') FROM generate_series(1, 0) x
array_agg(ARRAY[x::text, 'a b', NULL] ORDER BY x) FROM generate_series(1, 3) x

-- JSON
json_build_object('name', 'id', 'null', false, 'size', 1.50, 'in', ARRAY[1, 2]), jsonb_build_object('bb', 1, 'a', NULL)
json_agg(t), jsonb_agg(t), json_object_agg(a, b), jsonb_object_agg(a, b) FROM (VALUES ('x', 1), ('y', NULL)) t(a, b)
row_to_json(t), to_jsonb(t) - 'a', t::text FROM (VALUES ('x "y"', 1::oid, '2026-01-02 03:04:05.6'::timestamptz)) t(a, b, c)
jsonb_pretty('{"a": [1, {"b": []}], "c": {}}'), jsonb_strip_nulls('{"a": null, "b": [null]}'), '[]'::json, '{}'::jsonb
'{"a": {"b": [1, "x"]}}'::jsonb #>> '{a,b,1}', '{"a": 1}'::json ->> 'a', '[1, 2]'::jsonb -> -1, '{"a": 1}'::jsonb ? 'a'
'{"a": 1}'::jsonb || '{"b": 2}', jsonb_set('{"a": [1]}', '{a,5}', '2'), '{"a": [1, 2]}'::jsonb @> '{"a": [2]}'
* FROM jsonb_each_text('{"b": null, "a": "x"}')
16: jsonb_agg_strict(x) FROM (VALUES (1), (NULL)) t(x)

-- Dates, enums and object names
'2026-07-20'::date + 12, '2026-07-20'::date - '2026-01-01', '2026-07-20 10:00+02'::timestamptz::date
date_trunc('month', '2026-07-20 10:11'::timestamp), extract(year FROM '2026-07-20'::date), date_part('dow', '2026-07-20'::date)
to_char('2026-07-20 15:04:05'::timestamptz, 'YYYY-MM-DD HH24:MI'), '2026-07-20'::date < '2026-07-20 00:01'::timestamptz
enum_range(NULL::mood), enum_range('fine'::mood, NULL), enum_first(NULL::mood), 'high'::mood > 'low', 'low'::mood::text
'pg_class'::regclass::oid, 1259::regclass, 'int4'::regtype::text, 'now'::regproc, 'public'::regnamespace, 'agent'::regrole
pg_typeof(1), pg_typeof('a'), pg_typeof(1 + 1.0)::text, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid
