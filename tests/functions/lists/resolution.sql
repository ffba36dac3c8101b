-- An untyped literal takes the other operand's type, or the preferred one.
1 + '2', '1.5' * 2.0, 'a' || 'b', 'a' < 'b', 'r'::"char" = 'r', '{1}' || ARRAY[2]
round(4, 4), substr('1234', 3), length('a'::name), round(1::int8), power(2, 3), sum(1::int2), sum(1::int8), avg(1::float4)
1::int2 + 1::int8, 1 + 1::float4, 1::float4 + 1::float4, 1.0 + 1::float4, 1::oid = 1, 1259 = 'pg_class'::regclass
'a'::name = 'a'::varchar, 'a '::char(2) = 'a'::varchar, 'a '::char(2) = 'a '::text, 'r'::"char" = 'r'::text
-- A domain counts as its base type, except to a polymorphic parameter.
'a'::information_schema.sql_identifier || 'b', ARRAY['a'::information_schema.sql_identifier], 1::information_schema.cardinal_number + 1
-- A type's name is a cast.
text(1), int4('1'), int8(1.5), name('a'), float8(1), date('2026-07-20 10:00'::timestamp)
'abcdef'::varchar(3), 'a'::char(3), 1.005::numeric(4, 2), (-1)::oid, 4294967295::oid::int4, 65::"char", true::int, true::text
pg_catalog.lower('A'), 1 OPERATOR(pg_catalog.+) 2
declined: ~ '20'
declined: '1' + '2'
declined: substr(1234, 3)
declined: round(1.5::float8, 1)
declined: pg_size_pretty(1)
declined: 1 = 'a'::text
declined: 'a'::text = 'low'::mood
declined: ARRAY['a'::name] = ARRAY['a'::text]
declined: to_json('a')
declined: '{}'::json = '{}'::json
declined: coalesce(1, true)
declined: true::numeric
-- The test database has its own reverse(varchar), which is the better match.
declined: reverse('ab'::varchar)
