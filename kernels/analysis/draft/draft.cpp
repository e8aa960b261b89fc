#include "kernels/analysis/draft/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "kernels/analysis/draft/arguments.h"
#include "kernels/analysis/draft/naming.h"
#include "kernels/analysis/parser/analysis_error.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/spec/loading/load.h"

namespace shortlist::kernels {
namespace {

using analysis::GroupSize;
using analysis::InferredLaunch;
using analysis::Knob;
using analysis::Survey;

// A TOML string.
std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += c < ' ' || c == 0x7f ? fmt::format("\\u{:04x}", c) : std::string(1, c);
  }
  return result + '"';
}

template <typename Items, typename Text>
std::string join(const Items& items, std::string_view separator, Text text) {
  std::string result;
  for (const auto& item : items) {
    if (!result.empty()) result += separator;
    result += text(item);
  }
  return result;
}

// A line, with what the user should check about it.
std::string line(const std::string& text, const std::string& doubt = "") {
  return doubt.empty() ? text + '\n' : fmt::format("{}  # Check: {}.\n", text, doubt);
}

std::string section(const std::string& heading, const std::string& doubt,
                    const std::string& lines) {
  return lines.empty() ? "" : '\n' + line(heading, doubt) + lines;
}

[[noreturn]] void refuse_kernel(const analysis::OpenSource& source, const std::string& name,
                                const std::string& file) {
  const std::vector<std::string> names = kernel_names(*source.readings()[0].program);
  if (names.empty())
    throw BadInput(
        file + (source.is_cuda() ? " has no __global__ function" : " has no __kernel function"));
  throw BadInput(
      fmt::format("{} has no kernel '{}'; {}", file, name, suggest_spelling(name, names)));
}

class Draft {
 public:
  Draft(const analysis::OpenSource& source, const Survey& survey)
      : source_(source), survey_(survey) {
    for (const Survey::Kernel& kernel : survey.kernels)
      launches_.push_back(infer_launch(survey, kernel));
    arguments_ = draft_arguments(survey, launches_);
    for (const InferredLaunch& launch : launches_) {
      for (const auto& [name, value] : launch.problem) {
        if (keys_.insert(name).second) problem_ += fmt::format("{} = {}\n", name, value);
      }
    }
    for (const auto& [name, knob] : survey.knobs) place(name, knob);
    for (const auto& [name, type] : source.types())
      defines_ += line(fmt::format("{} = \"'{}'\"", name, type), "the type");
  }

  std::string text(const std::string& file) const {
    std::string arguments;
    for (const auto& [name, keys, doubt] : arguments_.all)
      arguments += line(fmt::format("{} = {{ {} }}", name, keys), doubt);
    std::string all = warnings() + "format = 1\nsource = " + quote(file) + '\n' + conditions();
    all += section("[problem]", "", problem_);
    all +=
        parameters_.empty()
            ? "\n# Add [parameters] to tune.\n"
            : section("[parameters]",
                      has_tuned_macro_ ? "a macro that changes the results goes in [define]" : "",
                      parameters_);
    all += section("[define]", "", defines_);
    all += section("[arguments]", "the sizes, which are in elements", arguments);
    for (size_t i = 0; i < launches_.size(); ++i) all += launch(i);
    return all + variants();
  }

 private:
  void place(const std::string& name, const Knob& knob) {
    const auto macro = source_.macros().find(name);
    const bool is_macro = macro != source_.macros().end();
    const bool has_fallback = is_macro && macro->second.fallback;
    if (!survey_.relevant.contains(name)) {
      if (is_macro && !has_fallback)
        defines_ += line(fmt::format("{} = {}", name, knob.preferred), "the source needs a value");
    } else if (knob.is_tuned()) {
      has_tuned_macro_ |= is_macro;
      const std::string values = fmt::format("[{}]", fmt::join(knob.values, ", "));
      parameters_ += line(
          knob.preferred == knob.values[0]
              ? fmt::format("{} = {}", name, values)
              : fmt::format("{} = {{ values = {}, default = {} }}", name, values, knob.preferred),
          knob.doubt);
    } else if (knob.role == Knob::Role::kCoefficient) {
      defines_ += line(name + " = \"'1.0f'\"", "the value");
    } else {
      std::string key = analysis::lower_case(name);
      while (survey_.knobs.contains(key) || is_taken(key)) key += "_value";
      keys_.insert(key);
      problem_ += line(fmt::format("{} = {}", key, knob.preferred),
                       fmt::format("{}{} seems to change the results, so it is not tuned",
                                   has_fallback ? "" : "the value. ", name));
      defines_ += line(fmt::format("{} = \"{}\"", name, key));
    }
  }

