/* Writes a map's steps as CUDA source, for the kernels that NVRTC compiles. */
#pragma once

#include <stdio.h>

#include "ops/work.h"

/* A type's name in ops/scalar/, such as "float16". Its elements are that name plus "_stored". */
const char *formula_type_name(enum dtype dtype);

/* Defines a device function that computes one result:
 *
 *     RESULT name(const fused_constant *constants, unsigned *fault, an element of each input,
 *                 whether the position is inside each box)
 *
 * The source must have included cuda/map/skeleton.cuh and, if map_has_complex,
 * ops/scalar/complex.h. */
void formula_write(FILE *source, const char *name, const struct map *map);
