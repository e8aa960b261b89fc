// A T1 spec's arguments, and what its outputs must hold.

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "kernels/base/did_you_mean.h"
#include "kernels/base/error.h"
#include "kernels/expression/element_type.h"
#include "kernels/expression/expression.h"
#include "kernels/spec/loading/t1_reader.h"

namespace shortlist::kernels {
namespace {

using v1::Argument;

std::string opencl_type(const Field& field) {
  static const std::map<std::string, std::string> kNames{
      {"bool", "uchar"},    {"int8", "char"},    {"uint8", "uchar"},   {"int16", "short"},
      {"uint16", "ushort"}, {"int32", "int"},    {"uint32", "uint"},   {"int64", "long"},
      {"uint64", "ulong"},  {"custom", "bytes"}, {"float32", "float"}, {"float64", "double"}};
  std::string name = boost::to_lower_copy(field.text());
  if (kNames.contains(name)) return kNames.at(name);
  if (parse_type(name)) return name;
  T1Reader::Words known{"half", "float", "double"};
  for (const auto& entry : kNames) known.push_back(entry.first);
  field.refuse(fmt::format("cannot be '{:.80}'; {}", name, suggest_spelling(name, known)));
}

}  // namespace

void T1Reader::read_arguments() {
  for (const Field* argument : kernel_["Arguments"].items()) read_argument(*argument);
  read_shared_memory();
  for (const Field* reference : kernel_["ReferenceArguments"].items()) read_reference(*reference);
}

// In a Size, a parameter's name stands for the list of its values.
std::string T1Reader::buffer_size(const Field& field) {
  const std::string text = field.expression();
  try {
    Frame frame;
    const Expression size = Compiler().compile(text, [&](const std::string& name) {
      if (lists_.contains(name)) return Expression::constant(lists_.at(name));
      Words names;
      for (const auto& entry : lists_) names.push_back(entry.first);
      throw BadInput(fmt::format("unknown name '{:.80}'; {}", name, suggest_spelling(name, names)));
    });
    const Value count = size.evaluate(frame);
    // Kernel Tuner cuts off any fraction.
    const bool is_real = count.type() == Value::Type::kReal;
    return std::to_string((is_real ? Value(std::trunc(count.real())) : count).integer());
  } catch (const BadInput& error) {
    field.refuse(fmt::format("is wrong: {}", error.what()));
  }
}

// Returns the bytes in the file that it names, if any.
uint64_t T1Reader::read_fill(const Field& field, v1::Fill& fill) {
  const Field& type = field["FillType"];
  const Field& value = field["FillValue"];
  enum : uint8_t { kConstant, kRandom, kGenerator, kBinaryRaw };
  switch (type
              ? type.one_of({"Constant", "Random", "Generator", "BinaryRaw", "Script", "BinaryHDF"})
              : size_t{kConstant}) {
    case kConstant:
      fill.set_expression(expression(need(field, "FillValue")));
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
      fill.set_expression(expression(need(field, "DataSource")));
      break;
    case kBinaryRaw:
      return loader_.fill_from_file(need(field, "DataSource").text(), field["DataSource"].place,
                                    fill);
    default:
      loader_.cannot_run(
          fmt::format("{}: FillType {} is not supported; save the data as raw "
                      "bytes and use BinaryRaw",
                      type.place, type.text()));
  }
  return 0;
}

void T1Reader::read_buffer(const Field& field, Argument& argument) {
  argument.set_kind(Argument::BUFFER);
  const Field& access = field["AccessType"];
  argument.set_access(
      access ? static_cast<Argument::Access>(access.one_of({"ReadOnly", "WriteOnly", "ReadWrite"}))
             : Argument::IN_OUT);
  if (field["Output"].scalar.truth() && argument.access() == Argument::IN) {
    argument.set_access(Argument::IN_OUT);
  }
  const uint64_t file_bytes =
      field["FillType"] || field["FillValue"] ? read_fill(field, *argument.mutable_fill()) : 0;
  if (argument.fill().random().low() == "-1" && argument.type().starts_with('u')) {
    argument.mutable_fill()->mutable_random()->set_low("0");
  }
  std::string size = field["Size"] ? buffer_size(field["Size"]) : "";
  uint64_t element_bytes = parse_type(argument.type())->bytes();
  const bool is_custom = argument.type() == "bytes" && (field["TypeSize"] || file_bytes == 0);
  if (is_custom) element_bytes = std::stoull(buffer_size(need(field, "TypeSize")));
  if (file_bytes > 0) {
    // KTT takes the whole file, whatever the Size.
    if (element_bytes == 0 || file_bytes % element_bytes != 0) {
      field["DataSource"].refuse(
          fmt::format("has {} bytes, which is no whole number of elements "
                      "of {} bytes",
                      file_bytes, element_bytes));
    }
    const std::string in_file = std::to_string(file_bytes / element_bytes);
    if (!size.empty() && size != in_file) {
      ignore(fmt::format("the Size of {} (its file holds {})", argument.name(), in_file));
    }
    size = in_file;
  } else if (size.empty()) {
    // The file that would give it may be missing.
    if (spec_.cannot_run().empty() || !field["DataSource"]) need(field, "Size");
    size = "1";
  }
  argument.add_size(is_custom ? fmt::format("({}) * {}", size, element_bytes) : size);
}

void T1Reader::read_argument(const Field& field) {
  sort_keys(field, {"Name", "Type", "Size", "TypeSize", "FillType", "FillValue", "DataSource",
                    "RandomSeed", "AccessType", "MemoryType", "MemType", "Output"});
  Argument argument;
  argument.set_name(loader_.remember(
      field["Name"] ? field["Name"].text() : fmt::format("argument_{}", spec_.arguments_size()),
      field.place));
  argument.set_type(opencl_type(need(field, "Type")));
  enum : uint8_t { kScalar, kVector, kLocal, kSymbol };
  const size_t kind = need(field, "MemoryType").one_of({"Scalar", "Vector", "Local", "Symbol"});
  const bool is_scalar =
      kind == kScalar || (kind == kSymbol && !field["Size"] && !field["DataSource"]);
  if ((kind == kSymbol && !is_cuda()) ||
      (is_scalar && !field["FillValue"] && field["DataSource"])) {
    loader_.cannot_run(fmt::format(
        "{}: argument '{}' is a symbol, which only CUDA has, or a scalar with no FillValue",
        field.place, argument.name()));
    return;
  }
  if (is_scalar) {
    argument.mutable_fill()->set_expression(expression(need(field, "FillValue")));
  } else if (kind == kLocal) {
    std::string size = expression(need(field, "Size"));
    if (argument.type() == "bytes") {
      size = fmt::format("({}) * {}", size, buffer_size(need(field, "TypeSize")));
    }
    if (is_cuda()) {
      add_shared_bytes(fmt::format("({}) * {}", size, parse_type(argument.type())->bytes()));
      return;
    }
    argument.set_kind(Argument::LOCAL);
    argument.add_size(size);
  } else {
    read_buffer(field, argument);
  }
  if (kind == kSymbol) {
    argument.set_kind(Argument::BUFFER);
    argument.set_access(Argument::IN);
    if (is_scalar) argument.add_size("1");
    argument.set_symbol(need(field, "Name").text());
  } else {
    launch_.add_arguments(argument.name());
  }
  if (kind != kSymbol && is_cuda() && field["MemType"].scalar == Value("Constant")) {
    copy_to_symbol(field, argument);
  } else if (field["MemType"].scalar.truth()) {
    ignore("MemType");
  }
  *spec_.add_arguments() = std::move(argument);
}

// To an OpenCL kernel, KTT passes it as one more argument.
void T1Reader::read_shared_memory() {
  const Field& bytes = kernel_["SharedMemory"];
  if (!bytes.scalar.truth()) return;
  if (is_cuda()) return add_shared_bytes(expression(bytes));
  if (for_kernel_tuner_) return ignore("SharedMemory");
  Argument& argument = *spec_.add_arguments();
  argument.set_name(loader_.remember("SharedMemory", bytes.place));
  argument.set_kind(Argument::LOCAL);
  argument.set_type("bytes");
  argument.add_size(expression(bytes));
  launch_.add_arguments(argument.name());
}

void T1Reader::read_reference(const Field& field) {
  sort_keys(field, {"Name", "TargetName", "FillType", "FillValue", "DataSource", "RandomSeed",
                    "ValidationMethod", "ValidationThreshold"});
  Words names;
  for (const Argument& argument : spec_.arguments()) names.push_back(argument.name());
  const Field& target = need(field, "TargetName");
  const auto exact = std::ranges::find(names, target.text());
  Argument& argument = *spec_.mutable_arguments(
      static_cast<int>(exact != names.end() ? exact - names.begin() : target.one_of(names)));
  if (argument.access() == Argument::IN) argument.set_access(Argument::IN_OUT);
  read_fill(field, *argument.mutable_expected());
  const Field& method = field["ValidationMethod"];
  const bool has_default =
      !for_kernel_tuner_ && parse_type(argument.type())->kind == ElementType::Kind::kFloat;
  if (!method && !field["ValidationThreshold"] && !has_default) return;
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

}  // namespace shortlist::kernels
