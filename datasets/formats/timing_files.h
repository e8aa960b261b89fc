#pragma once

// Timings in and out of files.

#include <filesystem>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "kernels/base/value.h"
#include "shortlist/v1/trial.pb.h"

namespace shortlist::datasets {

// What the user says about a file. It overrides what the file says.
struct Overrides {
  std::optional<v1::Spec> spec;
  kernels::Problem problem;
  std::optional<v1::Device> device;
};

struct Imported {
  // Every row is a trial, with an id that depends on the row alone.
  std::vector<v1::Timings> timings;
  std::vector<std::string> notes;
};

// Reads a Kernel Tuner cache, T4, KTT or CLBlast results, or CSV, plain or gzipped. A row whose
// time is 0, below 0 or NaN is a failure. Throws BadInput, saying where the file is bad.
Imported read_timings(const std::filesystem::path& file, const Overrides& overrides = {});

// read_timings gets back all that these write.
void write_t4(std::ostream& out, std::span<const v1::Timings> timings);
void write_csv(std::ostream& out, std::span<const v1::Timings> timings);

}  // namespace shortlist::datasets
