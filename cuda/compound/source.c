/* Writes the source of a compound's kernel: a formula for each map, and then a line for each input,
 * part and output, in order. For a softmax the heart of it reads:
 *
 *     const auto input0 = rows.load<...>(arguments.inputs[0]);
 *     const auto state0 = rows.add<single_max, ...>(pass0, input0);
 *     const auto part0 = rows.finish<...>(pass0, state0);
 *     const auto part1 = each<...>(rows, &fault, formula1, input0, part0);
 *     const auto state1 = rows.add<real_sum, ...>(pass1, part1);
 *     const auto part2 = rows.finish<...>(pass1, state1);
 *     const auto part3 = each<...>(rows, &fault, formula3, part1, part2);
 *     rows.store<WALK_PACKED>(arguments.outputs[0], part3); */
#include "cuda/jit/source.h"

#include "cuda/compound/layout.h"
#include "cuda/jit/formula.h"
#include "ops/scalar/reduction_method.h"

/* A streamed row's inputs that are loaded before anything is computed, so that the thread waits for
 * memory only once in each batch. More would take too many registers. */
enum {
    LOADED_TOGETHER = 3
};

static const char *const walk_names[] = {
    [WALK_REPEATED] = "WALK_REPEATED",
    [WALK_PACKED] = "WALK_PACKED",
    [WALK_ADJACENT] = "WALK_ADJACENT",
    [WALK_STRIDED] = "WALK_STRIDED",
    [WALK_PACKED_PIECES] = "WALK_PACKED_PIECES",
    [WALK_STRIDED_PIECES] = "WALK_STRIDED_PIECES",
    [WALK_STAGED] = "WALK_STAGED",
};

struct generator {
    FILE *source;
    const struct compound *compound;
    struct compound_layout layout;
    int loaded_count, added_count, finished_count; /* inputs and passes, so far */
    int reductions[COMPOUND_MAX_REDUCTIONS];       /* which part each pass is */
};

/* A bit for each of a map's sources that is the same all along a row. A thread that has whole rows
 * to itself has no registers to spare for making use of them. */
static uint32_t shared_sources(const struct generator *generator,
                               const struct compound_part *part) {
    if (part->is_per_row || generator->layout.is_serial)
        return 0;
    uint32_t sources = 0;
    for (int position = 0; position < part_source_count(part); position++) {
        const struct map_argument source = part->sources[position];
        if (source.source == FROM_INPUT
                ? !operand_varies_in_rows(&generator->compound->inputs[source.index])
                : generator->compound->parts[source.index].is_per_row)
            sources |= 1U << position;
    }
    return sources;
}

