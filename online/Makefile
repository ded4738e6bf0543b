EXTENSION = idgen_online
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" idgen_online.control)

MODULE_big = idgen_online
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp)))
DATA_built = idgen_online--$(EXTVERSION).sql idgen_online--0.2.0--$(EXTVERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CPPFLAGS = -I../src -I$(libpq_srcdir)

include ../pgxs.mk

# In order. All but state.sql hold no state, so an update script has them too.
ROUTINE_FILES = $(patsubst %,sql/%.sql,progress library plan locks copy trial mirror swap steps procedures)

idgen_online--$(EXTVERSION).sql: sql/requirements.sql sql/state.sql $(ROUTINE_FILES) sql/privileges.sql Makefile
	cat $(filter %.sql,$^) > $@

idgen_online--0.2.0--$(EXTVERSION).sql: sql/requirements.sql sql/update.sql $(ROUTINE_FILES) Makefile
	$(AS_REPLACEMENTS) $(filter %.sql,$^) > $@
