// What the client costs: a cached choice against a bare health check, and a launch against the raw
// OpenCL calls. It uses the running daemon and the first GPU, else the first device, and prints
// the medians of interleaved rounds as JSON.
//
//   client_benchmark [ROUNDS]

#include <fmt/format.h>
#include <grpcpp/create_channel.h>

#include <algorithm>

#include "client/core/backend.h"
#include "client/opencl/opencl.h"
#include "client/transport/connection.h"
#include "health.grpc.pb.h"
#include "kernels/base/home.h"
#include "kernels/device/query.h"
#include "shortlist/shortlist.h"
#include "tests/benchmarks/client/race.h"

namespace shortlist::client {
namespace {

// Small, so that the device keeps up with the host and the host's cost shows.
constexpr int kSize = 32;

cl_device_id pick_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count), "clGetPlatformIDs");
  for (const cl_device_type type :
       {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (size_t i = 0; i < std::min<size_t>(count, platforms.size()); ++i) {
      cl_device_id device = nullptr;
      if (clGetDeviceIDs(platforms[i], type, 1, &device, nullptr) == CL_SUCCESS) return device;
    }
  }
  throw std::runtime_error("there is no OpenCL device");
}

// The same plan, as an app without the client would run it: it sets the arguments, and enqueues.
class RawLauncher {
 public:
  RawLauncher(const CommandQueue& queue, const v1::Plan& plan)
      : queue_(queue.handle.get()),
        program_(build_program(queue.context, queue.device, plan.program())) {
    std::vector<Argument> arguments;
    handles_.reserve(plan.arguments_size());
    for (const v1::PlanArgument& argument : plan.arguments()) {
      if (argument.kind() == v1::Argument::BUFFER) {
        std::vector<char> zeros(argument.size_bytes());
        buffers_.push_back(create("clCreateBuffer", clCreateBuffer, queue.context,
                                  CL_MEM_COPY_HOST_PTR, zeros.size(), zeros.data()));
        handles_.push_back(buffers_.back().get());
        if (argument.access() != v1::Argument::SCRATCH) app_buffers_.push_back(handles_.back());
        arguments.push_back({sizeof(cl_mem), static_cast<const void*>(&handles_.back())});
      } else if (argument.kind() == v1::Argument::LOCAL) {
        arguments.push_back({argument.size_bytes(), nullptr});
      } else {
        arguments.push_back({argument.value().size(), argument.value().data()});
      }
    }
    for (const v1::PlanLaunch& launch : plan.launches()) {
      Step step{create("clCreateKernel", clCreateKernel, program_.get(), launch.kernel().c_str()),
                {launch.global().begin(), launch.global().end()},
                {launch.local().begin(), launch.local().end()}};
      for (const uint32_t index : launch.arguments()) step.arguments.push_back(arguments[index]);
      steps_.push_back(std::move(step));
    }
  }

  const std::vector<cl_mem>& app_buffers() const { return app_buffers_; }

  void launch(bool with_event, bool sets_arguments = true) const {
    cl_event event = nullptr;
    for (const Step& step : steps_) {
      for (cl_uint i = 0; sets_arguments && i < step.arguments.size(); ++i) {
        const Argument& argument = step.arguments[i];
        check(clSetKernelArg(step.kernel.get(), i, argument.size, argument.value),
              "clSetKernelArg");
      }
      check(clEnqueueNDRangeKernel(queue_, step.kernel.get(), step.global.size(), nullptr,
                                   step.global.data(),
                                   step.local.empty() ? nullptr : step.local.data(), 0, nullptr,
                                   with_event && &step == &steps_.back() ? &event : nullptr),
            "clEnqueueNDRangeKernel");
    }
    if (with_event) clReleaseEvent(event);
  }

 private:
  struct Argument {
    size_t size;
    const void* value;
  };
  struct Step {
    Owned<cl_kernel> kernel;
    std::vector<size_t> global;
    std::vector<size_t> local;
    std::vector<Argument> arguments;
  };

  cl_command_queue queue_;
  Owned<cl_program> program_;
  std::vector<Owned<cl_mem>> buffers_;
  std::vector<cl_mem> handles_;
  std::vector<cl_mem> app_buffers_;
  std::vector<Step> steps_;
};

