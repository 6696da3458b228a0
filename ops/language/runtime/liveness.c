/* For each variable, a depth-first search of the instructions that may run next. A path ends where
 * it assigns the variable. If none reaches a read first, the variable is dead. */
#include "ops/language/runtime/liveness.h"

#include <string.h>

/* Past these limits a variable is taken to be live, which is always safe. */
enum {
    LONGEST_CODE = 4096,
    MOST_SEARCHED = 1 << 16 /* instructions, for all variables together */
};

struct walk {
    const struct frame *frame;
    int variable, last_read;
    bool visited[LONGEST_CODE];
};

static bool names_variable(const struct walk *walk, const struct instruction *instruction) {
    const bool is_local =
        instruction->opcode == DO_LOAD_LOCAL || instruction->opcode == DO_STORE_LOCAL;
    return instruction->argument == walk->variable &&
           (is_local ? instruction->detail == 0 : walk->frame == walk->frame->globals);
}

/* Recurses at each branch, and so no deeper than LONGEST_CODE. */
static bool may_read(struct walk *walk, int position) {
    while (position <= walk->last_read && !walk->visited[position]) {
        walk->visited[position] = true;
        const struct instruction *instruction = &walk->frame->code->instructions[position++];
        switch (instruction->opcode) {
        case DO_LOAD_LOCAL:
        case DO_LOAD_GLOBAL:
        case DO_LOAD_CALLEE:
            if (names_variable(walk, instruction))
                return true;
            break;
        case DO_STORE_LOCAL:
        case DO_STORE_GLOBAL:
            if (names_variable(walk, instruction))
                return false;
            break;
        case DO_JUMP:
        case DO_LOOP:
            position = instruction->argument;
            break;
        case DO_JUMP_IF_FALSE:
        case DO_JUMP_IF_TRUE:
        case DO_NEXT:
            if (may_read(walk, instruction->argument))
                return true;
            break;
        case DO_RETURN:
        case DO_RAISE:
            return false;
        case DO_CONSTANT:
        case DO_POP:
        case DO_DUPLICATE:
        case DO_SINK:
        case DO_LOAD_HOOK:
        case DO_IMPORT:
        case DO_IMPORT_ALL:
        case DO_ATTRIBUTE:
        case DO_SUBSCRIPT:
        case DO_STORE_SUBSCRIPT:
        case DO_UNARY:
        case DO_BINARY:
        case DO_IN_PLACE:
        case DO_NOT:
        case DO_TUPLE:
        case DO_NAME_FIELDS:
        case DO_LIST:
        case DO_SLICE:
        case DO_DICT:
        case DO_APPEND:
        case DO_INSERT:
        case DO_ADD_KEYWORDS:
        case DO_EXTEND:
        case DO_TO_TUPLE:
        case DO_TO_SEQUENCE:
        case DO_TO_ARRAY:
        case DO_UNPACK:
        case DO_ITERATE:
        case DO_FUNCTION:
        case DO_CALL:
        case DO_CALL_SPREAD:
        case DO_YIELD:
            break;
        }
    }
    return false;
}

bool variable_may_be_read(const struct frame *frame, int variable, int position) {
    struct walk walk;
    walk.frame = frame;
    walk.variable = variable;
    walk.last_read = frame->code->variables[variable].last_read;
    if (walk.last_read < position || walk.last_read >= LONGEST_CODE)
        return walk.last_read >= position;
    memset(walk.visited, false, (size_t)walk.last_read + 1);
    return may_read(&walk, position);
}

void clear_dead_arrays(struct machine *machine) {
    int searched = 0;
    for (struct frame *frame = machine->frame; frame; frame = frame->caller) {
        /* A caller is still in its last instruction, which jumps if a generator has ended. */
        const int start =
            (int)(frame->next - frame->code->instructions) - (frame != machine->frame);
        for (int index = 0; index < frame->code->variable_count; index++) {
            const int last_read = frame->code->variables[index].last_read;
            if (frame->variables[index].kind != OBJECT_ARRAY || last_read < start ||
                last_read >= LONGEST_CODE)
                continue;
            searched += last_read;
            if (searched > MOST_SEARCHED)
                return;
            if (!variable_may_be_read(frame, index, start))
                frame->variables[index].kind = OBJECT_UNBOUND;
        }
    }
}
