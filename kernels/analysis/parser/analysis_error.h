#pragma once

#include <stdexcept>
#include <string>

namespace shortlist::kernels::analysis {

// The source cannot be analysed, and the message says why.
class AnalysisError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A name stands where a type should. It may be a macro that the host is meant to define.
class UnknownType : public AnalysisError {
 public:
  explicit UnknownType(const std::string& name)
      : AnalysisError("there is no type named " + name), name_(name) {}
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

// Counts one level of recursion for as long as it lives, so that no source exhausts the stack.
class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(depth) {
    if (depth_ >= kMaxDepth) throw AnalysisError("the source is nested too deeply");
    ++depth_;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  static constexpr int kMaxDepth = 500;
  int& depth_;
};

}  // namespace shortlist::kernels::analysis
