#include "reserving/overdispersed.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "forepanel/core/variates.hpp"

namespace forepanel {
namespace {

double draw_increment(Random& random, double mean, double phi) {
  return phi > 0 ? phi * draw_poisson(random, mean / phi) : mean;
}

/// The stream of one cell. An origin's reserve uses the step after the last.
Random cell_stream(std::uint64_t seed, const LossCohort& cohort, std::size_t origin,
                   std::size_t step) {
  const auto date = static_cast<std::uint64_t>(cohort.origins[origin]);
  return Random(seed, stable_hash(cohort.name), mix(mix(~date) + step));
}

}  // namespace

void require_rising_losses(const LossCohort& cohort) {
  std::vector<std::string> falls;
  double total = 0;
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    double previous = 0;
    for (std::size_t step = 0; step < cohort.n_steps(); ++step) {
      const double loss = cohort.losses(origin, step);
      if (std::isnan(loss)) continue;
      if (loss < previous) {
        falls.push_back(
            concat(cohort.describe(origin, step), " falls by ", format_number(previous - loss)));
      }
      previous = loss;
    }
    total += previous;
  }
  if (!falls.empty()) {
    fail(ErrorCode::invalid_data, "this model cannot fit a negative increment, but ", falls[0],
         falls.size() > 1 ? concat(" (", falls.size(), " cells fall)") : "",
         "; mack and meyers_csr allow recoveries");
  }
  if (total == 0) fail(ErrorCode::invalid_data, "every loss is zero, so there is nothing to fit");
}

double pearson_dispersion(double statistic, std::size_t n_cells, std::size_t n_parameters,
                          double total) {
  if (n_cells <= n_parameters) {
    fail(ErrorCode::too_short, "the dispersion needs more informative cells than the model's ",
         n_parameters, " parameters, but there are ", n_cells,
         "; use a larger triangle or a deterministic method");
  }
  const double phi = statistic / static_cast<double>(n_cells - n_parameters);
  return phi < 1e-16 * total ? 0 : phi;
}

OverdispersedFit::OverdispersedFit(LossCohort cohort, double phi, std::int64_t seed)
    : cohort_(std::move(cohort)), phi_(phi), seed_(static_cast<std::uint64_t>(seed)) {
  for (std::size_t origin = 0; origin < cohort_.n_origins(); ++origin) {
    const auto step = cohort_.latest_step(origin);
    next_steps_.push_back(step ? *step + 1 : 0);
  }
}

double OverdispersedFit::latest(std::size_t origin) const {
  return next_step(origin) == 0 ? 0 : cohort_.losses(origin, next_step(origin) - 1);
}

Reserves OverdispersedFit::reserves() const {
  std::vector<double> levels(cohort_.n_origins());
  std::vector<double> shares(cohort_.n_steps() + 1);
  Array<double, 2> pattern({levels.size(), shares.size()}, 0);
  const Expect expect = expectations();
  for (std::size_t draw = 0; draw < n_draws(); ++draw) {
    expect(draw, levels, shares);
    for (std::size_t origin = 0; origin < levels.size(); ++origin) {
      for (std::size_t step = next_step(origin); step < shares.size(); ++step) {
        pattern(origin, step) += levels[origin] * shares[step];
      }
    }
  }
  Reserves reserves = reserves_from_draws(cohort_, predict());
  project(reserves, pattern);
  return reserves;
}

void OverdispersedFit::project(Reserves& reserves, View<const double, 2> pattern) const {
  for (std::size_t origin = 0; origin < cohort_.n_origins(); ++origin) {
    const auto ahead = pattern[origin].subspan(next_step(origin));
    const double whole = std::accumulate(ahead.begin(), ahead.end(), 0.0);
    const double reserve = reserves.ultimate[origin] - latest(origin);
    double left = 0;
    for (std::size_t step = cohort_.n_steps(); step-- > next_step(origin);) {
      left += pattern(origin, step + 1);
      reserves.projected(origin, step) =
          reserves.ultimate[origin] - (left > 0 ? reserve * left / whole : 0);
    }
  }
}

Array<double, 2> OverdispersedFit::predict() const {
  const std::size_t n = cohort_.n_origins();
  std::vector<double> levels(n);
  std::vector<double> shares(cohort_.n_steps() + 1);
  std::vector<Random> streams;
  streams.reserve(n);
  for (std::size_t origin = 0; origin < n; ++origin) {
    streams.push_back(cell_stream(seed_, cohort_, origin, cohort_.n_steps()));
  }
  Array<double, 2> ultimates({n_draws(), n + 1}, 0);
  const Expect expect = expectations();
  for (std::size_t draw = 0; draw < n_draws(); ++draw) {
    expect(draw, levels, shares);
    // A sum of Poisson counts is Poisson, so an origin needs one variate for all of its steps.
    std::partial_sum(shares.rbegin(), shares.rend(), shares.rbegin());
    for (std::size_t origin = 0; origin < n; ++origin) {
      const double mean = levels[origin] * shares[next_step(origin)];
      ultimates(draw, origin) = latest(origin) + draw_increment(streams[origin], mean, phi_);
      ultimates(draw, n) += ultimates(draw, origin);
    }
  }
  return ultimates;
}

Array<double, 2> OverdispersedFit::predict_at(std::span<const LossCell> cells) const {
  std::vector<double> levels(cohort_.n_origins());
  std::vector<double> shares(cohort_.n_steps() + 1);
  std::vector<Random> streams;
  streams.reserve(cells.size());
  for (const LossCell& cell : cells) {
    require(cell.origin < cohort_.n_origins() && cell.step < cohort_.n_steps(),
            "a cell lies outside the fitted triangle");
    streams.push_back(cell_stream(seed_, cohort_, cell.origin, cell.step));
  }
  Array<double, 2> outcomes({n_draws(), cells.size()}, 0);
  const Expect expect = expectations();
  for (std::size_t draw = 0; draw < n_draws(); ++draw) {
    expect(draw, levels, shares);
    for (std::size_t k = 0; k < cells.size(); ++k) {
      const double mean = levels[cells[k].origin] * shares[cells[k].step];
      outcomes(draw, k) = cells[k].prev_value + draw_increment(streams[k], mean, phi_);
    }
  }
  return outcomes;
}

std::vector<LossCell> OverdispersedFit::training_cells() const {
  std::vector<LossCell> cells = cohort_.known_cells();
  std::erase_if(cells, [](const LossCell& cell) { return std::isnan(cell.prev_value); });
  return cells;
}

}  // namespace forepanel
