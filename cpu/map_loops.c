/* A loop for each function and type, and for each cast. They are simple, so that the compiler can
 * vectorise them. */
#include "cpu/map_loops.h"

#include "cpu/simd/simd.h"
#include "ops/scalar/complex.h"
#include "ops/scalar/search.h"

/* `element` is the result at `i`. */
#define LOOP(name, element)                                                                        \
    static unsigned name(const void *const operands[3], void *restrict output, int64_t count) {    \
        unsigned fault = FAULT_NONE;                                                               \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((__typeof__(element) *)output)[i] = element;                                          \
        return fault;                                                                              \
    }

/* Inlines all that the loop calls. The complex functions are too long for that to pay. */
#define FLAT_LOOP(name, element) __attribute__((flatten)) LOOP(name, element)

#define OPERAND(index, type) ((const type##_stored *)operands[index])[i]
#define OPERANDS_ONE(type) OPERAND(0, type)
#define OPERANDS_TWO(type) OPERAND(0, type), OPERAND(1, type)
#define OPERANDS_THREE(type) OPERAND(0, type), OPERAND(1, type), OPERAND(2, type)
#define OPERANDS_CONDITION_AND_TWO(type) OPERAND(0, boolean), OPERAND(1, type), OPERAND(2, type)

// clang-format off
#define FUNCTION_LOOP(TYPE, type, function, OPERANDS, DEFINE) \
    DEFINE(function##_##type##_loop, scalar_##function##_##type(OPERANDS(type), &fault))
#define REAL_LOOPS(CONSTANT, name, operands, types, ...) \
    EACH_##types(FUNCTION_LOOP, name, OPERANDS_##operands, FLAT_LOOP)
#define COMPLEX_LOOPS(CONSTANT, name, operands, cost) \
    EACH_COMPLEX(FUNCTION_LOOP, name, OPERANDS_##operands, LOOP)
FUNCTIONS(REAL_LOOPS)
COMPLEX_FUNCTIONS(COMPLEX_LOOPS)

#define CAST(from, to, strict) to##_from_exact(exact_from_##from(OPERAND(0, from)), strict, &fault)
#define CAST_LOOPS(TO, to, FROM, from) \
    FLAT_LOOP(cast_##from##_##to, CAST(from, to, false)) \
    FLAT_LOOP(convert_##from##_##to, CAST(from, to, true))
EACH_PAIR(CAST_LOOPS)

/* A block of addresses holds them as int64. */
#define TABLE(type) ((type##_stored *)(intptr_t)OPERAND(0, int64))
#define OPERANDS_OF_SEARCH(type) TABLE(type), OPERAND(1, int64), OPERAND(2, type)
#define LOOK_UP_LOOP(TYPE, type, ...) \
    LOOP(look_up_##type##_loop, TABLE(type)[OPERAND(1, int64)])
/* NOLINTBEGIN(performance-no-int-to-ptr) */
EACH_ALL(LOOK_UP_LOOP, 0)
EACH_REAL(FUNCTION_LOOP, search_left, OPERANDS_OF_SEARCH, FLAT_LOOP)
EACH_REAL(FUNCTION_LOOP, search_right, OPERANDS_OF_SEARCH, FLAT_LOOP)
/* NOLINTEND(performance-no-int-to-ptr) */

#define FUNCTION_ENTRY(TYPE, type, CONSTANT, function) \
    [FUNCTION_##CONSTANT][DTYPE_##TYPE] = function##_##type##_loop,
#define REAL_ENTRIES(CONSTANT, name, operands, types, ...) EACH_##types(FUNCTION_ENTRY, CONSTANT, name)
#define COMPLEX_ENTRIES(CONSTANT, name, ...) EACH_COMPLEX(FUNCTION_ENTRY, CONSTANT, name)
static map_loop *const function_loops[][DTYPE_END] = {
    FUNCTIONS(REAL_ENTRIES)
    COMPLEX_FUNCTIONS(COMPLEX_ENTRIES)
    EACH_ALL(FUNCTION_ENTRY, LOOK_UP, look_up)
    EACH_REAL(FUNCTION_ENTRY, SEARCH_LEFT, search_left)
    EACH_REAL(FUNCTION_ENTRY, SEARCH_RIGHT, search_right)
};
// clang-format on

static const struct {
    map_loop *cast, *convert;
} cast_loops[DTYPE_END][DTYPE_END] = {
#define ENTRY(TO, to, FROM, from)                                                                  \
    [DTYPE_##FROM][DTYPE_##TO] = {cast_##from##_##to, convert_##from##_##to},
    EACH_PAIR(ENTRY)
#undef ENTRY
};

map_loop *map_loop_for(const struct map_step *step) {
    if (step->function == FUNCTION_CAST)
        return cast_loops[step->operand_dtype][step->result_dtype].cast;
    if (step->function == FUNCTION_CONVERT)
        return cast_loops[step->operand_dtype][step->result_dtype].convert;
    map_loop *const simd_loop = simd_map_loop(step);
    return simd_loop ? simd_loop : function_loops[step->function][step->operand_dtype];
}
