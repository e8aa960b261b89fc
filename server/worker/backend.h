#pragma once

// What a worker needs of a driver. Each back end implements it in a folder of its own.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "server/worker/worker.pb.h"

namespace shortlist::worker {

// The driver failed, as it does after a kernel's fault. The context cannot be trusted.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A program does not build, through its own fault. The message is the compiler's.
class BuildError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A config cannot be launched as its plan says. The context is still sound.
class LaunchError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Tells the daemon what the worker is about to do.
using Announce = std::function<void(Step::Kind kind, size_t plan, size_t runs)>;

// A buffer or an image on the device. Only the context that made it knows what it holds.
using Buffer = std::shared_ptr<const void>;

// A plan's kernels with their arguments set.
class Launches {
 public:
  // Once the queue has finished, it gives the time from the first kernel's start to the last one's
  // end, in milliseconds. That is always above 0.
  using Timer = std::function<double()>;

  virtual ~Launches() = default;
  // These throw LaunchError.
  virtual void enqueue() const = 0;
  virtual Timer enqueue_timed() const = 0;
};

class LoadedProgram {
 public:
  virtual ~LoadedProgram() = default;
  // `buffers` has an entry for each of the plan's arguments, null for those that are no memory. The
  // plan and the buffers must outlive the result. Throws LaunchError.
  virtual std::unique_ptr<const Launches> bind(const v1::Plan& plan,
                                               std::span<const Buffer> buffers) const = 0;
};

// One device with a context of its own and an in-order queue. Any call may throw DeviceError.
class Context {
 public:
  virtual ~Context() = default;

  // What the driver says.
  virtual const v1::Device& device() const = 0;
  // Whether times have had to be taken on the host, since the device's timers do not work.
  virtual bool is_timed_on_host() const { return false; }
  // Buffers of this size or more are filled and searched on the device.
  virtual uint64_t large_buffer_bytes() const;

  virtual Buffer allocate(size_t size_bytes) const = 0;
  virtual Buffer allocate_image(const v1::PlanArgument& layout) const = 0;
  // `offset` is a multiple of alignment_bytes().
  virtual Buffer part(const Buffer& whole, size_t offset, size_t size_bytes) const = 0;
  virtual size_t alignment_bytes() const = 0;
  // Host memory that the device transfers to and from at full speed.
  virtual std::shared_ptr<std::byte> allocate_host(size_t size_bytes) const = 0;

  // These two are enqueued. Only `copy` takes an image, on one side, and then copies all of it.
  virtual void fill(const Buffer& buffer, std::span<const std::byte> pattern, size_t offset,
                    size_t size_bytes) const = 0;
  virtual void copy(const Buffer& from, const Buffer& to, size_t size_bytes) const = 0;
  // These wait for the queue.
  virtual void write(const Buffer& buffer, size_t offset,
                     std::span<const std::byte> bytes) const = 0;
  virtual void read(const Buffer& buffer, size_t offset, std::span<std::byte> into) const = 0;
  virtual void finish() const = 0;

  // From the binary or, if there is none that the driver will have, from the source. Throws
  // BuildError.
  virtual std::shared_ptr<const LoadedProgram> load(const v1::Program& program) const = 0;
  // One of the worker's own: "buffers", "compare" or "probe". It is built once for these options.
  const LoadedProgram& own_program(const std::string& name, const std::string& options) const;

 private:
  // The back end's own source of this name, as own_source() takes it.
  virtual std::string own_file(const std::string& name) const = 0;

  mutable std::map<std::string, std::shared_ptr<const LoadedProgram>> own_programs_;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Fills the response's devices, notes and status.
  virtual void list_devices(Response& response) const = 0;
  // The response has the device, unless it is gone. The calls below need this one first.
  virtual void open(const Open& request, Response& response) = 0;
  // Answers with the binary and the compiler's reports. Throws BuildError.
  virtual void build(const Build& request, Response& response) const = 0;
  // Not for a worker that was opened to compile.
  virtual const Context& context() const = 0;
};

std::unique_ptr<Backend> make_opencl_backend();
std::unique_ptr<Backend> make_cuda_backend();

// The text of one of the worker's own sources, such as "cuda/probe.cu".
std::string own_source(const std::string& file);

}  // namespace shortlist::worker
