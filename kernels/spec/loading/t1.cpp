// Reads T1 specs. One with a ProblemSize means what it does to Kernel Tuner, and any other what it
// does to KTT. docs/specs.md lists the differences.

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/records.h"
#include "kernels/expression/element_type.h"
#include "kernels/spec/compiled_task.h"
#include "kernels/spec/loading/field.h"
#include "kernels/spec/loading/loader.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
using Words = std::vector<std::string>;

constexpr std::array<const char*, 3> kDimensions{"X", "Y", "Z"};

std::string opencl_type(const Field& field) {
  static const std::map<std::string, std::string> kNames{
      {"bool", "uchar"},    {"int8", "char"},    {"uint8", "uchar"},   {"int16", "short"},
      {"uint16", "ushort"}, {"int32", "int"},    {"uint32", "uint"},   {"int64", "long"},
      {"uint64", "ulong"},  {"custom", "bytes"}, {"float32", "float"}, {"float64", "double"}};
  std::string name = boost::to_lower_copy(field.text());
  if (kNames.contains(name)) return kNames.at(name);
  if (parse_type(name)) return name;
  Words known{"half", "float", "double"};
  for (const auto& entry : kNames) known.push_back(entry.first);
  field.refuse(fmt::format("cannot be '{:.80}'; {}", name, suggest_spelling(name, known)));
}

class Reader {
 public:
  Reader(const Field& root, Loader& loader)
      : root_(root),
        kernel_(root.need("KernelSpecification")),
        for_kernel_tuner_(kernel_["ProblemSize"]),
        loader_(loader),
        spec_(loader.spec()),
        variant_(*spec_.add_variants()) {}

  void read() {
    sort_keys(root_, {"ConfigurationSpace", "KernelSpecification", "General", "$schema"},
              {"Search", "Budget", "BenchmarkConfig"});
    sort_keys(root_["General"], {"FormatVersion", "BenchmarkName"},
              {"LoggingLevel", "TimeUnit", "OutputFile", "OutputFormat"});
    sort_keys(kernel_,
              {"Language", "KernelName", "KernelFile", "CompilerOptions", "GlobalSize", "LocalSize",
               "GlobalSizeType", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ", "Arguments",
               "ReferenceArguments", "BenchmarkName"},
              {"Device", "Profiling", "SharedMemory", "SimulationInput", "Stream", "Misc"});
    read_space(root_.need("ConfigurationSpace"));
    spec_.set_name(kernel_.need("KernelName").text());
    if (const Field& language = kernel_["Language"];
        language && language.one_of({"OpenCL", "CUDA", "HIP", "Vulkan", "C", "Fortran"}) != 0) {
      loader_.cannot_run(
          fmt::format("it is a {} kernel, and Shortlist runs only OpenCL; `space`, "
                      "`import` and `suggest` work with it",
                      language.text()));
    } else {
      read_options();
      const Field& file = kernel_.need("KernelFile");
      spec_.set_source(loader_.source_file(file.text(), file.place));
    }
    v1::Launch& launch = *variant_.add_launches();
    launch.set_kernel(spec_.name());
    for_kernel_tuner_ ? read_grid(launch) : read_sizes(launch);
    for (const Field* argument : kernel_["Arguments"].items()) read_argument(*argument, launch);
    for (const Field* reference : kernel_["ReferenceArguments"].items()) read_reference(*reference);
    if (!ignored_.empty()) loader_.note(fmt::format("not honoured: {}", fmt::join(ignored_, ", ")));
  }

 private:
  void ignore(const std::string& what) {
    if (std::ranges::count(ignored_, what) == 0) ignored_.push_back(what);
  }

