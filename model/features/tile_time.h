#pragma once

// The time of a Triton kernel's config, from its hints. There a work-group is a program, `barriers`
// are the rounds of its loops, and `vector_width` the words that lie side by side in an access.

namespace shortlist::model {

struct ConfigEstimates;

struct TileTime {
  // It needs the estimates up to `local_us`.
  explicit TileTime(const ConfigEstimates& estimates);

  // From the compiler, once the config is built.
  double registers;
  double shared_bytes;
  // The programs that fit a compute unit at once, and those that it gets.
  double fitting_groups;
  double resident_groups;
  double waves;
  // What a program loads in one round, and how many rounds' loads it has under way.
  double round_bytes;
  double rounds_in_flight;
  // The parts of the time. The cache's is no part of the total, since it is seldom the limit.
  double compute_us;
  double shared_us;
  double cache_us;
  double memory_us;
  double latency_us;
  double total_us;
};

}  // namespace shortlist::model
