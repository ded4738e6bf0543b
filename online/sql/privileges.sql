-- Monitoring may watch.
GRANT USAGE ON SCHEMA idgen_online TO pg_monitor;
GRANT SELECT ON idgen_online.progress TO pg_monitor;
