#include "server/storage/transfers.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "datasets/store/spool.h"
#include "kernels/base/error.h"
#include "kernels/base/node_folder.h"
#include "kernels/base/posix.h"
#include "kernels/spec/task.h"
#include "server/storage/choice_cache.h"
#include "server/storage/unchecked_configs.h"

namespace shortlist::server {
namespace {

namespace fs = std::filesystem;
using kernels::BadInput;

constexpr int kTrialsPerMessage = 500;
constexpr size_t kChunkBytes = 1 << 20;

// Version 0.1 stored a choice without its group's id, of which its own id is a hash.
std::string group_id_of(const v1::Choice& choice, std::span<const datasets::GroupSummary> groups) {
  if (!choice.group_id().empty()) return choice.group_id();
  const auto found = std::ranges::find_if(groups, [&](const datasets::GroupSummary& group) {
    return group.kernel == choice.kernel() &&
           ChoiceCache::id(group.id, model::Objective(choice)) == choice.id();
  });
  return found == groups.end() ? "" : found->id;
}

}  // namespace

uint64_t import_timings(datasets::Store& store, const fs::path& folder,
                        const std::function<bool(v1::ImportRequest&)>& read,
                        const std::function<void()>& check) {
  // The store is locked only once all has arrived, so that a slow client holds up nobody.
  datasets::Spool spool(folder);
  const size_t parts = spool.add_list();
  bool has_group = false;
  for (v1::ImportRequest request; read(request);) {
    check();
    v1::Timings& part = *request.mutable_timings();
    if (part.has_group()) {
      // A Task refuses an unsound group, and completes its problem.
      *part.mutable_group() = kernels::Task(part.group()).group();
      has_group = true;
    }
    if (!has_group) throw BadInput("the first message of Import must have a group");
    for (v1::Trial& trial : *part.mutable_trials()) trial.set_imported(true);
    spool.add(parts, part.SerializeAsString());
  }
  check();
  const auto source = [&](const auto& take) {
    v1::Timings part;
    spool.for_each(parts, [&](std::string_view bytes) {
      if (!part.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        throw std::runtime_error("a temporary file in " + folder.string() + " is damaged");
      }
      take(part);
      check();
    });
  };
  return store.add_parts(source, check);
}

void export_timings(datasets::Store& store, const std::string& kernel,
                    const std::function<void(const v1::ExportResponse&)>& write) {
  for (const datasets::GroupSummary& group : store.groups(std::nullopt)) {
    if (!kernel.empty() && group.kernel != kernel) continue;
    const v1::Timings timings = store.timings(group.id);
    for (int first = 0; first < timings.trials_size(); first += kTrialsPerMessage) {
      v1::ExportResponse response;
      if (first == 0) *response.mutable_timings()->mutable_group() = timings.group();
      const int end = std::min(first + kTrialsPerMessage, timings.trials_size());
      response.mutable_timings()->mutable_trials()->Assign(timings.trials().begin() + first,
                                                           timings.trials().begin() + end);
      write(response);
    }
  }
}

void list_choices(datasets::Store& store, const v1::ListChoicesRequest& request,
                  const std::function<void(const v1::ListChoicesResponse&)>& write) {
  const std::vector<datasets::GroupSummary> groups =
      request.with_groups() ? store.groups(std::nullopt) : std::vector<datasets::GroupSummary>();
  for (v1::Choice& choice : store.choices()) {
    if (!request.kernel().empty() && choice.kernel() != request.kernel()) continue;
    v1::ListChoicesResponse response;
    if (request.with_groups()) {
      const v1::Timings timings = store.timings(group_id_of(choice, groups));
      if (timings.has_group()) {
        *response.mutable_group() = timings.group();
        response.set_may_run_unchecked(may_run_unchecked(store, timings.group()));
      }
    }
    *response.mutable_choice() = std::move(choice);
    write(response);
  }
}

void back_up(datasets::Store& store, const fs::path& folder,
             const std::function<void(const v1::BackUpResponse&)>& write) {
  // SQLite locks the file that it writes.
  const fs::path node = kernels::node_folder(folder);
  std::string scratch = node / "backup-XXXXXX";
  if (mkdtemp(scratch.data()) == nullptr) kernels::throw_errno("cannot write in " + node.string());
  const auto remove = [](const std::string* name) {
    std::error_code ignored;
    fs::remove_all(*name, ignored);
  };
  const std::unique_ptr<const std::string, decltype(remove)> removal(&scratch, remove);
  const fs::path file = fs::path(scratch) / "store.sqlite";
  store.back_up(file);
  std::ifstream copy(file, std::ios::binary);
  for (std::string chunk(kChunkBytes, '\0'); !copy.eof();) {
    copy.read(chunk.data(), kChunkBytes);
    if (!copy && !copy.eof()) kernels::throw_errno("cannot read the copy of the store");
    v1::BackUpResponse response;
    response.set_chunk(chunk.data(), copy.gcount());
    write(response);
  }
}

}  // namespace shortlist::server
