#include "datasets/formats/header/fixed_text.h"

namespace shortlist::datasets {
namespace {

constexpr std::string_view kPrologue =
    R"c(/* Tuned choices, written by `shortlist export --format header`. C99 or C++. */
#ifndef SHORTLIST_SAVED_CHOICES_H
#define SHORTLIST_SAVED_CHOICES_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* The format changes only if an app has to. The revision counts additions to it. */
#define SHORTLIST_SAVED_FORMAT 1
#define SHORTLIST_SAVED_REVISION 4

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
  /* What a buffer's address must be a multiple of, or 0 if that is not known. */
  unsigned alignment_bytes;
  /* CUDA: the variable that the buffer is copied to before the first launch, or NULL. */
  const char* symbol;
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

  /* These are for CUDA, where `kernel` has any template arguments. Otherwise they are 0. */
  unsigned grid[3];
  unsigned block[3];
  /* Of dynamic shared memory. */
  unsigned shared_bytes;
  /* In blocks. All 1 if there are no clusters. */
  unsigned cluster[3];
  int cooperative;
} shortlist_saved_launch;

typedef struct {
  const char* name;
  /* As the choice's problem spells it. */
  const char* value;
  /* A whole number, in which a near problem may differ. Otherwise it is an option. */
  int is_size;
} shortlist_saved_key;

typedef struct {
  const char* kernel;
  const char* device;
  /* Sorted by name, as in "k=64,m=512". */
  const char* problem;
  const char* config;
  /* 0 if it was not measured. */
  double time_ms;
  const char* build_options;
  /* The same as `program` where your own source and the build options would lack a macro.
     Otherwise the count is 0. */
  unsigned source_count;
  const char** source;
  unsigned argument_count;
  const shortlist_saved_argument* arguments;
  /* They run in order. */
  unsigned launch_count;
  const shortlist_saved_launch* launches;

  /* The source that was tuned, as clCreateProgramWithSource takes it, with its #includes written
     out. Build it with the build options. The count is 0 if the source was no longer stored. */
  unsigned program_count;
  const char** program;
  /* So many of those strings, at their start, define the macros that are not in the options. */
  unsigned preamble_count;
  /* shortlist_saved_hash() of the kernel's source files. */
  unsigned long long source_hash;
  /* The CL_DRIVER_VERSION that it was tuned with, or "" if that was no longer stored. */
  const char* driver;
  /* Reasons why its results may be wrong. Show them wherever it is used. */
  unsigned doubt_count;
  const char* const* doubts;
  /* A user named the config. */
  int pinned;
  /* A later trial speaks against it, so it should be tuned again. */
  int challenged;
  /* If not 0, it was chosen for the least time to compile it and launch it so often. */
  unsigned long long expected_launches;
  /* It may stand in for a problem that it was not verified on. */
  int may_run_unchecked;
  /* For shortlist_saved_nearest(). */
  unsigned key_count;
  const shortlist_saved_key* keys;
  int (*guard)(long long* sizes);

  /* These are for CUDA, whose macros are all in the preamble. The first is such as "sm_90". */
  const char* architecture;
  /* The words of the build options, for nvrtcCompileProgram. Add -arch, and the toolkit's -I. */
  unsigned option_count;
  const char* const* options;
  /* For nvrtcAddNameExpression: each kernel, and "&" before each symbol that is in a namespace. */
  unsigned name_count;
  const char* const* names;
  /* For nvrtcCreateProgram: what stands in for the host's headers, such as <stdint.h>. */
  unsigned header_count;
  const char* const* header_texts;
  const char* const* header_names;
} shortlist_saved_choice;

/* The guards' arithmetic is Python's, for numbers under the limit. All else is unknown. */
#define SHORTLIST_SAVED_LIMIT (1LL << 62)
#define SHORTLIST_SAVED_UNKNOWN SHORTLIST_SAVED_LIMIT

static inline long long shortlist_saved_apply(long long a, char operation, long long b) {
  long long result = SHORTLIST_SAVED_UNKNOWN;
  if (a == SHORTLIST_SAVED_UNKNOWN || b == SHORTLIST_SAVED_UNKNOWN) return result;
  if (operation == '+') result = a + b;
  if (operation == '-') result = a - b;
  if (operation == '*' && (b == 0 || llabs(a) <= SHORTLIST_SAVED_LIMIT / llabs(b))) result = a * b;
  if (operation == '/' && b != 0) result = a / b - (a % b != 0 && (a < 0) != (b < 0));
  if (operation == '%' && b != 0) result = (a % b + b) % b;
  if (operation == '&') result = a & b;
  if (operation == '|') result = a | b;
  if (operation == '^') result = a ^ b;
  if (operation == '=') result = a == b;
  if (operation == '<') result = a < b;
  if (operation == '>') result = a > b;
  return llabs(result) < SHORTLIST_SAVED_LIMIT ? result : SHORTLIST_SAVED_UNKNOWN;
}

static inline long long shortlist_saved_choose(long long test, long long yes, long long no) {
  return test == SHORTLIST_SAVED_UNKNOWN ? test : test != 0 ? yes : no;
}
)c";

