#pragma once

// Runs a job in a process of its own, which a test may limit or kill.

#include <sys/wait.h>
#include <unistd.h>

#include <exception>
#include <functional>
#include <iostream>

namespace shortlist::datasets {

// The child's status is 0 if the job returns true.
inline pid_t start_process(const std::function<bool()>& job) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(job() ? 0 : 1);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    _exit(2);
  }
}

inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace shortlist::datasets
