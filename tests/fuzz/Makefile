# Builds build-fuzz/fuzzer, for scripts/fuzz. It is apart from meson because it needs clang, whatever
# compiles the daemon, and other flags for each folder. Run from the project's root.

out := build-fuzz
packages := gnutls libcjson libcurl libxxhash openblas
sources := $(wildcard tests/fuzz/*.c base/*.c base/*.cpp proto/*.c proto/*/*.c ops/*/*.c \
    ops/*/*/*.c cpu/*.c cpu/*/*.c cpu/*/*.cpp client/c/*.c) daemon/common/owner.c daemon/net/tokens.c
objects := $(sources:%=$(out)/%.o) $(out)/tiny/json/array.o $(out)/tiny/csv/table.o \
    $(out)/library_files.o
# The library's files, in the order that they load.
library := $(addprefix ops/library/,$(shell grep -o '[a-z0-9_/]*\.py' ops/library/meson.build))
wrapped := assign_kernels reuse_memory clear_dead_arrays loop_repeat_stage machine_execute getrandom

flags := -I. -D_GNU_SOURCE -DFUSION_MIN_ELEMENTS=2 -DMIN_BLOCK_SIZE=32 \
    -gline-tables-only -ffp-contract=off -MMD -MP \
    $(shell pkg-config --cflags $(packages))
sanitizers := -fsanitize=address,undefined -fno-sanitize-recover=all
checks := -O1 $(sanitizers) -fsanitize=fuzzer-no-link

# The kernels are there to show up a bad plan. With more than this they take minutes to compile.
$(out)/cpu/%: checks := -O0 -fsanitize=address -fsanitize-address-outline-instrumentation

$(out)/fuzzer: $(objects)
	clang++ $(sanitizers) -fsanitize=fuzzer $(wrapped:%=-Xlinker --wrap=%) $^ -o $@ \
	    -lunistring -l:liblapacke.a $(shell pkg-config --libs $(packages))

$(out)/%.o: %
	mkdir -p $(@D)
	clang $(if $(filter %.cpp,$<),-std=c++17,-std=c11) $(flags) $(checks) -c $< -o $@

$(out)/tiny/%.o: proto/%.c
	mkdir -p $(@D)
	clang -std=c11 $(flags) $(checks) -DCHUNK_SIZE=3 -Djson_read_array=json_read_in_tiny_chunks \
	    -Djson_read_pairs=json_read_pairs_in_tiny_chunks \
	    -Dtable_read=table_read_in_tiny_chunks -c $< -o $@

$(out)/library_files.o: $(library) ops/library/meson.build
	mkdir -p $(@D)
	scripts/embed.sh ops/language/library_files.h $(library) >$(@:.o=.c)
	clang -std=c11 -I. -c $(@:.o=.c) -o $@

-include $(objects:.o=.d)
