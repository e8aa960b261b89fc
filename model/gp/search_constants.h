#pragma once

namespace shortlist::model {

// What the guided search assumes about a forecast's errors, and how boldly it looks. Errors and
// deviations are in shares, and variances in their squares.
struct SearchConstants {
  // The typical error that varies from config to config.
  double error = 0.17;
  // Over its square: the variance of an error that all configs have, and of a timing's own.
  double offset = 0.5;
  double noise = 0.03;
  // The variances of a factor on the forecast, on each disagreement, and on each resource's blame.
  double slope = 0.02;
  double disagreement = 1;
  double blame = 1e-6;
  // The error of a config that is forecast at 0, over that of a good one.
  double least_spread = 0.4;
  // How far the logarithms of the variances and of the rates may move to suit the timings.
  double variance_width = 1;
  double rate_width = 1;

  // How quickly errors become unlike across a space, and the weights in that of what the launch
  // sizes and the counts amount to, beside a parameter's 1.
  double rate = 1.4;
  double size_weight = 1;
  double count_weight = 1;

  // A pick must promise to beat the best by a margin, which grows towards this with the results.
  double widest_margin = 0.35;
  double results_for_half_margin = 35;
  // That a config which is built ahead is ever timed.
  double chance_of_timing = 0.7;
  // A failure is a cliff, so it says less about its neighbours than a slow time does. It counts as
  // this much of its forecast, with this variance.
  double failure_share = 0.3;
  double failure_noise = 0.02;

  // The process is too sure of itself. The estimate's gap to 1 is stretched, and then widened.
  double expected_stretch = 1;
  double expected_doubt = 0.015;
  double low_stretch = 1;
  double low_doubt = 0.055;
};

// For a kernel that the model knows by its counts alone. `model_benchmark fit` and `calibrate`
// print them, from searches on corpus kernels that the boosters were not trained on.
inline constexpr SearchConstants kCountedConstants{.blame = 0.05,
                                                   .expected_stretch = 0.6,
                                                   .expected_doubt = 0,
                                                   .low_stretch = 1.6,
                                                   .low_doubt = 0.013};

}  // namespace shortlist::model
