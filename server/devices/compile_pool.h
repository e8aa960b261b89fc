#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "datasets/store/store.h"
#include "server/devices/worker_process.h"

namespace shortlist::server {

// One program on its way into the store's cache. It is dropped if nobody holds it any longer.
class Build {
 public:
  const std::string& program_id() const { return id_; }
  bool is_done() const { return done_; }

  // Once it is done: the compile time and report, with status OK, or how it failed. Throws if
  // the failure was not the program's, such as a device that cannot be opened.
  const v1::Trial& outcome() const;
  // Of a pack whose outcome is OK.
  const v1::CompilerReport& report(size_t member) const { return reports_.at(member); }

 private:
  friend class CompilePool;

  std::string id_;
  worker::Build request_;
  Limits limits_;
  v1::Trial outcome_;
  std::vector<v1::CompilerReport> reports_;
  std::exception_ptr fault_;
  std::atomic<bool> done_ = false;
};

// One device's worker processes that compile side by side. OpenCL builds scale only across
// processes, and on any back end, only a process can be stopped when its compiler hangs.
class CompilePool {
 public:
  // If `shared` is not null, it is the one process, which also runs the kernels. OpenCL's workers
  // hold device memory, so they end once the pool has had nothing to build for `most_idle`.
  CompilePool(datasets::Store& store, WorkerProcess::Setup setup, size_t count, Seconds most_idle,
              WorkerProcess* shared = nullptr);
  ~CompilePool();

  size_t count() const { return threads_.size(); }

  // Gives a plan's program its id, and the options that this device's builds get.
  void identify(v1::Program& program) const;

  std::shared_ptr<const Build> submit(v1::Program program, const Limits& limits);
  // Packs wait until no other build does.
  std::shared_ptr<const Build> submit_pack(v1::Program program, size_t members,
                                           const Limits& limits);

  // Has each worker open its context and load the compiler now, so that no request waits for that.
  void warm_up();

  // For a config's failure that could be the machine's. Throws if the driver cannot build even an
  // empty kernel.
  void check_driver(const RequestContext& caller);

  // Returns once `is_enough`, which is asked after each build and at least every kPollInterval.
  void wait_until(const std::function<bool()>& is_enough, const RequestContext& caller);
  bool is_idle() const { return busy_ == 0; }

 private:
  std::shared_ptr<Build> enqueue_trivial();
  void enqueue(const std::shared_ptr<Build>& build);
  std::shared_ptr<Build> next(const std::stop_token& stop, WorkerProcess& own);
  void forget(const std::shared_ptr<Build>& build);
  void work(const std::stop_token& stop);
  void compile(Build& build, WorkerProcess& process, const RequestContext& caller);

  datasets::Store& store_;
  WorkerProcess::Setup setup_;
  Seconds most_idle_;
  WorkerProcess* shared_;
  std::string device_id_;
  v1::Backend backend_;
  bool is_nvidia_;

  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::condition_variable finished_;
  std::deque<std::shared_ptr<Build>> queue_;
  std::deque<std::shared_ptr<Build>> packs_;
  // Queued or being compiled, by id.
  std::map<std::string, std::weak_ptr<Build>> unfinished_;
  std::vector<std::shared_ptr<Build>> warm_ups_;
  // How many are queued or being compiled.
  std::atomic<size_t> busy_ = 0;
  Clock::time_point last_submission_;
  std::vector<std::jthread> threads_;
};

}  // namespace shortlist::server
