# Finds PostgreSQL's build system, and sets it up for C++. Both extensions' Makefiles include this.
PG_CXXFLAGS += -std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -MMD -MP
# Only a hardened build, with -D_GLIBCXX_ASSERTIONS, calls libstdc++; no other loads it.
SHLIB_LINK += -Wl,--as-needed -lstdc++
# Each connection loads the library, and then need not look up its calls to itself.
SHLIB_LINK += -Wl,-Bsymbolic
override with_llvm = no

PG_CONFIG ?= pg_config
PG_MAJOR := $(shell $(PG_CONFIG) --version 2>/dev/null | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
ifeq ($(PG_MAJOR),)
$(error cannot run $(PG_CONFIG): install PostgreSQL's server headers, or set PG_CONFIG)
endif
ifneq ($(shell test $(PG_MAJOR) -ge 15 && echo ok),ok)
$(error idgen needs PostgreSQL 15 or later, but $(PG_CONFIG) is of PostgreSQL $(PG_MAJOR): set PG_CONFIG to a later one)
endif
ifneq ($(shell test $(PG_MAJOR) -le 19 && echo ok),ok)
$(warning idgen is untested on PostgreSQL $(PG_MAJOR), and may not build: it supports 15 to 19)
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

-include $(OBJS:.o=.d)

# Prints files of routines so that they replace those of an earlier release in place.
AS_REPLACEMENTS = sed -E 's/^CREATE (FUNCTION|PROCEDURE|VIEW) /CREATE OR REPLACE \1 /'
