#include "reserving/odp_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/cholesky.hpp"
#include "forepanel/core/error.hpp"
#include "forepanel/core/parallel.hpp"
#include "reserving/overdispersed.hpp"

namespace forepanel {
namespace {

/// The effect with the largest total. It is held fixed, because only products are identified.
std::size_t anchor_of(const OdpMargins& margins) {
  return static_cast<std::size_t>(std::ranges::max_element(margins.totals) -
                                  margins.totals.begin());
}

/// The effects that can be reached from the anchor, if a cell with a loss can be crossed both ways
/// and one without only from its origin, or only from its step.
std::vector<bool> reachable(const LossCohort& cohort, const OdpMargins& margins, bool from_origin) {
  const std::size_t n = margins.n_origins;
  std::vector<bool> seen(margins.size());
  std::vector<std::size_t> open{anchor_of(margins)};
  seen[open[0]] = true;
  while (!open.empty()) {
    const std::size_t k = open.back();
    open.pop_back();
    for (const std::size_t other : margins.crosses[k]) {
      const bool has_loss = cohort.increment(std::min(k, other), std::max(k, other) - n) > 0;
      if (seen[other] || (!has_loss && (k < n) != from_origin)) continue;
      seen[other] = true;
      open.push_back(other);
    }
  }
  return seen;
}

/// The estimate is finite and unique if the effects with losses all reach one another (Haberman
/// 1974) and each other one crosses some of them. Otherwise the vague priors would set the reserve.
void require_identified(const LossCohort& cohort, const OdpMargins& margins) {
  const std::vector<bool> forward = reachable(cohort, margins, true);
  const std::vector<bool> backward = reachable(cohort, margins, false);
  for (std::size_t k = margins.size(); k-- > 0;) {
    if (margins.totals[k] > 0 ? forward[k] && backward[k]
                              : margins.exposure(k, margins.totals) > 0) {
      continue;
    }
    const std::size_t n = margins.n_origins;
    fail(ErrorCode::invalid_data, "too many increments are zero or unknown to measure ",
         k < n ? concat("the level of ", cohort.describe(k, cohort.latest_step(k).value_or(0)))
               : concat("development at ", cohort.lag(k - n), " months"),
         " against the rest; drop the empty origins, or fit a curve with clark");
  }
}

/// Solves `information x = b` in place, over the logs of the effects that are free and positive.
void solve_information(const OdpMargins& margins, const std::vector<double>& effects,
                       std::vector<double>& b) {
  const std::size_t p = margins.size();
  const std::size_t anchor = anchor_of(margins);
  std::vector<double> information(p * p);
  for (std::size_t k = 0; k < p; ++k) {
    if (k == anchor || effects[k] == 0) {
      information[k * p + k] = 1;
      b[k] = 0;
      continue;
    }
    information[k * p + k] = effects[k] * margins.exposure(k, effects);
    for (const std::size_t other : margins.crosses[k]) {
      if (other != anchor) information[k * p + other] = effects[k] * effects[other];
    }
  }
  solve_positive(information, b);
}

/// Newton's method, kept on course by matching each total in turn.
std::vector<double> match_totals(const OdpMargins& margins) {
  std::vector<double> effects(margins.size(), 1);
  std::vector<double> step(margins.size());
  for (int iteration = 0; iteration < 200; ++iteration) {
    checkpoint();
    for (std::size_t k = 0; k < effects.size(); ++k) {
      effects[k] = margins.totals[k] / margins.exposure(k, effects);
    }
    for (std::size_t k = 0; k < effects.size(); ++k) {
      step[k] = margins.totals[k] - effects[k] * margins.exposure(k, effects);
    }
    solve_information(margins, effects, step);
    if (!std::isfinite(std::accumulate(step.begin(), step.end(), 0.0))) break;
    double longest = 0;
    for (const double move : step) longest = std::max(longest, std::abs(move));
    for (std::size_t k = 0; k < effects.size(); ++k) {
      effects[k] *= std::exp(step[k] / std::max(longest, 1.0));
    }
    if (longest < 1e-7) return effects;
  }
  fail(ErrorCode::fit_failed, "the increments differ too much in size for a Poisson fit; try mack");
}

}  // namespace

OdpMargins::OdpMargins(const LossCohort& cohort)
    : n_origins(cohort.n_origins()), totals(n_origins + cohort.n_steps()), crosses(totals.size()) {
  for (std::size_t origin = 0; origin < n_origins; ++origin) {
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const double increment = cohort.increment(origin, step);
      if (std::isnan(increment)) continue;
      total += increment;
      totals[origin] += increment;
      totals[n_origins + step] += increment;
      crosses[origin].push_back(n_origins + step);
      crosses[n_origins + step].push_back(origin);
    }
  }
}

OdpEstimate estimate_odp(const LossCohort& cohort, const OdpMargins& margins) {
  require_identified(cohort, margins);
  OdpEstimate estimate{.effects = match_totals(margins)};
  const std::size_t n = margins.n_origins;
  double pearson = 0;
  std::size_t n_cells = 0;
  std::vector<double> gradient(margins.size());  // Of the reserve, by the logs of the effects.
  for (std::size_t origin = 0; origin < n; ++origin) {
    const std::size_t latest = cohort.latest_step(origin).value_or(0);
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const double mean = estimate.effects[origin] * estimate.effects[n + step];
      const double residual = cohort.increment(origin, step) - mean;
      if (step > latest) {
        estimate.reserve += mean;
        gradient[origin] += mean;
        gradient[n + step] += mean;
      } else if (mean > 0 && !std::isnan(residual)) {
        pearson += residual * residual / mean;
        ++n_cells;
      }
    }
  }
  estimate.phi = pearson_dispersion(pearson, n_cells, margins.size() - 1, margins.total);
  std::vector<double> solved = gradient;
  solve_information(margins, estimate.effects, solved);
  estimate.se = std::sqrt(estimate.phi * std::inner_product(gradient.begin(), gradient.end(),
                                                            solved.begin(), estimate.reserve));
  return estimate;
}

}  // namespace forepanel
