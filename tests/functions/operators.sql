-- Every built-in operator and cast, with the names of its operands' types.
SELECT oprname::text, concat_ws(',', l.typname, r.typname)
FROM pg_operator o LEFT JOIN pg_type l ON l.oid = oprleft JOIN pg_type r ON r.oid = oprright
WHERE o.oid < 16384
UNION ALL
SELECT format('::"%s"', t.typname), s.typname
FROM pg_type s, pg_type t
WHERE (s.oid, t.oid) IN (SELECT castsource, casttarget FROM pg_cast)
   OR (s.oid < 10000 AND t.typname IN ('text', '_text'))
ORDER BY 1, 2
