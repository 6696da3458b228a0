/* Keeps a program from depending on an order in memory that differs from NumPy's.
 *
 * Our ops give row-major results, but NumPy's follow their operands: a.T * 2 is column-major there.
 * That shows only in whether a reshape or a ravel of the result is a view or a copy. So such a
 * result is marked as being of unknown order, and its reshape is a possible alias: a copy that is
 * linked to it. A view and a copy behave alike until one of the two arrays is written to and the
 * other is then read, and that read is refused. */
#pragma once

#include "ops/language/runtime/machine.h"

/* Whether NumPy may lay out a result that is computed from this operand other than row-major. */
bool reorders_results(struct object operand);

/* For a new array. One with fewer than two axes longer than 1 can have only one order. */
void set_order_known(struct object result, bool is_known);

/* Links a new copy to the original, and to the original's other possible aliases. */
bool buffers_may_alias(struct machine *machine, struct buffer *original, struct buffer *copy);

/* Whether a possible alias has been written to. The second fails if so. */
bool buffer_has_missed_a_write(const struct buffer *buffer);
bool buffer_check_aliases(struct machine *machine, const struct buffer *buffer);

void buffer_count_write(struct buffer *buffer);