constexpr std::string_view kEpilogue = R"c(
#ifdef CL_DEVICE_NAME
/* Writes the name that an OpenCL device has in the choices, and returns it. That is its board's on
   AMD's driver, and elsewhere CL_DEVICE_NAME without the spaces that some drivers put round it. */
static inline const char* shortlist_saved_device_name(cl_device_id device, char name[256]) {
  const cl_device_info amd_board_name = 0x4038;
  size_t end;
  name[0] = '\0';
  if (clGetDeviceInfo(device, amd_board_name, 256, name, NULL) == 0 && name[0] != '\0') return name;
  clGetDeviceInfo(device, CL_DEVICE_NAME, 256, name, NULL);
  for (end = strlen(name); end > 0 && name[end - 1] == ' '; --end) name[end - 1] = '\0';
  return name + strspn(name, " ");
}
#endif

/* The last choice of a list that matches, or NULL. A NULL device or problem matches any. One that
   was made for a number of launches is found only if no other matches. */
static inline const shortlist_saved_choice* shortlist_saved_find_in(
    const shortlist_saved_choice* choice, const char* kernel, const char* device,
    const char* problem) {
  const shortlist_saved_choice* found = NULL;
  for (; choice->kernel != NULL; ++choice) {
    if (strcmp(choice->kernel, kernel) == 0 &&
        (device == NULL || strcmp(choice->device, device) == 0) &&
        (problem == NULL || strcmp(choice->problem, problem) == 0)) {
      found = choice;
    }
  }
  return found;
}

/* The same among the OpenCL choices. */
static inline const shortlist_saved_choice* shortlist_saved_find(const char* kernel,
                                                                 const char* device,
                                                                 const char* problem) {
  return shortlist_saved_find_in(shortlist_saved_choices, kernel, device, problem);
}

/* The same among the CUDA choices. */
static inline const shortlist_saved_choice* shortlist_saved_find_cuda(const char* kernel,
                                                                      const char* device,
                                                                      const char* problem) {
  return shortlist_saved_find_in(shortlist_saved_cuda_choices, kernel, device, problem);
}

/* Reads a problem into the sizes that a guard takes. Returns 0 if the choice lacks one of its keys
   or has another value of an option. */
static inline int shortlist_saved_read_problem(const shortlist_saved_choice* choice,
                                               const char* text, long long* sizes) {
  unsigned i;
  for (i = 0; i < choice->key_count; ++i) sizes[i] = SHORTLIST_SAVED_UNKNOWN;
  while (*(text += strspn(text, " ")) != '\0') {
    size_t length = strcspn(text, "= ");
    const shortlist_saved_key* key = NULL;
    for (i = 0; i < choice->key_count; ++i) {
      key = &choice->keys[i];
      if (strlen(key->name) == length && strncmp(key->name, text, length) == 0) break;
    }
    text += length + strspn(text + length, " ");
    if (i == choice->key_count || *text != '=') return 0;
    if (sizes[i] != SHORTLIST_SAVED_UNKNOWN) return 0;
    text += 1 + strspn(text + 1, " ");
    if (key->is_size) {
      char* end;
      sizes[i] = strtoll(text, &end, 10);
      if (end == text) return 0;
      if (sizes[i] <= -SHORTLIST_SAVED_LIMIT || sizes[i] >= SHORTLIST_SAVED_LIMIT) return 0;
      text = end;
    } else {
      length = strlen(key->value);
      if (strncmp(key->value, text, length) != 0) return 0;
      sizes[i] = 0;
      text += length;
    }
    text += strspn(text, " ");
    if (*text != '\0' && *text++ != ',') return 0;
  }
  return 1;
}

