// The CPU time of the store and of the export formats, on generated trials.

#include <fmt/core.h>

#include <cmath>
#include <ctime>
#include <fstream>
#include <functional>
#include <limits>
#include <random>

#include "datasets/formats/timing_files.h"
#include "datasets/store/store.h"
#include "tests/support/temporary_folder.h"

namespace shortlist::datasets {
namespace {

constexpr int kGroupTrials = 1000;

// 14 parameters and 5 runs a trial, like a GEMM's.
v1::Timings make_timings(int number) {
  std::mt19937_64 random(number);
  v1::Timings timings;
  v1::Group& group = *timings.mutable_group();
  group.mutable_spec()->set_name("kernel");
  group.mutable_spec()->set_source(std::string(8000, 'x'));
  group.mutable_device()->set_name("device");
  (*group.mutable_problem())["n"].set_integer(number + 1);
  for (int i = 0; i < kGroupTrials; ++i) {
    v1::Trial& trial = *timings.add_trials();
    trial.set_id(fmt::format("{:012x}", random() >> 16));
    for (int parameter = 0; parameter < 14; ++parameter) {
      (*trial.mutable_config())[fmt::format("TILE_{}", parameter)].set_integer(1 << random() % 6);
    }
    const uint64_t time_ns = 10'000 + random() % 5'000'000;
    for (int run = 0; run < 5; ++run) trial.add_times_ms((time_ns + random() % 1000) / 1e6);
    trial.set_status(v1::Trial::OK);
    trial.set_time_ms(trial.times_ms(0));
    trial.set_compile_ms(400 + random() % 600);
    trial.mutable_report()->set_registers(random() % 256);
    trial.set_source(v1::Trial::COLLECTED);
    trial.set_unix_ms(1'700'000'000'000 + i * 100);
  }
  return timings;
}

// For one call: the least of several rounds.
double cpu_seconds(const std::function<void()>& job, int calls = 1, int rounds = 1) {
  double least = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds; ++round) {
    const std::clock_t start = std::clock();
    for (int call = 0; call < calls; ++call) job();
    least = std::fmin(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls);
  }
  return least;
}

void measure_store(int groups) {
  const testing::TemporaryFolder folder;
  const auto file = folder.path() / "store.db";
  auto store = open_sqlite_store(file);
  store->put_choice("key", {});
  double add_s = 0;
  for (int group = 0; group < groups; ++group) {
    const v1::Timings timings = make_timings(group);
    add_s += cpu_seconds([&] { store->add_timings({&timings, 1}); });
  }
  store.reset();
  const double open_s = cpu_seconds([&] { open_sqlite_store(file)->choice("key"); }, 50, 5);
  store = open_sqlite_store(file);
  const double choice_s = cpu_seconds([&] { store->choice("key"); }, 10'000, 5);
  const double read_s = cpu_seconds([&] {
    for (const GroupSummary& group : store->groups(std::nullopt)) store->timings(group.id);
  });
  fmt::print(
      "store of {} trials: {:.0f} MB, add all {:.2f} s, read all {:.2f} s, "
      "open and look up {:.2f} ms, look up {:.1f} us\n",
      store->trial_count(), std::filesystem::file_size(file) / 1e6, add_s, read_s, open_s * 1e3,
      choice_s * 1e6);
}

void measure_formats(int groups) {
  const testing::TemporaryFolder folder;
  std::vector<v1::Timings> timings(groups);
  for (int group = 0; group < groups; ++group) timings[group] = make_timings(group);
  for (const auto& format : {std::pair{"csv", &write_csv}, std::pair{"t4", &write_t4}}) {
    const auto file = folder.path() / format.first;
    const double write_s = cpu_seconds([&] {
      std::ofstream out(file);
      format.second(out, timings);
    });
    Imported imported;
    const double read_s = cpu_seconds([&] { imported = read_timings(file); });
    fmt::print("{} of {} trials: {:.1f} MB, write {:.2f} s, read {:.2f} s\n", format.first,
               groups * kGroupTrials, std::filesystem::file_size(file) / 1e6, write_s, read_s);
  }
}

}  // namespace
}  // namespace shortlist::datasets

int main() {
  shortlist::datasets::measure_store(10);
  shortlist::datasets::measure_store(1000);
  shortlist::datasets::measure_formats(100);
}