Figures time_calls(const Connection& daemon, const v1::GetChoiceRequest& whole, int rounds) {
  const auto health = grpc::health::v1::Health::NewStub(grpc::CreateChannel(
      kernels::SocketName(find_endpoint().socket).address(), grpc::InsecureChannelCredentials()));
  const auto check_health = [&] {
    grpc::ClientContext context;
    grpc::health::v1::HealthCheckResponse response;
    if (!health->Check(&context, {}, &response).ok() || response.status() != 1) {
      throw std::runtime_error("the health check failed");
    }
  };
  const auto look_up = [&](const v1::GetChoiceRequest& request) {
    if (!daemon.get_choice(request).has_choice()) throw std::runtime_error("no choice is stored");
  };
  v1::GetChoiceRequest bare = whole;
  bare.set_omit_program(true);
  Figures figures = race({{"health_check_us", check_health},
                          {"choice_us", [&] { look_up(whole); }},
                          {"choice_without_program_us", [&] { look_up(bare); }}},
                         rounds, [] {});
  figures["choice_over_health_check"] = figures["choice_us"] / figures["health_check_us"];
  figures["choice_without_program_over_health_check"] =
      figures["choice_without_program_us"] / figures["health_check_us"];
  return figures;
}

void run(int rounds) {
  cl_device_id device = pick_device();
  const auto context =
      create("clCreateContext", clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  const auto handle =
      create("clCreateCommandQueue", clCreateCommandQueue, context.get(), device, 0UL);

  const Client client;
  const Problem problem{{"m", kSize}, {"n", kSize}, {"k", kSize}};
  const TuneOptions options{.top_k = 1};
  const Plan plan = client.tune(handle.get(), "gemm", problem, options);

  const Connection daemon(find_endpoint());
  const v1::Device own = kernels::query_device(device);
  v1::GetChoiceRequest request;
  v1::Target& target = *request.mutable_target();
  target.set_built_in("gemm");
  target.set_device_selector(std::to_string(match_device(own, daemon.list_devices(true)).index()));
  for (const auto& [name, size] : problem) (*target.mutable_problem())[name].set_integer(kSize);
  request.mutable_search()->mutable_budget()->set_top_k(*options.top_k);
  Figures figures = time_calls(daemon, request, rounds);

  const v1::GetChoiceResponse stored = daemon.get_choice(request);
  const RawLauncher raw(CommandQueue(handle.get()), stored.choice().plan());
  const std::vector<cl_mem>& buffers = raw.app_buffers();
  raw.launch(/*with_event=*/false);
  const auto finish = [&] { check(clFinish(handle.get()), "clFinish"); };
  figures.merge(race(
      {{"launch_us", [&] { plan.launch({buffers.at(0), buffers.at(1), buffers.at(2)}); }},
       {"raw_launch_us", [&] { raw.launch(/*with_event=*/true); }},
       {"raw_launch_without_event_us", [&] { raw.launch(/*with_event=*/false); }},
       {"enqueue_us", [&] { plan.enqueue(buffers); }},
       {"bare_enqueue_us", [&] { raw.launch(/*with_event=*/false, /*sets_arguments=*/false); }},
       {"repeated_lookup_us", [&] { client.tune(handle.get(), "gemm", problem, options); }}},
      rounds, finish));
  figures["launch_over_raw"] = figures["launch_us"] / figures["raw_launch_us"];
  figures["enqueue_over_bare"] = figures["enqueue_us"] / figures["bare_enqueue_us"];

  fmt::print("{{\n  \"device\": {:?},\n  \"rounds\": {},\n  \"choice_bytes\": {}", own.name(),
             rounds, stored.ByteSizeLong());
  for (const auto& [name, value] : figures) fmt::print(",\n  \"{}\": {:.3f}", name, value);
  fmt::print("\n}}\n");
}

}  // namespace
}  // namespace shortlist::client

int main(int argc, char** argv) {
  try {
    shortlist::client::run(argc > 1 ? std::max(1, std::stoi(argv[1])) : 101);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
