CREATE SCHEMA lab;
CREATE SCHEMA "order";
GRANT USAGE ON SCHEMA lab TO intern;

-- The same names in several schemas.
CREATE TABLE public.orders (id serial PRIMARY KEY, shop integer, "select" text DEFAULT E'back\\slash');
CREATE TABLE lab.orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, parent integer REFERENCES public.orders);
CREATE TABLE "order".shop (orders integer, stores integer, status shop.order_status DEFAULT 'paid');
CREATE TYPE public.mood AS ENUM ('low', 'high');
CREATE TYPE lab.mood AS ENUM ('calm', 'tense');
CREATE DOMAIN lab.text AS varchar(5);
CREATE TYPE lab.span AS RANGE (subtype = float8);
CREATE FUNCTION public.twice(integer) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 2';
CREATE FUNCTION lab.twice(bigint) RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 2';
CREATE FUNCTION lab.lower(integer) RETURNS integer LANGUAGE sql IMMUTABLE AS 'SELECT $1 - 1';
CREATE FUNCTION lab.near(integer, integer) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT abs($1 - $2) < 2';
CREATE FUNCTION lab.feel(how public.mood DEFAULT 'low', VARIADIC rest lab.mood[] DEFAULT '{}', OUT a shop.amount, OUT b text)
LANGUAGE sql SET search_path = shop AS 'SELECT 1::shop.amount, ''shop.orders''';
CREATE OPERATOR lab.=~= (leftarg = integer, rightarg = integer, function = lab.near);
CREATE AGGREGATE lab.total(integer) (sfunc = int4pl, stype = integer);
CREATE COLLATION lab.bytes (locale = 'C');
CREATE TEXT SEARCH CONFIGURATION lab.words (copy = simple);

CREATE TABLE lab.constants (
    at timestamptz DEFAULT '2025-03-04 05:06:07+02',
    day date DEFAULT '2025-03-04' CHECK (day > '2001-02-03'),
    wait interval day to second(2) DEFAULT '1 day 02:03:04',
    ratio float8 DEFAULT '0.1234567890123456789'::float8,
    blob bytea DEFAULT '\x00ff41',
    flags bit(3) DEFAULT B'101',
    own public.mood DEFAULT 'low',
    other lab.mood[] DEFAULT '{calm}',
    target regclass DEFAULT 'shop.orders',
    kind regtype DEFAULT 'lab.mood',
    n integer CHECK (n OPERATOR(lab.=~=) 3),
    doubled integer GENERATED ALWAYS AS (public.twice(n)) STORED,
    label text COLLATE lab.bytes,
    short lab.text,
    during lab.span,
    EXCLUDE USING gist (during WITH &&)
);
CREATE INDEX ON lab.constants (lab.lower(n) DESC NULLS LAST, label COLLATE "C" text_pattern_ops) WHERE own = 'high';
CREATE INDEX ON lab.constants USING gin (to_tsvector('lab.words', label));
CREATE STATISTICS lab.pairs ON n, day FROM lab.constants;
CREATE RULE keep AS ON DELETE TO lab.constants DO INSTEAD UPDATE public.orders SET shop = lab.lower(old.n);
ALTER TABLE lab.constants ENABLE ROW LEVEL SECURITY;
CREATE POLICY known ON lab.constants TO intern USING (n IN (SELECT id FROM shop.stores)) WITH CHECK (own = 'low');

CREATE TABLE lab.events (kind text, n integer, PRIMARY KEY (kind, n)) PARTITION BY LIST (kind);
CREATE TABLE lab.events_a PARTITION OF lab.events FOR VALUES IN ('a') PARTITION BY HASH (n);
CREATE TABLE public.events_a0 PARTITION OF lab.events_a FOR VALUES WITH (modulus 2, remainder 0);
CREATE TABLE lab.events_rest PARTITION OF lab.events DEFAULT;
CREATE TABLE lab.mentions (kind text, n integer, FOREIGN KEY (kind, n) REFERENCES lab.events ON DELETE CASCADE);

CREATE VIEW lab.both_orders AS SELECT orders.id, o.parent, public.twice(orders.shop) FROM public.orders, lab.orders o;
CREATE VIEW lab.aliased AS SELECT shop.orders, shop.stores FROM "order".shop JOIN shop.stores s ON s.id = shop.stores;
CREATE VIEW lab.hidden AS WITH stores AS (SELECT 1 AS id) SELECT s.id FROM shop.stores s JOIN stores USING (id);
CREATE VIEW public.mixed AS
SELECT lab.total(n), max(extract(year FROM day)) AS year, min(lower(label)) AS label FROM lab.constants, generate_series(1, 2) g (i);

GRANT SELECT, UPDATE (n) ON lab.constants TO intern WITH GRANT OPTION;
GRANT USAGE ON SEQUENCE public.orders_id_seq TO intern;
REVOKE EXECUTE ON FUNCTION lab.twice FROM PUBLIC;
REVOKE USAGE ON TYPE lab.mood FROM PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA lab GRANT SELECT ON TABLES TO intern;
COMMENT ON CONSTRAINT orders_pkey ON lab.orders IS 'One row an order';
COMMENT ON TYPE lab.mood IS 'How it feels';

RESET ROLE;
CREATE FOREIGN DATA WRAPPER paper;
CREATE SERVER archive FOREIGN DATA WRAPPER paper OPTIONS (shelf 'top');
GRANT USAGE ON FOREIGN SERVER archive TO agent;
SET client_min_messages = error;
CREATE PUBLICATION lab_changes FOR TABLE lab.orders;

SET ROLE agent;
CREATE USER MAPPING FOR agent SERVER archive OPTIONS (password 'mapping-secret');
