GRANT SELECT ON idgen._checkpoint_lead TO PUBLIC;
GRANT UPDATE ON SEQUENCE idgen._checkpoint_lead TO pg_database_owner;
