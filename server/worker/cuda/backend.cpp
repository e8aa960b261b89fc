#include "server/worker/backend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "kernels/cuda/query.h"
#include "server/worker/build_log.h"
#include "server/worker/cuda/context.h"

namespace shortlist::worker {
namespace {

namespace cuda = kernels::cuda;

// Their CUdevices, in the order of their indexes.
std::vector<int> all_devices() {
  int count = 0;
  cuda::driver().device_get_count(&count);
  std::vector<int> devices(count);
  for (int i = 0; i < count; ++i) cuda::driver().device_get(&devices[i], i);
  return devices;
}

void add_compiler(const v1::Device& device, v1::BackendStatus& status) {
  const cuda::Compiler compiler(device);
  const cuda::Toolkit& toolkit = compiler.toolkit();
  const std::vector<std::string> folders(toolkit.include_folders.begin(),
                                         toolkit.include_folders.end());
  status.add_found(fmt::format("NVRTC {}, {}", compiler.version(), toolkit.nvrtc.string()));
  if (!folders.empty()) {
    status.add_found(fmt::format("the toolkit's headers, in {}", fmt::join(folders, " and ")));
    return;
  }
  status.add_missing(
      fmt::format("the toolkit's headers are missing, so a kernel cannot include cuda_fp16.h or "
                  "the like. They were looked for in `include`, beside the folder of {}. Install "
                  "the whole toolkit, or run `pip install 'cuda-toolkit[cudart,crt,cccl]'`",
                  toolkit.nvrtc.string()));
}

class CudaBackend : public Backend {
 public:
  // A device is listed only if it can be tuned on.
  void list_devices(Response& response) const override {
    v1::BackendStatus& status = *response.mutable_status();
    status.set_backend(v1::CUDA);
    try {
      for (const int device : all_devices()) *response.add_devices() = cuda::query_device(device);
      status.add_found("NVIDIA's driver, " + cuda::driver_file());
    } catch (const std::runtime_error& error) {
      status.add_missing(error.what());
    }
    try {
      add_compiler(response.devices().empty() ? v1::Device() : response.devices(0), status);
    } catch (const std::runtime_error& error) {
      status.add_missing(error.what());
      response.clear_devices();
    }
  }

  void open(const Open& request, Response& response) override {
    if (request.compiles()) {
      compiler_.emplace(*response.add_devices() = request.device());
      return;
    }
    from_cuda([&] {
      const std::vector<int> devices = all_devices();
      if (request.index() >= devices.size()) return;
      *response.add_devices() = context_.emplace(devices[request.index()]).device();
      // A worker that is opened ahead of any request then has its own kernels ready.
      context_->own_program("compare", "");
      context_->hold_stream(0);
    });
  }

  void build(const Build& request, Response& response) const override {
    v1::Program& program = *response.mutable_program() = request.program();
    const std::string log = from_cuda([&] { return compiler_.value().compile(program); });
    *program.mutable_report() = read_cuda_report(log);
  }

  const Context& context() const override { return context_.value(); }

 private:
  std::optional<cuda::Compiler> compiler_;
  std::optional<CudaContext> context_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace shortlist::worker
