// Reads the TOML format of docs/specs.md.

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/predicate.hpp>

#include "kernels/base/backend.h"
#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/base/records.h"
#include "kernels/expression/expression.h"
#include "kernels/spec/loading/field.h"
#include "kernels/spec/loading/load.h"
#include "kernels/spec/loading/loader.h"
#include "kernels/spec/loops.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;
template <typename Record>
using Records = google::protobuf::RepeatedPtrField<Record>;

constexpr int kFormat = 1;

std::vector<std::string> with_variant_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"source", "conditions", "groups", "parameters", "let", "define",
                           "arguments", "launch", "hints"});
  return keys;
}

bool uses_names(const std::string& expression) {
  bool uses = false;
  Compiler().compile(expression, [&](const std::string& name) {
    uses = true;
    return Expression::absent(name);
  });
  return uses;
}

const std::string& first_kernel(const Records<v1::Launch>& launches) {
  const v1::Launch& first = launches.empty() ? v1::Launch::default_instance() : launches[0];
  return first.has_loop() ? first_kernel(first.loop().launches()) : first.kernel();
}

bool has_cuda_source(const Field& section) {
  const auto is_cuda = [](const Field* file) {
    return boost::iends_with(file->text(), ".cu") || boost::iends_with(file->text(), ".cuh");
  };
  return std::ranges::any_of(section["source"].items(), is_cuda) ||
         std::ranges::any_of(section["variant"].entries(), has_cuda_source);
}

v1::Backend backend_of(const Field& root) {
  if (!root["backend"]) return has_cuda_source(root) ? v1::CUDA : v1::OPENCL;
  try {
    return parse_backend(root["backend"].text());
  } catch (const BadInput& error) {
    root["backend"].refuse(fmt::format("is wrong: {}", error.what()));
  }
}

class Reader {
 public:
  explicit Reader(Loader& loader) : loader_(loader), spec_(loader.spec()) {}

  void read(const Field& root, std::string_view source) {
    if (const Field& format = root["format"]; format && format.value() != Value(kFormat)) {
      if (!format.value().is_number()) format.refuse("must be a number, without quotes");
      format.refuse(fmt::format("is {:.20}, and this version of Shortlist reads format {}",
                                format.value().repr(), kFormat));
    }
    root.allow(with_variant_keys({"format", "name", "description", "include", "options", "problem",
                                  "require", "all_configs_correct", "tested_drivers", "reference",
                                  "setup", "check", "variant", "backend"}));
    loader_.set_backend(backend_of(root));
    for (const Field* folder : root["include"].items()) loader_.add_include_folder(folder->text());
    for (const Field* option : root["options"].items()) spec_.add_build_options(word(*option));
    if (root["description"]) spec_.set_description(root["description"].text());
    spec_.set_all_configs_correct(root["all_configs_correct"].flag());
    for (const Field* driver : root["tested_drivers"].items()) {
      if (driver->text().empty()) driver->refuse("has an empty entry, which every driver matches");
      spec_.add_tested_drivers(driver->text());
    }
    spec_.set_source(loader_.source_text(source));
    append_sources(root["source"], *spec_.mutable_source());
    for (const Field& key : root["problem"].entries()) read_problem_key(key);
    for (const Field* entry : root["require"].items()) {
      entry->allow({"condition", "message"});
      v1::Requirement& requirement = *spec_.add_requirements();
      requirement.set_condition(expression(entry->need("condition")));
      if ((*entry)["message"]) requirement.set_message((*entry)["message"].text());
    }
    read_definitions(root, *spec_.mutable_definitions());
    read_arguments(root["arguments"], *spec_.mutable_arguments());
    read_variants(root);
    if (const Field& table = root["reference"]) read_kernels(table, *spec_.mutable_reference());
    if (const Field& table = root["setup"]) read_kernels(table, *spec_.mutable_setup());
    if (const Field& table = root["check"]) read_kernels(table, *spec_.mutable_check());

    const v1::Variant& first = spec_.variants(0);
    if (first.launches().empty()) root.refuse("needs a [[launch]]");
    const std::string& kernel = first_kernel(first.launches());
    spec_.set_name(root["name"] ? root["name"].text() : kernel.substr(0, kernel.find('<')));
    if (spec_.source().empty() && first.source().empty()) {
      loader_.cannot_run(loader_.name() + " has no `source`");
    }
  }

 private:
  std::string expression(const Field& field) {
    return field ? loader_.remember(field.expression(), field.place) : "";
  }
  std::string word(const Field& field) { return loader_.remember(field.text(), field.place); }

