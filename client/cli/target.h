#pragma once

// From the command line's words to what a request is about.

#include <string_view>

#include "client/cli/commands/commands.h"
#include "client/transport/connection.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::cli {

// Every --problem as one. Throws BadInput if two give the same key.
kernels::Problem merged_problem(const Options& options);

// Loads KERNEL, and prints the loader's notes.
kernels::LoadedSpec load_spec(const Options& options);

struct Subject {
  v1::Target target;
  // Those that the daemon needs in order to run the kernel.
  client::Blobs blobs;
};

Subject load_subject(const Options& options, const kernels::Problem& problem);

}  // namespace shortlist::cli
