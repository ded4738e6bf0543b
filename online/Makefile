EXTENSION = idgen_online
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" idgen_online.control)

MODULE_big = idgen_online
OBJS = $(patsubst %.cpp,%.o,$(sort $(wildcard src/*.cpp)))
DATA_built = idgen_online--$(EXTVERSION).sql
EXTRA_CLEAN = $(OBJS:.o=.d) build

PG_CPPFLAGS = -I../src -I$(libpq_srcdir)

include ../pgxs.mk

$(DATA_built): sql $(sort $(wildcard sql/*.sql))
	cat $(filter %.sql,$^) > $@
