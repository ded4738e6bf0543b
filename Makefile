EXTENSION = idgen
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" idgen.control)

MODULE_big = idgen
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/core/*/*.cpp src/pg/*.cpp src/pg/*/*.cpp)))
DATA_built = idgen--$(EXTVERSION).sql
DATA = $(wildcard sql/upgrade/idgen--*--*.sql sql/upgrade/*.control)
EXTRA_CLEAN = $(OBJS:.o=.d) build/include build/regress

# pg_regress reads sql/NAME.sql and expected/NAME.out, so it is given links in that shape.
REGRESS = $(basename $(notdir $(sort $(wildcard sql/regress/*.sql))))
REGRESS_OPTS = --inputdir=build/regress --load-extension=idgen --encoding=UTF8 --no-locale
REGRESS_PREP = regress-inputs

PG_CPPFLAGS = -Isrc -I$(libpq_srcdir) -DIDGEN_VERSION='"$(EXTVERSION)"'
PG_CXXFLAGS += -std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -MMD -MP
# Only a hardened build, with -D_GLIBCXX_ASSERTIONS, calls libstdc++; no other loads it.
SHLIB_LINK = $(libpq) -Wl,--as-needed -lstdc++
override with_llvm = no

PG_CONFIG ?= pg_config
PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
ifeq ($(PG_MAJOR),)
$(error cannot run $(PG_CONFIG): install PostgreSQL's server headers, or set PG_CONFIG)
endif
ifneq ($(shell test $(PG_MAJOR) -ge 15 && echo ok),ok)
$(error idgen needs PostgreSQL 15 or later, but $(PG_CONFIG) is of PostgreSQL $(PG_MAJOR): set PG_CONFIG to a later one)
endif
ifneq ($(shell test $(PG_MAJOR) -le 18 && echo ok),ok)
$(warning idgen is untested on PostgreSQL $(PG_MAJOR), and may not build: it supports 15 to 18)
endif
PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error $(PGXS) is missing: install PostgreSQL's server headers (on Debian, postgresql-server-dev-$(PG_MAJOR)))
endif
include $(PGXS)

# conda-forge's PostgreSQL names a compiler and a header that only its build machine has.
ifeq ($(shell command -v $(firstword $(CXX))),)
CC = gcc
CXX = g++
override CFLAGS = -O2
override CXXFLAGS := $(filter-out -fexcess-precision=standard,$(CXXFLAGS))
endif
ifneq ($(shell grep -s 'define HAVE_XLOCALE_H' '$(includedir_server)/pg_config.h'),)
override CPPFLAGS += -idirafter build/include
$(OBJS): | build/include/xlocale.h
build/include/xlocale.h:
	mkdir -p $(@D) && echo '#include <locale.h>' > $@
endif

# The core cannot see PostgreSQL's headers.
src/core/%.o: override CPPFLAGS = -Isrc

$(OBJS): idgen.control

$(DATA_built): sql/install $(wildcard sql/install/*) $(sort $(wildcard sql/install/*/*.sql))
	cat $(filter %.sql,$^) > $@

# The SQL-only edition is no extension, so it gets a folder of its own.
install: install-portable
install-portable:
	$(MKDIR_P) '$(DESTDIR)$(datadir)/idgen'
	$(INSTALL_DATA) sql/portable/*.sql '$(DESTDIR)$(datadir)/idgen/'
uninstall: uninstall-portable
uninstall-portable:
	rm -rf '$(DESTDIR)$(datadir)/idgen'

.PHONY: install-portable uninstall-portable regress-inputs prove_installcheck metadata dist
regress-inputs:
	mkdir -p build/regress
	ln -sfn ../../sql/regress build/regress/sql
	ln -sfn ../../expected build/regress/expected

# The TAP tests of one server, against the installed extension. PROVE_TESTS chooses others.
PROVE_TESTS ?= test/t/server/*.t
prove_installcheck: PG_PROVE_FLAGS += -I test/lib
prove_installcheck:
	export IDGEN_ROOT='$(CURDIR)' IDGEN_BINDIR='$(bindir)' PG_CONFIG='$(bindir)/pg_config'; $(prove_installcheck)

# PGXN and Debian each want a copy of the version in idgen.control.
metadata:
	sed -i '/"meta-spec"/,/}/!s/"version": "[^"]*"/"version": "$(EXTVERSION)"/' META.json
	sed -i '1{/($(EXTVERSION)-/!s/(.*)/($(EXTVERSION)-1)/}' debian/changelog

dist:
	git archive --format=zip --prefix=idgen-$(EXTVERSION)/ --output=idgen-$(EXTVERSION).zip HEAD

-include $(OBJS:.o=.d)