  // T1 allows extra keys, so only one that is a slip away from a key that we read is an error.
  void sort_keys(const Field& table, const Words& honoured, const Words& known = {}) {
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

  std::string expression(const Field& field) {
    return loader_.remember(field.expression(), field.place);
  }

  void read_space(const Field& space) {
    sort_keys(space, {"TuningParameters", "Conditions"});
    for (const Field* item : space.need("TuningParameters").items()) {
      const Field& field = *item;
      sort_keys(field, {"Name", "Type", "Values", "Default"});
      v1::Parameter& parameter = *variant_.add_parameters();
      parameter.set_name(loader_.remember(field.need("Name").text(), field["Name"].place));
      const Field& values = field.need("Values");
      Value list = values.value();
      try {
        if (values.is_text()) list = evaluate_constant(values.text());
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

  void read_options() {
    Words words;
    for (const Field* option : kernel_["CompilerOptions"].items()) {
      Words parts;
      boost::split(parts, option->text(), boost::is_space());
      for (const std::string& part : parts) {
        if (!words.empty() && (words.back() == "-D" || words.back() == "-I")) {
          words.back() += part;
        } else if (!part.empty()) {
          words.push_back(part);
        }
      }
    }
    for (const std::string& word : words) {
      if (word.starts_with("-I")) {
        loader_.add_include_folder(word.substr(2));
      } else if (word.starts_with("-D") || word.starts_with("-cl-") || word == "-w" ||
                 word == "-Werror") {
        spec_.add_build_options(loader_.remember(word, kernel_["CompilerOptions"].place));
      } else {
        ignore("the compiler option " + word);
      }
    }
  }

  void read_sizes(v1::Launch& launch) {
    const Field& global = kernel_.need("GlobalSize");
    const Field& local = kernel_.need("LocalSize");
    global.allow({"X", "Y", "Z"});
    local.allow({"X", "Y", "Z"});
    const Field& type = kernel_["GlobalSizeType"];
    const bool in_groups = type && type.one_of({"OpenCL", "CUDA", "Vulkan"}) != 0;
    size_t dimensions = 1;
    for (size_t i = 1; i < kDimensions.size(); ++i) {
      if (global[kDimensions[i]] || local[kDimensions[i]]) dimensions = i + 1;
    }
    for (size_t i = 0; i < dimensions; ++i) {
      const Field& all = global[kDimensions[i]];
      const std::string group = local[kDimensions[i]] ? expression(local[kDimensions[i]]) : "1";
      const std::string size = all ? expression(all) : "1";
      launch.add_local(group);
      launch.add_global(loader_.remember(in_groups ? fmt::format("({}) * ({})", size, group) : size,
                                         all ? all.place : global.place));
    }
  }

  void define(const std::string& name, const std::string& text) {
    if (lists_.contains(name)) return;
    v1::Definition& definition = *variant_.add_definitions();
    definition.set_name(name);
    definition.set_expression(text);
    definition.set_is_macro(true);
  }

  void read_grid(v1::Launch& launch) {
    const std::vector<const Field*> sizes = kernel_["ProblemSize"].items();
    if (sizes.empty() || sizes.size() > 3) kernel_["ProblemSize"].refuse("needs 1 to 3 sizes");
    lists_["ProblemSize"] = kernel_["ProblemSize"].value();
    for (size_t i = 0; i < kDimensions.size(); ++i) {
      const std::string letter = boost::to_lower_copy(std::string(kDimensions[i]));
      const std::string block = "block_size_" + letter;
      define(block, i == 0 ? "256" : "1");
      const Field& divisors = kernel_[std::string("GridDiv") + kDimensions[i]];
      Words factors;
      for (const Field* divisor : divisors.items()) factors.push_back(expression(*divisor));
      if (factors.empty()) factors.push_back(block);
      const std::string grid =
          fmt::format("ceil_div({}, ({}))", i < sizes.size() ? expression(*sizes[i]) : "1",
                      fmt::join(factors, ") * ("));
      loader_.remember(grid, (divisors ? divisors : kernel_["ProblemSize"]).place);
      define("grid_size_" + letter, grid);
      launch.add_global(fmt::format("grid_size_{} * {}", letter, block));
      launch.add_local(block);
      const std::string local = kernel_["LocalSize"][kDimensions[i]].expression();
      if (!local.empty() && local != block && (local != "1" || lists_.contains(block))) {
        ignore("LocalSize (with a ProblemSize, block_size_x, _y and _z give it)");
      }
    }
    define("kernel_tuner", "1");
  }

  // In a Size, a parameter's name stands for the list of its values.
  std::string buffer_size(const Field& field) {
    const std::string text = field.expression();
    try {
      Frame frame;
      const Expression size = Compiler().compile(text, [&](const std::string& name) {
        if (lists_.contains(name)) return Expression::constant(lists_.at(name));
        Words names;
        for (const auto& entry : lists_) names.push_back(entry.first);
        throw BadInput(
            fmt::format("unknown name '{:.80}'; {}", name, suggest_spelling(name, names)));
      });
      return std::to_string(size.evaluate(frame).integer());
    } catch (const BadInput& error) {
      field.refuse(fmt::format("is wrong: {}", error.what()));
    }
  }

  void read_fill(const Field& field, v1::Fill& fill) {
    const Field& type = field["FillType"];
    const Field& value = field["FillValue"];
    enum : uint8_t { kConstant, kRandom, kGenerator, kBinaryRaw };
    switch (
        type ? type.one_of({"Constant", "Random", "Generator", "BinaryRaw", "Script", "BinaryHDF"})
             : size_t{kConstant}) {
      case kConstant:
        fill.set_expression(expression(field.need("FillValue")));
        break;
      case kRandom:
        if (for_kernel_tuner_) ignore("Random's normal distribution (it is uniform in [-1, 1))");
        fill.mutable_random()->set_low(for_kernel_tuner_ ? "-1" : "0");
        fill.mutable_random()->set_high(value && !for_kernel_tuner_ ? expression(value) : "1");
        if (const Field& seed = field["RandomSeed"]) {
          if (seed.scalar.if_integer() == nullptr) seed.refuse("must be a whole number");
          fill.mutable_random()->set_seed(seed.scalar.integer());
        }
        break;
      case kGenerator:
        fill.set_expression(expression(field.need("DataSource")));
        break;
      case kBinaryRaw:
        loader_.fill_from_file(field.need("DataSource").text(), field["DataSource"].place, fill);
        break;
      default:
        loader_.cannot_run(
            fmt::format("{}: FillType {} is not supported; save the data as raw "
                        "bytes and use BinaryRaw",
                        type.place, type.text()));
    }
  }

  void read_argument(const Field& field, v1::Launch& launch) {
    sort_keys(field,
              {"Name", "Type", "Size", "TypeSize", "FillType", "FillValue", "DataSource",
               "RandomSeed", "AccessType", "MemoryType", "Output"},
              {"MemType"});
    Argument argument;
    argument.set_name(loader_.remember(
        field["Name"] ? field["Name"].text() : fmt::format("argument_{}", spec_.arguments_size()),
        field.place));
    argument.set_type(opencl_type(field.need("Type")));
    enum : uint8_t { kScalar, kVector, kLocal, kSymbol };
    const size_t kind = field.need("MemoryType").one_of({"Scalar", "Vector", "Local", "Symbol"});
    if (kind == kSymbol || (kind == kScalar && !field["FillValue"] && field["DataSource"])) {
      loader_.cannot_run(fmt::format("{}: argument '{}' is a symbol or a scalar with no FillValue",
                                     field.place, argument.name()));
      return;
    }
    if (kind == kScalar) {
      argument.mutable_fill()->set_expression(expression(field.need("FillValue")));
    } else {
      argument.set_kind(kind == kLocal ? Argument::LOCAL : Argument::BUFFER);
      std::string size =
          kind == kLocal ? expression(field.need("Size")) : buffer_size(field.need("Size"));
      if (argument.type() == "bytes") {
        size = fmt::format("({}) * {}", size, buffer_size(field.need("TypeSize")));
      }
      argument.add_size(size);
    }
    if (kind == kVector) {
      const Field& access = field["AccessType"];
      argument.set_access(access ? static_cast<Argument::Access>(
                                       access.one_of({"ReadOnly", "WriteOnly", "ReadWrite"}))
                                 : Argument::IN_OUT);
      if (field["Output"].scalar.truth() && argument.access() == Argument::IN) {
        argument.set_access(Argument::IN_OUT);
      }
      if (field["FillType"] || field["FillValue"]) read_fill(field, *argument.mutable_fill());
      if (argument.fill().random().low() == "-1" && argument.type().starts_with('u')) {
        argument.mutable_fill()->mutable_random()->set_low("0");
      }
    }
    launch.add_arguments(argument.name());
    *spec_.add_arguments() = std::move(argument);
  }

  void read_reference(const Field& field) {
    sort_keys(field, {"Name", "TargetName", "FillType", "FillValue", "DataSource", "RandomSeed",
                      "ValidationMethod", "ValidationThreshold"});
    Words names;
    for (const Argument& argument : spec_.arguments()) names.push_back(argument.name());
    const Field& target = field.need("TargetName");
    const auto exact = std::ranges::find(names, target.text());
    Argument& argument = *spec_.mutable_arguments(
        static_cast<int>(exact != names.end() ? exact - names.begin() : target.one_of(names)));
    if (argument.access() == Argument::IN) argument.set_access(Argument::IN_OUT);
    read_fill(field, *argument.mutable_expected());
    const Field& method = field["ValidationMethod"];
    if (!method && !field["ValidationThreshold"]) return;
    const std::string threshold =
        field["ValidationThreshold"] ? expression(field["ValidationThreshold"]) : "1e-4";
    const size_t index = method ? method.one_of({"SideBySideComparison", "AbsoluteDifference",
                                                 "SideBySideRelativeComparison"})
                                : 0;
    v1::Tolerance& tolerance = *argument.mutable_tolerance();
    // KTT's relative comparison lets any difference of up to 1e-4 pass.
    tolerance.set_absolute(index == 2 ? "1e-4" : threshold);
    tolerance.set_relative(index == 2 ? threshold : "0");
    if (index == 1) tolerance.set_total(threshold);
  }

  const Field& root_;
  const Field& kernel_;
  bool for_kernel_tuner_;
  Loader& loader_;
  v1::Spec& spec_;
  v1::Variant& variant_;
  // Each parameter's values, and the ProblemSize.
  Settings lists_;
  Words ignored_;
};

}  // namespace

void read_t1(const std::string& json, Loader& loader) {
  const Field root = Field::from_json(json, loader.name());
  Reader(root, loader).read();
}

}  // namespace shortlist::kernels
