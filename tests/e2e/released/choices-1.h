/* Tuned choices, written by `shortlist export --format header`. C99 or C++. */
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

static const unsigned shortlist_saved_array_0[] = {
  2, 5, 6, 7, 8
};

static const unsigned shortlist_saved_array_1[] = {
  0, 1, 2, 3, 4, 9
};

static const shortlist_saved_argument shortlist_saved_array_2[] = {
  {"y", "float", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_IN_OUT, 64u, NULL, {0u, 0u}, {0, 0, 0}},
  {"copies", "int", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_OUT, 16u, NULL, {0u, 0u}, {0, 0, 0}},
  {"staged", "float", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_SCRATCH, 64u, NULL, {0u, 0u}, {0, 0, 0}},
  {"table", "int", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_IN_OUT, 16u, NULL, {0u, 0u}, {0, 0, 0}},
  {"bias", "int", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_IN_OUT, 4u, NULL, {0u, 0u}, {0, 0, 0}},
  {"picture", "float4", SHORTLIST_SAVED_IMAGE, SHORTLIST_SAVED_IN, 256u, NULL, {16u, 1u}, {0, 0, 0}},
  {"edge", "", SHORTLIST_SAVED_SAMPLER, SHORTLIST_SAVED_IN, 0u, NULL, {0u, 0u}, {0, 0x1132, 0x1141}},
  {"tile", "float", SHORTLIST_SAVED_LOCAL, SHORTLIST_SAVED_IN, 16u, NULL, {0u, 0u}, {0, 0, 0}},
  {"by", "bytes", SHORTLIST_SAVED_SCALAR, SHORTLIST_SAVED_IN, 8u, "\000\000\000@\003\000\000\000", {0u, 0u}, {0, 0, 0}},
  {"gain", "float", SHORTLIST_SAVED_SCALAR, SHORTLIST_SAVED_IN, 4u, "\000\000\300\?", {0u, 0u}, {0, 0, 0}}
};

static const shortlist_saved_launch shortlist_saved_array_3[] = {
  {"stage", 3, {16u, 1u, 1u}, {4u, 1u, 1u}, 5, shortlist_saved_array_0},
  {"finish", 1, {16u, 1u, 1u}, {0u, 0u, 0u}, 6, shortlist_saved_array_1}
};

static const unsigned shortlist_saved_array_4[] = {
  0, 1
};

static const shortlist_saved_argument shortlist_saved_array_5[] = {
  {"out", "int", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_OUT, 64u, NULL, {0u, 0u}, {0, 0, 0}},
  {"start", "int", SHORTLIST_SAVED_SCALAR, SHORTLIST_SAVED_IN, 4u, "\005\000\000\000", {0u, 0u}, {0, 0, 0}}
};

static const shortlist_saved_launch shortlist_saved_array_6[] = {
  {"fill", 1, {16u, 1u, 1u}, {4u, 1u, 1u}, 2, shortlist_saved_array_4}
};

static const unsigned shortlist_saved_array_7[] = {
  0, 1, 2
};

static const shortlist_saved_argument shortlist_saved_array_8[] = {
  {"out", "float", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_OUT, 1024u, NULL, {0u, 0u}, {0, 0, 0}},
  {"rounds", "int", SHORTLIST_SAVED_BUFFER, SHORTLIST_SAVED_IN, 24u, NULL, {0u, 0u}, {0, 0, 0}},
  {"mode", "int", SHORTLIST_SAVED_SCALAR, SHORTLIST_SAVED_IN, 4u, "\003\000\000\000", {0u, 0u}, {0, 0, 0}}
};

static const shortlist_saved_launch shortlist_saved_array_9[] = {
  {"spin", 1, {256u, 1u, 1u}, {32u, 1u, 1u}, 3, shortlist_saved_array_7}
};

#define SHORTLIST_SAVED_COUNT 3

/* It ends with an entry whose kernel is NULL. */
static const shortlist_saved_choice shortlist_saved_choices[] = {
  {"every_key", "Example CPU", "ld=16,n=16,precision=f32",
   "GROUP=4,ROWS=1,SPARE=0", 0.00248,
   "-cl-mad-enable -w -DGROUP=4 -DROWS=1 -DSPARE=0 -DREAL=float -DFACTOR=2 -DIS_EXACT=1",
   0, NULL, 10, shortlist_saved_array_2, 2, shortlist_saved_array_3},
  {"fill", "Example CPU", "n=16",
   "GROUP=4,variant=once", 0.000335,
   "-DGROUP=4 -DSTEP=2",
   0, NULL, 2, shortlist_saved_array_5, 1, shortlist_saved_array_6},
  {"spin", "Example CPU", "n=256",
   "GROUP=32,MODE=3", 0.000736,
   "-DGROUP=32 -DMODE=3",
   0, NULL, 3, shortlist_saved_array_8, 1, shortlist_saved_array_9},
  {NULL, NULL, NULL, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL}
};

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
