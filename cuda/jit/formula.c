#include "cuda/jit/formula.h"

#include <assert.h>

static_assert(MAP_MAX_INPUTS <= 32, "a uint32_t has a bit for each input");

static const char *const type_names[] = {
#define X(CONSTANT, name, type) [DTYPE_##CONSTANT] = #name,
    ALL_DTYPES(X)
#undef X
};

static const char *const variable_names[] = {
    [FROM_INPUT] = "input", [FROM_STEP] = "step", [FROM_BOX] = "inside"};

const char *formula_type_name(enum dtype dtype) {
    return type_names[dtype];
}

struct type_text formula_input_type(enum dtype dtype, enum input_kind kind) {
    struct type_text type;
    snprintf(type.text, sizeof type.text,
             kind == INPUT_ADDRESSES ? "address_of<%s_stored>" : "%s_stored", type_names[dtype]);
    return type;
}

static void write_argument(FILE *source, const struct map_step *step, int position) {
    const struct map_argument argument = step->arguments[position];
    if (argument.source == FROM_CONSTANT)
        fprintf(source, "reinterpreted<%s_stored>(constants[%d])",
                type_names[step_argument_dtype(step, position)], argument.index);
    else
        fprintf(source, "%s%d", variable_names[argument.source], argument.index);
}

/* Whether a value is computed from constants and shared inputs alone. */
static bool is_shared(struct map_argument argument, uint32_t inputs, const bool *steps) {
    if (argument.source == FROM_INPUT)
        return inputs >> argument.index & 1;
    return argument.source == FROM_STEP ? steps[argument.index] : argument.source == FROM_CONSTANT;
}

/* Marks the steps that have a quick form, and returns whether any has. A float64 division by a
 * constant has a shortcut of its own. */
static bool find_quick_steps(const struct map *map, uint32_t shared_inputs, bool *is_quick) {
    bool shared_steps[MAP_MAX_STEPS], has_any = false;
    for (int i = 0; i < map->step_count; i++) {
        const struct map_step *step = &map->steps[i];
        shared_steps[i] = true;
        for (int j = 0; j < step->argument_count; j++)
            shared_steps[i] &= is_shared(step->arguments[j], shared_inputs, shared_steps);
        const bool divides = step->function == FUNCTION_DIVIDE;
        if (step->operand_dtype == DTYPE_FLOAT64)
            is_quick[i] = divides && !shared_steps[i] &&
                          step->arguments[1].source != FROM_CONSTANT &&
                          is_shared(step->arguments[1], shared_inputs, shared_steps);
        else
            is_quick[i] = step->operand_dtype == DTYPE_FLOAT32 &&
                          (divides || step->function == FUNCTION_SQRT);
        has_any |= is_quick[i];
    }
    return has_any;
}

bool formula_has_quick_form(const struct map *map, uint32_t shared_inputs) {
    bool is_quick[MAP_MAX_STEPS];
    return find_quick_steps(map, shared_inputs, is_quick);
}

static void write_call(FILE *source, const char *prefix, const struct map_step *step) {
    fprintf(source, "%s_%s_%s(", prefix, function_lookup(step->function)->name,
            type_names[step->operand_dtype]);
    for (int i = 0; i < step->argument_count; i++) {
        write_argument(source, step, i);
        fputs(", ", source);
    }
    fputs("fault)", source);
}

static void write_step(FILE *source, const struct map_step *step, bool is_quick) {
    const char *operand_type = type_names[step->operand_dtype];
    if (function_is_cast(step->function)) {
        fprintf(source, "%s_from_exact(exact_from_%s(", type_names[step->result_dtype],
                operand_type);
        write_argument(source, step, 0);
        fprintf(source, "), %s, fault)", step->function == FUNCTION_CONVERT ? "true" : "false");
        return;
    }
    if (step->function == FUNCTION_LOOK_UP) {
        fputs("load_element(", source);
        write_argument(source, step, 0);
        fputs(" + ", source);
        write_argument(source, step, 1);
        fputs(")", source);
        return;
    }
    if (is_quick) {
        fputs("Quick ? ", source);
        write_call(source, "quick", step);
        fputs(" : ", source);
    }
    const bool has_constant_divisor = step->function == FUNCTION_DIVIDE &&
                                      step->operand_dtype == DTYPE_FLOAT64 &&
                                      step->arguments[1].source == FROM_CONSTANT;
    write_call(source, has_constant_divisor ? "uniform" : "scalar", step);
}

static bool has_search(const struct map *map) {
    for (int i = 0; i < map->step_count; i++)
        if (function_is_search(map->steps[i].function))
            return true;
    return false;
}

void formula_write(FILE *source, const char *name, const struct map *map, uint32_t shared_inputs) {
    if (has_search(map))
        fputs("#include \"ops/scalar/search.h\"\n", source);
    fprintf(source,
            "#include \"cuda/jit/quick.cuh\"\n"
            "template <bool Quick = false>\n"
            "__device__ __forceinline__ %s_stored %s(const fused_constant *constants, "
            "unsigned *fault",
            type_names[map_result_dtype(map)], name);
    for (int i = 0; i < map->input_count; i++)
        fprintf(source, ", %s input%d",
                formula_input_type(map->inputs[i].dtype, map->inputs[i].kind).text, i);
    for (int i = 0; i < map->box_count; i++)
        fprintf(source, ", bool inside%d", i);
    fputs(") {\n", source);
    bool is_quick[MAP_MAX_STEPS];
    find_quick_steps(map, shared_inputs, is_quick);
    for (int i = 0; i < map->step_count; i++) {
        /* Not const. In a template, NVRTC follows a const integer back through all that it came
         * from at each use, which takes for ever if steps are used twice. */
        fprintf(source, "    auto step%d = ", i);
        write_step(source, &map->steps[i], is_quick[i]);
        fputs(";\n", source);
    }
    fprintf(source, "    return step%d;\n}\n", map->step_count - 1);
    fprintf(source,
            "template <typename... T>\n"
            "__device__ __noinline__ %s_stored call_%s(T... arguments) {\n"
            "    return %s(arguments...);\n"
            "}\n",
            type_names[map_result_dtype(map)], name, name);
}

char *source_text(text_printer *write, const void *subject, struct error *error) {
    char *text = text_printed(write, subject);
    if (!text)
        error_set(error, ERROR_BUSY, "out of memory for a fused kernel's source");
    return text;
}
