-- Postgres would raise an error.
declined: 1 / 0
declined: 1.0 % 0
declined: 2147483647 + 1
declined: 32768::int2
declined: 1e308::float8 * 10
declined: 100::numeric(3, 1)
declined: 'x'::int
declined: '2026-02-30'::date
declined: 'cross'::mood
declined: 'nowhere'::regclass
declined: '{"a": }'::json
declined: '{1,2'::int[]
declined: (-1)::information_schema.cardinal_number
declined: 'a' ~ '('
declined: 'ab' LIKE 'a\'
declined: substr('a', 1, -1)
declined: format('%s %s', 1)
declined: json_build_object(NULL, 1)
declined: jsonb_array_length('{}')
declined: generate_series(1, 2, 0)
declined: chr(0)

-- The answer depends on the moment, or on the warehouse's libraries.
declined: now()
declined: random()
declined: 'today'::date
declined: ln(2::float8)
declined: upper('ß')
declined: '2026-07-20 10:00'::timestamp AT TIME ZONE 'Europe/Paris'
declined: regexp_match('abcd', '(a|ab)(c|bcd)(d*)')

-- The result would be larger than the work budget.
declined: repeat('x', 1000000000)
declined: lpad('x', 200000000)
declined: 'x'::char(10000000) || repeat(repeat('x', 100000), 100000)
declined: generate_series(1, 9000000000000000000)
declined: array_fill(1, ARRAY[100000000])
declined: replace(repeat('x', 100000), 'x', repeat('y', 100000))
declined: array_to_string(array_fill(repeat('x', 100000), ARRAY[100000]), '')
declined: array_fill(repeat('x', 100000), ARRAY[100000])
declined: array_fill(repeat('x', 1000000), ARRAY[1000000]) = array_fill(repeat('x', 1000000), ARRAY[1000000])
declined: 1e900 * 1e900
declined: (repeat('[', 100) || repeat(']', 100))::jsonb
declined: x = x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT ROW(x, x, x, x, x, x, x, x) AS x FROM (SELECT 1 AS x) t) t) t) t) t) t) t) t) t) t
