/* What the writers of generated kernels share: a map's steps as CUDA source. */
#pragma once

#include "base/text.h"
#include "ops/work.h"

/* A type's name in ops/scalar/, such as "float16". Its elements are that name plus "_stored". */
const char *formula_type_name(enum dtype dtype);

/* The type of what an input gives a formula. Returned by value, for use as an argument. */
struct type_text {
    char text[40];
};

struct type_text formula_input_type(enum dtype dtype, enum input_kind kind);

/* Defines a device function that computes one result:
 *
 *     RESULT name(const fused_constant *constants, unsigned *fault, an element of each input,
 *                 whether the position is inside each box)
 *
 * name<true> is its quick form. That sets `fault` whenever its result may be wrong, and call_name,
 * which is not inlined, must then be asked (cuda/jit/quick.cuh).
 *
 * `shared_inputs` has a bit for each input that is the same for many of a thread's elements. A
 * float64 division has a quick form only if its divisor comes from those.
 *
 * The source must have included cuda/map/skeleton.cuh and, if map_has_complex,
 * ops/scalar/complex.h. */
void formula_write(FILE *source, const char *name, const struct map *map, uint32_t shared_inputs);

/* Whether the quick form differs from the ordinary one. */
bool formula_has_quick_form(const struct map *map, uint32_t shared_inputs);

/* What `write` writes about `subject`, as a string that the caller frees. */
char *source_text(text_printer *write, const void *subject, struct error *error);
