/* Writes the source of a compound's kernel: a formula for each map, and then a line for each input,
 * part and output, in order. For a softmax the heart of it reads:
 *
 *     const auto input0 = rows.load<...>(arguments.inputs[0]);
 *     const auto part0 = rows.reduce<single_max, ...>(pass0, input0);
 *     const auto part1 = each([&](auto... e) { return formula1(..., e...); }, input0, part0);
 *     const auto part2 = rows.reduce<real_sum, ...>(pass1, part1);
 *     const auto part3 = each([&](auto... e) { return formula3(..., e...); }, part1, part2);
 *     rows.store<WALK_PACKED>(arguments.outputs[0], part3); */
#include "cuda/jit/source.h"
#include <stdlib.h>

#include "cuda/compound/layout.h"
#include "cuda/jit/formula.h"
#include "ops/scalar/reduction_method.h"

static const char *const walk_names[] = {
    [WALK_REPEATED] = "WALK_REPEATED", [WALK_PACKED] = "WALK_PACKED",
    [WALK_ADJACENT] = "WALK_ADJACENT", [WALK_STRIDED] = "WALK_STRIDED",
    [WALK_STAGED] = "WALK_STAGED",
};

struct generator {
    FILE *source;
    const struct compound *compound;
    struct compound_layout layout;
    int loaded_count, reduction_count; /* so far */
};

static void write_formulas(const struct generator *generator) {
    for (int index = 0; index < generator->compound->part_count; index++) {
        char name[32];
        snprintf(name, sizeof name, "formula%d", index);
        if (generator->compound->parts[index].map)
            formula_write(generator->source, name, generator->compound->parts[index].map);
    }
}

static void write_passes(const struct generator *generator) {
    for (int index = 0; index < generator->layout.pass_count; index++) {
        const struct reduce_pass *pass = &generator->layout.arguments.passes[index];
        const struct reduce_spec *spec = &pass->spec;
        fprintf(
            generator->source,
            "const reduce_pass pass%d = with_spec(arguments.passes[%d], %d, %d, %d, %d, %d, %d, "
            "%d);\n",
            index, index, spec->encoding, spec->result_encoding, spec->single_encoding, spec->size,
            spec->result_size, spec->term, spec->epilogue);
        if (!generator->layout.is_held)
            fprintf(generator->source, "auto state%d = %s_empty();\n", index,
                    accumulator_name(pass->accumulator));
    }
}

/* Inputs are numbered in the order of their first use. Loading each only then saves registers. */
static void write_loads(struct generator *generator, const struct compound_part *part) {
    const struct compound_layout *layout = &generator->layout;
    for (int position = 0; position < part_source_count(part); position++) {
        const int index = part->sources[position].index;
        if (part->sources[position].source != FROM_INPUT || index < generator->loaded_count)
            continue;
        const bool differs_by_line =
            layout->band_height > 1 && layout->arguments.inputs[index].strides[1] != 0;
        fprintf(generator->source,
                "const auto input%d = rows.load<%s_stored, %s, %d>(arguments.inputs[%d]);\n", index,
                formula_type_name(generator->compound->inputs[index].dtype),
                walk_names[layout->input_walks[index]], differs_by_line, index);
        generator->loaded_count++;
    }
}

/* These end a call. */
static void write_sources(const struct generator *generator, const struct compound_part *part) {
    for (int position = 0; position < part_source_count(part); position++) {
        const struct map_argument source = part->sources[position];
        fprintf(generator->source, ", %s%d", source.source == FROM_INPUT ? "input" : "part",
                source.index);
    }
    fputs(");\n", generator->source);
}

static void write_reduction(struct generator *generator, int index) {
    const struct reduce *reduce = &generator->compound->parts[index].reduce;
    const int pass = generator->reduction_count++;
    if (generator->layout.is_held)
        fprintf(
            generator->source,
            "const auto part%d = rows.reduce<%s, uint%zu_stored, %s_stored, uint%zu_stored>(pass%d",
            index, accumulator_name(generator->layout.arguments.passes[pass].accumulator),
            8 * dtype_size(reduce->dtype), formula_type_name(reduce->result_dtype),
            8 * dtype_size(reduce->result_dtype), pass);
    else
        fprintf(generator->source, "rows.add<uint%zu_stored>(state%d, pass%d",
                8 * dtype_size(reduce->dtype), pass, pass);
}

static void write_parts(struct generator *generator) {
    for (int index = 0; index < generator->compound->part_count; index++) {
        const struct compound_part *part = &generator->compound->parts[index];
        write_loads(generator, part);
        if (part->map)
            fprintf(generator->source,
                    "const auto part%d = each([&](auto... e) { "
                    "return formula%d(arguments.constants + %d, &fault, e...); }",
                    index, index, part->first_constant);
        else
            write_reduction(generator, index);
        write_sources(generator, part);
        if (part->output != NOT_AN_OUTPUT && (part->map || generator->layout.is_held))
            fprintf(generator->source, "rows.store<%s>(arguments.outputs[%d], part%d);\n",
                    walk_names[generator->layout.output_walks[part->output]], part->output, index);
    }
}

static void write_held(struct generator *generator) {
    const struct compound_layout *layout = &generator->layout;
    fprintf(generator->source, "const held_rows<%d, %d, %d, %d, %d, %d> rows(arguments.rows);\n",
            layout->is_serial, layout->team, layout->band_height, layout->count, layout->run,
            layout->axis_count);
    write_parts(generator);
}

static void write_streamed(struct generator *generator) {
    const struct compound_layout *layout = &generator->layout;
    fprintf(generator->source,
            "streamed_rows<%d, %d, %d> rows(arguments.rows, pass0);\n"
            "#pragma unroll 1\n"
            "for (; rows.left > 0; rows.advance()) {\n",
            layout->count, layout->run, layout->axis_count);
    write_parts(generator);
    fputs("}\n", generator->source);
    for (int index = 0; index < layout->pass_count; index++)
        fprintf(generator->source, "rows.finish(pass%d, state%d);\n", index, index);
}

static void write_kernel(FILE *source, const struct compound *compound,
                         const struct buffers *buffers) {
    struct generator generator = {.source = source, .compound = compound};
    compound_lay_out(&generator.layout, compound, buffers);
    fprintf(source, "#include \"cuda/compound/%s.cuh\"\n",
            generator.layout.is_held ? "held" : "streamed");
    write_formulas(&generator);
    fputs("extern \"C\" __global__ void __launch_bounds__(REDUCE_THREADS) " FUSED_KERNEL_NAME
          "(const __grid_constant__ compound_arguments arguments) {\n"
          "unsigned fault = FAULT_NONE;\n",
          source);
    write_passes(&generator);
    (generator.layout.is_held ? write_held : write_streamed)(&generator);
    fputs("if (fault != FAULT_NONE) *arguments.fault = fault;\n}\n", source);
}

char *cuda_compound_source(const struct compound *compound, const struct buffers *buffers,
                           struct error *error) {
    char *text = NULL;
    size_t size;
    FILE *source = open_memstream(&text, &size);
    if (source) {
        write_kernel(source, compound, buffers);
        const bool written = !ferror(source);
        if (fclose(source) == 0 && written && text)
            return text;
    }
    free(text);
    error_set(error, ERROR_BUSY, "out of memory for a fused kernel's source");
    return NULL;
}
