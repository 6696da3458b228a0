/* The captures of ops/backend.h, which says what each call does. They are CUDA graphs. */
#pragma once

#include "cuda/kernels.h"

/* As gpu_launch, but no library call that may block overlaps another stream's capture. */
bool gpu_launch_between_captures(struct stream *stream, const struct work *work,
                                 const struct buffers *buffers, struct error *error);

bool gpu_begin_capture(struct stream *base);
struct capture *gpu_end_capture(struct stream *base, bool is_wanted);
bool gpu_replay(struct stream *base, struct capture *capture, struct error *error);
void gpu_discard_capture(struct stream *base, struct capture *capture);
