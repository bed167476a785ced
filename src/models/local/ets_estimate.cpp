#include "models/local/ets_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace forepanel {
namespace {

using Slot = EtsSlot;

constexpr double least_weight = 1e-4;
constexpr std::size_t n_weights = Slot::level;

double& symmetric(EtsQuadratic& model, std::size_t i, std::size_t j) {
  return model.curvature[std::max(i, j)][std::min(i, j)];
}

/// Changes variables so that the old `slot` moves by `own` times the new one, plus `by_alpha` times
/// the move of alpha.
void substitute(EtsQuadratic& model, std::size_t slot, double own, double by_alpha) {
  symmetric(model, Slot::alpha, Slot::alpha) +=
      by_alpha *
      (2 * symmetric(model, Slot::alpha, slot) + by_alpha * symmetric(model, slot, slot));
  for (std::size_t i = 1; i < model.size; ++i) {
    symmetric(model, Slot::alpha, i) += by_alpha * symmetric(model, slot, i);
  }
  model.gradient[Slot::alpha] += by_alpha * model.gradient[slot];
  for (std::size_t i = 0; i < model.size; ++i) symmetric(model, slot, i) *= own;
  symmetric(model, slot, slot) *= own;
  model.gradient[slot] *= own;
}

/// The room above the least weight, given the most.
double room(double most) { return std::max(most - least_weight, 1e-9); }

}  // namespace

EtsEstimator::EtsEstimator(const EtsLikelihood& likelihood, const Ets& config, EtsForm form)
    : likelihood_(likelihood), config_(config), form_(form) {
  const double most = std::min(1 - least_weight, 1 - config.gamma.value_or(0));
  const double least = std::max(least_weight, config.beta.value_or(0));
  lower_[Slot::alpha] = config.alpha.value_or(std::min(least, 1 - config.gamma.value_or(0)));
  upper_[Slot::alpha] = config.alpha.value_or(std::max(most, lower_[Slot::alpha]));
  upper_[Slot::beta] = form.has_trend && !config.beta ? 1 : 0;
  upper_[Slot::gamma] = form.has_season && !config.gamma ? 1 : 0;
  lower_[Slot::phi] = form.is_damped ? config.phi.value_or(0.8) : 1;
  upper_[Slot::phi] = form.is_damped ? config.phi.value_or(0.98) : 1;
}

double EtsEstimator::n_parameters(std::size_t season_length) const {
  std::size_t count = 2 + (form_.has_trend ? 1 : 0) + (form_.has_season ? season_length - 1 : 0);
  for (std::size_t i = 0; i < n_weights; ++i) count += lower_[i] < upper_[i] ? 1 : 0;
  return static_cast<double>(count);
}

EtsEstimator::Shares EtsEstimator::shares_of(const EtsFilter& filter) const {
  Shares shares = {filter.alpha, (filter.beta - least_weight) / room(filter.alpha),
                   (filter.gamma - least_weight) / room(1 - filter.alpha), filter.phi};
  for (std::size_t i = 0; i < n_weights; ++i) {
    shares[i] = std::clamp(shares[i], lower_[i], upper_[i]);
  }
  return shares;
}

void EtsEstimator::set_weights(const Shares& shares, EtsFilter& filter) const {
  const auto weight = [&](std::size_t slot, double most) {
    return least_weight + shares[slot] * room(most);
  };
  filter.alpha = shares[Slot::alpha];
  filter.beta = form_.has_trend ? config_.beta.value_or(weight(Slot::beta, filter.alpha)) : 0;
  filter.gamma =
      form_.has_season ? config_.gamma.value_or(weight(Slot::gamma, 1 - filter.alpha)) : 0;
  filter.phi = shares[Slot::phi];
}

EtsEstimate EtsEstimator::admit(EtsFilter guess) const {
  guess.form = form_;
  if (!form_.has_trend) guess.slope = 0;
  set_weights(shares_of(guess), guess);
  const EtsLoss loss = likelihood_.loss(guess);
  return {std::move(guess), loss};
}

void EtsEstimator::to_shares(const Shares& shares, EtsQuadratic& model) const {
  substitute(model, Slot::beta, room(shares[Slot::alpha]), shares[Slot::beta]);
  substitute(model, Slot::gamma, room(1 - shares[Slot::alpha]), -shares[Slot::gamma]);
  if (!form_.has_trend) substitute(model, Slot::slope, 0, 0);
}

