-- Under another time zone, extra_float_digits, bytea_output and search_path.
0.1::float8 + 0.2, 1234567::float4, (1 / 3::float8)::text, to_json(1 / 3::float8), ARRAY[1e-5::float8]
'shop.orders'::regclass, 'orders'::regclass::text, ARRAY['public.mood'::regtype], to_json('orders'::regclass)
'2026-07-20 10:00'::timestamp, '2026-07-20'::date + 1
declined: '2026-07-20 10:00'::timestamptz
declined: '2026-07-20'::date::timestamptz
declined: 'a'::bytea
declined: 'mood'::regtype
