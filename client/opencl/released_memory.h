#pragma once

// A handle seen before proves nothing by itself, since drivers reuse those of released buffers. And
// a plan must not hold on to the app's memory. So the driver is asked to tell of each release.

#include <CL/cl.h>

#include <cstdint>

namespace shortlist::client::opencl {

// False if the driver will not tell.
bool watch_release(cl_mem memory);
// Of watched memories. It grows before the driver can reuse a handle.
uint64_t count_releases();

}  // namespace shortlist::client::opencl
