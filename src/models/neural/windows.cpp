#include "models/neural/windows.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "forepanel/models/components/seasons.hpp"

namespace forepanel::neural {
namespace {

using Scaling = NeuralPanel::Scaling;

/// A quiet window's unit is at least this share of its series' usual change, so that an
/// intermittent series keeps its scale through a run of zeros.
constexpr double least_share = 0.5;

/// Inputs that follow the lags under window scaling: see `summarize`.
constexpr std::size_t n_summaries = 2;

template <class Term>
double sum_over(std::size_t count, Term term) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

/// What scaling hides: how a window's spread and its series' usual change compare with its unit.
void summarize(double spread, double usual_change, double unit, std::span<float> summaries) {
  summaries[0] = to_float((spread - unit) / (spread + unit));
  summaries[1] = to_float(usual_change / (usual_change + unit));
}

/// The encoding of a series that has never left `cycle`.
double encode_repeats(std::span<const double> cycle, std::span<float> inputs,
                      std::span<double> baseline) {
  std::ranges::fill(inputs, 0);
  for (std::size_t h = 0; h < baseline.size(); ++h) baseline[h] = cycle[h % cycle.size()];
  return 0;
}

double encode_levels(std::span<const double> window, double usual_change, std::span<float> inputs,
                     std::span<double> baseline) {
  const auto [mean, spread] = Scaler::of_window(window);
  const double unit = std::max(spread, least_share * usual_change);
  fill_levels(window, {mean, unit}, inputs.first(inputs.size() - n_summaries));
  summarize(spread, usual_change, unit, inputs.last(n_summaries));
  std::ranges::fill(baseline, mean);
  return unit;
}

double encode_changes(std::span<const double> window, std::size_t season, double usual_change,
                      std::span<float> inputs, std::span<double> baseline) {
  const auto cycle = last_of(window, season);
  const auto [mean, spread] = Scaler::of_window(cycle);
  const std::size_t count = window.size() - cycle.size();
  const auto change = [=](std::size_t i) { return window[i + season] - window[i]; };

  // The unit is the mean change. The spread stands in for those that a short past lacks.
  const std::size_t lacking = season - std::min(count, season);
  const double total = sum_over(count, [=](std::size_t i) { return std::abs(change(i)); }) +
                       static_cast<double>(lacking) * spread;
  const double unit =
      std::max(total / static_cast<double>(count + lacking), least_share * usual_change);
  if (unit < smallest_unit) return encode_repeats(cycle, inputs, baseline);

  const auto changes = inputs.first(inputs.size() - season - n_summaries);
  std::ranges::fill(changes.first(changes.size() - count), 0);
  const auto known = changes.last(count);
  const double factor = 1 / unit;
  for (std::size_t i = 0; i < count; ++i) known[i] = static_cast<float>(change(i) * factor);
  fill_levels(cycle, {mean, std::max(spread, unit)}, inputs.subspan(changes.size(), season));
  summarize(spread, usual_change, unit, inputs.last(n_summaries));

  // The baseline is the last cycle, shrunk to its mean as far as its shape is noise.
  const double kept = count > 0 && spread > unit ? 1 - (unit / spread) * (unit / spread) : 0;
  for (std::size_t h = 0; h < baseline.size(); ++h) {
    baseline[h] = h < cycle.size() ? mean + kept * (cycle[h] - mean) : baseline[h - cycle.size()];
  }
  return unit;
}

/// Hours get a week of daily changes, and days eight weeks. Longer windows let the network
/// recognise dates, which narrows its quantiles too far.
std::size_t wanted_lags(std::size_t season, std::size_t horizon) {
  const std::size_t cycles = season == 24 || season == 7 ? 8 : season <= 12 ? 3 : 2;
  return std::max({2 * horizon, cycles * season, std::size_t{16}});
}

}  // namespace

Scaler Scaler::of(const Panel& panel, std::span<const std::size_t> series) {
  const auto each_value = [&](auto&& visit) {
    for (const std::size_t i : series) std::ranges::for_each(panel.values(i), visit);
  };
  const double first = panel.values(series.front()).front();
  double count = 0;
  double sum = 0;
  double range = 0;
  each_value([&](double value) {
    ++count;
    sum += value - first;
    range = std::max(range, std::abs(value - first));
  });
  if (range < smallest_unit) return {first, 1};
  const double mean = first + sum / count;
  double squares = 0;  // In units of the range, so that tiny ones do not vanish.
  each_value([&](double value) { squares += std::pow((value - mean) / range, 2); });
  return {mean, range * std::sqrt(squares / count)};
}

Scaler Scaler::of_window(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double last = values.back();
  const double mean =
      last + sum_over(values.size(), [=](std::size_t i) { return values[i] - last; }) / count;
  return {mean, sum_over(values.size(), [=](std::size_t i) { return std::abs(values[i] - mean); }) /
                    count};
}

void fill_levels(std::span<const double> values, Scaler scaler, std::span<float> inputs) {
  if (inputs.empty()) return;
  values = last_of(values, inputs.size());
  const std::span<float> known = inputs.last(values.size());
  const double factor = 1 / scaler.unit;
  for (std::size_t i = 0; i < known.size(); ++i) {
    known[i] = to_float((values[i] - scaler.centre) * factor);
  }
  std::ranges::fill(inputs.first(inputs.size() - known.size()), known.front());
}

Encoder Encoder::choose(const NeuralPanel& config, const Panel& panel,
                        std::span<const std::size_t> order) {
  const std::size_t length = panel.median_length();
  std::size_t season = panel.calendar().season_or(config.season_length);
  if (season == 1 && !config.season_length && !panel.calendar().is_dated()) {
    const std::vector<int> found = find_seasons(panel);
    if (!found.empty() && std::cmp_less_equal(found[0], length / 4)) {
      season = static_cast<std::size_t>(found[0]);
    }
  }
  Encoder encoder{.scaling = config.scaling};
  encoder.lags =
      config.n_lags
          ? static_cast<std::size_t>(*config.n_lags)
          : std::min(wanted_lags(season, static_cast<std::size_t>(config.n_forecasts)), length / 2);
  if (encoder.scaling == Scaling::window && encoder.lags < 2) encoder.scaling = Scaling::series;
  if (encoder.scaling == Scaling::window && encoder.lags >= 2 * season) encoder.season = season;
  if (encoder.scaling == Scaling::global) encoder.pooled = Scaler::of(panel, order);
  return encoder;
}

std::size_t Encoder::n_inputs() const {
  return scaling == Scaling::window ? lags + n_summaries : lags;
}

Scaler Encoder::scaler_of(const Panel& panel, std::size_t series) const {
  return scaling == Scaling::series ? Scaler::of(panel, {&series, 1}) : pooled;
}

double Encoder::encode(const Past& past, std::span<float> inputs,
                       std::span<double> baseline) const {
  const auto window = last_of(past.values, memory());
  if (season > 1) return encode_changes(window, season, past.usual_change, inputs, baseline);
  if (past.usual_change < smallest_unit) return encode_repeats(window.last(1), inputs, baseline);
  if (scaling == Scaling::window) return encode_levels(window, past.usual_change, inputs, baseline);
  fill_levels(window, past.scaler, inputs);
  std::ranges::fill(baseline, past.scaler.centre);
  return past.scaler.unit;
}

}  // namespace forepanel::neural