static void write_formulas(const struct generator *generator) {
    for (int index = 0; index < generator->compound->part_count; index++) {
        char name[32];
        snprintf(name, sizeof name, "formula%d", index);
        const struct compound_part *part = &generator->compound->parts[index];
        if (part->map)
            formula_write(generator->source, name, part->map, shared_sources(generator, part));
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

/* Whether an input is the same in all rows, and so is loaded only where it is needed. */
static bool is_shared_row(const struct compound_layout *layout, int input) {
    const long long *strides = layout->arguments.inputs[input].strides;
    return layout->is_held && !layout->is_serial && layout->arguments.rows.teams > 1 &&
           layout->input_walks[input] != WALK_REPEATED && !strides[0] && !strides[1] && !strides[2];
}

static void write_load(const struct generator *generator, int index) {
    const struct compound_layout *layout = &generator->layout;
    const long long *strides = layout->arguments.inputs[index].strides;
    const struct compound_operand *input = &generator->compound->inputs[index];
    const struct type_text type = formula_input_type(input->dtype, input->kind);
    const enum walk walk = layout->input_walks[index];
    fprintf(generator->source, "const auto input%d = ", index);
    if (is_shared_row(layout, index))
        fprintf(generator->source, "rows.view<%s, %s>", type.text, walk_names[walk]);
    else
        fprintf(generator->source, "rows.load<%s, %s, %d>", type.text, walk_names[walk],
                layout->band_height > 1 && strides[layout->axis_count == 1 ? 2 : 1] != 0);
    fprintf(generator->source, "(arguments.inputs[%d]);\n", index);
}

static void write_store(const struct generator *generator, int index) {
    const int output = generator->compound->parts[index].output;
    if (output != NOT_AN_OUTPUT)
        fprintf(generator->source, "rows.store<%s>(arguments.outputs[%d], part%d);\n",
                walk_names[generator->layout.output_walks[output]], output, index);
}

/* Finishes the reductions of held rows, up to a part. */
static void write_finishes(struct generator *generator, int last_part) {
    while (generator->finished_count < generator->added_count &&
           generator->reductions[generator->finished_count] <= last_part) {
        const int pass = generator->finished_count++, index = generator->reductions[pass];
        const struct compound_part *part = &generator->compound->parts[index];
        if (part_is_scan(part))
            continue;
        const enum dtype dtype = part_dtype(part);
        fprintf(generator->source,
                "const auto part%d = rows.finish<%s_stored, uint%zu_stored>(pass%d, state%d);\n",
                index, formula_type_name(dtype), 8 * dtype_size(dtype), pass, pass);
        write_store(generator, index);
    }
}

/* Inputs are loaded, and reductions finished, only when a part needs them, which saves registers.
 * For instance, a mean and a variance can then share each element's conversion to float64 and drop
 * it. Inputs are numbered in the order of their first use. */
static void prepare_sources(struct generator *generator, const struct compound_part *part) {
    for (int position = 0; position < part_source_count(part); position++) {
        const struct map_argument source = part->sources[position];
        if (source.source == FROM_INPUT && source.index == generator->loaded_count)
            write_load(generator, generator->loaded_count++);
    }
    for (int position = 0; position < part_source_count(part); position++) {
        const struct map_argument source = part->sources[position];
        if (source.source == FROM_STEP &&
            part_is_reduction(&generator->compound->parts[source.index]))
            write_finishes(generator, source.index);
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
    const struct compound_part *part = &generator->compound->parts[index];
    const size_t bits = 8 * dtype_size(part->reduce.dtype);
    const int pass = generator->added_count++;
    generator->reductions[pass] = index;
    if (generator->layout.is_held)
        fprintf(generator->source, "const auto state%d = rows.add<%s, uint%zu_stored>(pass%d", pass,
                accumulator_name(generator->layout.arguments.passes[pass].accumulator), bits, pass);
    else
        fprintf(generator->source, "rows.add<uint%zu_stored>(state%d, pass%d", bits, pass, pass);
    write_sources(generator, part);
}

static void write_scan(struct generator *generator, int index) {
    const struct compound_part *part = &generator->compound->parts[index];
    const int pass = generator->added_count++;
    generator->reductions[pass] = index;
    fprintf(generator->source,
            "const auto part%d = rows.scan<%s, uint%zu_stored, %s_stored, uint%zu_stored>(pass%d",
            index, accumulator_name(generator->layout.arguments.passes[pass].accumulator),
            8 * dtype_size(part->reduce.dtype), formula_type_name(part_dtype(part)),
            8 * dtype_size(part_dtype(part)), pass);
    write_sources(generator, part);
    write_store(generator, index);
}

/* A quick form keeps its operands in case it must be redone. With shared rows among them, that
 * takes more registers than the form is worth. */
static bool takes_quick_form(const struct generator *generator, const struct compound_part *part) {
    for (int position = 0; position < part_source_count(part); position++)
        if (part->sources[position].source == FROM_INPUT &&
            is_shared_row(&generator->layout, part->sources[position].index))
            return false;
    return formula_has_quick_form(part->map, shared_sources(generator, part));
}

static void write_map(const struct generator *generator, int index) {
    const struct compound_part *part = &generator->compound->parts[index];
    fprintf(generator->source, "const auto part%d = each<%d>(rows, &fault, FORMULA(formula%d, %d)",
            index, takes_quick_form(generator, part), index, part->first_constant);
    write_sources(generator, part);
    write_store(generator, index);
}

static void write_parts(struct generator *generator) {
    for (int index = 0; index < generator->compound->part_count; index++) {
        const struct compound_part *part = &generator->compound->parts[index];
        prepare_sources(generator, part);
        if (part->map)
            write_map(generator, index);
        else if (part_is_scan(part))
            write_scan(generator, index);
        else
            write_reduction(generator, index);
    }
}

static void write_held(struct generator *generator) {
    const struct compound_layout *layout = &generator->layout;
    fprintf(generator->source,
            "const held_rows<%d, %d, %d, %d, %d, %d, %d> rows(arguments.rows);\n",
            layout->is_serial, layout->arguments.rows.length != layout->team * layout->count,
            layout->team, layout->band_height, layout->count, layout->run, layout->axis_count);
    write_parts(generator);
    write_finishes(generator, COMPOUND_MAX_PARTS);
}

static void write_streamed(struct generator *generator) {
    const struct compound_layout *layout = &generator->layout;
    fprintf(generator->source,
            "streamed_rows<%d, %d, %d> rows(arguments.rows, pass0);\n"
            "#pragma unroll 1\n"
            "for (; rows.left > 0; rows.advance()) {\n",
            layout->count, layout->run, layout->axis_count);
    while (generator->loaded_count < MIN(generator->compound->input_count, LOADED_TOGETHER))
        write_load(generator, generator->loaded_count++);
    write_parts(generator);
    fputs("}\n", generator->source);
    for (int index = 0; index < layout->pass_count; index++)
        fprintf(generator->source, "rows.finish(pass%d, state%d);\n", index, index);
}

static void write_kernel(FILE *source, const void *subject) {
    struct generator generator = *(const struct generator *)subject;
    generator.source = source;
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
    struct generator generator = {.compound = compound};
    compound_lay_out(&generator.layout, compound, buffers);
    return source_text(write_kernel, &generator, error);
}
