-- Every built-in function that only computes, with the names of its parameters' types.
SELECT format('%s.%s', pronamespace::regnamespace, proname),
       array_to_string(ARRAY(SELECT typname
                             FROM unnest(proargtypes) WITH ORDINALITY a(oid, place) JOIN pg_type USING (oid)
                             ORDER BY place), ',')
FROM pg_proc
WHERE oid < 16384 AND provolatile <> 'v' AND (pronargs > 0 OR provolatile = 'i')
ORDER BY oid
