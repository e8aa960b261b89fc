#include "datasets/formats/header/header_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <map>

#include "datasets/formats/header/fixed_text.h"
#include "datasets/formats/header/problem_guard.h"
#include "datasets/formats/header/source_hash.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/cuda/compiler_input.h"
#include "kernels/cuda/host_headers.h"
#include "kernels/program/plan.h"
#include "kernels/spec/compiled_task.h"

namespace shortlist::datasets {
namespace {

constexpr size_t kNone = std::string::npos;

// All of the user's text goes through here. An octal escape, unlike a hexadecimal one, cannot
// swallow the digit after it, and an escaped '?' starts no trigraph.
std::string literal(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\' || letter == '?' || letter == '\n') {
      quoted += {'\\', letter == '\n' ? 'n' : letter};
    } else if (code < ' ' || code > '~') {
      quoted += fmt::format("\\{:03o}", code);
    } else {
      quoted += letter;
    }
  }
  return quoted + '"';
}

// With no '*' in it, the text can neither end a comment nor start one.
std::string in_comment(std::string_view text) {
  return boost::replace_all_copy(literal(text), "*", "\\052");
}

std::string settings_literal(const kernels::SettingsProto& settings) {
  return literal(kernels::to_string(kernels::from_proto(settings)));
}

std::string sampler_row(const v1::PlanArgument& argument) {
  if (argument.kind() != v1::Argument::SAMPLER) return "0, 0, 0";
  // OpenCL's CL_ADDRESS_ constants, in the order of Sampler.Addressing, and its CL_FILTER_ ones.
  constexpr std::array kAddressing{0x1131, 0x1132, 0x1133, 0x1134, 0x1130};
  const v1::Sampler& sampler = argument.sampler();
  return fmt::format("{:d}, {:#x}, {:#x}", sampler.normalized(),
                     kAddressing.at(sampler.addressing()), sampler.linear() ? 0x1141 : 0x1140);
}

std::string argument_row(const v1::PlanArgument& argument) {
  const bool is_scalar = argument.kind() == v1::Argument::SCALAR;
  return fmt::format(
      "{{{}, {}, SHORTLIST_SAVED_{}, SHORTLIST_SAVED_{}, {}u, {}, {{{}u, {}u}}, {{{}}}, {}, {}}}",
      literal(argument.name()), literal(argument.type()), v1::Argument::Kind_Name(argument.kind()),
      v1::Argument::Access_Name(argument.access()),
      is_scalar ? argument.value().size() : argument.size_bytes(),
      is_scalar ? literal(argument.value()) : "NULL", argument.width(), argument.height(),
      sampler_row(argument), argument.alignment_bytes(),
      argument.symbol().empty() ? "NULL" : literal(argument.symbol()));
}

std::string sizes_row(const google::protobuf::RepeatedField<uint64_t>& sizes) {
  std::vector<uint64_t> three(sizes.begin(), sizes.end());
  three.resize(3, sizes.empty() ? 0 : 1);
  return fmt::format("{{{}u}}", fmt::join(three, "u, "));
}

// A line a row, since C99 promises strings of only 4,095 characters.
std::vector<std::string> source_rows(std::string_view source) {
  constexpr size_t kMaxRowBytes = 1000;
  std::vector<std::string> rows;
  while (!source.empty()) {
    const std::string_view row = source.substr(0, std::min(source.find('\n'), kMaxRowBytes) + 1);
    rows.push_back(literal(row));
    source.remove_prefix(row.size());
  }
  return rows;
}

// Writes the arrays and guards that choices point to. Equal ones are written once.
class Definitions {
 public:
  explicit Definitions(std::ostream& out) : out_(out) {}

  // Returns the count and the pointer, as two initialisers.
  std::string add(std::string_view type, const std::vector<std::string>& rows,
                  std::string_view separator = ",\n  ") {
    if (rows.empty()) return "0, NULL";
    const std::string items = fmt::to_string(fmt::join(rows, separator));
    const auto [entry, is_new] =
        numbers_.try_emplace(fmt::format("{}: {}", type, items), numbers_.size());
    const std::string name = fmt::format("shortlist_saved_array_{}", entry->second);
    if (is_new) out_ << fmt::format("\nstatic {} {}[] = {{\n  {}\n}};\n", type, name, items);
    return fmt::format("{}, {}", rows.size(), name);
  }

  // Returns the function's name.
  std::string add_guard(const std::string& body) {
    if (body.empty()) return "NULL";
    const auto [entry, is_new] = numbers_.try_emplace(body, numbers_.size());
    std::string name = fmt::format("shortlist_saved_guard_{}", entry->second);
    if (is_new) out_ << fmt::format("\nstatic int {}(long long* sizes) {{\n{}}}\n", name, body);
    return name;
  }

 private:
  std::ostream& out_;
  std::map<std::string, size_t> numbers_;
};

