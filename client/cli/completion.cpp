#include "client/cli/completion.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "client/cli/commands/commands.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::cli {

// The build defines this.
const std::map<std::string_view, std::string_view>& shell_files();

namespace {

// An option whose value is one of a few words has them as its value's name: "t4|csv|header".
std::vector<std::string> values_of(const CLI::Option& option) {
  const std::string name = option.get_name();
  if (name == "KERNEL" || name == "--spec" || name == "--kernel") return kernels::built_in_names();
  if (name == "--device") return {"cpu", "gpu"};
  std::vector<std::string> values = CLI::detail::split(option.get_type_name(), '|');
  std::erase_if(values, [](const auto& value) {
    return CLI::detail::to_lower(value) != value || value.empty();
  });
  return values;
}

std::vector<std::string> completions(const CLI::App& top, const std::vector<std::string>& words) {
  const CLI::App* app = &top;
  std::vector<const CLI::Option*> options = top.get_options();
  for (const std::string& word : words) {
    const auto named =
        app->get_subcommands([&](const CLI::App* sub) { return sub->check_name(word); });
    if (named.empty()) continue;
    app = named[0];
    std::ranges::copy(app->get_options(), std::back_inserter(options));
  }
  std::vector<std::string> next;
  for (const CLI::Option* option : options) {
    if (!option->nonpositional()) {
      std::ranges::copy(values_of(*option), std::back_inserter(next));
    } else if (!words.empty() && option->get_expected_min() > 0 &&
               option->check_name(words.back())) {
      return values_of(*option);
    } else if (std::ranges::count(next, option->get_name()) == 0) {
      next.push_back(option->get_name());
    }
  }
  for (const CLI::App* sub : app->get_subcommands({})) next.push_back(sub->get_name());
  return next;
}

}  // namespace

void print_completions(const CLI::App& top, const std::vector<std::string>& words) {
  for (const std::string& word : completions(top, words)) std::cout << word << '\n';
}

void print_completion_script(const Options& options, Daemon& /*daemon*/) {
  std::cout << shell_files().at(options.format);
}

}  // namespace shortlist::cli
