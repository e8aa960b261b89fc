// The commands that look after the store.

#include "datasets/store/store.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/json.h"
#include "client/cli/new_file.h"
#include "client/cli/terminal.h"
#include "datasets/store/file_store.h"
#include "kernels/base/error.h"
#include "kernels/base/home.h"
#include "kernels/base/records.h"

namespace shortlist::cli {
namespace {

namespace fs = std::filesystem;
using kernels::BadInput;

constexpr size_t kShownIdLength = 10;
constexpr double kMsInADay = 86'400'000;

std::string whole_id(const std::string& start, const std::vector<v1::Choice>& choices) {
  std::vector<std::string> matches;
  for (const v1::Choice& choice : choices) {
    if (choice.id().starts_with(boost::to_lower_copy(start))) matches.push_back(choice.id());
  }
  if (matches.size() == 1 && !start.empty()) return matches[0];
  throw BadInput(fmt::format("{} choices have an id that starts with '{}': see `shortlist choices`",
                             matches.size(), start));
}

std::string marks(const v1::Choice& choice) {
  std::vector<std::string_view> words;
  if (choice.cache() == v1::COLD) words.emplace_back("cold cache");
  if (choice.objective() == v1::ENERGY) words.emplace_back("least energy");
  if (choice.pinned()) words.emplace_back("pinned");
  if (choice.challenged()) words.emplace_back("tune again");
  if (!choice.doubts().empty()) words.emplace_back("in doubt");
  return fmt::format("{}", fmt::join(words, ", "));
}

void print_count(const Options& options, const char* key, const char* what, uint64_t count) {
  if (options.json) {
    print_json({{key, count}});
  } else {
    print_line(fmt::format("{} {}: {}", what, key, count));
  }
}

}  // namespace

void list_choices(const Options& options, Daemon& daemon) {
  constexpr auto kRight = Table::Align::kRight;
  Json list = Json::array();
  Table table({{"id"},
               {"made"},
               {"kernel"},
               {"time", kRight},
               {"speed-up", kRight},
               {"device"},
               {"problem"},
               {""}});
  std::vector<std::string> doubts;
  for (v1::Choice& choice : daemon.connect().list_choices(options.kernel)) {
    choice.clear_plan();
    list.push_back(record_to_json(choice));
    list.back().erase("plan");
    table.add({choice.id().substr(0, kShownIdLength), format_date(choice.unix_ms()),
               choice.kernel(), format_time(choice.time_ms()),
               choice.has_default_time_ms()
                   ? fmt::format("{:.2f}x", choice.default_time_ms() / choice.time_ms())
                   : "-",
               choice.device(), kernels::to_string(kernels::from_proto(choice.problem())),
               marks(choice)});
    for (const std::string& doubt : choice.doubts()) {
      doubts.push_back(
          fmt::format("{} is in doubt: {}", choice.id().substr(0, kShownIdLength), doubt));
    }
  }
  if (options.json) {
    print_json(list);
  } else {
    table.print();
    if (!doubts.empty()) print_line();
    for (const std::string& doubt : doubts) print_line(doubt);
  }
}

void forget_choices(const Options& options, Daemon& daemon) {
  if (options.ids.empty() ? options.kernel.empty() && !options.all : options.all) {
    throw BadInput("say which choices to forget, in one way: by id, with --kernel or with --all");
  }
  const std::vector<v1::Choice> choices = daemon.connect().list_choices(options.kernel);
  v1::ForgetChoicesRequest request;
  for (const std::string& start : options.ids) request.add_ids(whole_id(start, choices));
  if (options.ids.empty()) {
    for (const v1::Choice& choice : choices) request.add_ids(choice.id());
  }
  print_count(options, "forgotten", "Choices", daemon.connect().forget_choices(request));
}

void prune_trials(const Options& options, Daemon& daemon) {
  v1::PruneTrialsRequest request;
  const auto now = static_cast<double>(kernels::unix_ms_now());
  request.set_before_unix_ms(static_cast<int64_t>(std::max(1.0, now - options.days * kMsInADay)));
  request.set_kernel(options.kernel);
  print_count(options, "pruned", "Trials", daemon.connect().prune_trials(request));
}

void back_up(const Options& options, Daemon& daemon) {
  if (fs::exists(options.output)) {
    throw BadInput(options.output + " exists, and a backup replaces nothing: name a new file");
  }
  NewFile file(options.output, fs::perms::owner_read | fs::perms::owner_write);
  daemon.connect().back_up([&file](const std::string& chunk) { file.write(chunk); });
  file.finish();
  if (options.json) {
    print_json({{"backup", printable(options.output)}, {"bytes", fs::file_size(options.output)}});
  } else {
    print_line(fmt::format("Wrote {0}. To use it: shortlistd --store {0}", options.output));
  }
}

void move_store(const Options& options, Daemon& /*daemon*/) {
  const std::string& url = options.output;
  if (!datasets::is_postgres_url(url)) throw BadInput("the URL must start with postgresql://");
  if (datasets::has_password(url)) {
    throw BadInput(
        "the URL holds a password, which every user can see in the command line. Put it in "
        "~/.pgpass");
  }
  const fs::path home = kernels::home_folder();
  const fs::path file =
      options.file.empty() ? datasets::usual_store_file(home) : fs::path(options.file);
  if (!is_regular_file(file) && !is_directory(datasets::shared_folder_of(file))) {
    throw BadInput("there is no store at " + file.string());
  }
  create_directories(home);
  const auto from = datasets::open_file_store(file);
  const auto to = datasets::open_store(url, home);
  const datasets::Copied copied = datasets::copy_store(*from, *to);
  to->check();
  if (options.json) {
    print_json({{"trials", copied.trials}, {"choices", copied.choices}, {"models", copied.models}});
  } else {
    print_line(
        fmt::format("The database gained {} trials, {} choices and {} models. {} is unchanged.\n"
                    "Start each daemon with: shortlistd --store {}",
                    copied.trials, copied.choices, copied.models, from->name(), url));
  }
}

}  // namespace shortlist::cli
