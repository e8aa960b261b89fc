#include "model/gp/gaussian_process.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <random>

namespace shortlist::model {
namespace {

using Eigen::ArrayXf;
using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

// The hyperparameters, as logarithms: these variances, then a rate for each coordinate.
enum Term : Index { kOffset, kSlope, kDisagreement, kBlame, kSmooth, kNoise, kTerms };

// Each fit starts from the last, which one more result moves little.
constexpr int kFitSteps = 8;
// Of a logarithm. A step grows slowly while it keeps its direction, and halves when it overshoots.
constexpr float kFirstStep = 0.3F;
constexpr float kStepGrowth = 1.1F;
// It keeps the covariance positive definite in single precision.
constexpr float kJitter = 2e-5F;

// Forecasts with one row each.
struct Inputs {
  Inputs() = default;
  Inputs(std::span<const Forecast* const> forecasts, float least_spread)
      : shares(forecasts.size()), blame(forecasts.size(), kResourceCount) {
    if (forecasts.empty()) return;
    coordinates.resize(shares.size(), forecasts[0]->coordinates.size());
    disagreements.resize(shares.size(), forecasts[0]->disagreements.size());
    for (Index row = 0; row < shares.size(); ++row) {
      const Forecast& forecast = *forecasts[row];
      shares[row] = forecast.share;
      blame.row(row) = Eigen::RowVectorXf::Map(forecast.blame.data(), kResourceCount);
      for (Index i = 0; i < coordinates.cols(); ++i) coordinates(row, i) = forecast.coordinates[i];
      for (Index i = 0; i < disagreements.cols(); ++i)
        disagreements(row, i) = forecast.disagreements[i];
    }
    spreads = least_spread + (1 - least_spread) * shares / static_cast<float>(kShareByRules);
  }

  Index size() const { return shares.size(); }

  ArrayXf shares;
  MatrixXf blame;
  // A config that is expected to be slow has less room to differ from its forecast.
  ArrayXf spreads;
  MatrixXf coordinates;
  MatrixXf disagreements;
};

// The covariance of two errors is the sum of: an offset, a factor on the forecast, a mix of the
// disagreements, one of the blames, a term that falls with the distance between the configs, and
// noise.
class Covariance {
 public:
  explicit Covariance(const ArrayXf& logarithms) : values_(logarithms.exp()) {}

  float operator[](Index term) const { return values_[term]; }

  // These are between each of `all` and one row of `other`.
  ArrayXf smooth(const Inputs& all, const Inputs& other, Index row) const {
    ArrayXf distance = ArrayXf::Zero(all.size());
    for (Index i = 0; i < all.coordinates.cols(); ++i) {
      distance +=
          values_[kTerms + i] * (all.coordinates.col(i).array() - other.coordinates(row, i)).abs();
    }
    return values_[kSmooth] * other.spreads[row] * all.spreads * (-distance).exp();
  }
  ArrayXf linear(const Inputs& all, const Inputs& other, Index row) const {
    ArrayXf sum = values_[kOffset] + values_[kSlope] * other.shares[row] * all.shares;
    for (Index i = 0; i < all.disagreements.cols(); ++i) {
      sum +=
          values_[kDisagreement] * other.disagreements(row, i) * all.disagreements.col(i).array();
    }
    sum += values_[kBlame] * (all.blame * other.blame.row(row).transpose()).array();
    return sum;
  }
  ArrayXf between(const Inputs& all, const Inputs& other, Index row) const {
    return smooth(all, other, row) + linear(all, other, row);
  }

  // Without noise.
  ArrayXf variances(const Inputs& all) const {
    return values_[kOffset] + values_[kSlope] * all.shares.square() +
           values_[kDisagreement] * all.disagreements.array().square().rowwise().sum() +
           values_[kBlame] * all.blame.array().square().rowwise().sum() +
           values_[kSmooth] * all.spreads.square();
  }
  float noise() const { return values_[kNoise] + kJitter; }

 private:
  ArrayXf values_;
};

}  // namespace

struct GaussianProcess::Fit {
  // Each hyperparameter's logarithm has a normal prior.
  ArrayXf centres;
  ArrayXf widths;
  ArrayXf logarithms;
  float least_spread = 0;

  Inputs inputs;
  VectorXf errors;
  ArrayXf extra_noise;

  MatrixXf smooth;
  // The inverse of the covariance's Cholesky factor.
  MatrixXf whitener;

  void factorise() {
    const Covariance covariance(logarithms);
    const Index count = inputs.size();
    smooth.resize(count, count);
    MatrixXf matrix(count, count);
    for (Index row = 0; row < count; ++row) {
      smooth.col(row) = covariance.smooth(inputs, inputs, row);
      matrix.col(row) = smooth.col(row).array() + covariance.linear(inputs, inputs, row);
      matrix(row, row) += covariance.noise() + extra_noise[row];
    }
    whitener = matrix.llt().matrixL().solve(MatrixXf::Identity(count, count));
  }

  // Of the log posterior, by the logarithms.
  ArrayXf gradient() const {
    const Covariance covariance(logarithms);
    const MatrixXf inverse = whitener.transpose() * whitener;
    const VectorXf weights = inverse * errors;
    const MatrixXf pull = 0.5F * (weights * weights.transpose() - inverse);
    const MatrixXf smooth_pull = pull.cwiseProduct(smooth);
    ArrayXf result = ArrayXf::Zero(logarithms.size());
    result[kOffset] = covariance[kOffset] * pull.sum();
    const VectorXf shares = inputs.shares;
    result[kSlope] = covariance[kSlope] * shares.dot(pull * shares);
    result[kDisagreement] = covariance[kDisagreement] *
                            inputs.disagreements.cwiseProduct(pull * inputs.disagreements).sum();
    result[kBlame] = covariance[kBlame] * inputs.blame.cwiseProduct(pull * inputs.blame).sum();
    result[kSmooth] = smooth_pull.sum();
    result[kNoise] = covariance[kNoise] * pull.trace();
    for (Index i = 0; i < inputs.coordinates.cols(); ++i) {
      const auto along = inputs.coordinates.col(i).array();
      for (Index row = 0; row < inputs.size(); ++row) {
        result[kTerms + i] -= (smooth_pull.col(row).array() * (along - along[row]).abs()).sum();
      }
      result[kTerms + i] *= covariance[kTerms + i];
    }
    return result - (logarithms - centres) / widths.square();
  }