  // Whether a problem key of this name would clash with another, or with a word of expressions.
  bool is_taken(const std::string& key) const {
    constexpr std::string_view kWords =
        " abs all and any bool device else float for i if in int is lambda len list math max min "
        "not "
        "or pow range round str sum variant ";
    return keys_.contains(key) || kWords.find(' ' + key + ' ') != std::string_view::npos;
  }

  std::string warnings() const {
    std::string text;
    for (size_t i = 0; i < launches_.size(); ++i) {
      const std::string& failure = survey_.kernels[i].evidence.failure;
      const std::string& why = failure.empty() ? launches_[i].failure : failure;
      if (why.empty()) continue;
      text += fmt::format("# Check everything: {} could not be read in full ({}).\n",
                          survey_.kernels[i].name, why);
    }
    const analysis::Program& program = *survey_.kernels[0].program;
    for (const int input : program.inputs) {
      text +=
          fmt::format("# Check: if the host fills {0}, add an argument with symbol = \"{0}\".\n",
                      program.variables[input].name);
    }
    if (launches_.size() > 1) {
      text +=
          "# Check: the kernels run in the file's order, and share the arguments that they name "
          "alike.\n# To tune just one, draft again with --kernel NAME.\n";
    }
    return text;
  }

  std::string conditions() const {
    std::string text;
    for (const std::string& condition : survey_.conditions) text += "  " + quote(condition) + ",\n";
    for (const InferredLaunch& launch : launches_) {
      for (const InferredLaunch::Dimension& each : launch.dimensions) {
        if (each.is_guarded || each.local == "1") continue;
        const std::string group =
            each.local.find(' ') == std::string::npos ? each.local : '(' + each.local + ')';
        const std::string whole = quote(fmt::format("{} % {} == 0", each.work_items, group));
        if (text.find(whole) == std::string::npos) text += "  " + whole + ",\n";
      }
    }
    if (text.empty()) return "";
    return line("conditions = [", "the code seems to need these, and may need more") + text + "]\n";
  }

  std::string launch(size_t index) const {
    const Survey::Kernel& kernel = survey_.kernels[index];
    const std::vector<InferredLaunch::Dimension>& dimensions = launches_[index].dimensions;
    const auto each_dimension = [&](auto expression) {
      const std::string all =
          join(dimensions, ", ", [&](auto& dimension) { return quote(expression(dimension)); });
      return dimensions.size() == 1 ? all : '[' + all + ']';
    };
    const std::string global = each_dimension([](const InferredLaunch::Dimension& each) {
      return each.is_guarded && each.local != "1"
                 ? fmt::format("round_up({}, {})", each.work_items, each.local)
                 : each.work_items;
    });
    const bool is_guarded = std::ranges::all_of(dimensions, &InferredLaunch::Dimension::is_guarded);
    const bool is_suggested =
        std::ranges::count(kernel.group, GroupSize::Basis::kSuggested, &GroupSize::basis) > 0;
    std::string text = fmt::format("\n[[launch]]\nkernel = \"{}\"\n", kernel.name);
    const std::string grid = each_dimension([](const InferredLaunch::Dimension& each) {
      return each.local == "1" ? each.work_items
                               : fmt::format("ceil_div({}, {})", each.work_items, each.local);
    });
    text += line(source_.is_cuda() ? "grid = " + grid : "global = " + global,
                 is_guarded ? "" : "no test of a bound was found, so this is a guess");
    text += line((source_.is_cuda() ? "block = " : "local = ") +
                     each_dimension([](const auto& each) { return each.local; }),
                 is_suggested ? "this is what the code's indexes suggest" : "");
    if (source_.is_cuda()) text += dynamic_shared(*kernel.program, dimensions);
    if (launches_.size() > 1)
      text += "arguments = [" + join(arguments_.passed[index], ", ", quote) + "]\n";
    return text;
  }

