#include "models/local/structural_filter.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

using Matrix = Array<double, 2>;

/// The position of the first seasonal effect in the state.
constexpr std::size_t first_phase = 2;

/// Less of the diffuse covariance than this is rounding error.
constexpr double diffuse_tolerance = 1e-11;

/// Writes a covariance times the vector that reads level and `phase`; returns the sum's variance.
double read(const Matrix& covariance, std::size_t phase, std::span<double> out) {
  const auto level = covariance[0];
  const auto effect = covariance[first_phase + phase];
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = level[i] + effect[i];
  return out[0] + out[first_phase + phase];
}

void add_outer(Matrix& matrix, double factor, std::span<const double> a,
               std::span<const double> b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto row = matrix[i];
    const double weight = factor * a[i];
#pragma omp simd
    for (std::size_t j = 0; j < b.size(); ++j) row[j] += weight * b[j];
  }
}

void add_slope_to_level(Matrix& covariance) {
  const std::size_t size = covariance.extent(0);
  covariance(0, 0) += 2 * covariance(0, 1) + covariance(1, 1);
  for (std::size_t j = 1; j < size; ++j) covariance(j, 0) = covariance(0, j) += covariance(1, j);
}

/// The covariance of two effects' steps, `lag` phases apart: the sum of the harmonics' cosines.
double harmonic_sum(std::size_t period, std::size_t lag) {
  const double alternating = period % 2 == 1 ? 0 : 1 - 2 * static_cast<double>(lag % 2);
  return (static_cast<double>(lag == 0 ? period : 0) - 1 + alternating) / 2;
}

}  // namespace

/// A filter with the work space of its steps.
class StructuralFilter::Stepper {
 public:
  explicit Stepper(StructuralFilter& filter)
      : f_(filter), size_(filter.mean_.size()), gain_(size_), steps_(2 * size_) {
    for (std::size_t lag = 0; lag < size_; ++lag) {
      steps_[size_ + lag] = f_.variances_.season * harmonic_sum(f_.form_.period, lag);
      steps_[size_ - lag] = steps_[size_ + lag];
    }
  }

  [[nodiscard]] double forecast() const { return f_.mean_[0] + f_.mean_[first_phase + f_.phase_]; }

  /// The covariance of the state with the row's value, after `measure`.
  [[nodiscard]] std::span<double> gain() { return gain_; }

  /// The variance of the row's value.
  double measure() { return read(f_.covariance_, f_.phase_, gain_) + f_.variances_.noise; }

  /// Takes in an error of the measured `variance`, or none if it is NaN, and moves to the next row.
  void step(double error, double variance) {
    const bool is_seen = !std::isnan(error) && variance > 0;
    const double precision = is_seen ? 1 / variance : 0;
    const double* gain = gain_.data();
    for (std::size_t i = 0; i < size_; ++i) {
      double* row = &f_.covariance_(i, 0);
      const double weight = precision * gain[i];
      if (is_seen) f_.mean_[i] += weight * error;
      if (i < first_phase) {
        for (std::size_t j = 0; j < size_; ++j) row[j] -= weight * gain[j];
        continue;
      }
      row[1] = f_.covariance_(1, i);
      const double* steps = &steps_[size_ - i];
#pragma omp simd
      for (std::size_t j = first_phase; j < size_; ++j) row[j] += steps[j] - weight * gain[j];
    }
    add_slope_to_level(f_.covariance_);
    f_.covariance_(0, 0) += f_.variances_.level;
    f_.covariance_(1, 1) += f_.variances_.slope;
    f_.mean_[0] += f_.mean_[1];
    if (++f_.phase_ == f_.form_.period) f_.phase_ = 0;
    if (++n_steps_ % 4096 == 0) checkpoint();
  }

 private:
  StructuralFilter& f_;
  std::size_t size_;
  std::size_t n_steps_ = 0;
  std::vector<double> gain_;
  std::vector<double> steps_;  ///< The season's step covariance by lag, with lag 0 in the middle.
};

StructuralFilter::StructuralFilter(StructuralForm form, StructuralVariances variances)
    : form_(form),
      variances_(variances),
      mean_(first_phase + form.period),
      covariance_({mean_.size(), mean_.size()}, 0.0) {}

bool StructuralFilter::is_intact() const {
  return mean_.size() > first_phase && mean_.size() - first_phase == form_.period &&
         phase_ < form_.period && covariance_.shape() == Shape<2>{mean_.size(), mean_.size()};
}