  // Resilient propagation: each step grows while its gradient keeps its sign, and halves otherwise.
  void climb() {
    ArrayXf steps = ArrayXf::Constant(logarithms.size(), kFirstStep);
    ArrayXf before = ArrayXf::Zero(logarithms.size());
    for (int step = 0; step < kFitSteps; ++step) {
      const ArrayXf slope = gradient();
      if (!slope.allFinite()) return;
      steps *= (slope * before < 0).select(0.5F, ArrayXf::Constant(steps.size(), kStepGrowth));
      logarithms += (slope * widths.square()).min(steps).max(-steps);
      before = slope;
      factorise();
    }
  }
};

struct Posterior::Data {
  Covariance covariance;
  Inputs inputs;
  ArrayXf means;
  ArrayXf variances;
  // The prior covariance less this times its transpose is the posterior's.
  MatrixXf explained;

  ArrayXf column(Index index) const {
    // An empty matrix has no address for a row to start from.
    if (explained.size() == 0) return covariance.between(inputs, inputs, index);
    const VectorXf row = explained.row(index).transpose();
    return covariance.between(inputs, inputs, index) - (explained * row).array();
  }
};

GaussianProcess::GaussianProcess(const Prior& prior) {
  auto fit = std::make_shared<Fit>();
  const Index count = kTerms + static_cast<Index>(prior.rates.size());
  const SearchConstants& constants = prior.constants;
  const double variance = constants.error * constants.error;
  ArrayXf values(count);
  values.head(kTerms) << constants.offset * variance, constants.slope, constants.disagreement,
      constants.blame, variance, constants.noise * variance;
  std::ranges::copy(prior.rates, values.data() + kTerms);
  fit->centres = fit->logarithms = values.log();
  fit->widths = ArrayXf::Constant(count, constants.rate_width);
  fit->widths.head(kTerms) = constants.variance_width;
  fit->least_spread = constants.least_spread;
  fit_ = std::move(fit);
}

void GaussianProcess::fit(std::span<const Observation> observations) {
  auto fit = std::make_shared<Fit>(*fit_);
  std::vector<const Forecast*> forecasts;
  fit->errors.resize(observations.size());
  fit->extra_noise.resize(observations.size());
  for (const Observation& observation : observations) {
    fit->errors[forecasts.size()] = observation.share - observation.forecast->share;
    fit->extra_noise[forecasts.size()] = observation.extra_noise;
    forecasts.push_back(observation.forecast);
  }
  fit->inputs = Inputs(forecasts, fit->least_spread);
  fit->factorise();
  if (observations.size() > 2) fit->climb();
  fit_ = std::move(fit);
}

Posterior GaussianProcess::posterior(std::span<const Forecast* const> forecasts) const {
  auto data = std::make_shared<Posterior::Data>(Covariance(fit_->logarithms),
                                                Inputs(forecasts, fit_->least_spread));
  const Inputs& inputs = data->inputs;
  data->means = inputs.shares;
  data->explained.resize(inputs.size(), fit_->inputs.size());
  if (inputs.size() > 0) data->variances = data->covariance.variances(inputs);
  if (data->explained.size() > 0) {
    MatrixXf cross(inputs.size(), fit_->inputs.size());
    for (Index row = 0; row < cross.cols(); ++row) {
      cross.col(row) = data->covariance.between(inputs, fit_->inputs, row);
    }
    data->explained.noalias() = cross * fit_->whitener.transpose();
    const VectorXf whitened = fit_->whitener * fit_->errors;
    data->means += (data->explained * whitened).array();
    for (Index i = 0; i < cross.cols(); ++i) {
      data->variances -= data->explained.col(i).array().square();
    }
  }
  return Posterior(std::move(data));
}

double Posterior::mean(size_t index) const { return data_->means[index]; }

double Posterior::deviation(size_t index) const {
  return std::sqrt(std::max(data_->variances[index], 0.0F) + data_->covariance.noise());
}

void Posterior::expect_timing(size_t index, double probability) {
  const ArrayXf learnt =
      data_->column(index) * static_cast<float>(std::sqrt(probability) / deviation(index));
  data_->variances -= learnt.square();
  data_->explained.conservativeResize(Eigen::NoChange, data_->explained.cols() + 1);
  data_->explained.rightCols(1) = learnt;
}

std::vector<double> Posterior::draw_maxima(size_t count, uint64_t seed) const {
  const Index size = data_->inputs.size();
  MatrixXf matrix(size, size);
  for (Index row = 0; row < size; ++row) {
    matrix.col(row) = data_->column(row);
    matrix(row, row) += data_->covariance.noise();
  }
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  MatrixXf draws(size, count);
  std::generate_n(draws.data(), draws.size(), [&] { return normal(random); });
  const MatrixXf factor = matrix.llt().matrixL();
  draws = factor * draws;
  std::vector<double> maxima;
  maxima.reserve(count);
  for (Index draw = 0; draw < draws.cols(); ++draw) {
    maxima.push_back((data_->means + draws.col(draw).array()).maxCoeff());
  }
  return maxima;
}

}  // namespace shortlist::model