/* The larger of two sizes over the smaller. 0 counts as a half. */
static inline double shortlist_saved_ratio(long long a, long long b) {
  const double x = a == 0 ? 1 : 2 * (double)llabs(a);
  const double y = b == 0 ? 1 : 2 * (double)llabs(b);
  return (a < 0) != (b < 0) ? x * y : x > y ? x / y : y / x;
}

/* The choice for a problem such as "m=500,n=64", or else the nearest that may stand in for it, or
   else NULL. Keys come in any order, and those left out take the spec's defaults. A NULL device or
   driver matches any. *is_exact tells whether the choice was made for this very problem.

   A stand-in has NOT been verified on this problem. It is given only if its spec promises that
   every valid config is right, the driver is the one that it was tuned with, and its config is
   valid here with the same options and macros. So its program, build options, kernels and local
   sizes hold. Its global sizes, grids, buffer sizes, scalars and time are still those of ITS OWN
   problem: work out yours as the spec does. */
static inline const shortlist_saved_choice* shortlist_saved_nearest_in(
    const shortlist_saved_choice* choice, const char* kernel, const char* device,
    const char* driver, const char* problem, int* is_exact) {
  const shortlist_saved_choice* found = NULL;
  double least = 0;
  *is_exact = 0;
  for (; choice->kernel != NULL; ++choice) {
    long long sizes[256]; /* The most keys that a spec may have. */
    double distance = 1;
    int is_same = 1;
    int may_stand_in = 0;
    unsigned i;
    if (strcmp(choice->kernel, kernel) != 0) continue;
    if (device != NULL && strcmp(choice->device, device) != 0) continue;
    if (!shortlist_saved_read_problem(choice, problem, sizes)) continue;
    if (choice->guard != NULL && choice->guard(sizes)) {
      may_stand_in =
          choice->may_run_unchecked && (driver == NULL || strcmp(choice->driver, driver) == 0);
    }
    for (i = 0; i < choice->key_count && sizes[i] != SHORTLIST_SAVED_UNKNOWN; ++i) {
      const long long own = choice->keys[i].is_size ? strtoll(choice->keys[i].value, NULL, 10) : 0;
      is_same = is_same && sizes[i] == own;
      distance *= shortlist_saved_ratio(sizes[i], own);
    }
    if (i < choice->key_count) continue;
    if (is_same || (may_stand_in && !*is_exact && (found == NULL || distance <= least))) {
      found = choice;
      least = distance;
      *is_exact = is_same;
    }
  }
  return found;
}

/* The same among the OpenCL choices. */
static inline const shortlist_saved_choice* shortlist_saved_nearest(const char* kernel,
                                                                    const char* device,
                                                                    const char* driver,
                                                                    const char* problem,
                                                                    int* is_exact) {
  return shortlist_saved_nearest_in(shortlist_saved_choices, kernel, device, driver, problem,
                                    is_exact);
}

/* The same among the CUDA choices. */
static inline const shortlist_saved_choice* shortlist_saved_nearest_cuda(
    const char* kernel, const char* device, const char* driver, const char* problem,
    int* is_exact) {
  return shortlist_saved_nearest_in(shortlist_saved_cuda_choices, kernel, device, driver, problem,
                                    is_exact);
}

/* Gives the text of the file that an #include names, or NULL if there is none. The text must stay
   valid until the call that asked for it returns. */
typedef const char* (*shortlist_saved_reader)(const char* name, void* context);

/* A file that is being hashed, and the one that included it. */
typedef struct shortlist_saved_file {
  const char* text;
  const struct shortlist_saved_file* parent;
} shortlist_saved_file;

static inline int shortlist_saved_ends_line(char letter) {
  return letter == '\0' || letter == '\n' || letter == '\r';
}

/* Past spliced line ends and, outside quotes, past blanks and comments too. */
static inline const char* shortlist_saved_skip(const char* at, int in_quotes) {
  for (;;) {
    if (at[0] == '\\' && (at[1] == '\n' || at[1] == '\r')) {
      at += at[1] == '\r' && at[2] == '\n' ? 3 : 2;
    } else if (!in_quotes && *at != '\0' && strchr(" \t\f\v", *at) != NULL) {
      ++at;
    } else if (!in_quotes && at[0] == '/' && at[1] == '*') {
      const char* end = strstr(at + 2, "*/");
      at = end != NULL ? end + 2 : at + strlen(at);
    } else if (!in_quotes && at[0] == '/' && at[1] == '/') {
      while (!shortlist_saved_ends_line(*at)) at = shortlist_saved_skip(at + 1, 1);
    } else {
      return at;
    }
  }
}

