/* Sums a vector with a tuned kernel, from C. Start shortlistd first. */

#include <shortlist/c.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCount = 10000 };

static void check(shortlist_status status) {
  if (status == SHORTLIST_OK) return;
  fprintf(stderr, "error: %s\n", shortlist_last_error());
  exit(1);
}

int main(void) {
  cl_platform_id platform = NULL;
  cl_device_id device = NULL;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

  static float numbers[kCount];
  for (int i = 0; i < kCount; ++i) numbers[i] = 2;
  float sum = 0;
  cl_mem buffers[] = {clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL),
                      clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof sum, NULL, NULL)};

  shortlist_client* client = NULL;
  shortlist_kernel* kernel = NULL;
  shortlist_plan* plan = NULL;
  shortlist_options options = SHORTLIST_OPTIONS_INIT;
  options.top_k = 3;
  check(shortlist_client_create(NULL, &client));
  check(shortlist_kernel_load("reduce", &kernel));
  check(shortlist_tune(client, queue, kernel, "n=10000", &options, &plan));
  check(shortlist_plan_launch(plan, 2, buffers, 0, NULL, NULL));
  clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, sizeof sum, &sum, 0, NULL, NULL);

  char config[256];
  shortlist_plan_config(plan, config, sizeof config);
  printf("%s: %s\nThe sum is %g.\n", shortlist_plan_time_ms(plan) > 0 ? "tuned" : "not tuned",
         config, sum);

  shortlist_plan_release(plan);
  shortlist_kernel_release(kernel);
  shortlist_client_release(client);
  clReleaseMemObject(buffers[0]);
  clReleaseMemObject(buffers[1]);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return sum == 2 * kCount ? 0 : 1;
}
