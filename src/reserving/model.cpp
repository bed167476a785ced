#include "forepanel/reserving/model.hpp"

#include <cmath>

namespace forepanel {

Array<double, 2> ReserveFit::log_lik_at(std::span<const LossCell> /*cells*/) const {
  fail(ErrorCode::unsupported, "this model has no predictive density");
}

Array<double, 2> ReserveFit::training_log_lik() const {
  fail(ErrorCode::unsupported, "this model has no predictive density");
}

Reserves reserves_from_draws(const LossCohort& cohort, View<const double, 2> ultimates) {
  const std::size_t n = cohort.n_origins();
  const auto n_draws = static_cast<double>(ultimates.extent(0));
  const std::vector<double> zeros(n + 1);
  Reserves reserves{zeros, zeros, zeros, cohort.losses};
  for (std::size_t k = 0; k <= n; ++k) {
    // About the first draw, so that a finished origin comes out exactly.
    double sum = 0;
    double squares = 0;
    for (std::size_t draw = 0; draw < ultimates.extent(0); ++draw) {
      const double departure = ultimates(draw, k) - ultimates(0, k);
      sum += departure;
      squares += departure * departure;
    }
    reserves.ultimate[k] = ultimates(0, k) + sum / n_draws;
    reserves.se[k] = std::sqrt(std::max(squares - sum * sum / n_draws, 0.0) / (n_draws - 1));
    if (k == n) break;
    const auto step = cohort.latest_step(k);
    reserves.latest[k] = step ? cohort.losses(k, *step) : 0;
    reserves.latest[n] += reserves.latest[k];
    double& last = reserves.projected[k].back();
    if (std::isnan(last)) last = reserves.ultimate[k];
  }
  return reserves;
}

}  // namespace forepanel
