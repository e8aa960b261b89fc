#include "client/opencl.h"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <optional>
#include <tuple>

#include "shortlist/error.h"

namespace shortlist::client {
namespace {

// These are in the vendors' extensions, but not in every version of Khronos's header.
constexpr cl_device_info kPciBusNvidia = 0x4008;
constexpr cl_device_info kPciSlotNvidia = 0x4009;
constexpr cl_device_info kPciDomainNvidia = 0x400A;
constexpr cl_device_info kTopologyAmd = 0x4037;

// The errors that an app can cause, or a device run into, in the calls that we make.
const char* error_name(cl_int status) {
#define SHORTLIST_NAME(code) \
  case code:                 \
    return #code
  switch (status) {
    SHORTLIST_NAME(CL_BUILD_PROGRAM_FAILURE);
    SHORTLIST_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    SHORTLIST_NAME(CL_INVALID_BUFFER_SIZE);
    SHORTLIST_NAME(CL_INVALID_COMMAND_QUEUE);
    SHORTLIST_NAME(CL_INVALID_CONTEXT);
    SHORTLIST_NAME(CL_INVALID_EVENT);
    SHORTLIST_NAME(CL_INVALID_EVENT_WAIT_LIST);
    SHORTLIST_NAME(CL_INVALID_MEM_OBJECT);
    SHORTLIST_NAME(CL_INVALID_WORK_GROUP_SIZE);
    SHORTLIST_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    SHORTLIST_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    SHORTLIST_NAME(CL_OUT_OF_HOST_MEMORY);
    SHORTLIST_NAME(CL_OUT_OF_RESOURCES);
    default:
      return "OpenCL error";
  }
#undef SHORTLIST_NAME
}

// `query` is a clGet...Info function, less its first arguments.
template <typename Query>
std::string read_text(const Query& query) {
  size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  if (query(size, text.data(), nullptr) != CL_SUCCESS) return "";
  return boost::trim_copy(text.substr(0, text.find('\0')));
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return read_text([&](size_t size, void* text, size_t* needed) {
    return clGetDeviceInfo(device, name, size, text, needed);
  });
}

template <typename Info>
std::optional<Info> device_info(cl_device_id device, cl_device_info name) {
  Info info{};
  if (clGetDeviceInfo(device, name, sizeof info, &info, nullptr) != CL_SUCCESS) return std::nullopt;
  return info;
}

// Domain, bus, device and function.
std::optional<std::array<cl_uint, 4>> pci_address(cl_device_id device,
                                                  std::string_view extensions) {
  const auto has = [&](const char* name) {
    return extensions.find(name) != std::string_view::npos;
  };
  if (has("cl_khr_pci_bus_info")) {
    return device_info<std::array<cl_uint, 4>>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
  }
  if (has("cl_nv_device_attribute_query")) {
    const auto bus = device_info<cl_uint>(device, kPciBusNvidia);
    const auto slot = device_info<cl_uint>(device, kPciSlotNvidia);
    const cl_uint domain = device_info<cl_uint>(device, kPciDomainNvidia).value_or(0);
    if (bus && slot) return {{domain, *bus, *slot >> 3, *slot & 7}};
  }
  if (has("cl_amd_device_attribute_query")) {
    // The last three of its 24 bytes are the bus, the device and the function.
    if (const auto bytes = device_info<std::array<cl_uchar, 24>>(device, kTopologyAmd)) {
      return {{0, (*bytes)[21], (*bytes)[22], (*bytes)[23]}};
    }
  }
  return std::nullopt;
}

Owned<cl_program> load_binary(const Queue& queue, const v1::Program& program) {
  if (program.binary().empty()) return nullptr;
  const auto* bytes = reinterpret_cast<const unsigned char*>(program.binary().data());
  const size_t size = program.binary().size();
  Owned<cl_program> loaded(
      clCreateProgramWithBinary(queue.context, 1, &queue.device, &size, &bytes, nullptr, nullptr));
  if (loaded && clBuildProgram(loaded.get(), 1, &queue.device, program.build_options().c_str(),
                               nullptr, nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return loaded;
}

}  // namespace

void throw_opencl_error(cl_int status, std::string_view what) {
  throw Error(Error::Code::kOpenCl,
              fmt::format("{} failed: {} ({})", what, error_name(status), status));
}

Queue::Queue(cl_command_queue queue) {
  if (queue == nullptr) throw Error(Error::Code::kBadInput, "the command queue is null");
  check(clRetainCommandQueue(queue), "clRetainCommandQueue");
  handle.reset(queue);
  const auto read = [queue](cl_command_queue_info name, size_t size, void* value) {
    check(clGetCommandQueueInfo(queue, name, size, value, nullptr), "clGetCommandQueueInfo");
  };
  cl_command_queue_properties properties = 0;
  read(CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context));
  read(CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device));
  read(CL_QUEUE_PROPERTIES, sizeof properties, &properties);
  out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
}

v1::Device identify(cl_device_id device) {
  v1::Device identity;
  identity.set_name(device_text(device, CL_DEVICE_NAME));
  identity.set_driver(device_text(device, CL_DRIVER_VERSION));
  const std::string extensions = device_text(device, CL_DEVICE_EXTENSIONS);
  if (extensions.find("cl_khr_device_uuid") != std::string::npos) {
    if (const auto bytes = device_info<std::array<cl_uchar, 16>>(device, CL_DEVICE_UUID_KHR)) {
      std::string uuid = fmt::format("{:02x}", fmt::join(*bytes, ""));
      for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, "-");
      identity.set_uuid(uuid);
    }
  }
  if (const auto address = pci_address(device, extensions)) {
    const auto [domain, bus, slot, function] = *address;
    identity.set_pci_address(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, slot, function));
  }
  return identity;
}

