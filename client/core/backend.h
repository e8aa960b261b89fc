#pragma once

// What a back end gives the client: it builds programs in the app's context, and launches them.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "shortlist/v1/calls.pb.h"

namespace shortlist::client {

class Launcher;

// A built program. Only the back end that made it knows what it holds.
class Program {
 public:
  virtual ~Program() = default;
};

// A choice, built for one context. Plans share it.
struct BuiltChoice {
  // Its plan has no program record.
  v1::Choice choice;
  std::shared_ptr<const Program> program;
  std::vector<std::string> notes;
  // Of the tuning that this client saw. It may be null.
  std::shared_ptr<const std::vector<v1::FinishedTrial>> trials;
};
using Built = std::shared_ptr<const BuiltChoice>;

// One device in one of the app's contexts. It is safe to share among threads.
class Context {
 public:
  virtual ~Context() = default;

  virtual v1::Backend backend() const = 0;
  // No other context has it, for as long as this one or a program of it lasts.
  virtual std::string id() const = 0;
  virtual v1::Device profile() const = 0;
  // It uses the binary, unless there is none or the driver rejects it.
  virtual std::shared_ptr<const Program> build(const v1::Program& program) const = 0;
};

// The app's OpenCL queue or CUDA stream.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual std::shared_ptr<const Context> context() const = 0;
  // The queue must outlast it.
  virtual std::unique_ptr<Launcher> make_launcher(Built built) const = 0;
};

// The daemon's entry for the app's device, or else for one of the same name. Throws if it has none.
const v1::Device& match_device(const v1::Device& own, const v1::ListDevicesResponse& daemon);

// An alignment that is enough for any buffer of the program: that of the widest type in its source,
// or `largest` if it has one of the words with which it can need more.
size_t alignment_bound(const v1::Program& program, std::span<const char* const> words,
                       size_t largest);

}  // namespace shortlist::client
