#include "models/components/recent.hpp"

#include <algorithm>
#include <cmath>

namespace forepanel {
namespace {

/// Moves the last of `values` into the recent rows of column `c`.
void remember(ComponentState& state, std::size_t c, std::span<const double> values) {
  const auto recent = std::span(state.recent).subspan(c * state.n_recent, state.n_recent);
  const std::size_t count = std::min(values.size(), recent.size());
  std::shift_left(recent.begin(), recent.end(), static_cast<std::ptrdiff_t>(count));
  std::ranges::copy(values.last(count), recent.last(count).begin());
}

}  // namespace

void start_recent(ComponentState& state, const Features& features, const Panel& history,
                  std::size_t i, std::size_t memory) {
  const FeatureInputs inputs = features.inputs(history, i);
  state.n_recent = memory + features.lag();
  state.recent.assign(inputs.columns.size() * state.n_recent, not_a_number);
  for (std::size_t c = 0; c < inputs.columns.size(); ++c) {
    remember(state, c, inputs.columns[c]);
    const Features::Source& source = features.columns()[c];
    const auto position = history.find_covariate(source.name);
    const bool is_fixed = position && history.covariate_role(*position) == Role::fixed;
    state.statics.push_back(source.is_event && !is_fixed ? not_a_number
                                                         : constant_of(inputs.columns[c]));
  }
}

void advance_recent(ComponentState& state, const Features& features, const Panel& new_rows,
                    std::size_t i) {
  const std::size_t n = new_rows.length(i);
  if (n == 0) return;
  for (std::size_t c = 0; c < state.statics.size(); ++c) {
    double& constant = state.statics[c];
    if (!std::isnan(constant) && !new_rows.find_covariate(features.columns()[c].name)) {
      remember(state, c, std::vector<double>(n, constant));
      continue;
    }
    const auto values = features.column(c, new_rows, i);
    remember(state, c, values);
    const auto departs = [&](double value) {
      return std::abs(value - constant) > static_tolerance;
    };
    if (std::ranges::any_of(values, departs)) constant = not_a_number;
  }
  state.last_time = features.basis().calendar.shift(state.last_time, static_cast<std::int64_t>(n));
}

bool is_recent_intact(const ComponentState& state, const Features& features) {
  const std::size_t n_columns = features.columns().size();
  return state.statics.size() == n_columns && state.n_recent >= features.lag() &&
         state.n_recent < (1ULL << 32U) && state.recent.size() == n_columns * state.n_recent;
}

FeatureInputs future_inputs(const ComponentState& state, const Features& features,
                            const Future& future, std::size_t i, std::size_t horizon,
                            std::vector<double>& storage) {
  const Calendar& calendar = features.basis().calendar;
  const std::size_t n_steps = horizon + features.lead();
  const std::size_t width = state.n_recent + n_steps;
  FeatureInputs inputs{
      calendar.shift(state.last_time, 1 - static_cast<std::int64_t>(state.n_recent)),
      state.trend_end};
  storage.reserve(features.columns().size() * width);
  for (std::size_t c = 0; c < features.columns().size(); ++c) {
    const auto recent = std::span(state.recent).subspan(c * state.n_recent, state.n_recent);
    storage.insert(storage.end(), recent.begin(), recent.end());
    const auto supplied = future.values(features.columns()[c].name, i);
    for (std::size_t step = 0; step < n_steps; ++step) {
      const bool is_supplied = step < supplied.size() && !std::isnan(supplied[step]);
      storage.push_back(is_supplied ? supplied[step] : state.statics[c]);
      if (step >= horizon && !is_supplied) continue;
      const Time time = calendar.shift(state.last_time, static_cast<std::int64_t>(step) + 1);
      features.check_value(c, storage.back(), state.id, i, time, true);
    }
    inputs.columns.emplace_back(std::span(storage).last(width));
  }
  return inputs;
}

}  // namespace forepanel