std::string cuda_launch_fields(const v1::PlanLaunch& launch) {
  auto grid = launch.global();
  for (int i = 0; i < launch.local_size(); ++i) grid[i] /= launch.local(i);
  return fmt::format("{}, {}, {}u, {}, {:d}", sizes_row(grid), sizes_row(launch.local()),
                     launch.shared_bytes(),
                     launch.cluster().empty() ? "{1u, 1u, 1u}" : sizes_row(launch.cluster()),
                     launch.cooperative());
}

std::string launch_row(const v1::PlanLaunch& launch, v1::Backend backend,
                       Definitions& definitions) {
  std::vector<std::string> indexes;
  for (const uint32_t index : launch.arguments()) indexes.push_back(std::to_string(index));
  return fmt::format(
      "{{{}, {}, {}, {}, {}, {}}}", literal(launch.kernel()), launch.global_size(),
      sizes_row(launch.global()), sizes_row(launch.local()),
      definitions.add("const unsigned", indexes, ", "),
      backend == v1::CUDA ? cuda_launch_fields(launch) : "{0, 0, 0}, {0, 0, 0}, 0, {0, 0, 0}, 0");
}

std::string key_row(const std::string& name, const kernels::Value& value, bool is_size) {
  return fmt::format("{{{}, {}, {:d}}}", literal(name), literal(value.str()), is_size);
}

// What a stored choice lacks, and its spec supplies.
struct Rebuilt {
  std::string build_options;
  // The program's, and how many of its rows are the preamble.
  std::vector<std::string> source_rows;
  size_t preamble_rows = 0;
  uint64_t source_hash = 0;
  std::vector<std::string> key_rows;
  std::string guard;
  // For NVRTC.
  std::vector<std::string> options;
  std::vector<std::string> names;
};

// A preamble is lines of #define, and then this one.
constexpr std::string_view kPreambleEnd = "#line 1\n";

size_t preamble_bytes(const std::string& source) {
  const size_t end =
      source.starts_with("#define ") ? source.find(fmt::format("\n{}", kPreambleEnd)) : kNone;
  return end == kNone ? 0 : end + 1 + kPreambleEnd.size();
}

// Throws BadInput if the spec is gone, or is one that this version refuses.
Rebuilt rebuild(const v1::ListChoicesResponse& stored) {
  if (!stored.has_group()) throw kernels::BadInput("its spec was pruned with its trials");
  const kernels::Task task(stored.group());
  const kernels::Config config = kernels::from_proto(stored.choice().config());
  const v1::Program program = kernels::make_plan(task, config).program();
  const v1::Variant& variant = *task.compiled().variant_of(task.point(config))->spec;
  Rebuilt rebuilt{.build_options = program.build_options(),
                  .source_hash = source_hash(task.spec().source() + "\n" + variant.source()),
                  .guard = problem_guard(task, config)};
  std::string source = program.source();
  size_t split = preamble_bytes(source);
  if (program.backend() == v1::CUDA) {
    kernels::cuda::CompilerInput input = kernels::cuda::compiler_input(program);
    source = std::move(input.source);
    split += source.find(kPreambleEnd) + kPreambleEnd.size();
    rebuilt.build_options = fmt::to_string(fmt::join(input.options, " "));
    rebuilt.options = std::move(input.options);
    rebuilt.names = {program.names().begin(), program.names().end()};
  }
  rebuilt.source_rows = source_rows(source);
  rebuilt.preamble_rows = source_rows(source.substr(0, split)).size();
  for (const v1::ProblemKey& key : task.spec().problem()) {
    rebuilt.key_rows.push_back(
        key_row(key.name(), task.problem().at(key.name()), is_size(key, task)));
  }
  return rebuilt;
}

Rebuilt without_spec(const v1::Choice& choice) {
  Rebuilt rebuilt{.build_options = choice.plan().program().build_options()};
  // The daemon adds it for its own use, and other drivers reject it.
  constexpr std::string_view kVerbose = " -cl-nv-verbose";
  if (rebuilt.build_options.ends_with(kVerbose)) {
    rebuilt.build_options.resize(rebuilt.build_options.size() - kVerbose.size());
  }
  for (const auto& [name, value] : kernels::from_proto(choice.problem())) {
    rebuilt.key_rows.push_back(key_row(name, value, false));
  }
  return rebuilt;
}

std::string comments(const v1::Choice& choice) {
  std::string lines;
  for (const std::string& doubt : choice.doubts()) {
    lines += fmt::format("  /* There is a doubt about this choice: {} */\n", in_comment(doubt));
  }
  if (choice.challenged()) lines += "  /* A later trial speaks against it: tune it again. */\n";
  return lines;
}

