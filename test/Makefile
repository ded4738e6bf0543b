# Builds the tests that need no server. scripts/test runs it from the repository's root.
OUT = build/test
FLAGS = -std=c++20 -Wall -Wextra -Isrc -Itest -MMD -MP
GTEST = -lrapidcheck -lgmock -lgtest_main -lgtest -pthread
SANITIZE = -O1 -g1 -fno-omit-frame-pointer -fno-sanitize-recover=all

CORE = $(wildcard src/core/*/*.cpp)
PARSERS = $(wildcard src/core/id/*.cpp src/core/layout/*.cpp)
THREADS = $(wildcard test/unit/*threads_test.cpp)

COMPILE_plain = $(CXX) -O2 -g1
COMPILE_asan = $(CXX) $(SANITIZE) -O0 -fsanitize=address,undefined -D_GLIBCXX_ASSERTIONS
COMPILE_tsan = $(CXX) $(SANITIZE) -fsanitize=thread
COMPILE_fuzz = clang++ $(SANITIZE) -fsanitize=fuzzer,address,undefined

# The objects of files and folders $2 in flavour $1.
objects = $(patsubst %,$(OUT)/$1/%.o,$(basename $2) test/lib/assertion_failed)

# The frameworks' headers take most of the compiler's time, so a folder is compiled as one file. Its
# files must therefore not define a name twice.
joined = $(addprefix -include ,$(filter-out $(THREADS),$(wildcard $1/*.cpp))) -x c++ /dev/null

define compile_rule
$(OUT)/$1/%.o: %.cpp
	@echo "compiling $$< ($1)"
	@mkdir -p $$(@D)
	@$$(COMPILE_$1) $$(FLAGS) $$(FILE_FLAGS) -c $$< -o $$@
$(OUT)/$1/test/unit.o $(OUT)/$1/test/sim.o: $(OUT)/$1/%.o: %
	@echo "compiling $$< ($1)"
	@mkdir -p $$(@D)
	@$$(COMPILE_$1) $$(FLAGS) $$(FILE_FLAGS) -c $$(call joined,$$<) -o $$@
endef
$(foreach flavour,plain asan tsan fuzz,$(eval $(call compile_rule,$(flavour))))

# Optimizing the test frameworks' templates takes far longer than it saves.
$(OUT)/plain/test/unit.o: FILE_FLAGS = -O0

$(OUT)/plain/unit: $(call objects,plain,test/unit $(THREADS) $(CORE))
$(OUT)/asan/unit: $(call objects,asan,test/unit $(THREADS) $(CORE))
$(OUT)/tsan/unit: $(call objects,tsan,$(THREADS))
$(OUT)/plain/sim: $(call objects,plain,test/sim $(CORE))
$(OUT)/plain/unit $(OUT)/asan/unit $(OUT)/tsan/unit $(OUT)/plain/sim:
	@$(COMPILE_$(notdir $(@D))) $^ $(GTEST) -o $@

$(OUT)/fuzz/%_fuzz: $(OUT)/fuzz/test/fuzz/%_fuzz.o $(call objects,fuzz,$(PARSERS))
	@$(COMPILE_fuzz) $^ -o $@

# An empty program: if it does not run, this kernel's memory map does not suit TSan.
$(OUT)/tsan/probe:
	@mkdir -p $(@D)
	@echo 'int main() {}' | $(COMPILE_tsan) -x c++ - -o $@

.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
