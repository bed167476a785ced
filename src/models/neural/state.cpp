#include "models/neural/state.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/parallel.hpp"
#include "models/cleaning.hpp"

namespace forepanel::neural {
namespace {

/// The most rows that a state takes in at once: its components must reach back over these and
/// the cycle before them.
std::size_t rows_at_once(const Encoder& encoder) {
  return std::max<std::size_t>(encoder.memory() - encoder.season, 1);
}

/// Turns `totals` into `values` less them.
void subtract_from(std::span<const double> values, std::span<double> totals) {
  std::ranges::transform(values, totals, totals.begin(), std::minus());
}

}  // namespace

Panel remainder_of(const Panel& panel, const std::optional<Components>& components) {
  if (!components) return panel;
  PanelData data{.calendar = panel.calendar(), .offsets = {0}};
  data.values.resize(panel.n_rows());
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    data.ids.push_back(panel.id(i));
    data.starts.push_back(panel.time(i, 0));
    data.offsets.push_back(data.offsets.back() + std::ssize(panel.values(i)));
    data.weights.insert(data.weights.end(), panel.weights(i).begin(), panel.weights(i).end());
  }
  parallel_each(panel.n_series(), grain_for(panel.median_length()), [&](std::size_t i) {
    const std::span<double> rows(data.values.data() + data.offsets[i], panel.length(i));
    components->history_total(panel, i, rows);
    subtract_from(panel.values(i), rows);
  });
  return Panel(std::move(data));
}

void LaggedState::absorb(const LaggedRegressor& regressor, std::span<const double> values) {
  std::ranges::copy(last_of(values, regressor.memory), std::back_inserter(recent));
  keep_last(recent, regressor.memory);
}

SeriesState SeriesState::of(const Learned& learned, const Panel& history, const Panel& remainder,
                            const PanelCovariates& covariates, std::size_t i) {
  const Encoder& encoder = learned.encoder;
  const auto recent = last_of(history.values(i), encoder.memory());
  SeriesState state{
      .key = history.key(i),
      .length = history.length(i),
      .scaler = encoder.scaler_of(remainder, i),
      .target = learned.pooled_target ? *learned.pooled_target : Scaler::of(history, {&i, 1}),
      .recent = {recent.begin(), recent.end()},
      .statics = {covariates.statics(i).begin(), covariates.statics(i).end()}};
  state.total_change = encoder.add_changes(0, remainder.values(i), 0);
  for (std::size_t k = 0; k < learned.covariates.lagged.size(); ++k) {
    state.lagged.push_back({.spread = covariates.spread(k, i)});
    state.lagged.back().absorb(learned.covariates.lagged[k], covariates.lagged(k, i));
  }
  if (learned.components) {
    state.components =
        learned.components->start(history, i, encoder.season + rows_at_once(encoder));
  }
  return state;
}

void SeriesState::absorb(const Learned& learned, std::span<const double> values) {
  const Encoder& encoder = learned.encoder;
  recent.insert(recent.end(), values.begin(), values.end());
  std::span<const double> changing = last_of(recent, encoder.season + values.size());
  std::vector<double> remainder;
  if (learned.components && components) {
    remainder.resize(changing.size());
    learned.components->total(*components, {}, 0, remainder.size(), remainder);
    subtract_from(changing, remainder);
    changing = remainder;
  }
  total_change = encoder.add_changes(total_change, changing, changing.size() - values.size());
  length += values.size();
  keep_last(recent, encoder.memory());
}

void SeriesState::advance(const Learned& learned, const Panel& new_rows,
                          std::span<const std::size_t> columns, std::size_t i) {
  for (std::size_t k = 0; k < lagged.size(); ++k) {
    lagged[k].absorb(learned.covariates.lagged[k], new_rows.covariate(columns[k], i));
  }
  if (!learned.components || !components) {
    absorb(learned, new_rows.values(i));
    return;
  }
  // This checks all rows while an error can still give the series' position.
  ComponentState last = *components;
  learned.components->advance(last, new_rows, i);
  const std::size_t count = rows_at_once(learned.encoder);
  for (std::size_t begin = 0; begin < new_rows.length(i); begin += count) {
    const Slice rows{i, begin, std::min(begin + count, new_rows.length(i))};
    const Panel part = new_rows.slice({&rows, 1});
    learned.components->advance(*components, part, 0);
    absorb(learned, part.values(0));
  }
}

double SeriesState::encode(const Learned& learned, const Future& future, std::size_t i,
                           std::span<float> inputs, std::span<double> baseline) const {
  const auto past_of = [this](std::size_t k) {
    return std::pair(std::span(lagged[k].recent), lagged[k].spread);
  };
  const std::size_t own = learned.encoder.n_inputs();
  learned.covariates.encode(statics, past_of, inputs.subspan(own));
  Past past{recent, total_change / static_cast<double>(length), scaler};
  if (!learned.components || !components) {
    return learned.encoder.encode(past, inputs.first(own), baseline);
  }
  std::vector<double> totals(recent.size() + baseline.size());
  learned.components->total(*components, future, i, recent.size(), totals);
  const auto remainder = std::span(totals).first(recent.size());
  subtract_from(recent, remainder);
  past.values = remainder;
  const double unit = learned.encoder.encode(past, inputs.first(own), baseline);
  std::ranges::transform(baseline, last_of(totals, baseline.size()), baseline.begin(), std::plus());
  return unit;
}

void SeriesState::check_intact(const Learned& learned) const {
  require_intact(!recent.empty() && statics.size() == learned.covariates.statics.size() &&
                 lagged.size() == learned.covariates.lagged.size() &&
                 components.has_value() == learned.components.has_value());
  for (const LaggedState& state : lagged) require_intact(!state.recent.empty());
  if (learned.components && components) learned.components->check_intact(*components);
}

}  // namespace forepanel::neural
