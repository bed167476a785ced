#include "forepanel/reserving/chain_ladder.hpp"

#include <cmath>
#include <utility>

#include "reserving/development.hpp"

namespace forepanel {
namespace {

/// A method that gives an estimate and no distribution.
class PointFit final : public ReserveFit {
 public:
  PointFit(const LossCohort& cohort, const Development& development, Reserves reserves,
           Table parameters)
      : reserves_(std::move(reserves)),
        parameters_(std::move(parameters)),
        cells_(cohort.known_cells()),
        overrides_(development.overrides) {}

  [[nodiscard]] Reserves reserves() const override { return reserves_; }
  [[nodiscard]] Array<double, 2> predict() const override { return predict_at({}); }
  [[nodiscard]] Array<double, 2> predict_at(std::span<const LossCell> /*cells*/) const override {
    fail(ErrorCode::unsupported, "this method gives no distribution; mack does");
  }
  [[nodiscard]] std::vector<LossCell> training_cells() const override { return cells_; }
  [[nodiscard]] Table parameters() const override { return parameters_; }
  [[nodiscard]] Value::Map diagnostics() const override { return overrides_; }

 private:
  Reserves reserves_;
  Table parameters_;
  std::vector<LossCell> cells_;
  Value::Map overrides_;
};

/// The share of the ultimate that has emerged by a column.
double emerged(const LossCohort& cohort, const Development& development, std::size_t column) {
  const double factor = development.to_ultimate(column);
  if (!(factor > 0)) {
    fail(ErrorCode::invalid_data, "the factor from ", cohort.lag(column), " months to ultimate is ",
         factor, ", and must be positive; select others with `factors`");
  }
  return 1 / factor;
}

/// Adds to each origin the share of its expected ultimate that is still to emerge.
ReservePtr fit_expected(const LossCohort& cohort, const Development& development,
                        const std::vector<double>& loss_ratios) {
  const std::size_t n = cohort.n_origins();
  Reserves reserves = development.project(cohort);
  reserves.ultimate[n] = 0;
  for (std::size_t origin = 0; origin < n; ++origin) {
    const std::size_t latest = required_latest_step(cohort, origin);
    const auto at_share = [&](double share) {
      return reserves.latest[origin] + loss_ratios[origin] * cohort.premium[origin] *
                                           (share - emerged(cohort, development, latest));
    };
    for (std::size_t column = latest + 1; column < cohort.n_steps(); ++column) {
      reserves.projected(origin, column) = at_share(emerged(cohort, development, column));
    }
    reserves.ultimate[n] += reserves.ultimate[origin] = at_share(1);
  }
  Table parameters = development.table(cohort);
  parameters.add_reals("expected_loss_ratio", {loss_ratios.back()});
  return std::make_shared<PointFit>(cohort, development, std::move(reserves),
                                    std::move(parameters));
}

}  // namespace

ReservePtr ChainLadder::fit(const LossCohort& cohort) const {
  const auto development = Development::of(cohort, *this);
  return std::make_shared<PointFit>(cohort, development, development.project(cohort),
                                    development.table(cohort));
}

ReservePtr BornhuetterFerguson::fit(const LossCohort& cohort) const {
  cohort.require_premium();
  return fit_expected(cohort, Development::of(cohort, *this),
                      std::vector(cohort.n_origins(), expected_loss_ratio));
}

ReservePtr CapeCod::fit(const LossCohort& cohort) const {
  cohort.require_premium();
  const auto development = Development::of(cohort, *this);
  const std::size_t n = cohort.n_origins();
  std::vector<double> losses(n);
  std::vector<double> used_premium(n);
  for (std::size_t other = 0; other < n; ++other) {
    const std::size_t latest = required_latest_step(cohort, other);
    const double used = cohort.premium[other] * emerged(cohort, development, latest);
    for (std::size_t origin = 0; origin < n; ++origin) {
      const auto apart = static_cast<double>(std::max(origin, other) - std::min(origin, other));
      const double weight = std::pow(decay, apart);
      losses[origin] += weight * cohort.losses(other, latest);
      used_premium[origin] += weight * used;
    }
  }
  for (std::size_t origin = 0; origin < n; ++origin) losses[origin] /= used_premium[origin];
  return fit_expected(cohort, development, losses);
}

}  // namespace forepanel