  // An `extern __shared__` array has no length.
  static std::string dynamic_shared(const analysis::Program& program,
                                    const std::vector<InferredLaunch::Dimension>& dimensions) {
    for (const analysis::Variable& variable : program.variables) {
      const analysis::Type& type = *variable.type;
      if (variable.space != analysis::AddressSpace::kLocal || type.length != nullptr ||
          type.kind != analysis::Type::Kind::kArray) {
        continue;
      }
      const std::string threads = join(dimensions, " * ", [](auto& each) { return each.local; });
      return line(fmt::format("shared = \"{} * {}\"", type.element->bytes(), threads),
                  fmt::format("the bytes of {}, which this guesses at an element for each thread",
                              variable.name));
    }
    return "";
  }

  // A parameter is always defined, so what #ifdef tests takes variants to turn on and off.
  std::string variants() const {
    // A spec has at most 64 variants. Past four flags, each is tried alone.
    constexpr size_t kMaxVariants = 64;
    constexpr size_t kMaxCombined = 4;
    std::vector<std::vector<std::string>> sets(1);
    std::vector<std::string> unset;
    for (const std::string& flag : source_.flags()) {
      if (std::ranges::count(survey_.flags, flag) == 0 || sets.size() == kMaxVariants) {
        unset.push_back(flag);
        continue;
      }
      const size_t count = survey_.flags.size() <= kMaxCombined ? sets.size() : 1;
      for (size_t i = 0; i < count; ++i) sets.emplace_back(std::vector(sets[i])).push_back(flag);
    }
    std::string text;
    if (!unset.empty()) {
      text += fmt::format("\n# Check: the source also tests {}, which this leaves undefined.\n",
                          fmt::join(unset, ", "));
    }
    if (sets.size() == 1) return text;
    text += '\n' + line("[variant.plain]", "remove any variant whose macros change the results");
    for (size_t i = 1; i < sets.size(); ++i) {
      text += fmt::format("\n[variant.with_{}]\ndefine = {{ {} = 1 }}\n",
                          fmt::join(sets[i], "_and_"), fmt::join(sets[i], " = 1, "));
    }
    return text;
  }

  const analysis::OpenSource& source_;
  const Survey& survey_;
  std::vector<InferredLaunch> launches_;
  analysis::DraftedArguments arguments_;
  std::set<std::string> keys_;
  // The lines of those tables.
  std::string problem_;
  std::string parameters_;
  std::string defines_;
  bool has_tuned_macro_ = false;
};

}  // namespace

std::string draft_spec(const std::filesystem::path& source_file, const std::string& kernel) {
  std::error_code error;
  std::ifstream stream;
  if (std::filesystem::is_regular_file(source_file, error))
    stream.open(source_file, std::ios::binary);
  if (!stream.is_open()) throw BadInput("cannot read " + source_file.string());
  const std::string text(std::istreambuf_iterator<char>(stream), {});
  const bool is_cuda = source_file.extension() == ".cu" || source_file.extension() == ".cuh";
  try {
    analysis::OpenSource source(
        expand_includes(text, source_file, {}, is_cuda ? v1::CUDA : v1::OPENCL), is_cuda);
    const Survey survey = analysis::survey_source(source, kernel);
    if (survey.kernels.empty()) refuse_kernel(source, kernel, source_file.string());
    return Draft(source, survey).text(source_file.filename().string());
  } catch (const analysis::AnalysisError& refusal) {
    throw BadInput(fmt::format("cannot read {} as {}: {}. Mend that, or write the spec by hand",
                               source_file.string(), is_cuda ? "CUDA" : "OpenCL C",
                               refusal.what()));
  }
}

}  // namespace shortlist::kernels
