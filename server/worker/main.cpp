// shortlist-worker: makes the daemon's calls to a driver, so that a kernel that crashes or hangs
// takes only this process with it.

#include <fcntl.h>
#include <omp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <optional>
#include <thread>

#include "kernels/base/error.h"
#include "server/worker/backend.h"
#include "server/worker/channel.h"
#include "server/worker/cuda/compute_mode.h"
#include "server/worker/driver_faults.h"
#include "server/worker/energy_counter.h"
#include "server/worker/profiling/probe.h"
#include "server/worker/profiling/profiler.h"

namespace shortlist::worker {
namespace {

void announce(Step::Kind kind, size_t plan, size_t runs) {
  Response response;
  response.mutable_step()->set_kind(kind);
  response.mutable_step()->set_plan(plan);
  response.mutable_step()->set_runs(runs);
  send_message(kWorkerSocket, response);
}

std::unique_ptr<Backend> make_backend(v1::Backend backend) {
  return backend == v1::CUDA ? make_cuda_backend() : make_opencl_backend();
}

class Worker {
 public:
  Response answer(const Request& request) {
    Response response;
    try {
      dispatch(request, response);
    } catch (const BuildError& error) {
      response.set_build_error(error.what());
      if (!request.has_build()) response.set_error(why_nothing_builds(error.what()));
    } catch (const DeviceError& error) {
      response.set_error(error.what());
      response.set_spoilt(true);
    } catch (const kernels::BadInput& error) {
      response.set_error(error.what());
      response.set_bad_input(true);
    } catch (const std::exception& error) {
      response.set_error(error.what());
    }
    return response;
  }

 private:
  void dispatch(const Request& request, Response& response) {
    if (request.has_list_devices()) {
      make_backend(request.backend())->list_devices(response);
      for (int i = 0; i < response.devices_size(); ++i) {
        if (is_exclusive(response.devices(i))) response.add_exclusive(i);
      }
    } else if (request.has_open()) {
      // These are before the driver starts its threads, which inherit them. A worker that only
      // lists devices runs nobody's code, and keeps the right to run nvidia-modprobe, which makes
      // the device files on a node that has just booted.
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      if (request.open().compiles()) std::ignore = nice(5);
      backend_ = make_backend(request.backend());
      backend_->open(request.open(), response);
    } else if (request.has_probe()) {
      *response.add_devices() = probe(backend_->context());
    } else if (request.has_check_energy_counter()) {
      const EnergyCounter counter(backend_->context().device());
    } else if (request.has_build()) {
      build(request.build(), response);
    } else if (request.has_prepare()) {
      profiler_.emplace(backend_->context(), request.prepare(), announce);
    } else if (request.has_measure()) {
      profiler_.value().measure(request.measure(), response);
    } else {
      profiler_.reset();
    }
  }

  void build(const Build& request, Response& response) const {
    announce(Step::COMPILE, 0, 0);
    const auto start = std::chrono::steady_clock::now();
    backend_->build(request, response);
    const auto tenths = (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(100);
    response.mutable_program()->set_compile_ms(static_cast<double>(tenths) / 10);
  }

  // The first request of all but a listing opens it.
  std::unique_ptr<Backend> backend_;
  std::optional<Profiler> profiler_;
};

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  setrlimit(resource, &limit);
}

// With its group, which holds any linker that the driver has started. Drivers can hang while they
// shut down, so they get no chance to.
void end() { kill(-getpid(), SIGKILL); }

void confine() {
  lower_limit(RLIMIT_CORE, 0);
  lower_limit(RLIMIT_NOFILE, 4096);
  lower_limit(RLIMIT_FSIZE, rlim_t{4} << 30);
  // The daemon watches the resident memory, since drivers reserve address space without bound. If
  // the node runs out all the same, this process is the one to go.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // Kernels' printf and compilers' chatter are not the daemon's log.
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  // Ends with the daemon, even in the middle of a kernel that never would.
  std::thread([] {
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    pollfd daemon{kWorkerSocket, POLLRDHUP, 0};
    while (poll(&daemon, 1, -1) < 0) {
    }
    end();
  }).detach();
}

}  // namespace
}  // namespace shortlist::worker

int main() {
  using namespace shortlist;
  if (fcntl(worker::kWorkerSocket, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("shortlist-worker is started by shortlistd, not by hand\n", stderr);
    return 2;
  }
  worker::confine();
  // Filling and comparing are bound by memory, and the other cores are compiling.
  omp_set_num_threads(std::min(4, omp_get_num_procs()));
  worker::Worker worker;
  worker::Request request;
  while (worker::receive_message(worker::kWorkerSocket, request)) {
    const worker::Response response = worker.answer(request);
    if (!request.is_one_way()) worker::send_message(worker::kWorkerSocket, response);
  }
  worker::end();
  _exit(0);
}
