EXTENSION = idgen
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" idgen.control)

MODULE_big = idgen
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/core/*/*.cpp src/pg/*.cpp src/pg/*/*.cpp)))
RELEASES = $(sort $(notdir $(patsubst %/,%,$(dir $(wildcard sql/updates/*/*.sql)))))
DATA_built = idgen--$(EXTVERSION).sql $(RELEASES:%=idgen--%--$(EXTVERSION).sql)
DATA = $(wildcard sql/updates/*.control)
EXTRA_CLEAN = $(OBJS:.o=.d) build/include build/regress

# pg_regress reads sql/NAME.sql and expected/NAME.out, so it is given links in that shape.
REGRESS = $(basename $(notdir $(sort $(wildcard sql/regress/*.sql))))
REGRESS_OPTS = --inputdir=build/regress --load-extension=idgen --encoding=UTF8 --no-locale
REGRESS_PREP = regress-inputs

PG_CPPFLAGS = -Isrc -I$(libpq_srcdir) -DIDGEN_VERSION='"$(EXTVERSION)"'
SHLIB_LINK = -lcrypto

include pgxs.mk

# The core cannot see PostgreSQL's headers.
src/core/%.o: override CPPFLAGS = -Isrc

$(OBJS): idgen.control

# The install script, in order. sql/README.md explains the two kinds of file.
ADOPT = catalog dependents rebuild repair widen keys sequences references hazards \
        diagnosis plan locks adopt adopt_all unadopt adoptable
INSTALL_SQL = schema layout storage generate types configure triggers read registry status \
              search_path $(ADOPT:%=adopt/%) partitions/plan partitions/maintain \
              foreign_keys subscriptions close_schema default_privileges privileges
STORED_SQL = schema layout storage types triggers privileges
ROUTINE_FILES = $(patsubst %,sql/install/%.sql,$(filter-out $(STORED_SQL),$(INSTALL_SQL)))

idgen--$(EXTVERSION).sql: $(INSTALL_SQL:%=sql/install/%.sql) Makefile
	cat $(filter %.sql,$^) > $@

# $(call changes_since,RELEASE,PART): the hand-written files of that release and of all later ones.
changes_since = $(wildcard $(patsubst %,sql/updates/%/$2.sql,$1 $(shell echo $(RELEASES) | sed 's/.*$1//')))

idgen--%--$(EXTVERSION).sql: $(wildcard sql/updates/*.sql sql/updates/*/*.sql) $(ROUTINE_FILES) Makefile
	cat sql/updates/begin.sql $(call changes_since,$*,before) > $@
	echo 'SET LOCAL search_path = @extschema@, pg_temp;' >> $@
	$(AS_REPLACEMENTS) $(ROUTINE_FILES) >> $@
	cat $(call changes_since,$*,after) sql/updates/end.sql >> $@

# The SQL-only edition is no extension, so it gets a folder of its own.
install: install-portable
install-portable:
	$(MKDIR_P) '$(DESTDIR)$(datadir)/idgen'
	$(INSTALL_DATA) sql/portable/*.sql '$(DESTDIR)$(datadir)/idgen/'
uninstall: uninstall-portable
uninstall-portable:
	rm -rf '$(DESTDIR)$(datadir)/idgen'

# The second extension has a library of its own, and PGXS builds one for each Makefile.
ONLINE_TARGETS = online-all online-install online-uninstall online-clean
all install uninstall clean: %: online-%
online-install: online-all
$(ONLINE_TARGETS): online-%:
	$(MAKE) -C online $* PG_CONFIG='$(if $(findstring /,$(PG_CONFIG)),$(abspath $(PG_CONFIG)),$(PG_CONFIG))'

.PHONY: $(ONLINE_TARGETS) install-portable uninstall-portable regress-inputs prove_installcheck metadata dist
regress-inputs:
	mkdir -p build/regress
	ln -sfn ../../sql/regress build/regress/sql
	ln -sfn ../../expected build/regress/expected

# The TAP tests of one server, against the installed extension. PROVE_TESTS chooses others.
PROVE_TESTS ?= test/t/server/*.t
prove_installcheck: PG_PROVE_FLAGS += -I test/lib
prove_installcheck:
	export IDGEN_ROOT='$(CURDIR)' IDGEN_BINDIR='$(bindir)' PG_CONFIG='$(bindir)/pg_config'; $(prove_installcheck)

# PGXN, Debian and idgen_online each want a copy of the version in idgen.control.
metadata:
	sed -i '/"meta-spec"/,/}/!s/"version": "[^"]*"/"version": "$(EXTVERSION)"/' META.json
	sed -i '1{/($(EXTVERSION)-/!s/(.*)/($(EXTVERSION)-1)/}' debian/changelog
	sed -i "s/^default_version = .*/default_version = '$(EXTVERSION)'/" online/idgen_online.control

dist:
	git archive --format=zip --prefix=idgen-$(EXTVERSION)/ --output=idgen-$(EXTVERSION).zip HEAD
