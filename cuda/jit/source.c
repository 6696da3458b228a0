/* Writes the source of a fused kernel: a formula that calls the scalar functions, and an entry
 * point that hands the formula to the generic body of a map or of a reduction. */
#include "cuda/jit/source.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/common.h"
#include "cuda/jit/formula.h"
#include "ops/scalar/reduction_method.h"

static_assert(sizeof(struct fused_constant) == sizeof(union element), "a constant is passed whole");

enum {
    LONGEST_INLINED_FORMULA = 12 /* in steps, and axes of inputs that are not dense */
};

static const char *const access_names[] = {
    [ACCESS_PACKED] = "ACCESS_PACKED",   [ACCESS_REPEATED] = "ACCESS_REPEATED",
    [ACCESS_STRIDED] = "ACCESS_STRIDED", [ACCESS_SCATTERED] = "ACCESS_SCATTERED",
    [ACCESS_TILED] = "ACCESS_TILED",
};

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static void append(struct fusion *fusion, const void *data, size_t size) {
    assert(fusion->argument_size + size <= sizeof fusion->arguments); /* by a map's limits */
    memcpy((char *)fusion->arguments + fusion->argument_size, data, size);
    fusion->argument_size += size;
}

static void append_array(struct fusion *fusion, uint64_t base, int64_t corner,
                         const int64_t *strides) {
    append(fusion, &base, sizeof base);
    append(fusion, &corner, sizeof corner);
    append(fusion, strides, (size_t)fusion->map->shape.rank * sizeof *strides);
}

static void append_box(struct fusion *fusion, const struct map_box *box) {
    for (int axis = 0; axis < fusion->map->shape.rank; axis++) {
        const struct fused_range range = {box->start[axis], box->length[axis]};
        append(fusion, &range, sizeof range);
    }
}

/* Also counts the blocks. */
static void append_axes(struct fusion *fusion) {
    const struct traversal *traversal = &fusion->traversal;
    const struct shape *shape = &fusion->map->shape;
    int64_t total = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t count = shape->dims[axis];
        if (traversal->tile_rows && axis == traversal->tile_axis)
            count = blocks_for(count, traversal->tile_rows);
        else if (traversal->tile_rows && axis == shape->rank - 1)
            count = blocks_for(count, traversal->tile_columns);
        const struct fused_axis record = {shape->dims[axis], count, divisor_of(count)};
        append(fusion, &record, sizeof record);
        total *= count;
    }
    const int per_block = traversal->packet_count * traversal->packet_length * MAP_THREADS;
    fusion->blocks = blocks_for(total, traversal->tile_rows ? 1 : per_block);
}

static void append_output(struct fusion *fusion, const void *output) {
    const struct map *map = fusion->map;
    int64_t dense[MAX_RANK], stride = 1;
    for (int axis = map->shape.rank - 1; axis >= 0; axis--) {
        dense[axis] = stride;
        stride *= map->shape.dims[axis];
    }
    append_array(fusion, (uintptr_t)output, 0, map->writes_view ? map->output_strides : dense);
}

void fusion_prepare(struct fusion *fusion, const struct map *map, const struct reduce_pass *pass,
                    const struct buffers *buffers) {
    static const int64_t zeros[MAX_RANK];
    fusion->map = map;
    fusion->pass = pass;
    fusion->traversal = (pass ? traversal_for_reduction : traversal_for_map)(map, buffers);
    fusion->argument_size = 0;

    const int64_t count = shape_count(&map->shape);
    append(fusion, &buffers->fault, sizeof buffers->fault);
    append(fusion, &count, sizeof count);
    append_axes(fusion);
    append_output(fusion, buffers->outputs[0]);
    for (int i = 0; i < map->input_count; i++)
        append_array(fusion, input_base(map, buffers, i), -input_origin(map, i),
                     map->inputs[i].strides);
    append_array(fusion, 0, 0, zeros);
    for (int i = 0; i < map->box_count; i++)
        append_box(fusion, &map->boxes[i]);
    if (fusion->traversal.has_interior)
        append_box(fusion, &fusion->traversal.interior);
    append(fusion, zeros, sizeof(struct fused_range));
    for (int i = 0; i < map->constant_count; i++)
        append(fusion, &buffers->numbers[i], sizeof(struct fused_constant));
    append(fusion, zeros, sizeof(struct fused_constant));
}

