\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- The sections follow the folders of sql/install. Functions and views that users may depend on are
-- replaced in place.

-- == Schema


-- == Types


-- == Storage


-- == Generator


-- == Reading


-- == Registry


-- == Operations


-- == Adoption


-- == Partitions


-- == Privileges

