/* Writes the source of a fused kernel: a formula that calls the scalar functions, and an entry
 * point that hands the formula to the generic body of a map or of a reduction. */
#include "cuda/jit/source.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "cuda/jit/formula.h"
#include "ops/scalar/reduction_method.h"

static_assert((int)FUSED_MAX_INPUTS == MAP_MAX_INPUTS, "the kernel takes every input");
static_assert((int)FUSED_MAX_CONSTANTS == MAP_MAX_CONSTANTS, "the kernel takes every constant");
static_assert(sizeof(struct fused_constant) == sizeof(union element), "and all of each");

enum {
    LONGEST_INLINED_FORMULA = 12 /* in steps and jumps */
};

static const char *const access_names[] = {
    [ACCESS_PACKED] = "ACCESS_PACKED",
    [ACCESS_REPEATED] = "ACCESS_REPEATED",
    [ACCESS_STRIDED] = "ACCESS_STRIDED",
    [ACCESS_SCATTERED] = "ACCESS_SCATTERED",
};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static int packet_length_of(const struct map *map) {
    size_t widest = dtype_size(map_result_dtype(map));
    for (int i = 0; i < map->input_count; i++)
        widest = MAX(widest, dtype_size(map->inputs[i].dtype));
    return MAP_PACKET_BYTES / (int)widest;
}

void fusion_prepare(struct fusion *fusion, const struct map *map, const struct reduce_pass *pass,
                    const struct buffers *buffers) {
    *fusion = (struct fusion){.map = map,
                              .pass = pass,
                              .packet_length = pass ? RUN_LENGTH : packet_length_of(map),
                              .arguments.output = map_output_of(map, buffers)};
    for (int i = 0; i < map->constant_count; i++)
        memcpy(&fusion->arguments.constants[i], &buffers->numbers[i], sizeof(union element));
    for (int i = 0; i < map->input_count; i++)
        operand_set_input(&fusion->arguments.inputs[i], map, buffers, i, fusion->packet_length);
}

static void write_inputs(FILE *source, const struct fusion *fusion) {
    fputs("#define INPUTS(X)", source);
    for (int i = 0; i < fusion->map->input_count; i++) {
        const struct map_operand *input = &fusion->arguments.inputs[i];
        fprintf(source, " X(%d, %s_stored, %s, %d)", i,
                formula_type_name(fusion->map->inputs[i].dtype), access_names[input->access],
                input->jump_count);
    }
    fputs("\n", source);
}

static void write_map_kernel(FILE *source, const struct fusion *fusion) {
    fprintf(source,
            "#include \"cuda/jit/map.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(MAP_THREADS) " FUSED_KERNEL_NAME
            "(const __grid_constant__ fused_arguments arguments) {\n"
            "    run_map<%d, 1>(fused_map<%d>{arguments}, arguments.output);\n"
            "}\n",
            fusion->packet_length, fusion->packet_length);
}

/* Inlining is worth its compile time only for a short formula that is read element by element. A
 * reduction that reads runs seldom asks for single elements, and a long formula has enough
 * arithmetic to hide the time of its loads. */
static bool inlines_elements(const struct fusion *fusion) {
    int length = fusion->map->step_count;
    for (int i = 0; i < fusion->map->input_count; i++)
        length += fusion->arguments.inputs[i].jump_count;
    return !fusion->pass->runs && length <= LONGEST_INLINED_FORMULA;
}

static void write_reduce_kernel(FILE *source, const struct fusion *fusion) {
    const struct reduce_pass *pass = fusion->pass;
    fprintf(source,
            "#include \"cuda/jit/loader.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(REDUCE_THREADS) " FUSED_KERNEL_NAME
            "(const __grid_constant__ fused_arguments arguments, const reduce_pass pass) {\n"
            "    reduce_%s<%s>(pass, fused_loader<uint%zu_stored, %s, %s>{arguments});\n"
            "}\n",
            pass->serial ? "serial" : "teams", accumulator_name(pass->accumulator),
            8 * dtype_size(map_result_dtype(fusion->map)), truth(pass->runs),
            truth(inlines_elements(fusion)));
}

char *fusion_source(const struct fusion *fusion, struct error *error) {
    char *text = NULL;
    size_t size;
    FILE *source = open_memstream(&text, &size);
    if (source) {
        fputs("#include \"cuda/map/skeleton.cuh\"\n", source);
        if (map_has_complex(fusion->map))
            fputs("#include \"ops/scalar/complex.h\"\n", source);
        fprintf(source, "using result = %s_stored;\n",
                formula_type_name(map_result_dtype(fusion->map)));
        formula_write(source, "formula", fusion->map);
        write_inputs(source, fusion);
        (fusion->pass ? write_reduce_kernel : write_map_kernel)(source, fusion);
        const bool written = !ferror(source);
        if (fclose(source) == 0 && written && text)
            return text;
    }
    free(text);
    error_set(error, ERROR_BUSY, "out of memory for a fused kernel's source");
    return NULL;
}
