/* The rows of the elementwise functions, as a table. */
#include "ops/scalar/functions.h"

// clang-format off
#define TAKES(TYPE, type, CONSTANT) [FUNCTION_##CONSTANT].takes[DTYPE_##TYPE] = true,
#define ROW(CONSTANT, function, operands, types, rule, COST, COMPILED, help) \
    [FUNCTION_##CONSTANT].name = #function, \
    [FUNCTION_##CONSTANT].cost = COST_##COST, \
    [FUNCTION_##CONSTANT].compiled = COMPILED_##COMPILED, \
    EACH_##types(TAKES, CONSTANT)
#define COMPLEX_ROW(CONSTANT, function, operands, COST) \
    [FUNCTION_##CONSTANT].complex_cost = COST_##COST, \
    EACH_COMPLEX(TAKES, CONSTANT)

static const struct function_info table[] = {
    FUNCTIONS(ROW)
    ROW(CAST, cast, ONE, REAL, none, DIVISION, AHEAD, "")
    ROW(CONVERT, convert, ONE, REAL, none, DIVISION, AHEAD, "")
    ROW(LOOK_UP, look_up, TWO, REAL, none, SIMPLE, ON_USE, "")
    ROW(SEARCH_LEFT, search_left, THREE, REAL, none, LONG, ON_USE, "")
    ROW(SEARCH_RIGHT, search_right, THREE, REAL, none, LONG, ON_USE, "")
    COMPLEX_FUNCTIONS(COMPLEX_ROW)
    COMPLEX_ROW(CAST, cast, ONE, DIVISION)
    COMPLEX_ROW(CONVERT, convert, ONE, DIVISION)
    COMPLEX_ROW(LOOK_UP, look_up, TWO, SIMPLE)
};
// clang-format on

const struct function_info *function_lookup(enum function function) {
    return &table[function];
}
