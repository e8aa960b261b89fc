// What a launch through a CUDA plan costs against cuLaunchKernel, once it has seen that plans give
// right results, in a captured graph too. It uses the running daemon and the first CUDA device, and
// prints the medians of interleaved rounds as JSON.
//
//   cuda_client_benchmark [ROUNDS]

#include <fmt/format.h>

#include <array>
#include <bit>

#include "kernels/cuda/compiler.h"
#include "kernels/cuda/module.h"
#include "kernels/cuda/query.h"
#include "shortlist/c.h"
#include "tests/benchmarks/client/race.h"
#include "tests/client/cuda_app.h"

namespace shortlist::testing {
namespace {

// As cuda_axpy(), with one config. It is small, so that the host's cost shows.
constexpr unsigned kThreads = kCudaLength / 4;
constexpr const char* kAxpyToml = R"(
  format = 1
  backend = "cuda"
  launch = [{ kernel = "axpy", grid = 1, block = 64 }]
  [arguments]
  y = { type = "float", size = 256, access = "in_out" }
  x = { type = "float", size = 256 }
  alpha = { type = "float", value = 1 }
  n = { type = "int", value = 256 })";

void expect(bool is_met, const char* otherwise) {
  if (!is_met) throw std::runtime_error(otherwise);
}

void check_results(const Client& client, CUstream_st* stream) {
  const CudaPlan plan = client.tune_cuda(stream, cuda_stages());
  expect(plan.time_ms().has_value(), "nothing was measured: start shortlistd");
  const DeviceFloats y(Floats(kCudaLength, 0));
  const DeviceFloats x(Floats(kCudaLength, 3));
  const DeviceFloats gains({10, 5});
  const auto launch = [&] { plan.launch({y.get(), x.get(), gains.get()}); };
  launch();
  expect(y.read() == Floats(kCudaLength, 35), "a launch gave a wrong result");
  const Graph graph(stream, launch);
  gains.write({2, 1});
  graph.launch(stream);
  expect(y.read() == Floats(kCudaLength, 7), "a graph gave a wrong result");
}

client::Figures time_launches(const Client& client, CUstream_st* stream, int rounds) {
  const DeviceFloats y(Floats(kCudaLength, 0));
  const DeviceFloats x(Floats(kCudaLength, 1));
  const CudaPlan plan = client.tune_cuda(stream, Kernel::from_toml(kAxpyToml, kCudaAxpy));

  shortlist_client* c_client = nullptr;
  shortlist_kernel* c_kernel = nullptr;
  shortlist_plan* c_plan = nullptr;
  shortlist_client_create(nullptr, &c_client);
  shortlist_kernel_from_text(kAxpyToml, kCudaAxpy, &c_kernel);
  shortlist_tune_cuda(c_client, stream, c_kernel, nullptr, nullptr, &c_plan);
  expect(c_plan != nullptr, shortlist_last_error());
  const std::array pointers{std::bit_cast<void*>(y.get()), std::bit_cast<void*>(x.get())};

  v1::Program program;
  program.set_source(kCudaAxpy);
  kernels::cuda::Compiler(kernels::cuda::query_device(0)).compile(program);
  const kernels::cuda::Module module(program);
  CUfunc_st* function = module.function("axpy");
  std::array addresses{y.get(), x.get()};
  float alpha = 1;
  int length = kCudaLength;
  std::array<void*, 4> values{addresses.data(), &addresses[1], &alpha, &length};
  const auto& launch_kernel = driver().launch;

  const client::Contenders contenders{
      {"launch_us", [&] { plan.launch({y.get(), x.get()}); }},
      {"c_launch_us", [&] { shortlist_plan_launch_cuda(c_plan, stream, 2, pointers.data()); }},
      {"raw_launch_us", [&] {
         launch_kernel(function, 1, 1, 1, kThreads, 1, 1, 0, stream, values.data(), nullptr);
       }}};
  client::Figures figures =
      client::race(contenders, rounds, [&] { driver().stream_synchronize(stream); });
  const auto launches = static_cast<float>(contenders.size() * (rounds + 1) * client::kBatch);
  expect(y.read() == Floats(kCudaLength, launches), "not every timed launch ran");
  figures["launch_over_raw"] = figures["launch_us"] / figures["raw_launch_us"];
  figures["c_launch_over_raw"] = figures["c_launch_us"] / figures["raw_launch_us"];
  shortlist_plan_release(c_plan);
  shortlist_kernel_release(c_kernel);
  shortlist_client_release(c_client);
  return figures;
}

void run(int rounds) {
  use_primary_context();
  const auto stream = make_stream();
  const Client client;
  check_results(client, stream.get());
  const client::Figures figures = time_launches(client, stream.get(), rounds);
  fmt::print("{{\n  \"device\": {:?},\n  \"rounds\": {}", kernels::cuda::query_device(0).name(),
             rounds);
  for (const auto& [name, value] : figures) fmt::print(",\n  \"{}\": {:.3f}", name, value);
  fmt::print("\n}}\n");
}

}  // namespace
}  // namespace shortlist::testing

int main(int argc, char** argv) {
  // A float counts no more launches exactly.
  constexpr int kMostRounds = 50000;
  try {
    shortlist::testing::run(argc > 1 ? std::clamp(std::stoi(argv[1]), 1, kMostRounds) : 501);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
