#pragma once

// The whole client library:
//
//   shortlist::Client client;
//   shortlist::Plan plan = client.tune(queue, "gemm", {{"m", m}, {"n", n}, {"k", k}});
//   plan.launch({a, b, c}).wait();

#include "shortlist/client.h"
#include "shortlist/cuda_plan.h"
#include "shortlist/error.h"
#include "shortlist/kernel.h"
#include "shortlist/plan.h"
#include "shortlist/spec.h"
#include "shortlist/value.h"
