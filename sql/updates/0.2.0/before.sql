DROP SEQUENCE IF EXISTS idgen._birthplace;

CREATE SEQUENCE idgen._checkpoint_lead MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._checkpoint_lead IS 'internal: how many milliseconds ahead idgen.checkpoint was written';
SELECT pg_catalog.pg_extension_config_dump('idgen._checkpoint_lead', '');

-- These gain the arguments leave and force. Dropping them would take users' grants and views along, and a
-- second form would make calls ambiguous. So the arguments are added in place, and the routines that follow
-- supply the rest. A view's call stays valid, since defaults are filled in when it is planned.
UPDATE pg_proc AS p
SET pronargs = p.pronargs + 2, pronargdefaults = 0, proargdefaults = NULL,
  proargtypes = concat(p.proargtypes, ' 1009 16')::oidvector,
  proallargtypes = CASE WHEN p.proallargtypes IS NOT NULL THEN array_cat(
    array_cat(p.proallargtypes[:2], '{1009,16}'::oid[]), p.proallargtypes[3:]) END,
  proargmodes = CASE WHEN p.proargmodes IS NOT NULL THEN array_cat('{i,i}'::"char"[], p.proargmodes) END,
  proargnames = array_cat(
    array_cat(p.proargnames[:p.pronargs], '{leave,force}'::text[]), p.proargnames[p.pronargs + 1:])
WHERE p.oid = ANY (ARRAY[
  to_regprocedure('idgen.adopt(regclass, name, boolean, boolean, interval)'),
  to_regprocedure('idgen.adopt_all(text[], boolean, interval)'),
  to_regprocedure('idgen.adoption_plan(text[], boolean)')]::oid[]);