  // A blank entry named by the field's key: in the place of the one that has it, or at the end.
  template <typename Record>
  Record& put(Records<Record>& records, const Field& field) {
    const auto found = std::ranges::find(records, field.key, &Record::name);
    Record& record = found != records.end() ? *found : *records.Add();
    record.Clear();
    record.set_name(loader_.remember(field.key, field.place));
    return record;
  }

  void append_sources(const Field& files, std::string& source) {
    for (const Field* file : files.items()) {
      if (!source.empty() && !source.ends_with('\n')) source += '\n';
      source += loader_.source_file(file->text(), file->place);
    }
  }

  void read_problem_key(const Field& field) {
    v1::ProblemKey& key = put(*spec_.mutable_problem(), field);
    if (field.kind == Field::Kind::kList) {
      if (field.children.empty()) field.refuse("needs at least one value");
      for (const Field& choice : field.children) {
        if (choice.kind != Field::Kind::kValue) choice.refuse("must be a list of plain values");
        *key.add_choices() = to_proto(choice.value());
      }
    } else if (field.kind == Field::Kind::kTable) {
      field.allow({"default", "min", "max", "pad"});
      key.set_default_value(expression(field.need("default")));
      key.set_minimum(expression(field["min"]));
      key.set_maximum(expression(field["max"]));
      key.set_is_padded(field["pad"].flag());
    } else {
      key.set_default_value(expression(field));
    }
  }

  void read_parameter(const Field& field, v1::Variant& variant) {
    v1::Parameter& parameter = put(*variant.mutable_parameters(), field);
    const bool is_table = field.kind == Field::Kind::kTable;
    if (is_table) field.allow({"values", "default"});
    const Field& values = is_table ? field.need("values") : field;
    const Value written = values.value();
    try {
      if (values.is_text() && uses_names(values.text())) {
        parameter.set_values_expression(expression(values));
      } else {
        set_values(values.is_text() ? evaluate_constant(values.text()) : written, parameter);
      }
    } catch (const BadInput& error) {
      field.refuse(fmt::format("is wrong: {}", error.what()));
    }
    const bool is_computed = !parameter.values_expression().empty();
    if (!is_computed && parameter.values().empty()) field.refuse("has no values");
    const Field& given = field["default"];
    // Beside a list of words, text is one of those words.
    if (is_computed ||
        (given.is_text() && std::ranges::none_of(parameter.values(), &v1::Value::has_text))) {
      parameter.set_default_expression(expression(given));
    } else {
      read_default(field, parameter);
    }
  }

  static void read_default(const Field& field, v1::Parameter& parameter) {
    const Value preferred =
        field["default"] ? field["default"].value() : from_proto(parameter.values(0));
    const auto found = std::ranges::find_if(
        parameter.values(), [&](const v1::Value& value) { return from_proto(value) == preferred; });
    if (found == parameter.values().end()) {
      field.refuse(
          fmt::format("has the default {:.80}, which is not among its values", preferred.repr()));
    }
    *parameter.mutable_default_value() = *found;
  }

  void read_definitions(const Field& section, Records<v1::Definition>& definitions) {
    for (const bool is_macro : {false, true}) {
      for (const Field& field : section[is_macro ? "define" : "let"].entries()) {
        if (is_macro && section["let"][field.key]) field.refuse("is in both [let] and [define]");
        v1::Definition& definition = put(definitions, field);
        definition.set_expression(expression(field));
        definition.set_is_macro(is_macro);
      }
    }
  }

  // False if the table has none of a fill's keys.
  bool read_fill(const Field& table, v1::Fill& fill) {
    const auto count =
        std::ranges::count_if(std::array{"value", "random", "file", "hex", "copy_of"},
                              [&](auto key) { return !!table[key]; });
    if (count > 1) table.refuse("may have only one of value, random, file, hex and copy_of");
    if (const Field& other = table["copy_of"]) fill.set_copy_of(word(other));
    if (const Field& then = table["then"]) {
      fill.set_transform(static_cast<v1::Fill::Transform>(
          v1::Fill::SORT + then.one_of({"sort", "shuffle", "prefix_sum"})));
    }
    if (const Field& value = table["value"]) fill.set_expression(expression(value));
    if (const Field& file = table["file"]) loader_.fill_from_file(file.text(), file.place, fill);
    if (const Field& random = table["random"]) {
      if (random.items().size() != 2) random.refuse("must be [low, high]");
      fill.mutable_random()->set_low(expression(*random.items()[0]));
      fill.mutable_random()->set_high(expression(*random.items()[1]));
    }
    if (const Field& hex = table["hex"]) {
      std::string digits = hex.text();
      std::erase(digits, ' ');
      try {
        fill.set_raw(boost::algorithm::unhex(digits));
      } catch (const boost::algorithm::hex_decode_error&) {
        hex.refuse("must be pairs of hexadecimal digits");
      }
    }
    return count > 0 || table["then"];
  }

