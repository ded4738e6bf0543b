-- Others may be able to create operators and functions in the extension's schema, and a view would
-- keep one that fits better than pg_catalog's. So the files from here on look there for nothing,
-- and must name the schema of all that they create.
SET LOCAL search_path = pg_catalog, pg_temp;
