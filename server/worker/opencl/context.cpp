#include "server/worker/opencl/context.h"

#include <fmt/core.h>

#include <bit>
#include <map>

#include "kernels/base/error.h"
#include "kernels/device/query.h"
#include "kernels/expression/element_type.h"
#include "server/worker/build_log.h"
#include "server/worker/opencl/launches.h"

namespace shortlist::worker {
namespace {

cl::ImageFormat image_format(const v1::PlanArgument& layout) {
  using Kind = kernels::ElementType::Kind;
  const kernels::ElementType type = kernels::parse_type(layout.type()).value();
  if (type.components > 4 || type.component_bytes > 4 || type.is_bfloat) {
    throw kernels::BadInput(
        fmt::format("image '{}' cannot have pixels of type {}", layout.name(), layout.type()));
  }
  const cl_channel_order order = type.components == 1   ? CL_R
                                 : type.components == 2 ? CL_RG
                                                        : CL_RGBA;
  if (type.kind == Kind::kFloat) {
    return {order, cl_channel_type(type.component_bytes == 2 ? CL_HALF_FLOAT : CL_FLOAT)};
  }
  // The codes for 8, 16 and 32 bits are consecutive.
  const cl_channel_type narrowest = type.kind == Kind::kSigned ? CL_SIGNED_INT8 : CL_UNSIGNED_INT8;
  return {order, narrowest + std::countr_zero(type.component_bytes)};
}

const cl::Buffer& buffer_of(const Buffer& held) { return OpenClMemory::of(held).buffer; }

Buffer hold(OpenClMemory memory) { return std::make_shared<OpenClMemory>(std::move(memory)); }

cl::array<size_t, 3> region(const cl::Image2D& image) {
  return {image.getImageInfo<CL_IMAGE_WIDTH>(), image.getImageInfo<CL_IMAGE_HEIGHT>(), 1};
}

}  // namespace

std::string describe(const cl::Error& error) {
#define NAMED(code) {code, #code}
  static const std::map<cl_int, const char*> names{
      NAMED(CL_DEVICE_NOT_AVAILABLE),
      NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
      NAMED(CL_OUT_OF_RESOURCES),
      NAMED(CL_OUT_OF_HOST_MEMORY),
      NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
      NAMED(CL_BUILD_PROGRAM_FAILURE),
      NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
      NAMED(CL_INVALID_VALUE),
      NAMED(CL_INVALID_CONTEXT),
      NAMED(CL_INVALID_COMMAND_QUEUE),
      NAMED(CL_INVALID_MEM_OBJECT),
      NAMED(CL_INVALID_IMAGE_SIZE),
      NAMED(CL_INVALID_SAMPLER),
      NAMED(CL_INVALID_BUILD_OPTIONS),
      NAMED(CL_INVALID_KERNEL_NAME),
      NAMED(CL_INVALID_ARG_VALUE),
      NAMED(CL_INVALID_ARG_SIZE),
      NAMED(CL_INVALID_KERNEL_ARGS),
      NAMED(CL_INVALID_WORK_GROUP_SIZE),
      NAMED(CL_INVALID_WORK_ITEM_SIZE),
      NAMED(CL_INVALID_OPERATION),
      NAMED(CL_INVALID_BUFFER_SIZE),
      NAMED(CL_INVALID_GLOBAL_WORK_SIZE)};
#undef NAMED
  const auto name = names.find(error.err());
  return fmt::format("{}: {} ({})", error.what(), name != names.end() ? name->second : "error",
                     error.err());
}

void rethrow_translated(const cl::Error& error) {
  const auto* failed_build = dynamic_cast<const cl::BuildError*>(&error);
  if (failed_build == nullptr) throw DeviceError(describe(error));
  const cl::BuildLogType logs = failed_build->getBuildLog();
  std::string log = logs.empty() ? "" : tidy_log(logs.front().second);
  if (log.empty()) log = describe(error);
  if (error.err() == CL_BUILD_PROGRAM_FAILURE || error.err() == CL_INVALID_BUILD_OPTIONS ||
      error.err() == CL_INVALID_BINARY) {
    throw BuildError(log);
  }
  throw DeviceError(log);
}

OpenClContext::OpenClContext(const cl::Device& chosen)
    : handle(chosen),
      context(chosen),
      queue(context, chosen, CL_QUEUE_PROFILING_ENABLE),
      profile_(kernels::query_device(chosen())) {}

Buffer OpenClContext::allocate(size_t size_bytes) const {
  return translated([&] { return hold({cl::Buffer(context, CL_MEM_READ_WRITE, size_bytes)}); });
}

Buffer OpenClContext::allocate_image(const v1::PlanArgument& layout) const {
  return translated([&] {
    return hold({.image = cl::Image2D(context, CL_MEM_READ_WRITE, image_format(layout),
                                      layout.width(), layout.height())});
  });
}

Buffer OpenClContext::part(const Buffer& whole, size_t offset, size_t size_bytes) const {
  const cl_buffer_region inside{offset, size_bytes};
  return translated([&] {
    cl::Buffer parent = buffer_of(whole);
    return hold({parent.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &inside)});
  });
}

