#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shortlist/handles.h"
#include "shortlist/value.h"

namespace shortlist {

namespace client {
class LivePlan;
}

// Owns one reference to an OpenCL event. Dropping it neither waits nor cancels.
class Event {
 public:
  Event() = default;
  // Takes over the caller's reference.
  explicit Event(cl_event event) noexcept : event_(event) {}
  Event(Event&& other) noexcept : event_(other.release()) {}
  Event& operator=(Event other) noexcept {
    std::swap(event_, other.event_);
    return *this;
  }
  ~Event();

  cl_event get() const noexcept { return event_; }
  // Hands the reference to the caller.
  cl_event release() noexcept { return std::exchange(event_, nullptr); }
  // Returns once the work is done, and throws Error if it failed.
  void wait() const;

 private:
  cl_event event_ = nullptr;
};

// Where a plan's config came from. Later versions may add values. The numbers never change.
enum class Origin {
  // It was timed for this request.
  kMeasured = 1,
  // It was timed for an earlier one.
  kCached = 2,
  // The model picked it, or it was timed for a similar problem. It was not checked on this one.
  kPredicted = 3,
  // It is the spec's default, and was not timed.
  kDefault = 4,
};

// A tuned kernel, ready to launch on one queue. It owns its kernels, scratch buffers and samplers,
// may outlive its Client, and is safe to share among threads. Its calls throw Error.
class Plan {
 public:
  Plan(Plan&& other) noexcept;
  Plan& operator=(Plan&& other) noexcept;
  ~Plan();

  // Enqueues the work to start after `wait_for`, and returns the event of its end. `memories` are
  // the spec's buffers and images in its order, less the scratch ones. A buffer may be larger than
  // the problem needs. One in the app's memory is copied if it is less aligned than the config's
  // loads need, which is at most 128 bytes. Launches of a plan with scratch buffers never overlap.
  Event launch(const std::vector<cl_mem>& memories,
               const std::vector<cl_event>& wait_for = {}) const;
  // The same with no event, which costs a driver less.
  void enqueue(const std::vector<cl_mem>& memories) const;

  // Changes a scalar for later launches. The value is converted to the scalar's type. Sizes belong
  // in the problem: the plan's launch sizes and checks do not follow a scalar.
  void set(const std::string& scalar, const Value& value);
  // The same for a struct or a vector. The bytes are copied.
  void set(const std::string& scalar, Bytes value);

  // For a plan that is tuned in the background: has its problem measured, and waits for that. It is
  // false if the tuning has not ended after that long. Any other plan returns true at once.
  bool wait_for_tuning(double seconds) const;

  // These describe what the next launch runs.
  Config config() const;
  Origin origin() const;
  // Of one launch while it was tuned. Absent if it was not timed.
  std::optional<double> time_ms() const;
  // Absent also if the default config failed.
  std::optional<double> default_time_ms() const;
  // What the user should know, such as why the config is not a measured one.
  std::vector<std::string> notes() const;
  // Reasons why the config's results may be wrong. They are among the notes too.
  std::vector<std::string> doubts() const;

 private:
  friend class Client;
  friend class CudaPlan;
  friend class client::LivePlan;
  explicit Plan(std::unique_ptr<client::LivePlan> live);

  std::unique_ptr<client::LivePlan> live_;
};

}  // namespace shortlist