std::string cuda_choice_fields(const v1::ListChoicesResponse& stored, const Rebuilt& rebuilt,
                               Definitions& definitions) {
  const auto add = [&](std::vector<std::string> texts) {
    std::ranges::transform(texts, texts.begin(), literal);
    return definitions.add("const char* const", texts);
  };
  std::vector<std::string> header_names;
  std::vector<std::string> header_texts;
  const bool is_cuda = backend_of(stored) == v1::CUDA;
  if (is_cuda) {
    for (const auto& [name, text] : kernels::cuda::host_headers()) {
      header_names.emplace_back(name);
      header_texts.emplace_back(text);
    }
  }
  const std::array lists{add(rebuilt.options), add(rebuilt.names), add(header_texts),
                         add(header_names)};
  // The two lists of the headers share one count.
  return fmt::format("{}, {}, {}, {},{}",
                     is_cuda ? literal(stored.group().device().architecture()) : "NULL", lists[0],
                     lists[1], lists[2], lists[3].substr(lists[3].find(' ')));
}

std::string choice_row(const v1::ListChoicesResponse& stored, const v1::Choice& choice,
                       const Rebuilt& rebuilt, Definitions& definitions) {
  std::vector<std::string> arguments;
  for (const auto& argument : choice.plan().arguments())
    arguments.push_back(argument_row(argument));
  std::vector<std::string> launches;
  for (const auto& launch : choice.plan().launches()) {
    launches.push_back(launch_row(launch, backend_of(stored), definitions));
  }
  std::vector<std::string> doubts;
  for (const std::string& doubt : choice.doubts()) doubts.push_back(literal(doubt));
  const std::string program = definitions.add("const char*", rebuilt.source_rows);
  // Braces fix the order in which the definitions are written.
  const std::array<std::string, 11> lines{
      fmt::format("{}, {}, {}", literal(choice.kernel()), literal(choice.device()),
                  settings_literal(choice.problem())),
      fmt::format("{}, {}", settings_literal(choice.config()), choice.time_ms()),
      fmt::format("{}, {}", literal(rebuilt.build_options),
                  rebuilt.preamble_rows == 0 ? "0, NULL" : program),
      definitions.add("const shortlist_saved_argument", arguments),
      definitions.add("const shortlist_saved_launch", launches),
      fmt::format("{}, {}, /* source_hash */ {:#x}ULL, {}", program, rebuilt.preamble_rows,
                  rebuilt.source_hash, literal(stored.group().device().driver())),
      definitions.add("const char* const", doubts),
      fmt::format("{:d}, {:d}, {}u, {:d}", choice.pinned(), choice.challenged(),
                  choice.expected_launches(),
                  stored.may_run_unchecked() && doubts.empty() && !choice.challenged()),
      definitions.add("const shortlist_saved_key", rebuilt.key_rows),
      definitions.add_guard(rebuilt.guard),
      cuda_choice_fields(stored, rebuilt, definitions)};
  return fmt::format("{}  {{{}}},\n", comments(choice), fmt::join(lines, ",\n   "));
}

void write_list(std::ostream& out, std::string_view count, std::string_view name,
                const std::vector<std::string>& rows) {
  out << fmt::format(R"(
#define {} {}

/* It ends with an entry whose kernel is NULL. */
static const shortlist_saved_choice {}[] = {{
{}  {{NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL,
   0, NULL, 0, 0, NULL, 0, NULL, 0, 0, 0, 0, 0, NULL, NULL,
   NULL, 0, NULL, 0, NULL, 0, NULL, NULL}}
}};
)",
                     count, rows.size(), name, fmt::join(rows, ""));
}

}  // namespace

std::vector<std::string> write_header(std::ostream& out,
                                      std::span<const v1::ListChoicesResponse> stored,
                                      const Present& present) {
  CurrentChoices current = current_choices(stored, present);
  std::vector<std::string> notes = std::move(current.notes);
  out << header_prologue();
  Definitions definitions(out);
  std::map<v1::Backend, std::vector<std::string>> rows;
  for (const v1::ListChoicesResponse* one : current.choices) {
    v1::Choice choice = one->choice();
    Rebuilt rebuilt;
    try {
      rebuilt = rebuild(*one);
    } catch (const kernels::BadInput& error) {
      rebuilt = without_spec(choice);
      choice.add_doubts(fmt::format(
          "the header lacks its source, and any macro whose text has spaces ({}): tune it again "
          "with --force",
          error.what()));
    }
    for (const std::string& doubt : choice.doubts()) {
      notes.push_back(fmt::format("there is a doubt about {}: {}", describe(choice), doubt));
    }
    if (choice.challenged()) {
      notes.push_back(
          fmt::format("a later trial speaks against {}: tune it again", describe(choice)));
    }
    rows[backend_of(*one)].push_back(choice_row(*one, choice, rebuilt, definitions));
  }
  // Apart, so that an OpenCL app never meets a CUDA choice for a card that has both drivers.
  write_list(out, "SHORTLIST_SAVED_COUNT", "shortlist_saved_choices", rows[v1::OPENCL]);
  write_list(out, "SHORTLIST_SAVED_CUDA_COUNT", "shortlist_saved_cuda_choices", rows[v1::CUDA]);
  out << header_epilogue();
  return notes;
}

}  // namespace shortlist::datasets