  static void read_sampler(const Field& field, v1::Sampler& sampler) {
    field.allow({"addressing", "filter", "normalized"});
    if (const Field& addressing = field["addressing"]) {
      sampler.set_addressing(static_cast<v1::Sampler::Addressing>(
          addressing.one_of({"clamp_to_edge", "clamp", "repeat", "mirrored_repeat", "none"})));
    }
    sampler.set_linear(field["filter"] && field["filter"].one_of({"nearest", "linear"}) == 1);
    sampler.set_normalized(field["normalized"].flag());
  }

  void read_argument(const Field& field, Argument& argument) {
    field.allow({"type", "size", "local", "image", "sampler", "access", "value", "random", "file",
                 "hex", "copy_of", "then", "expected", "tolerance", "compare", "when", "symbol"});
    for (const auto& [key, kind] :
         {std::pair("size", Argument::BUFFER), std::pair("local", Argument::LOCAL),
          std::pair("image", Argument::IMAGE), std::pair("sampler", Argument::SAMPLER)}) {
      if (!field[key]) continue;
      if (argument.kind() != Argument::SCALAR) {
        field.refuse("may have only one of size, local, image and sampler");
      }
      argument.set_kind(kind);
      if (kind == Argument::SAMPLER) {
        read_sampler(field[key], *argument.mutable_sampler());
        continue;
      }
      for (const Field* size : field[key].items()) argument.add_size(expression(*size));
    }
    if (argument.kind() != Argument::SAMPLER) argument.set_type(word(field.need("type")));
    if (const Field& access = field["access"]) {
      argument.set_access(
          static_cast<Argument::Access>(access.one_of({"in", "out", "in_out", "scratch"})));
    }
    argument.set_when(expression(field["when"]));
    if (field["symbol"]) argument.set_symbol(word(field["symbol"]));
    argument.set_compare(expression(field["compare"]));
    if (v1::Fill fill; read_fill(field, fill)) *argument.mutable_fill() = std::move(fill);
    if (const Field& expected = field["expected"]) {
      expected.allow({"value", "random", "file", "hex", "copy_of", "then"});
      if (!read_fill(expected, *argument.mutable_expected())) expected.refuse("is empty");
    }
    if (const Field& tolerance = field["tolerance"]) {
      tolerance.allow({"absolute", "relative", "total"});
      argument.mutable_tolerance()->set_absolute(expression(tolerance["absolute"]));
      argument.mutable_tolerance()->set_relative(expression(tolerance["relative"]));
      argument.mutable_tolerance()->set_total(expression(tolerance["total"]));
    }
  }

  void read_arguments(const Field& table, Records<Argument>& arguments) {
    for (const Field& field : table.entries()) read_argument(field, put(arguments, field));
  }

  void read_launches(const Field& list, Records<v1::Launch>& launches) {
    if (list) launches.Clear();
    for (const Field* item : list.items()) {
      const Field& field = *item;
      const bool has_body = field["for"] && field["launch"];
      if (has_body) {
        field.allow({"for", "swap", "launch", "when"});
      } else {
        field.allow({"kernel", "global", "local", "grid", "block", "shared", "cluster",
                     "cooperative", "arguments", "when", "for", "swap", "launch"});
      }
      for (const char* key : {"swap", "launch"}) {
        if (field[key] && !field["for"])
          field[key].refuse("belongs to a loop, so it needs a `for` beside it");
      }
      v1::Launch& launch = *launches.Add();
      if (!field["for"]) {
        read_launch(field, launch);
      } else if (has_body) {
        launch.set_when(expression(field["when"]));
        read_launches(field["launch"], *read_loops(field, launch).mutable_launches());
      } else {
        read_launch(field, *read_loops(field, launch).add_launches());
      }
    }
  }

  void read_launch(const Field& field, v1::Launch& launch) {
    launch.set_kernel(word(field.need("kernel")));
    read_sizes(field, launch);
    launch.set_shared_bytes(expression(field["shared"]));
    for (const Field* size : field["cluster"].items()) launch.add_cluster(expression(*size));
    launch.set_cooperative(field["cooperative"].flag());
    for (const Field* name : field["arguments"].items()) launch.add_arguments(word(*name));
    launch.set_when(expression(field["when"]));
  }

