#include "pipeline/validation/tally.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "forepanel/core/numerics.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel::validation {
namespace {

/// JSON has no NaN or infinity.
Value or_null(double number) { return std::isfinite(number) ? Value(number) : Value(); }

/// Maps each metric's name to `summarise` of its values in `seeds`.
Value::Map across(const std::vector<Tally>& seeds, Value (*summarise)(std::span<const double>)) {
  const auto names = Tally().metrics();
  Array<double, 2> values({names.size(), seeds.size()}, 0);
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    const auto metrics = seeds[k].metrics();
    for (std::size_t m = 0; m < names.size(); ++m) values(m, k) = metrics[m].second;
  }
  Value::Map map;
  for (std::size_t m = 0; m < names.size(); ++m) {
    map.emplace_back(names[m].first, summarise(values[m]));
  }
  return map;
}

Value::Map means(const std::vector<Tally>& seeds) {
  Value::Map map = across(seeds, [](auto values) { return or_null(mean_of(values)); });
  map.emplace_back("n_rows", static_cast<std::int64_t>(seeds[0].n_rows()));
  return map;
}

Value spread_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  Value::List list;
  for (const double value : values) {
    squares += (value - mean) * (value - mean);
    list.push_back(or_null(value));
  }
  const auto [least, most] = std::ranges::minmax(values);
  return Value::Map{{"values", std::move(list)},
                    {"sd", or_null(std::sqrt(squares / static_cast<double>(values.size() - 1)))},
                    {"min", or_null(least)},
                    {"max", or_null(most)}};
}

}  // namespace

void Tally::add(double observed, const Guess& guess, double scale) {
  const auto [mean, low, median, high] = guess;
  const double miss = std::abs(observed - median);
  sums_[rows] += 1;
  sums_[volume] += std::abs(observed);
  sums_[signed_error] += mean - observed;
  sums_[absolute] += miss;
  sums_[squared] += (mean - observed) * (mean - observed);
  if (miss > 0) sums_[symmetric] += 200 * miss / (std::abs(observed) + std::abs(median));
  if (scale > 0) {
    sums_[scaled_rows] += 1;
    sums_[scaled] += miss / scale;
  }
  const double no_interval = std::isnan(high - low) ? not_a_number : 0;
  sums_[loss] += pinball(observed, low, scored_levels[0]) +
                 pinball(observed, median, scored_levels[1]) +
                 pinball(observed, high, scored_levels[2]);
  sums_[width] += high - low;
  sums_[covered] += low <= observed && observed <= high ? 1 : no_interval;
  // A repair moves a crossed quantile onto its inner neighbour.
  sums_[repaired] += low >= median || high <= median ? 1 : no_interval;
}

Tally& Tally::operator+=(const Tally& other) {
  std::ranges::transform(sums_, other.sums_, sums_.begin(), std::plus());
  return *this;
}

std::vector<std::pair<const char*, double>> Tally::metrics() const {
  const double n = sums_[rows];
  return {{"wape", sums_[volume] > 0 ? sums_[absolute] / sums_[volume] : not_a_number},
          {"mae", sums_[absolute] / n},
          {"rmse", std::sqrt(sums_[squared] / n)},
          {"mase", sums_[scaled] / sums_[scaled_rows]},
          {"smape", sums_[symmetric] / n},
          {"bias", sums_[signed_error] / n},
          {"pinball", sums_[loss] / (n * scored_levels.size())},
          {"coverage", sums_[covered] / n},
          {"width", sums_[width] / n},
          {"repair_rate", sums_[repaired] / n}};
}

Tallies& Tallies::operator+=(const Tallies& other) {
  for (std::size_t k = 0; k < by_seed_.size(); ++k) {
    for (std::size_t h = 0; h < by_seed_[k].size(); ++h) by_seed_[k][h] += other.by_seed_[k][h];
  }
  return *this;
}

std::vector<Tally> Tallies::totals(std::size_t begin, std::size_t end) const {
  std::vector<Tally> seeds(by_seed_.size());
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    for (std::size_t h = begin; h < end; ++h) seeds[k] += by_seed_[k][h];
  }
  return seeds;
}

Value::Map Tallies::metrics() const {
  const std::size_t horizon = by_seed_[0].size();
  Value::List steps;
  for (std::size_t h = 0; h < horizon; ++h) {
    Value::Map step = means(totals(h, h + 1));
    step.emplace(step.begin(), "step", h + 1);
    steps.emplace_back(std::move(step));
  }
  Value::Map map = means(totals(0, horizon));
  map.emplace_back("by_step", std::move(steps));
  return map;
}

Value::Map Tallies::spread() const { return across(totals(0, by_seed_[0].size()), spread_of); }

}  // namespace forepanel::validation
