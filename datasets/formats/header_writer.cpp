#include <fmt/format.h>

#include <array>
#include <map>

#include "datasets/formats/timing_files.h"
#include "kernels/base/records.h"

namespace shortlist::datasets {
namespace {

constexpr const char* kPrologue =
    R"(/* Tuned choices, written by `shortlist export --format header`. C99 or C++. */
#ifndef SHORTLIST_SAVED_CHOICES_H
#define SHORTLIST_SAVED_CHOICES_H

#include <stddef.h>
#include <string.h>

#define SHORTLIST_SAVED_FORMAT 1

typedef enum {
  SHORTLIST_SAVED_SCALAR,
  SHORTLIST_SAVED_BUFFER,
  SHORTLIST_SAVED_LOCAL,
  SHORTLIST_SAVED_IMAGE,
  SHORTLIST_SAVED_SAMPLER
} shortlist_saved_kind;

/* The app allocates a scratch buffer, but need not fill or read it. */
typedef enum {
  SHORTLIST_SAVED_IN,
  SHORTLIST_SAVED_OUT,
  SHORTLIST_SAVED_IN_OUT,
  SHORTLIST_SAVED_SCRATCH
} shortlist_saved_access;

typedef struct {
  const char* name;
  const char* type;
  shortlist_saved_kind kind;
  shortlist_saved_access access;
  /* Of a scalar's value, a buffer, an image or local memory. */
  unsigned long long size_bytes;
  /* A scalar, as clSetKernelArg takes it. Otherwise NULL. */
  const void* value;
  /* An image's width and height, in pixels. */
  size_t image_size[2];
  /* The normalized_coords, addressing_mode and filter_mode of clCreateSampler. */
  unsigned sampler[3];
} shortlist_saved_argument;

typedef struct {
  const char* kernel;
  unsigned dimensions;
  size_t global_size[3];
  /* All 0 if the driver chooses. */
  size_t local_size[3];
  /* Indexes into the choice's arguments, in the kernel's order. */
  unsigned argument_count;
  const unsigned* arguments;
} shortlist_saved_launch;

typedef struct {
  const char* kernel;
  const char* device;
  /* Sorted by name, as in "k=64,m=512". */
  const char* problem;
  const char* config;
  /* 0 if it was not measured. */
  double time_ms;
  const char* build_options;
  /* As clCreateProgramWithSource takes them. The count is 0 if the source was not exported. */
  unsigned source_count;
  const char** source;
  unsigned argument_count;
  const shortlist_saved_argument* arguments;
  /* They run in order. */
  unsigned launch_count;
  const shortlist_saved_launch* launches;
} shortlist_saved_choice;
)";

constexpr const char* kEpilogue = R"(
/* The last choice that matches, or NULL. A NULL device or problem matches any. */
static inline const shortlist_saved_choice* shortlist_saved_find(const char* kernel,
                                                                 const char* device,
                                                                 const char* problem) {
  const shortlist_saved_choice* found = NULL;
  const shortlist_saved_choice* choice;
  for (choice = shortlist_saved_choices; choice->kernel != NULL; ++choice) {
    if (strcmp(choice->kernel, kernel) == 0 &&
        (device == NULL || strcmp(choice->device, device) == 0) &&
        (problem == NULL || strcmp(choice->problem, problem) == 0)) {
      found = choice;
    }
  }
  return found;
}

#endif
)";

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
      "{{{}, {}, SHORTLIST_SAVED_{}, SHORTLIST_SAVED_{}, {}u, {}, {{{}u, {}u}}, {{{}}}}}",
      literal(argument.name()), literal(argument.type()), v1::Argument::Kind_Name(argument.kind()),
      v1::Argument::Access_Name(argument.access()),
      is_scalar ? argument.value().size() : argument.size_bytes(),
      is_scalar ? literal(argument.value()) : "NULL", argument.width(), argument.height(),
      sampler_row(argument));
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

// Writes the arrays that choices point to. Equal ones are written once.
class Arrays {
 public:
  explicit Arrays(std::ostream& out) : out_(out) {}

  // Returns the count and the pointer, as two initialisers.
  std::string add(std::string_view type, const std::vector<std::string>& rows,
                  std::string_view separator = ",\n  ") {
    if (rows.empty()) return "0, NULL";
    const auto [entry, is_new] =
        numbers_.try_emplace(fmt::to_string(fmt::join(rows, separator)), numbers_.size());
    const std::string name = fmt::format("shortlist_saved_array_{}", entry->second);
    if (is_new) out_ << fmt::format("\nstatic {} {}[] = {{\n  {}\n}};\n", type, name, entry->first);
    return fmt::format("{}, {}", rows.size(), name);
  }

 private:
  std::ostream& out_;
  std::map<std::string, size_t> numbers_;
};

std::string launch_row(const v1::PlanLaunch& launch, Arrays& arrays) {
  std::vector<std::string> indexes;
  for (const uint32_t index : launch.arguments()) indexes.push_back(std::to_string(index));
  return fmt::format("{{{}, {}, {}, {}, {}}}", literal(launch.kernel()), launch.global_size(),
                     sizes_row(launch.global()), sizes_row(launch.local()),
                     arrays.add("const unsigned", indexes, ", "));
}

std::string choice_row(const v1::Choice& choice, Arrays& arrays) {
  const v1::Plan& plan = choice.plan();
  std::vector<std::string> arguments;
  for (const auto& argument : plan.arguments()) arguments.push_back(argument_row(argument));
  std::vector<std::string> launches;
  for (const auto& launch : plan.launches()) launches.push_back(launch_row(launch, arrays));
  const std::array tables{arrays.add("const char*", source_rows(plan.program().source())),
                          arrays.add("const shortlist_saved_argument", arguments),
                          arrays.add("const shortlist_saved_launch", launches)};
  return fmt::format("  {{{}, {}, {},\n   {}, {},\n   {},\n   {}}},\n", literal(choice.kernel()),
                     literal(choice.device()), settings_literal(choice.problem()),
                     settings_literal(choice.config()), choice.time_ms(),
                     literal(plan.program().build_options()), fmt::join(tables, ", "));
}

}  // namespace

void write_header(std::ostream& out, std::span<const v1::Choice> choices) {
  out << kPrologue;
  Arrays arrays(out);
  std::string rows;
  for (const v1::Choice& choice : choices) rows += choice_row(choice, arrays);
  out << "\n#define SHORTLIST_SAVED_COUNT " << choices.size() << "\n\n"
      << "/* It ends with an entry whose kernel is NULL. */\n"
      << "static const shortlist_saved_choice shortlist_saved_choices[] = {\n"
      << rows << "  {NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL}\n};\n"
      << kEpilogue;
}

}  // namespace shortlist::datasets