InnovationSums StructuralFilter::start(std::span<const double> values,
                                       const std::function<void(std::size_t)>& visit) {
  const std::size_t size = mean_.size();
  const auto period = static_cast<double>(form_.period);
  Matrix diffuse(covariance_.shape(), 0.0);
  diffuse(0, 0) = 1;
  diffuse(1, 1) = form_.has_slope ? 1 / (period * period) : 0;
  for (std::size_t i = first_phase; i < size; ++i) {
    for (std::size_t j = first_phase; j < size; ++j) diffuse(i, j) = (i == j ? 1 : 0) - 1 / period;
  }

  Stepper stepper(*this);
  InnovationSums sums;
  std::vector<double> reach(size);
  std::size_t unknown = form_.order();
  for (std::size_t t = 0; t < values.size(); ++t) {
    double error = values[t] - stepper.forecast();
    if (std::isnan(error) && unknown == form_.order()) continue;
    const double variance = stepper.measure();
    const double spread = unknown > 0 ? read(diffuse, phase_, reach) : 0;
    const bool is_located = spread < 1e3 * diffuse_tolerance;
    if (is_located && visit) visit(t);
    if (!std::isnan(error) && !is_located) {
      const auto rest = stepper.gain();
      for (std::size_t i = 0; i < size; ++i) {
        mean_[i] += reach[i] / spread * error;
        rest[i] -= reach[i] * variance / (2 * spread);
      }
      add_outer(covariance_, -1 / spread, reach, rest);
      add_outer(covariance_, -1 / spread, rest, reach);
      add_outer(diffuse, -1 / spread, reach, reach);
      if (diffuse(1, 1) * period * period < diffuse_tolerance) {  // Or time would amplify it.
        for (std::size_t i = 0; i < size; ++i) diffuse(1, i) = diffuse(i, 1) = 0;
      }
      --unknown;
      error = not_a_number;
    } else if (!std::isnan(error) && variance > 0) {
      sums.count += 1;
      sums.log_variances += std::log(variance);
      sums.squares += error * error / variance;
    }
    stepper.step(error, variance);
    if (unknown > 0) add_slope_to_level(diffuse);
  }
  if (unknown > 0) diffuse_ = std::move(diffuse);
  return sums;
}

void StructuralFilter::settle(double vague) {
  for (std::size_t i = 0; i < diffuse_.size(); ++i) {
    covariance_.flat()[i] += vague * diffuse_.flat()[i];
  }
  diffuse_ = {};
}

void StructuralFilter::observe(std::span<const double> values) {
  Stepper stepper(*this);
  for (const double value : values) stepper.step(value - stepper.forecast(), stepper.measure());
}

void StructuralFilter::predict(std::span<double> mean, std::span<double> variance) const {
  const Matrix& p = covariance_;
  const double walk = variances_.level + variances_.season * harmonic_sum(form_.period, 0);
  for (std::size_t step = 0; step < mean.size(); ++step) {
    const auto h = static_cast<double>(step);
    const std::size_t s = first_phase + (phase_ + step) % form_.period;
    mean[step] = mean_[0] + h * mean_[1] + mean_[s];
    const double of_state =
        p(0, 0) + h * h * p(1, 1) + p(s, s) + 2 * (h * p(0, 1) + p(0, s) + h * p(1, s));
    variance[step] = std::max(of_state, 0.0) + variances_.noise + h * walk +
                     variances_.slope * (h - 1) * h * (2 * h - 1) / 6;
  }
}

Array<double, 2> StructuralFilter::responses(std::size_t horizon) const {
  StructuralFilter ahead = *this;  // Its covariances do not depend on the values.
  Stepper stepper(ahead);
  Matrix result({horizon, mean_.size() + 1}, 0.0);
  for (std::size_t h = 0; h < horizon; ++h) {
    const double variance = stepper.measure();
    if (variance > 0) {
      const double sd = result[h].back() = std::sqrt(variance);
      std::ranges::transform(stepper.gain(), result[h].begin(), [&](double g) { return g / sd; });
    }
    stepper.step(0, variance);
  }
  return result;
}

void StructuralFilter::respond(View<const double, 2> responses, std::span<double> path) const {
  std::vector<double> state(mean_.size());
  for (std::size_t h = 0; h < path.size(); ++h) {
    const double error = path[h];
    const auto response = responses[h];
    path[h] = state[0] + state[first_phase + (phase_ + h) % form_.period] + response.back() * error;
    for (std::size_t i = 0; i < state.size(); ++i) state[i] += response[i] * error;
    state[0] += state[1];
  }
}

}  // namespace forepanel
