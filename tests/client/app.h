#pragma once

// An app on PoCL, and a daemon for it.

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "client/opencl/opencl.h"
#include "client/transport/connection.h"
#include "shortlist/shortlist.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::testing {

// A shortlistd in the home that the environment names.
class RunningDaemon {
 public:
  RunningDaemon() {
    const char* bin = std::getenv("SHORTLIST_BIN");
    std::string program = std::string(bin != nullptr ? bin : "build/bin") + "/shortlistd";
    const std::array<char*, 2> arguments{program.data(), nullptr};
    if (posix_spawn(&pid_, program.c_str(), nullptr, nullptr, arguments.data(), environ) != 0) {
      throw std::runtime_error("cannot start " + program);
    }
    while (!answers()) {
      if (waitpid(pid_, nullptr, WNOHANG) != 0) throw std::runtime_error(program + " ended");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  ~RunningDaemon() {
    signal(SIGINT);
    signal(SIGCONT);
    waitpid(pid_, nullptr, 0);
  }
  RunningDaemon(const RunningDaemon&) = delete;
  RunningDaemon& operator=(const RunningDaemon&) = delete;

  void signal(int number) const { kill(pid_, number); }

 private:
  static bool answers() {
    try {
      client::Connection(client::find_endpoint()).get_status();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  pid_t pid_ = 0;
};

// Matches a function that throws Error with this code and these words.
inline auto Fails(Error::Code code, const std::string& words) {
  using namespace ::testing;
  return Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(words))));
}

inline constexpr const char* kAxpy = R"(
  __kernel void axpy(__global float* y, __global const float* x, float alpha, int n) {
    if (get_global_id(0) < n) y[get_global_id(0)] += alpha * x[get_global_id(0)];
  })";

inline Spec axpy() {
  return Spec(kAxpy)
      .size("n", 100)
      .parameter("GROUP", {48, 8, 16})
      .condition("GROUP % 3 != 0")
      .buffer("y", "float", "n", {.access = Access::kInOut})
      .buffer("x", "float", "n", {.fill = Random{-1, 1}})
      .scalar("alpha", "float", 2)
      .scalar("n", "int", "n")
      .launch({.kernel = "axpy", .global = {"round_up(n, GROUP)"}, .local = {"GROUP"}});
}

// Its default config disagrees with the three others, and it has no reference.
inline constexpr const char* kDisputedToml = R"(
  format = 1
  problem.n = 64
  parameters.MODE = [0, 1, 2, 3]
  launch = [{ kernel = "twice", global = "n" }]
  [arguments]
  y = { type = "float", size = "n", access = "out" }
  x = { type = "float", size = "n" })";
inline constexpr const char* kDisputedSource = R"(
  __kernel void twice(__global float* y, __global const float* x) {
    y[get_global_id(0)] = (MODE == 0 ? 1 : 2) * x[get_global_id(0)];
  })";

// The context has two devices, and the queue is on the second.
class App : public ::testing::Test {
 protected:
  App() {
    // The home's name needs escaping in a gRPC address.
    setenv("SHORTLIST_HOME", (folder_.path() / "a 100% home?").c_str(), 1);
    unsetenv("SHORTLIST_SERVER");
    setenv("POCL_DEVICES", "basic pthread", 1);
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    client::check(clGetPlatformIDs(platforms.size(), platforms.data(), &count), "clGetPlatformIDs");
    for (cl_uint i = 0; i < count && devices_[1] == nullptr; ++i) {
      clGetDeviceIDs(platforms.at(i), CL_DEVICE_TYPE_CPU, 2, devices_.data(), nullptr);
    }
    context_ = client::create("clCreateContext", clCreateContext, nullptr, 2U, devices_.data(),
                              nullptr, nullptr);
    make_queue(0);
  }

  void make_queue(cl_command_queue_properties properties) {
    queue_ = client::create("clCreateCommandQueue", clCreateCommandQueue, context_.get(),
                            devices_[1], properties);
  }
  cl_command_queue queue() const { return queue_.get(); }

  cl_mem buffer(std::vector<float> contents) {
    memories_.push_back(client::create("clCreateBuffer", clCreateBuffer, context_.get(),
                                       CL_MEM_COPY_HOST_PTR, contents.size() * sizeof(float),
                                       contents.data()));
    return memories_.back().get();
  }

  std::vector<float> read(cl_mem memory, size_t elements) const {
    std::vector<float> contents(elements);
    client::check(clEnqueueReadBuffer(queue(), memory, CL_TRUE, 0, elements * sizeof(float),
                                      contents.data(), 0, nullptr, nullptr),
                  "clEnqueueReadBuffer");
    return contents;
  }

  TemporaryFolder folder_;
  std::array<cl_device_id, 2> devices_{};
  client::Owned<cl_context> context_;
  client::Owned<cl_command_queue> queue_;
  std::vector<client::Owned<cl_mem>> memories_;
};

}  // namespace shortlist::testing
