#include "forepanel/panel/forecast.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/error.hpp"
#include "forepanel/core/numerics.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

void require_room(std::size_t n_series, std::size_t horizon, std::size_t depth) {
  const double cells =
      static_cast<double>(n_series) * static_cast<double>(horizon) * static_cast<double>(depth);
  require(cells <= max_cells, "the result would hold ", cells, " numbers, and the limit is ",
          max_cells, "; shorten `horizon`, or forecast fewer series at a time");
}

}  // namespace

std::size_t checked_horizon(std::int64_t horizon, std::size_t n_series) {
  require(horizon >= 1 && horizon <= max_horizon, "`horizon` must be from 1 to ", max_horizon,
          "; got ", horizon);
  require_room(n_series, static_cast<std::size_t>(horizon), 1);
  return static_cast<std::size_t>(horizon);
}

void Distribution::draw(std::size_t series, Random& random, View<double, 2> paths) const {
  std::vector<double> levels(paths.extent(1));
  std::vector<double> scores(levels.size());
  for (std::size_t k = 0; k < levels.size(); ++k) {
    levels[k] = random.uniform();
    scores[k] = normal_quantile(levels[k]);
  }
  quantiles(series, levels, scores, paths);
}

void Distribution::log_density(std::size_t /*series*/, std::span<const double> /*outcomes*/,
                               std::span<double> /*out*/) const {
  fail(ErrorCode::unsupported, "this forecast has no density");
}

Forecast::Forecast(std::vector<std::uint64_t> keys, Array<double, 2> mean, Array<double, 2> median,
                   std::shared_ptr<const Distribution> distribution)
    : keys_(std::move(keys)),
      mean_(std::move(mean)),
      median_(std::move(median)),
      distribution_(std::move(distribution)) {
  require(mean_.shape() == median_.shape() && keys_.size() == n_series(),
          "a forecast needs a key, a mean and a median for each series");
}

std::optional<std::string> Forecast::why_not(Offer offer) const {
  return distribution_ ? distribution_->why_not(offer) : "the model gives only a point forecast";
}

std::span<const double> Forecast::own_levels() const {
  return distribution_ ? distribution_->own_levels() : std::span<const double>();
}

const Distribution& Forecast::distribution_for(Offer offer) const {
  if (const auto reason = why_not(offer)) {
    fail(ErrorCode::unsupported, "this forecast has no ",
         offer == Offer::density ? "density" : "quantiles or draws", ": ", *reason);
  }
  return *distribution_;
}

Array<double, 3> Forecast::quantiles(std::span<const double> levels) const {
  require_room(n_series(), horizon(), levels.size());
  auto out = Array<double, 3>::uninitialized({n_series(), horizon(), levels.size()});
  if (levels.empty()) return out;
  const Distribution& distribution = distribution_for(Offer::quantiles);
  std::vector<double> scores;
  for (const double level : levels) {
    require(level > 0 && level < 1, "a quantile level must be above 0 and below 1; got ", level);
    scores.push_back(normal_quantile(level));
  }
  parallel_each(n_series(), grain_for(horizon() * levels.size()),
                [&](std::size_t i) { distribution.quantiles(i, levels, scores, out[i]); });
  return out;
}

Array<double, 3> Forecast::draws(std::size_t count, std::uint64_t seed) const {
  require_room(n_series(), horizon(), count);
  const Distribution& distribution =
      distribution_for(why_not(Offer::joint_draws) ? Offer::quantiles : Offer::joint_draws);
  auto out = Array<double, 3>::uninitialized({n_series(), horizon(), count});
  parallel_each(n_series(), grain_for(4 * horizon() * count), [&](std::size_t i) {
    Random random(seed, keys_[i]);
    distribution.draw(i, random, out[i]);
  });
  return out;
}

Array<double, 2> Forecast::log_density(View<const double, 2> outcomes) const {
  require(outcomes.shape() == mean_.shape(), "the outcomes must have shape (", n_series(), ", ",
          horizon(), ")");
  const Distribution& distribution = distribution_for(Offer::density);
  auto out = Array<double, 2>::uninitialized(mean_.shape());
  parallel_each(n_series(), grain_for(20 * horizon()),
                [&](std::size_t i) { distribution.log_density(i, outcomes[i], out[i]); });
  return out;
}

std::string quantile_column(double level) {
  const double coverage = std::round(std::abs(1 - 2 * level) * 1e10) / 1e8;
  return concat(level < 0.5 ? "forecast-lo-" : "forecast-hi-", coverage);
}

std::vector<double> interval_quantiles(std::span<const double> coverages) {
  std::vector<double> levels;
  for (const double coverage : coverages) {
    require(coverage >= 1 && coverage < 100,
            "`level` is a percentage, at least 1 and below 100; got ", coverage);
    levels.push_back((100 - coverage) / 200);
    levels.push_back((100 + coverage) / 200);
  }
  std::ranges::sort(levels);
  levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
  return levels;
}

void add_forecast_columns(Table& table, View<const double, 2> mean, View<const double, 2> median,
                          View<const double, 3> quantiles, std::span<const double> levels) {
  table.add_reals("forecast", {mean.flat().begin(), mean.flat().end()});
  table.add_reals("forecast-median", {median.flat().begin(), median.flat().end()});
  for (std::size_t k = 0; k < levels.size(); ++k) {
    std::vector<double> column(mean.size());
    for (std::size_t row = 0; row < column.size(); ++row) {
      column[row] = quantiles.flat()[row * levels.size() + k];
    }
    table.add_reals(quantile_column(levels[k]), std::move(column));
  }
}

}  // namespace forepanel
