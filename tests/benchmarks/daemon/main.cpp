// A running daemon under load, on its default device.
//
//   daemon_benchmark load PID              64 clients, 100,000 requests, and the daemon's memory
//   daemon_benchmark latency               a cached answer, idle and during tunings
//   daemon_benchmark repeat KERNEL PROBLEM the choices of ten forced tunings, timed side by side
//   daemon_benchmark start                 from now to the first cached answer, and later ones
//   daemon_benchmark fill STORE N BATCH    adds filler trials, to time the store with

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include "client/opencl/opencl.h"
#include "client/transport/connection.h"
#include "datasets/store/store.h"
#include "kernels/base/home.h"
#include "kernels/base/records.h"
#include "kernels/device/query.h"
#include "kernels/program/plan.h"
#include "kernels/space/space.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/problem_text.h"
#include "shortlist/shortlist.h"

namespace shortlist::client {
namespace {

using Clock = std::chrono::steady_clock;

double ms_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(share * static_cast<double>(values.size() - 1)));
}

v1::TuneRequest tuning(const std::string& kernel, const std::string& problem) {
  v1::TuneRequest request;
  request.mutable_target()->set_built_in(kernel);
  *request.mutable_target()->mutable_problem() = kernels::to_proto(kernels::parse_problem(problem));
  return request;
}

v1::Choice tune(const Connection& daemon, const v1::TuneRequest& request) {
  return daemon.tune(request, [](const v1::TuneResponse& /*event*/) {});
}

v1::TuneRequest cached_tuning() { return tuning("reduce", "n=4096"); }

double time_lookup_ms(const Connection& daemon) {
  v1::GetChoiceRequest request;
  *request.mutable_target() = cached_tuning().target();
  const auto start = Clock::now();
  if (!daemon.get_choice(request).has_choice())
    throw std::runtime_error("run: shortlist tune reduce --problem n=4096");
  return ms_since(start);
}

// Of 1,000: 900 lookups, 40 cached tunings, 25 of status and of devices, 9 predictions, 1 new
// tuning.
void send_mixed(const Connection& daemon, int number) {
  const int kind = number * 7 % 1000;
  v1::TuneRequest request = cached_tuning();
  if (kind < 900) {
    time_lookup_ms(daemon);
  } else if (kind < 940) {
    tune(daemon, request);
  } else if (kind < 965) {
    daemon.get_status();
  } else if (kind < 990) {
    daemon.list_devices(/*skip_probe=*/true);
  } else if (kind < 999) {
    v1::PredictRequest predict;
    *predict.mutable_target() = request.target();
    daemon.predict(predict);
  } else {
    request = tuning("reduce", fmt::format("n={}", 5000 + number + getpid() % 1000));
    request.mutable_search()->mutable_budget()->set_top_k(3);
    tune(daemon, request);
  }
}

void load(const std::string& pid) {
  constexpr int kRequests = 100'000;
  tune(Connection(find_endpoint()), cached_tuning());
  const auto start = Clock::now();
  std::atomic<int> next = 0;
  std::mutex mutex;
  std::map<std::string, int> errors;
  std::vector<uint64_t> resident_mb;
  std::vector<std::jthread> clients(64);
  for (std::jthread& client : clients) {
    client = std::jthread([&] {
      const Connection daemon(find_endpoint());
      for (int number = 0; (number = ++next) <= kRequests;) {
        try {
          send_mixed(daemon, number);
        } catch (const Error& error) {
          const std::lock_guard lock(mutex);
          ++errors[error.what()];
        }
        if (number % (kRequests / 10) != 0) continue;
        uint64_t pages = 0;
        std::ifstream("/proc/" + pid + "/statm") >> pages >> pages;
        const std::lock_guard lock(mutex);
        resident_mb.push_back(pages * sysconf(_SC_PAGESIZE) / 1'000'000);
      }
    });
  }
  clients.clear();
  fmt::print("{:.1f} s; resident MB after each tenth: {}\n", ms_since(start) / 1000,
             fmt::join(resident_mb, " "));
  for (const auto& [message, count] : errors) fmt::print("{} times: {}\n", count, message);
}

