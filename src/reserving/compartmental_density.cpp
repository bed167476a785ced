#include "compartmental_density.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/numerics.hpp"
#include "forepanel/core/optimize.hpp"

namespace forepanel {
namespace {

constexpr std::size_t sigma_at = CompartmentalLayout::sigma_at;
constexpr std::size_t rho_at = CompartmentalLayout::rho_at;
constexpr double half_t_degrees = 10;
constexpr double cauchy_scale = 1000;     // Of log sigma, in the gaussian variant.
constexpr double typical_sigma = 0.2;     // In the lognormal variant,
constexpr double log_sigma_spread = 0.2;  // with this standard deviation of its log.

}  // namespace

CompartmentalDensity::CompartmentalDensity(const CompartmentalLayout& layout,
                                           std::span<const LossCell> cells,
                                           std::span<const double> premium)
    : layout_(&layout),
      curves_(layout),
      factors_(layout.groups.size()),
      slopes_{std::vector<CurveTerms>(layout.n_origins),
              std::vector<CurveTerms>(layout.ages.size())},
      draw_(layout.size),
      start_(layout.size) {
  double largest = 0;
  for (const LossCell& cell : cells) {
    const double exposure = premium[cell.origin];
    observations_.push_back(
        {cell.origin, cell.step, cell.is_outstanding ? 0U : 1U, exposure,
         layout.is_lognormal ? std::log(flow_of(cell) / exposure) : cell.value});
    largest = std::max({largest, exposure, std::abs(cell.value)});
  }
  start_[sigma_at] = start_[sigma_at + 1] = layout.is_lognormal ? 0 : std::log(largest);
  for (const EffectGroup& group : layout.groups) {
    pairs_.emplace_back(group.n_levels);
    for (std::size_t k = 0; k < 2; ++k) start_[group.sd_at + k] = std::log(group.prior_scale[k]);
  }
}

void CompartmentalDensity::constrain(std::span<const double> x) {
  for (std::size_t i = 0; i < layout_->n_shared; ++i) {
    draw_[i] = i < sigma_at || i == rho_at ? x[i] : std::exp(x[i]);
  }
  draw_[rho_at] = std::tanh(x[rho_at]);
  for (std::size_t g = 0; g < pairs_.size(); ++g) {
    const EffectGroup& group = layout_->groups[g];
    const double second = draw_[group.sd_at + 1];
    factors_[g] = {draw_[group.sd_at], g == 0 ? second * draw_[rho_at] : 0,
                   g == 0 ? second / std::cosh(x[rho_at]) : second};
    std::size_t at = group.effects_at;
    for (EffectPair& pair : pairs_[g]) {
      const EffectPair::Vector effects =
          pair.forward(factors_[g], {x[group.term], x[group.term + 1]}, {x[at], x[at + 1]});
      draw_[at++] = effects[0];
      draw_[at++] = effects[1];
    }
  }
}

template <class Visit>
void CompartmentalDensity::for_each_residual(std::span<const double> draw, const Visit& visit) {
  curves_.set(draw);
  const std::array inverse_sigma{1 / draw[sigma_at], 1 / draw[sigma_at + 1]};
  std::array<CurveRatio, 2> points;
  const Observation* last = nullptr;
  for (const Observation& seen : observations_) {
    if (last == nullptr || seen.step != last->step || seen.origin != last->origin) {
      points = curves_.at(seen.origin, seen.step);
    }
    last = &seen;
    const CurveRatio& point = points[seen.block];
    const bool is_log = layout_->is_lognormal;
    const double mean = is_log ? std::log(point.value) : seen.premium * point.value;
    const double scale = inverse_sigma[seen.block] * (is_log ? 1 / point.value : seen.premium);
    CurveTerms slope{};
    for (std::size_t k = 0; k < 4; ++k) slope[k] = scale * point.slope[k];
    visit(seen, (seen.response - mean) * inverse_sigma[seen.block], slope);
  }
}

double CompartmentalDensity::log_likelihood(std::span<const double> x, std::span<double> gradient) {
  for (auto& slopes : slopes_) std::ranges::fill(slopes, CurveTerms{});
  std::array<double, 2> squares{};
  std::array<double, 2> counts{};
  for_each_residual(draw_, [&](const Observation& seen, double residual, const CurveTerms& slope) {
    squares[seen.block] += residual * residual;
    counts[seen.block] += 1;
    for (std::size_t k = 0; k < 4; ++k) slopes_[0][seen.origin][k] += residual * slope[k];
    for (std::size_t k = 0; k < 4; ++k) slopes_[1][seen.step][k] += residual * slope[k];
  });
  for (const CurveTerms& slope : slopes_[0]) {
    for (std::size_t k = 0; k < 4; ++k) gradient[k] += slope[k];
  }
  double total = 0;
  for (std::size_t block = 0; block < 2; ++block) {
    total -= 0.5 * squares[block] + counts[block] * x[sigma_at + block];
    gradient[sigma_at + block] += squares[block] - counts[block];
  }
  return total;
}

double CompartmentalDensity::log_prior_of_group(std::size_t g, std::span<const double> x,
                                                std::span<double> gradient) {
  const EffectGroup& group = layout_->groups[g];
  const EffectPair::Lower& factor = factors_[g];
  double total = 0;
  EffectPair::SharedSlopes shared;
  for (std::size_t level = 0; level < group.n_levels; ++level) {
    const EffectPair& pair = pairs_[g][level];
    const CurveTerms& slope = slopes_[group.by_lag ? 1 : 0][level];
    const auto by_z = pair.backward(factor, {slope[group.term], slope[group.term + 1]}, shared);
    std::ranges::copy(by_z, &gradient[group.effects_at + 2 * level]);
    total += pair.log_prior();
  }
  const EffectPair::Lower& by = shared.factor;
  const std::array by_log_sd{by.first * factor.first,
                             by.cross * factor.cross + by.second * factor.second};
  for (std::size_t k = 0; k < 2; ++k) {
    const double ratio = draw_[group.sd_at + k] / group.prior_scale[k];
    const double excess = ratio * ratio / half_t_degrees;
    total += x[group.sd_at + k] - 0.5 * (half_t_degrees + 1) * std::log(1 + excess);
    gradient[group.sd_at + k] = by_log_sd[k] + 1 - (half_t_degrees + 1) * excess / (1 + excess);
    gradient[group.term + k] += shared.intercept[k];
  }
  if (g == 0) {
    const double rho = draw_[rho_at];
    const double complement = factor.second / draw_[group.sd_at + 1];  // sqrt(1 - rho^2)
    total += 2 * std::log(complement);
    gradient[rho_at] = factor.second * (by.cross * complement - by.second * rho) - 2 * rho;
  }
  return total;
}

double CompartmentalDensity::log_density(std::span<const double> x, std::span<double> gradient) {
  constrain(x);
  double total = 0;
  for (std::size_t k = 0; k < 4; ++k) {
    total -= 0.5 * x[k] * x[k];
    gradient[k] = -x[k];
  }
  for (const std::size_t i : {sigma_at, sigma_at + 1}) {
    if (layout_->is_lognormal) {
      const double z = (x[i] - std::log(typical_sigma)) / log_sigma_spread;
      total -= 0.5 * z * z;
      gradient[i] = -z / log_sigma_spread;
    } else {
      const double z = x[i] / cauchy_scale;
      total -= std::log(1 + z * z);
      gradient[i] = -2 * z / (cauchy_scale * (1 + z * z));
    }
  }
  total += log_likelihood(x, gradient);
  for (std::size_t g = 0; g < pairs_.size(); ++g) total += log_prior_of_group(g, x, gradient);
  return total;
}

void CompartmentalDensity::approximate_likelihood(std::size_t g) {
  const EffectGroup& group = layout_->groups[g];
  const std::size_t k = group.term;
  // The groups can stand in for one another, so each is credited with a share of the information.
  const double share = 1 / static_cast<double>(pairs_.size());
  std::ranges::fill(pairs_[g], EffectPair{});
  for_each_residual(draw_, [&](const Observation& seen, double residual, const CurveTerms& by) {
    const std::size_t level = group.by_lag ? seen.step : seen.origin;
    const std::size_t at = group.effects_at + 2 * level;
    const double working =
        residual + by[k] * (draw_[k] + draw_[at]) + by[k + 1] * (draw_[k + 1] + draw_[at + 1]);
    EffectPair& pair = pairs_[g][level];
    pair.precision.first += share * by[k] * by[k];
    pair.precision.cross += share * by[k] * by[k + 1];
    pair.precision.second += share * by[k + 1] * by[k + 1];
    pair.linear[0] += share * by[k] * working;
    pair.linear[1] += share * by[k + 1] * working;
  });
}

void CompartmentalDensity::tune() {
  const Objective loss = [&](std::span<const double> x, std::span<double> gradient) {
    const double value = log_density(x, gradient);
    for (double& slope : gradient) slope = -slope;
    return -value;
  };
  // The first mode is that of the non-centred form, which overstates the standard deviations.
  // Later ones approach the mode of their marginal posterior.
  for (int round = 0; round < 3; ++round) {
    minimize(loss, start_, {.max_iterations = 400, .tolerance = 1e-4});
    constrain(start_);
    for (std::size_t g = 0; g < pairs_.size(); ++g) approximate_likelihood(g);
    std::ranges::fill(std::span(start_).subspan(layout_->n_shared), 0.0);
  }
}

void CompartmentalDensity::start(std::span<double> x, Random& random) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = start_[i] + 2 * random.uniform() - 1;
}

void CompartmentalDensity::record(std::span<const double> x, std::span<double> row,
                                  Random& /*random*/) {
  constrain(x);
  std::ranges::copy(draw_, row.begin());
}

void CompartmentalDensity::pointwise(std::span<const double> draw, std::span<double> log_lik) {
  auto out = log_lik.begin();
  for_each_residual(draw, [&](const Observation& seen, double residual, const CurveTerms&) {
    const double sigma = draw[sigma_at + seen.block];
    const double log_amount = layout_->is_lognormal ? seen.response + std::log(seen.premium) : 0;
    *out++ = normal_log_density(residual * sigma, 0, sigma) - log_amount;
  });
}

}  // namespace forepanel
