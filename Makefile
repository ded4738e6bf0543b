EXTENSION = idgen
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" idgen.control)

MODULE_big = idgen
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/core/*.cpp src/pg/*.cpp)))
DATA_built = idgen--$(EXTVERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d)

PG_CPPFLAGS = -Isrc -I$(libpq_srcdir) -DIDGEN_VERSION='"$(EXTVERSION)"'
PG_CXXFLAGS = -std=c++20 -fno-exceptions -fno-rtti -fno-threadsafe-statics -MMD -MP
SHLIB_LINK = $(libpq)
override with_llvm = no

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

$(DATA_built): $(sort $(wildcard sql/install/*.sql))
	cat $^ > $@

-include $(OBJS:.o=.d)
