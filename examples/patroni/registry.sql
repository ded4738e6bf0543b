-- Run once with psql, on the leader, as a superuser. Then give idgen_keeper a password.
CREATE ROLE idgen_keeper LOGIN;
CREATE DATABASE registry;
\connect registry
CREATE EXTENSION idgen;
GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO idgen_keeper;
