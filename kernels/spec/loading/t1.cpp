// A T1 spec's space, source and launch.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/records.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/loading/t1_reader.h"

namespace shortlist::kernels {
namespace {

constexpr std::array<const char*, 3> kDimensions{"X", "Y", "Z"};

// KTT gives the compiler a float parameter's 2 as 2.000000, which divides differently.
Value plain_values(const Value& list, bool as_reals) {
  if (list.type() != Value::Type::kList) return list;
  Value::List values;
  for (const Value& value : list.list()) {
    if (value.type() == Value::Type::kList) {
      throw BadInput("a tuple or a list cannot be a value; give each of its parts a parameter");
    }
    values.push_back(as_reals && value.if_integer() != nullptr ? Value(value.real()) : value);
  }
  return Value(std::move(values));
}

// An option and its value may be two words, or two items of the list.
T1Reader::Words option_words(const Field& options) {
  static const std::map<std::string, std::string> kTakesValue{{"-D", "-D"},
                                                              {"--define-macro", "-D"},
                                                              {"-U", "-U"},
                                                              {"--undefine-macro", "-U"},
                                                              {"-I", "-I"},
                                                              {"--include-path", "-I"},
                                                              {"-std", "-std="},
                                                              {"--std", "--std="},
                                                              {"-arch", "-arch="},
                                                              {"--gpu-architecture", "-arch="},
                                                              {"-maxrregcount", "-maxrregcount="},
                                                              {"--maxrregcount", "--maxrregcount="},
                                                              {"-Xptxas", "-Xptxas="},
                                                              {"--ptxas-options", "-Xptxas="}};
  T1Reader::Words words;
  bool wants_value = false;
  for (const Field* option : options.items()) {
    T1Reader::Words parts;
    boost::split(parts, option->text(), boost::is_space());
    std::erase(parts, "");
    for (const std::string& part : parts) {
      const size_t equals = part.find('=');
      const auto known = kTakesValue.find(part.substr(0, equals));
      if (std::exchange(wants_value, false)) {
        words.back() += part;
      } else if (known == kTakesValue.end()) {
        words.push_back(part);
      } else {
        wants_value = equals == std::string::npos;
        words.push_back(known->second + (wants_value ? "" : part.substr(equals + 1)));
      }
    }
  }
  return words;
}

}  // namespace

T1Reader::T1Reader(const Field& root, Loader& loader)
    : root_(root),
      kernel_(root.need("KernelSpecification")),
      for_kernel_tuner_(kernel_["ProblemSize"]),
      loader_(loader),
      spec_(loader.spec()),
      variant_(*spec_.add_variants()),
      launch_(*variant_.add_launches()) {}

void T1Reader::read() {
  sort_keys(root_, {"ConfigurationSpace", "KernelSpecification", "General", "$schema"},
            {"Search", "Budget", "BenchmarkConfig"});
  sort_keys(root_["General"], {"FormatVersion", "BenchmarkName"},
            {"LoggingLevel", "TimeUnit", "OutputFile", "OutputFormat"});
  sort_keys(kernel_,
            {"Language", "KernelName", "KernelFile", "KernelTypeNames", "CompilerOptions",
             "GlobalSize", "LocalSize", "GlobalSizeType", "ProblemSize", "GridDivX", "GridDivY",
             "GridDivZ", "SharedMemory", "Arguments", "ReferenceArguments", "BenchmarkName"},
            {"Device", "Profiling", "SimulationInput", "Stream", "Misc"});
  read_space(need(root_, "ConfigurationSpace"));
  spec_.set_name(need(kernel_, "KernelName").text());
  launch_.set_kernel(spec_.name());
  read_source();
  for_kernel_tuner_ ? read_grid() : read_sizes();
  read_arguments();
  if (is_cuda()) {
    complete_cuda();
  } else if (!kernel_["KernelTypeNames"].items().empty()) {
    ignore("KernelTypeNames");
  }
  if (!ignored_.empty()) loader_.note(fmt::format("not honoured: {}", fmt::join(ignored_, ", ")));
}

void T1Reader::ignore(const std::string& what) {
  if (std::ranges::count(ignored_, what) == 0) ignored_.push_back(what);
}

// T1 allows extra keys, so only one that is a slip away from a key that we read is an error.
void T1Reader::sort_keys(const Field& table, const Words& honoured, const Words& known) {
  for (const Field& entry : table.entries()) {
    if (std::ranges::count(honoured, entry.key) != 0) continue;
    if (std::ranges::count(known, entry.key) == 0) {
      Words missing;
      std::ranges::copy_if(honoured, std::back_inserter(missing),
                           [&](const std::string& key) { return !table[key]; });
      const std::string advice = suggest_spelling(entry.key, missing);
      if (advice.ends_with('?')) entry.refuse("is not a T1 key; " + advice);
    }
    if (entry.scalar.truth() || !entry.children.empty()) ignore(entry.key);
  }
}

// Unlike Field::need, it takes no other key for a slip, since sort_keys has seen to those.
const Field& T1Reader::need(const Field& table, const std::string& key) {
  if (!table[key]) table.refuse(fmt::format("needs the key '{}'", key));
  return table[key];
}

std::string T1Reader::expression(const Field& field) {
  return loader_.remember(field.expression(), field.place);
}

void T1Reader::define(const std::string& name, const std::string& text) {
  if (lists_.contains(name)) return;
  v1::Definition& definition = *variant_.add_definitions();
  definition.set_name(name);
  definition.set_expression(text);
  definition.set_is_macro(true);
}

void T1Reader::read_space(const Field& space) {
  sort_keys(space, {"TuningParameters", "Conditions"});
  for (const Field* item : need(space, "TuningParameters").items()) {
    const Field& field = *item;
    sort_keys(field, {"Name", "Type", "Values", "Default"});
    v1::Parameter& parameter = *variant_.add_parameters();
    parameter.set_name(loader_.remember(need(field, "Name").text(), field["Name"].place));
    const Field& values = need(field, "Values");
    Value list = values.value();
    try {
      if (values.is_text()) list = evaluate_constant(values.text());
      list = plain_values(list, !for_kernel_tuner_ && field["Type"].scalar == Value("float"));
      set_values(list, parameter);
    } catch (const BadInput& error) {
      values.refuse(fmt::format("of {:.80} is wrong: {}", parameter.name(), error.what()));
    }
    lists_[parameter.name()] = list;
    for (const Field* preferred : field["Default"].items()) {
      const auto found = std::ranges::find_if(list.list(), [&](const Value& value) {
        return value == preferred->value() || value.str() == preferred->value().str();
      });
      if (found != list.list().end()) *parameter.mutable_default_value() = to_proto(*found);
    }
  }
  for (const Field* condition : space["Conditions"].items()) {
    sort_keys(*condition, {"Expression", "Parameters"});
    variant_.add_conditions(expression(condition->need("Expression")));
  }
}

// Kernel Tuner also looks in the folder above the spec's, and in the working folder.
std::string T1Reader::source_path(const Field& file) const {
  const std::string& name = file.text();
  if (!for_kernel_tuner_) return name;
  for (const std::string& path :
       {name, "../" + name, (std::filesystem::current_path() / name).string()}) {
    if (loader_.has_file(path)) return path;
  }
  return name;
}

void T1Reader::read_source() {
  enum : uint8_t { kOpenCl, kCuda };
  const Field& language = kernel_["Language"];
  size_t index = kernel_["KernelFile"].expression().ends_with(".cu") ? kCuda : kOpenCl;
  if (language) index = language.one_of({"OpenCL", "CUDA", "HIP", "Vulkan", "C", "Fortran"});
  if (index > kCuda || (index == kCuda && !kernel_["KernelFile"])) {
    loader_.cannot_run(fmt::format("{}; `space`, `import` and `suggest` work with it",
                                   index == kCuda
                                       ? "it has no KernelFile"
                                       : fmt::format("it is a {} kernel, and Shortlist runs only "
                                                     "OpenCL and CUDA",
                                                     language.text())));
    return;
  }
  const Field& file = need(kernel_, "KernelFile");
  const std::string path = source_path(file);
  if (index == kCuda && !loader_.has_file(path)) {
    // It then only describes timings, which may be of any back end's device.
    loader_.cannot_run(fmt::format("{}: the CUDA source file {} does not exist", file.place, path));
    return;
  }
  if (index == kCuda) loader_.set_backend(v1::CUDA);
  read_options();
  spec_.set_source(loader_.source_file(path, file.place));
}

void T1Reader::read_options() {
  for (const std::string& word : option_words(kernel_["CompilerOptions"])) {
    const bool is_known = is_cuda() ? is_cuda_option(word)
                                    : word.starts_with("-cl-") || word == "-w" || word == "-Werror";
    if (word.starts_with("-I")) {
      loader_.add_include_folder(word.substr(2));
    } else if (is_known || (word.starts_with("-D") && !is_cuda())) {
      spec_.add_build_options(loader_.remember(word, kernel_["CompilerOptions"].place));
    } else if (word.starts_with("-D")) {
      loader_.cannot_run(fmt::format("{}: the compiler option {:.80} is no plain -DNAME=value",
                                     kernel_["CompilerOptions"].place, word));
    } else {
      ignore("the compiler option " + word);
    }
  }
}

void T1Reader::read_sizes() {
  const Field& global = need(kernel_, "GlobalSize");
  const Field& local = need(kernel_, "LocalSize");
  global.allow({"X", "Y", "Z"});
  local.allow({"X", "Y", "Z"});
  const std::string language = kernel_["Language"].expression();
  bool in_groups =
      is_cuda() || boost::iequals(language, "CUDA") || boost::iequals(language, "Vulkan");
  if (const Field& type = kernel_["GlobalSizeType"]) {
    in_groups = type.one_of({"OpenCL", "CUDA", "Vulkan"}) != 0;
  }
  size_t dimensions = 1;
  for (size_t i = 1; i < kDimensions.size(); ++i) {
    if (global[kDimensions[i]] || local[kDimensions[i]]) dimensions = i + 1;
  }
  for (size_t i = 0; i < dimensions; ++i) {
    const Field& all = global[kDimensions[i]];
    const std::string group = local[kDimensions[i]] ? expression(local[kDimensions[i]]) : "1";
    std::string size = all ? expression(all) : "1";
    if (in_groups) {
      size = fmt::format("({}) * ({})", size, group);
    } else if (is_cuda()) {
      // KTT launches whole blocks only, so such a kernel need not check its bounds.
      size = fmt::format("({0}) // ({1}) * ({1})", size, group);
    }
    launch_.add_local(group);
    launch_.add_global(loader_.remember(size, all ? all.place : global.place));
  }
}

// Kernel Tuner cuts the fraction off each size and divisor. An expression that gives only integers
// stays as it is.
std::string T1Reader::as_integer(const std::string& text) const {
  size_t longest = 1;
  for (const v1::Parameter& parameter : variant_.parameters()) {
    longest = std::max<size_t>(longest, parameter.values_size());
  }
  // Enough to meet each type that a parameter's values have.
  constexpr size_t kMaxSamples = 256;
  for (size_t i = 0; i < std::min(longest, kMaxSamples); ++i) {
    const auto resolve = [&](const std::string& name) {
      const auto found = lists_.find(name);
      if (found == lists_.end() || name == "ProblemSize" || !found->second.truth()) {
        return Expression::constant(1);
      }
      return Expression::constant(found->second.list()[i % found->second.list().size()]);
    };
    try {
      Frame frame;
      const Value::Type type = Compiler().compile(text, resolve).evaluate(frame).type();
      if (type == Value::Type::kReal || type == Value::Type::kText) return "int(" + text + ")";
    } catch (const BadInput&) {
      continue;
    }
  }
  return text;
}

// Kernel Tuner takes the name in any letter case, and prefers an unusual one.
std::string T1Reader::block_size_name(const std::string& usual) const {
  for (const v1::Parameter& parameter : variant_.parameters()) {
    const std::string& name = parameter.name();
    if (name != usual && boost::iequals(name, usual)) return name;
  }
  return usual;
}

void T1Reader::read_grid() {
  const std::vector<const Field*> sizes = kernel_["ProblemSize"].items();
  if (sizes.empty() || sizes.size() > 3) kernel_["ProblemSize"].refuse("needs 1 to 3 sizes");
  lists_["ProblemSize"] = kernel_["ProblemSize"].value();
  for (size_t i = 0; i < kDimensions.size(); ++i) {
    const std::string letter = boost::to_lower_copy(std::string(kDimensions[i]));
    const std::string block = block_size_name("block_size_" + letter);
    define(block, i == 0 ? "256" : "1");
    const Field& divisors = kernel_[std::string("GridDiv") + kDimensions[i]];
    Words factors;
    for (const Field* item : divisors.items()) factors.push_back(as_integer(expression(*item)));
    if (factors.empty() && i == 0 && !lists_.contains(block)) {
      factors.emplace_back("1");
      loader_.note(
          "with no block_size_x and no GridDivX, there is a group of 256 work-items for each unit "
          "of the ProblemSize, as in Kernel Tuner");
    }
    if (factors.empty()) factors.push_back(as_integer(block));
    const std::string grid = fmt::format("ceil_div({}, ({}))",
                                         i < sizes.size() ? as_integer(expression(*sizes[i])) : "1",
                                         fmt::join(factors, ") * ("));
    loader_.remember(grid, (divisors ? divisors : kernel_["ProblemSize"]).place);
    define("grid_size_" + letter, grid);
    launch_.add_global(fmt::format("grid_size_{} * {}", letter, as_integer(block)));
    launch_.add_local(as_integer(block));
    const std::string local = kernel_["LocalSize"][kDimensions[i]].expression();
    if (!local.empty() && local != block && (local != "1" || lists_.contains(block))) {
      ignore("LocalSize (with a ProblemSize, block_size_x, _y and _z give it)");
    }
  }
  define("kernel_tuner", "1");
}

void read_t1(const std::string& json, Loader& loader) {
  const Field root = Field::from_json(json, loader.name());
  T1Reader(root, loader).read();
}

}  // namespace shortlist::kernels
