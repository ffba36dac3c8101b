-- All that the soak changes is in this schema, so answers about the others never change.

CREATE SCHEMA soak;
CREATE TABLE soak.inside AS SELECT 0::bigint AS n;
CREATE TABLE soak.outside AS SELECT 0::bigint AS n;
COMMENT ON TABLE soak.inside IS '0';
COMMENT ON TABLE soak.outside IS '0';
ANALYZE soak.inside, soak.outside;
