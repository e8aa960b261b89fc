/* Prints all that an exported header holds, by the names of format 1. */

#include <stdio.h>

#include "choices.h"

static void print_argument(const shortlist_saved_argument* argument) {
  const shortlist_saved_kind kind = argument->kind;
  const shortlist_saved_access access = argument->access;
  printf("argument %s %s kind=%d%d%d%d%d access=%d%d%d%d", argument->name, argument->type,
         kind == SHORTLIST_SAVED_SCALAR, kind == SHORTLIST_SAVED_BUFFER,
         kind == SHORTLIST_SAVED_LOCAL, kind == SHORTLIST_SAVED_IMAGE,
         kind == SHORTLIST_SAVED_SAMPLER, access == SHORTLIST_SAVED_IN,
         access == SHORTLIST_SAVED_OUT, access == SHORTLIST_SAVED_IN_OUT,
         access == SHORTLIST_SAVED_SCRATCH);
  printf(" bytes=%llu image=%zux%zu sampler=%x,%x,%x value=", argument->size_bytes,
         argument->image_size[0], argument->image_size[1], argument->sampler[0],
         argument->sampler[1], argument->sampler[2]);
  for (unsigned i = 0; argument->value != NULL && i < argument->size_bytes; ++i) {
    printf("%02x", ((const unsigned char*)argument->value)[i]);
  }
  puts("");
}

static void print_launch(const shortlist_saved_launch* launch) {
  printf("launch %s", launch->kernel);
  for (unsigned i = 0; i < launch->dimensions; ++i) {
    printf(" %zu/%zu", launch->global_size[i], launch->local_size[i]);
  }
  for (unsigned i = 0; i < launch->argument_count; ++i) printf(" %u", launch->arguments[i]);
  puts("");
}

int main(void) {
  if (SHORTLIST_SAVED_FORMAT < 1 || shortlist_saved_choices[SHORTLIST_SAVED_COUNT].kernel) return 1;
  for (int i = 0; i < SHORTLIST_SAVED_COUNT; ++i) {
    const shortlist_saved_choice* listed = &shortlist_saved_choices[i];
    const shortlist_saved_choice* choice =
        shortlist_saved_find(listed->kernel, listed->device, listed->problem);
    printf("choice %s on %s for %s: %s, %g ms, %s\n", choice->kernel, choice->device,
           choice->problem, choice->config, choice->time_ms, choice->build_options);
    for (unsigned j = 0; j < choice->source_count; ++j) fputs(choice->source[j], stdout);
    for (unsigned j = 0; j < choice->argument_count; ++j) print_argument(&choice->arguments[j]);
    for (unsigned j = 0; j < choice->launch_count; ++j) print_launch(&choice->launches[j]);
  }
  return 0;
}
