#pragma once

#include <CL/opencl.hpp>

namespace shortlist::worker {

// Keeps a queue's device busy while the host enqueues more commands. Those then run back to back,
// so that the host's pace is no part of their time. It throws cl::Error.
class QueueHolder {
 public:
  // `program` is delay.cl.
  QueueHolder(cl::CommandQueue queue, const cl::Program& program);

  void hold(double time_ms) { enqueue(time_ms * steps_per_ms_); }

 private:
  void enqueue(double steps);

  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  cl::Buffer out_;
  double steps_per_ms_ = 0;
};

}  // namespace shortlist::worker
