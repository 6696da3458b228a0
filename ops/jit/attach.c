/* A kernel's source depends on how its arrays are aligned. Every slot starts at a multiple of
 * BUFFER_ALIGNMENT, so a program's offsets settle that before any job has memory. The source is
 * therefore written once for each program, from made-up addresses, and not at each launch. */
#include "ops/jit/attach.h"

#include <string.h>

#define SLOT_SPACING ((uintptr_t)1 << 40)

static void *stand_in_address(struct place place) {
    if (place.slot == NO_SLOT)
        return NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): nothing reads through it */
    return (void *)((uintptr_t)(place.slot + 1) * SLOT_SPACING + place.offset);
}

/* The set holds one reference to each kernel, however many launches use it. */
static void add_once(struct kernel_set *kernels, struct jit_kernel *kernel) {
    for (int index = 0; index < kernels->count; index++) {
        if (kernels->items[index] == kernel) {
            kernel_release(kernel);
            return;
        }
    }
    kernels->items[kernels->count++] = kernel;
}

bool attach_kernels(struct program *program, struct kernel_cache *cache,
                    const struct context *context) {
    int generated_count = 0;
    for (int index = 0; index < program->launch_count; index++)
        generated_count += work_is_compiled_on_use(&program->launches[index].work);
    if (generated_count == 0)
        return true;

    struct arena *arena = context->arena;
    struct error *error = context->error;
    struct launch *launches;
    struct bindings stand_ins = {0};
    if (!(launches = ARENA_NEW(arena, struct launch, program->launch_count, error)) ||
        !(program->kernels.items = ARENA_NEW(arena, struct jit_kernel *, generated_count, error)) ||
        !(stand_ins.addresses = ARENA_NEW(arena, void *, program->place_count, error)) ||
        !(stand_ins.numbers = ARENA_NEW(arena, union element, program->number_count, error)))
        return false;
    memcpy(launches, program->launches, (size_t)program->launch_count * sizeof *launches);
    program->launches = launches;
    for (int index = 0; index < program->place_count; index++)
        stand_ins.addresses[index] = stand_in_address(program->places[index]);

    for (struct launch *launch = launches; launch < launches + program->launch_count; launch++) {
        if (!work_is_compiled_on_use(&launch->work))
            continue;
        const struct buffers buffers = launch_buffers(program, launch, &stand_ins);
        if (!(launch->kernel = kernel_cache_get(cache, &launch->work, &buffers, error)))
            return false;
        add_once(&program->kernels, launch->kernel);
    }
    return true;
}