const v1::Device& match_device(const v1::Device& own, const v1::ListDevicesResponse& daemon) {
  const v1::Device* best = nullptr;
  std::tuple<bool, bool, bool, bool> best_likeness;
  std::vector<std::string> names;
  for (const v1::Device& device : daemon.devices()) {
    const bool name = device.name() == own.name();
    const bool uuid = own.has_uuid() && device.uuid() == own.uuid();
    const bool pci = own.has_pci_address() && device.pci_address() == own.pci_address();
    // One card can be listed by two platforms, so its address alone does not settle it.
    const std::tuple likeness(name, device.driver() == own.driver(), uuid, pci);
    if ((name || uuid) && likeness > best_likeness) {
      best = &device;
      best_likeness = likeness;
    }
    names.push_back(device.name());
  }
  if (best != nullptr) return *best;
  throw Error(Error::Code::kBadInput,
              fmt::format("the daemon does not have the queue's device, {}, but only [{}]: run "
                          "shortlistd on this node, with the app's OpenCL drivers{}{}",
                          own.name(), fmt::join(names, ", "), daemon.notes().empty() ? "" : "\n",
                          fmt::join(daemon.notes(), "\n")));
}

Owned<cl_program> build_program(const Queue& queue, const v1::Program& program) {
  if (Owned<cl_program> loaded = load_binary(queue, program)) return loaded;
  const char* source = program.source().data();
  const size_t size = program.source().size();
  auto built = create("clCreateProgramWithSource", clCreateProgramWithSource, queue.context, 1U,
                      &source, &size);
  const cl_int status = clBuildProgram(built.get(), 1, &queue.device,
                                       program.build_options().c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return built;
  const std::string log = read_text([&](size_t capacity, void* text, size_t* needed) {
    return clGetProgramBuildInfo(built.get(), queue.device, CL_PROGRAM_BUILD_LOG, capacity, text,
                                 needed);
  });
  throw Error(Error::Code::kOpenCl,
              fmt::format("the app's driver cannot build the chosen config: {} ({})\n{}",
                          error_name(status), status, log));
}

}  // namespace shortlist::client