  void read_sizes(const Field& field, v1::Launch& launch) {
    if (field["local"] && field["block"]) field.refuse("may have only one of local and block");
    if (field["global"] && field["grid"]) field.refuse("may have only one of global and grid");
    for (const Field* size : field[field["block"] ? "block" : "local"].items()) {
      launch.add_local(expression(*size));
    }
    if (!field["grid"]) {
      if (!field["global"] && spec_.backend() == v1::CUDA) field.need("grid");
      for (const Field* size : field.need("global").items()) launch.add_global(expression(*size));
      return;
    }
    if (launch.local().empty()) field.need("block");
    // As in a dim3, a dimension that only one of the two has is 1 in the other.
    const auto grid = field["grid"].items();
    while (launch.local_size() < std::ssize(grid)) launch.add_local("1");
    for (int i = 0; i < launch.local_size(); ++i) {
      const bool has_blocks = i < std::ssize(grid);
      launch.add_global(loader_.remember(
          fmt::format("({}) * ({})", has_blocks ? expression(*grid[i]) : "1", launch.local(i)),
          field["grid"].place));
    }
  }

  // Makes one loop for each counter, and returns the innermost.
  v1::Loop& read_loops(const Field& field, v1::Launch& launch) {
    const Field& counters = field["for"];
    if (counters.kind != Field::Kind::kTable || counters.children.empty() ||
        counters.children.size() > kMaxLoopDepth) {
      counters.refuse(
          fmt::format("must be a table of 1 to {} counters and their values, such as "
                      "{{ step = \"range(10)\" }}",
                      kMaxLoopDepth));
    }
    v1::Loop* loop = launch.mutable_loop();
    for (const Field& counter : counters.children) {
      if (&counter != counters.children.data()) loop = loop->add_launches()->mutable_loop();
      loop->set_counter(loader_.remember(counter.key, counter.place));
      loop->set_values(expression(counter));
    }
    const Field& swap = field["swap"];
    const bool is_one_pair = swap && (swap.children.empty() || swap.children[0].is_text());
    for (const Field* pair : is_one_pair ? std::vector{&swap} : swap.items()) {
      if (pair->items().size() != 2)
        pair->refuse("must be two buffers' names, or a list of such pairs");
      v1::Loop::Pair& record = *loop->add_swaps();
      record.set_first(word(*pair->items()[0]));
      record.set_second(word(*pair->items()[1]));
    }
    return *loop;
  }

  void read_hints(const Field& table, v1::Hints& hints) {
    const google::protobuf::Descriptor& descriptor = *v1::Hints::descriptor();
    std::vector<std::string> names;
    names.reserve(descriptor.field_count());
    for (int i = 0; i < descriptor.field_count(); ++i) {
      names.emplace_back(descriptor.field(i)->name());
    }
    table.allow(names);
    for (const Field& field : table.entries()) {
      v1::Hints::GetReflection()->SetString(&hints, descriptor.FindFieldByName(field.key),
                                            expression(field));
    }
  }

  // What the top level and a variant both keep in a v1::Variant.
  void read_section(const Field& section, v1::Variant& variant) {
    for (const Field& field : section["parameters"].entries()) read_parameter(field, variant);
    for (const Field* text : section["conditions"].items()) {
      variant.add_conditions(expression(*text));
    }
    for (const Field* names : section["groups"].items()) {
      v1::ParameterGroup& group = *variant.add_groups();
      for (const Field* name : names->items()) group.add_names(word(*name));
    }
    read_launches(section["launch"], *variant.mutable_launches());
    if (section["hints"]) read_hints(section["hints"], *variant.mutable_hints());
  }

  void read_variants(const Field& root) {
    v1::Variant base;
    read_section(root, base);
    std::vector<std::string> names;
    for (const Field& section : root["variant"].entries()) {
      section.allow(with_variant_keys({"extends"}));
      const Field& extends = section["extends"];
      v1::Variant variant =
          extends ? spec_.variants(static_cast<int>(extends.one_of(names))) : base;
      variant.set_name(loader_.remember(section.key, section.place));
      append_sources(section["source"], *variant.mutable_source());
      read_section(section, variant);
      read_definitions(section, *variant.mutable_definitions());
      read_arguments(section["arguments"], *variant.mutable_arguments());
      names.push_back(section.key);
      *spec_.add_variants() = std::move(variant);
    }
    if (names.empty()) *spec_.add_variants() = std::move(base);
  }

  // The reference, the set-up or the check.
  template <typename Part>
  void read_kernels(const Field& section, Part& part) {
    section.allow({"source", "arguments", "launch"});
    append_sources(section["source"], *part.mutable_source());
    read_arguments(section["arguments"], *part.mutable_arguments());
    read_launches(section.need("launch"), *part.mutable_launches());
  }

  Loader& loader_;
  v1::Spec& spec_;
};

}  // namespace

void read_native(const std::string& toml, std::string_view source, Loader& loader) {
  Reader(loader).read(Field::from_toml(toml, loader.name()), source);
  complete_launches(loader.spec());
}

}  // namespace shortlist::kernels