size_t OpenClContext::alignment_bytes() const {
  return translated([&] { return handle.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8; });
}

std::shared_ptr<std::byte> OpenClContext::allocate_host(size_t size_bytes) const {
  return translated([&] {
    const cl::Buffer buffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size_bytes);
    void* mapped =
        queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size_bytes);
    // The C calls, since this must not throw in a context that a kernel has broken.
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(mapped), [this, buffer](void* ended) {
      clEnqueueUnmapMemObject(queue(), buffer(), ended, 0, nullptr, nullptr);
      clFinish(queue());
    });
  });
}

void OpenClContext::fill(const Buffer& buffer, std::span<const std::byte> pattern, size_t offset,
                         size_t size_bytes) const {
  // The C call, since the C++ one takes the pattern's size from its type.
  const cl_int status =
      clEnqueueFillBuffer(queue(), buffer_of(buffer)(), pattern.data(), pattern.size(), offset,
                          size_bytes, 0, nullptr, nullptr);
  if (status != CL_SUCCESS) rethrow_translated(cl::Error(status, "clEnqueueFillBuffer"));
}

void OpenClContext::copy(const Buffer& from, const Buffer& to, size_t size_bytes) const {
  translated([&] {
    if (const cl::Image2D& source = OpenClMemory::of(from).image; source() != nullptr) {
      queue.enqueueCopyImageToBuffer(source, buffer_of(to), {0, 0, 0}, region(source), 0);
    } else if (const cl::Image2D& image = OpenClMemory::of(to).image; image() != nullptr) {
      queue.enqueueCopyBufferToImage(buffer_of(from), image, 0, {0, 0, 0}, region(image));
    } else {
      queue.enqueueCopyBuffer(buffer_of(from), buffer_of(to), 0, 0, size_bytes);
    }
  });
}

void OpenClContext::write(const Buffer& buffer, size_t offset,
                          std::span<const std::byte> bytes) const {
  translated([&] {
    queue.enqueueWriteBuffer(buffer_of(buffer), CL_TRUE, offset, bytes.size(), bytes.data());
  });
}

void OpenClContext::read(const Buffer& buffer, size_t offset, std::span<std::byte> into) const {
  translated([&] {
    queue.enqueueReadBuffer(buffer_of(buffer), CL_TRUE, offset, into.size(), into.data());
  });
}

void OpenClContext::finish() const {
  translated([&] { queue.finish(); });
}

cl::Program OpenClContext::compile(const std::string& source, const std::string& options) const {
  cl::Program program(context, source);
  try {
    program.build(std::vector{handle}, options.c_str());
  } catch (const cl::Error& error) {
    // A build that fails before the compiler has run leaves a program whose log cannot be read.
    if (error.err() != CL_INVALID_PROGRAM) throw;
    throw cl::BuildError(CL_BUILD_PROGRAM_FAILURE, "clBuildProgram", {});
  }
  return program;
}

cl::Program OpenClContext::load_or_compile(const v1::Program& program) const {
  if (program.binary().empty()) return compile(program.source(), program.build_options());
  try {
    cl::Program loaded(context, {handle},
                       cl::Program::Binaries{{program.binary().begin(), program.binary().end()}});
    loaded.build(std::vector{handle}, program.build_options().c_str());
    return loaded;
  } catch (const cl::Error&) {
    return compile(program.source(), program.build_options());
  }
}

std::shared_ptr<const LoadedProgram> OpenClContext::load(const v1::Program& program) const {
  return translated(
      [&] { return std::make_shared<const OpenClProgram>(*this, load_or_compile(program)); });
}

}  // namespace shortlist::worker