/* Adds a line's code to a hash, which is FNV-1a, and returns the line's end. */
static inline const char* shortlist_saved_hash_line(const char* at, unsigned long long* hash) {
  const unsigned long long prime = 0x100000001b3ULL;
  char quote = 0;
  int is_escaped = 0;
  while (!shortlist_saved_ends_line(*at)) {
    const char letter = *at++;
    const char* next;
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote && !is_escaped) {
      quote = 0;
    }
    is_escaped = quote != 0 && letter == '\\' && !is_escaped;
    next = shortlist_saved_skip(at, quote != 0);
    *hash = (*hash ^ (unsigned char)letter) * prime;
    if (shortlist_saved_ends_line(*next)) {
      *hash = (*hash ^ '\n') * prime;
    } else if (next != at) {
      *hash = (*hash ^ ' ') * prime;
    }
    at = next;
  }
  return at;
}

static inline void shortlist_saved_hash_file(const char* at, const shortlist_saved_file* parent,
                                             shortlist_saved_reader read_file, void* context,
                                             unsigned long long* hash) {
  shortlist_saved_file file;
  int is_once = 0;
  file.text = at;
  file.parent = parent;
  /* A header that leads back to itself adds nothing. */
  for (; parent != NULL; parent = parent->parent) {
    if (strcmp(parent->text, at) == 0) return;
  }
  if (strncmp(at, "\357\273\277", 3) == 0) at += 3;
  while (*(at = shortlist_saved_skip(at, 0)) != '\0') {
    const char* word = *at == '#' ? shortlist_saved_skip(at + 1, 0) : "";
    int counts = strncmp(word, "line", 4) != 0 && strncmp(word, "error", 5) != 0;
    unsigned long long ignored = 0;
    if (strncmp(word, "include", 7) == 0) {
      char name[4096]; /* The longest path that Linux opens. */
      const char* start = shortlist_saved_skip(word + 7, 0);
      const size_t length = *start == '"' || *start == '<' ? strcspn(start + 1, "\">\r\n") : 0;
      const char* text = NULL;
      if (read_file != NULL && length > 0 && length < sizeof name) {
        memcpy(name, start + 1, length);
        name[length] = '\0';
        text = read_file(name, context);
      }
      if (text != NULL) shortlist_saved_hash_file(text, &file, read_file, context, hash);
      counts = 0;
    } else if (!is_once && strncmp(word, "pragma", 6) == 0) {
      is_once = strncmp(shortlist_saved_skip(word + 6, 0), "once", 4) == 0;
      counts = !is_once;
    }
    at = shortlist_saved_hash_line(at, counts ? hash : &ignored);
    if (*at != '\0') ++at;
  }
  /* In the tuned source it became a guard, of which only the end counts. */
  if (is_once) shortlist_saved_hash_line("#endif", hash);
}

/* The hash of a kernel's source files, given as their texts in the spec's order, with the headers
   that they include. `read_file` may be NULL if there are none. Comments, indentation, blank lines
   and the kind of line end do not count. */
static inline unsigned long long shortlist_saved_hash(unsigned count, const char* const* texts,
                                                      shortlist_saved_reader read_file,
                                                      void* context) {
  unsigned long long hash = 0xcbf29ce484222325ULL;
  unsigned i;
  for (i = 0; i < count; ++i) shortlist_saved_hash_file(texts[i], NULL, read_file, context, &hash);
  return hash;
}

/* Whether the choice was made for other code than these files hold. */
static inline int shortlist_saved_is_stale(const shortlist_saved_choice* choice, unsigned count,
                                           const char* const* texts,
                                           shortlist_saved_reader read_file, void* context) {
  return choice->source_hash != shortlist_saved_hash(count, texts, read_file, context);
}

#endif
)c";

}  // namespace

std::string_view header_prologue() { return kPrologue; }
std::string_view header_epilogue() { return kEpilogue; }

}  // namespace shortlist::datasets