/// The initial states are free, so they are eliminated; four bounded weights remain.
EtsVector EtsEstimator::newton_step(const Shares& shares, EtsQuadratic& model) const {
  const std::size_t size = model.size;
  EtsVector& gradient = model.gradient;
  auto& curvature = model.curvature;
  // The ridge outweighs single-precision rounding, and holds the states that no value tells of.
  const double least = 1e-9 * curvature[Slot::level][Slot::level];
  for (std::size_t i = 0; i < size; ++i) {
    curvature[i][i] += 1e-5 * curvature[i][i] + (i < n_weights ? 1e-9 : least);
  }
  for (std::size_t k = size - 1; k >= n_weights; --k) {
    const double inverse = 1 / curvature[k][k];
    const EtsVector pivot = curvature[k];
    for (std::size_t i = 0; i < k; ++i) {
      const double factor = pivot[i] * inverse;
      gradient[i] -= factor * gradient[k];
      for (std::size_t j = 0; j <= i; j += 4) {  // Whole vectors; the upper triangle is unused.
#pragma omp simd
        for (std::size_t l = 0; l < 4; ++l) curvature[i][j + l] -= factor * pivot[j + l];
      }
    }
  }

  constexpr double reach = 0.25;  // The most that a weight moves in one step.
  EtsVector step{};
  for (int sweep = 0; sweep < 30; ++sweep) {
    double gain = 0;
    for (std::size_t i = 0; i < n_weights; ++i) {
      if (lower_[i] == upper_[i]) continue;
      double slope = gradient[i];
      for (std::size_t j = 0; j < n_weights; ++j) slope += symmetric(model, i, j) * step[j];
      const double next =
          std::clamp(step[i] - slope / curvature[i][i], std::max(lower_[i] - shares[i], -reach),
                     std::min(upper_[i] - shares[i], reach));
      gain += slope * (step[i] - next);
      step[i] = next;
    }
    if (gain < 1e-5) break;
  }
  for (std::size_t k = n_weights; k < size; ++k) {
    step[k] = -std::inner_product(step.data(), step.data() + k, curvature[k].data(), gradient[k]) /
              curvature[k][k];
  }
  return step;
}

EtsEstimate EtsEstimator::stepped(const EtsFilter& from, const EtsVector& step,
                                  double length) const {
  EtsFilter to = from;
  Shares shares = shares_of(from);
  for (std::size_t i = 0; i < n_weights; ++i) {
    shares[i] = std::clamp(shares[i] + length * step[i], lower_[i], upper_[i]);
  }
  set_weights(shares, to);
  to.level += length * step[Slot::level];
  to.slope += length * step[Slot::slope];
  for (std::size_t p = 0; p + 1 < to.season.size(); ++p) {
    to.season[p] += length * step[Slot::season + p];
  }
  const EtsLoss loss = likelihood_.loss(to);
  return {std::move(to), loss};
}

EtsEstimate EtsEstimator::refine(EtsEstimate point) const {
  constexpr double tolerance = 0.005;
  for (int iteration = 0; iteration < 50 && std::isfinite(point.loss.value); ++iteration) {
    const Shares shares = shares_of(point.start);
    EtsQuadratic model = likelihood_.expand(point.start, point.loss);
    to_shares(shares, model);
    const EtsVector gradient = model.gradient;
    const EtsVector step = newton_step(shares, model);
    const double promise =
        -std::inner_product(step.data(), step.data() + model.size, gradient.data(), 0.0);
    if (std::isnan(promise) || promise < tolerance) break;

    // The information leaves out a part of the curvature, so a parabola corrects the length.
    EtsEstimate next = stepped(point.start, step, 1);
    const double bend = next.loss.value - point.loss.value + promise;
    double length = bend > promise / 8 ? std::max(promise / (2 * bend), 0.2) : 4;
    if (length < 0.75 || length > 1.5) {
      do {
        EtsEstimate other = stepped(point.start, step, length);
        if (other.loss.value < next.loss.value) next = std::move(other);
        length /= 4;
      } while (next.loss.value >= point.loss.value && length > 1e-4);
    }
    const double gain = point.loss.value - next.loss.value;
    if (gain <= 0) break;
    point = std::move(next);
    if (gain < tolerance / 4) break;
  }
  return point;
}

}  // namespace forepanel
