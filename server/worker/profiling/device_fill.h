#pragma once

#include "kernels/program/plan.h"
#include "server/worker/backend.h"

namespace shortlist::worker {

// Gives `buffer` the very bytes that fill() makes, if the fill is random or a constant. Returns
// false if the host must make them. It needs BufferKernels, and throws what fill() does.
bool fill_on_device(const Context& context, const kernels::Task& task,
                    const kernels::Memory& memory, const v1::Fill& contents, const Buffer& buffer);

}  // namespace shortlist::worker
