#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "datasets/store/store.h"
#include "kernels/spec/task.h"
#include "model/search/objective.h"
#include "server/base/request_context.h"
#include "shortlist/v1/calls.pb.h"

namespace shortlist::server {

// The choices that have been made, each under everything that can change it: the spec with its
// sources and options, the problem, the device with its driver and its cache, and the objective.
class ChoiceCache {
 public:
  explicit ChoiceCache(datasets::Store& store) : store_(store) {}

  // With its program's source and, if the cache still has it, the binary.
  std::optional<v1::Choice> find(const kernels::Task& task, const v1::Search& search);
  void put(const kernels::Task& task, const v1::Search& search, v1::Choice choice);
  uint64_t forget(std::span<const std::string> ids);
  static std::string id(const kernels::Task& task, const v1::Search& search);
  static std::string id(const std::string& group_id, const model::Objective& objective);

  // Answers to recent requests, by their bytes, which spares a repeated one from compiling its
  // spec. They are good only for sending: their fields cannot be read. They last a second, so that
  // what another daemon stores or forgets soon shows.
  std::shared_ptr<const v1::GetChoiceResponse> recall(const v1::GetChoiceRequest& request);
  void remember(const v1::GetChoiceRequest& request, const v1::GetChoiceResponse& response,
                uint64_t as_of);
  // Counts the changes. An answer from before the last is not remembered.
  uint64_t revision();

 private:
  struct Recent {
    std::shared_ptr<const v1::GetChoiceResponse> answer;
    Clock::time_point expiry;
  };

  void note_change();

  datasets::Store& store_;
  std::mutex mutex_;
  std::map<std::string, Recent> recent_;
  size_t recent_bytes_ = 0;
  uint64_t revision_ = 0;
};

}  // namespace shortlist::server