static void write_inputs(FILE *source, const struct fusion *fusion, bool only_tiled) {
    fprintf(source, "#define %s(X)", only_tiled ? "TILED_INPUTS" : "INPUTS");
    for (int i = 0; i < fusion->map->input_count; i++) {
        const struct map_input *input = &fusion->map->inputs[i];
        const struct traversed_input way = fusion->traversal.inputs[i];
        if (!only_tiled || way.access == ACCESS_TILED)
            fprintf(source, " X(%d, %s, %s, %d, %d, %d, %d, %d, %s)", i,
                    formula_input_type(input->dtype, input->kind).text, access_names[way.access],
                    way.walk, input->is_boxed ? input->box : -1, way.anchor, way.rows, way.columns,
                    truth(input->kind == INPUT_POSITIONS));
    }
    fputs("\n", source);
}

/* What cuda/jit/operands.cuh needs, other than the formula. */
static void write_layout(FILE *source, const struct fusion *fusion) {
    const struct map *map = fusion->map;
    fprintf(source,
            "using index_type = %s;\n"
            "constexpr int RANK = %d, INPUT_COUNT = %d, BOX_COUNT = %d, CONSTANT_COUNT = %d;\n"
            "constexpr bool WRITES_VIEW = %s, BOXES_HOLD_PACKETS = %s, HAS_INTERIOR = %s;\n"
            "constexpr unsigned INTERIOR_BOXES = %u;\n"
            "constexpr bool HAS_QUICK_FORM = %s;\n",
            fusion->traversal.is_narrow ? "int" : "long long", map->shape.rank, map->input_count,
            map->box_count, map->constant_count, truth(map->writes_view),
            truth(fusion->traversal.boxes_hold_packets), truth(fusion->traversal.has_interior),
            fusion->traversal.interior_boxes, truth(formula_has_quick_form(map, 0)));
    write_inputs(source, fusion, false);
    write_inputs(source, fusion, true);
    fputs("#define BOXES(X)", source);
    for (int i = 0; i < map->box_count; i++)
        fprintf(source, " X(%d)", i);
    fputs("\n", source);
}

/* Left to itself, the compiler saves registers by putting off loads of single elements, and threads
 * then wait for memory several times. Asking for only 4 blocks an SM lets it use 64, which
 * complex functions may need more than. */
static void write_map_kernel(FILE *source, const struct fusion *fusion) {
    const struct traversal *traversal = &fusion->traversal;
    fprintf(source,
            "#include \"cuda/jit/map.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(MAP_THREADS%s) " FUSED_KERNEL_NAME
            "(const __grid_constant__ fused_arguments arguments) {\n",
            traversal->packet_length == 1 && !map_has_complex(fusion->map) ? ", 4" : "");
    if (traversal->tile_rows)
        fprintf(source, "    map_in_tiles<%d, %d, %d, %d, %d>(arguments);\n", traversal->tile_axis,
                traversal->tile_rows, traversal->tile_columns, traversal->packet_count,
                traversal->interior_packet_count);
    else
        fprintf(source, "    map_in_order<%d, %d>(arguments);\n", traversal->packet_length,
                traversal->packet_count);
    fputs("}\n", source);
}

/* Inlining is worth its compile time only for a short formula that is read element by element. A
 * reduction that reads runs seldom asks for single elements, and a long formula has enough
 * arithmetic to hide the time of its loads. */
static bool inlines_elements(const struct fusion *fusion) {
    int length = fusion->map->step_count;
    for (int i = 0; i < fusion->map->input_count; i++)
        if (fusion->traversal.inputs[i].walk != DENSE_WALK)
            length += fusion->map->shape.rank - 1;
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

static void write_kernel(FILE *source, const void *subject) {
    const struct fusion *fusion = subject;
    fputs("#include \"cuda/map/skeleton.cuh\"\n", source);
    if (map_has_complex(fusion->map))
        fputs("#include \"ops/scalar/complex.h\"\n", source);
    fprintf(source, "using result = %s_stored;\n",
            formula_type_name(map_result_dtype(fusion->map)));
    formula_write(source, "formula", fusion->map, 0);
    write_layout(source, fusion);
    (fusion->pass ? write_reduce_kernel : write_map_kernel)(source, fusion);
    fprintf(source, "static_assert(sizeof(fused_arguments) == %zu);\n", fusion->argument_size);
}

char *fusion_source(const struct fusion *fusion, struct error *error) {
    return source_text(write_kernel, fusion, error);
}
