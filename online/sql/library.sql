-- The functions of the library. Each refuses a caller who is no superuser.

CREATE FUNCTION idgen_online._check_caller() RETURNS void
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_check_caller';
COMMENT ON FUNCTION idgen_online._check_caller IS
  'internal: raises unless a superuser calls on a primary, outside a transaction block';

CREATE FUNCTION idgen_online._clone(tbl regclass, clone_name name, widened smallint[])
RETURNS regclass
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_clone';
COMMENT ON FUNCTION idgen_online._clone IS
  'internal: creates an empty table of the same shape, with bigint for the given columns';

CREATE FUNCTION idgen_online._build_index(original regclass, clone regclass, definition text, index_name name) RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_build_index';
COMMENT ON FUNCTION idgen_online._build_index IS 'internal: builds an index on a clone, as its owner';

CREATE FUNCTION idgen_online._parse(clone regclass, expressions text) RETURNS text
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_parse';
COMMENT ON FUNCTION idgen_online._parse IS 'internal: the tree of some expressions over the columns of a clone';

CREATE FUNCTION idgen_online._log_change() RETURNS trigger
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_log_change';
COMMENT ON FUNCTION idgen_online._log_change IS 'internal: logs the key of a changed row';

CREATE FUNCTION idgen_online._start_logging(key_index regclass, log regclass) RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_start_logging';
COMMENT ON FUNCTION idgen_online._start_logging IS 'internal: creates the trigger that fills a log';

CREATE FUNCTION idgen_online._mirror_change() RETURNS trigger
LANGUAGE c VOLATILE PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_mirror_change';
COMMENT ON FUNCTION idgen_online._mirror_change IS 'internal: writes a changed row to the twin';

CREATE FUNCTION idgen_online._start_mirroring(key_index regclass, log regclass, twin_key_index regclass) RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_start_mirroring';
COMMENT ON FUNCTION idgen_online._start_mirroring IS 'internal: creates the trigger that writes to a twin';

CREATE FUNCTION idgen_online._cancel_on_standbys(tbl regclass, horizon xid8) RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_cancel_on_standbys';
COMMENT ON FUNCTION idgen_online._cancel_on_standbys IS 'internal: has standbys cancel the queries that do not see a transaction';

CREATE FUNCTION idgen_online._copy_blocks(tbl regclass, twin regclass, first_block bigint,
  end_block bigint, wanted_rows integer, OUT next_block bigint, OUT copied_rows bigint)
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_copy_blocks';
COMMENT ON FUNCTION idgen_online._copy_blocks IS 'internal: copies one batch of rows to the twin';

CREATE FUNCTION idgen_online._copy_keys(key_index regclass, twin_key_index regclass, keys bytea[])
RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_copy_keys';
COMMENT ON FUNCTION idgen_online._copy_keys IS 'internal: copies the rows of logged keys again';

CREATE FUNCTION idgen_online._verify(key_index regclass, twin_key_index regclass, keys bytea[])
RETURNS text
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_verify';
COMMENT ON FUNCTION idgen_online._verify IS
  'internal: how a twin differs from its table once the logged keys are copied, or null';

CREATE FUNCTION idgen_online._swap_storage(tbl regclass, other regclass) RETURNS void
LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE AS 'MODULE_PATHNAME', 'idgen_online_swap_storage';
COMMENT ON FUNCTION idgen_online._swap_storage IS
  'internal: exchanges the rows and indexes of two tables of the same shape';
