/* Finds the variables that a loop will assign again before it reads them.
 *
 * The collector takes whatever a loop reads as needed until the loop ends. So a stage that ended in
 * a loop would compute and keep each of its named temporaries, where it could have fused them. */
#pragma once

#include "ops/language/runtime/machine.h"

/* Whether the value that it has may be read, if the frame goes on from that instruction. */
bool variable_may_be_read(const struct frame *frame, int variable, int position);

/* Clears the dead variables that hold arrays, in the frames that are running. Only between
 * instructions. */
void clear_dead_arrays(struct machine *machine);
