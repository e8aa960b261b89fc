#pragma once

#include <CL/opencl.hpp>
#include <string>
#include <vector>

namespace shortlist::worker {

// Of every platform, in the order of their indexes.
std::vector<cl::Device> all_devices();

// Drivers that are installed but list no device, and how to mend that.
std::vector<std::string> driver_notes(const std::vector<cl::Device>& devices);

}  // namespace shortlist::worker