void latency() {
  const Connection daemon(find_endpoint());
  tune(daemon, cached_tuning());
  const auto sample = [&](const char* label) {
    std::vector<double> times_ms;
    for (const auto start = Clock::now(); ms_since(start) < 10'000;) {
      times_ms.push_back(time_lookup_ms(daemon));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    fmt::print("{}: {} lookups, median {:.3f} ms, p99 {:.3f} ms\n", label, times_ms.size(),
               quantile(times_ms, 0.5), quantile(times_ms, 0.99));
  };
  sample("idle");
  const std::jthread tuner([](const std::stop_token& stop) {
    const Connection other(find_endpoint());
    for (int size = 1000; !stop.stop_requested(); size += 311) {
      tune(other, tuning("gemm", fmt::format("m={0},n={0},k={0},transpose={1}", size,
                                             size % 2 == 0 ? "nn" : "tn")));
    }
  });
  sample("tuning");
}

void repeat(const std::string& kernel, const std::string& problem_text) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
  const auto context = create("a context", clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  const auto queue = create("a queue", clCreateCommandQueue, context.get(), device, 0U);
  Problem problem;
  for (const auto& [key, value] : kernels::parse_problem(problem_text))
    problem.emplace(key, value.text());
  const Client client;
  std::vector<Plan> plans;
  while (plans.size() < 10)
    plans.push_back(client.tune(queue.get(), kernel, problem, {.force = true}));

  v1::Group group;
  *group.mutable_spec() = kernels::built_in(kernel);
  *group.mutable_problem() = tuning(kernel, problem_text).target().problem();
  *group.mutable_device() = kernels::query_device(device);
  std::vector<Owned<cl_mem>> owned;
  std::vector<cl_mem> buffers;
  for (const kernels::Memory& memory : kernels::memories(kernels::Task(group))) {
    std::vector<float> data(memory.layout.size_bytes() / sizeof(float));
    for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<float>(i % 97) / 97;
    owned.push_back(create("a buffer", clCreateBuffer, context.get(), CL_MEM_COPY_HOST_PTR,
                           memory.layout.size_bytes(), data.data()));
    buffers.push_back(owned.back().get());
  }
  constexpr int kLaunches = 20;
  std::vector<std::vector<double>> times_ms(plans.size());
  for (size_t turn = 0; turn < 9 * plans.size(); ++turn) {
    const auto start = Clock::now();
    for (int i = 0; i < kLaunches; ++i) plans[turn % plans.size()].launch(buffers);
    check(clFinish(queue.get()), "clFinish");
    times_ms[turn % plans.size()].push_back(ms_since(start) / kLaunches);
  }
  std::vector<double> medians(plans.size());
  std::ranges::transform(times_ms, medians.begin(),
                         [](const auto& all) { return quantile(all, 0.5); });
  fmt::print("{} {}: {:.4f} ms; slowest over fastest {:.4f}\n", kernel, problem_text,
             fmt::join(medians, " "), quantile(medians, 1) / quantile(medians, 0));
}

void start() {
  const auto begun = Clock::now();
  std::optional<Connection> daemon;
  while (true) {
    try {
      time_lookup_ms(daemon.emplace(find_endpoint()));
      break;
    } catch (const Error&) {
      if (ms_since(begun) > 60'000) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  const double start_ms = ms_since(begun);
  // The daemon keeps an answer in memory for a second, so each of these reads the store.
  std::vector<double> times_ms(5);
  for (double& time_ms : times_ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1100));
    time_ms = time_lookup_ms(daemon.value());
  }
  fmt::print("{} {}\n", start_ms, quantile(times_ms, 0.5));
}

// Groups of 100, for a device that does not exist. A batch of 1 goes the way of a tuning's trials.
void fill(const std::string& url, int count, int batch) {
  const auto store = datasets::open_store(url, kernels::home_folder());
  v1::Timings timings;
  v1::Group& group = *timings.mutable_group();
  *group.mutable_spec() = kernels::built_in("reduce");
  v1::Trial trial;
  *trial.mutable_config() = kernels::to_proto(kernels::default_config(kernels::Task(group)).config);
  trial.set_status(v1::Trial::OK);
  trial.set_time_ms(1);
  trial.mutable_times_ms()->Resize(10, 1);
  group.mutable_device()->set_name(fmt::format("filler {}", getpid()));
  std::string group_id;
  for (int i = 0; i < count; ++i) {
    if (i % 100 == 0) {
      (*group.mutable_problem())["n"].set_integer(1 + i);
      group_id = store->add_group(group);
    }
    trial.set_id(fmt::format("{:032}", i));
    if (batch == 1) {
      store->add_trial(group_id, trial);
    } else if (*timings.add_trials() = trial; timings.trials_size() == batch) {
      store->add_timings({&timings, 1});
      timings.clear_trials();
    }
  }
}

}  // namespace
}  // namespace shortlist::client

int main(int argc, char** argv) try {
  using namespace shortlist::client;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "load") {
    load(words.at(1));
  } else if (words[0] == "latency") {
    latency();
  } else if (words[0] == "repeat") {
    repeat(words.at(1), words.at(2));
  } else if (words[0] == "start") {
    start();
  } else {
    fill(words.at(1), std::stoi(words.at(2)), std::stoi(words.at(3)));
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "error: {}\nThe top of tests/benchmarks/daemon/main.cpp has the usage.\n",
             error.what());
  return 1;
}
