#include "forepanel/panel/future.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace forepanel {

Future Future::of(const Panel& next_rows, std::size_t horizon) {
  Future future;
  std::vector<std::size_t> known;
  for (std::size_t c = 0; c < next_rows.n_covariates(); ++c) {
    if (next_rows.covariate_role(c) != Role::known_future) continue;
    known.push_back(c);
    future.names_.push_back(next_rows.covariate_name(c));
  }
  std::size_t steps = 0;
  for (std::size_t i = 0; i < next_rows.n_series(); ++i) {
    steps = std::max(steps, std::min(next_rows.length(i), horizon + max_lead));
  }
  future.values_ = {{known.size(), next_rows.n_series(), steps}, not_a_number};
  for (std::size_t k = 0; k < known.size(); ++k) {
    for (std::size_t i = 0; i < next_rows.n_series(); ++i) {
      const auto values = next_rows.covariate(known[k], i);
      std::copy_n(values.begin(), std::min(steps, values.size()), future.values_[k][i].begin());
    }
  }
  return future;
}

Future Future::match(const Origins& origins, const Rows& rows, std::size_t horizon) {
  const Calendar& calendar = origins.calendar;
  const auto times = calendar.is_utc ? rows.instants : rows.times;
  if (rows.is_dated != calendar.is_dated() || times.size() != rows.series.size()) {
    fail(ErrorCode::invalid_data,
         "the future rows need the same kind of time as the history: integers, dates, or dates "
         "with a time zone");
  }
  Future future;
  for (const auto& covariate : rows.covariates) {
    require(covariate.values.size() == times.size(), "the columns differ in length");
    future.names_.push_back(covariate.name);
  }
  const auto positions = origins.find(rows.ids);
  const auto series_of = [&](std::size_t row) {
    return positions.at(static_cast<std::size_t>(rows.series[row]));
  };
  std::vector<std::size_t> steps(times.size());  // From 1; 0 for a row that is not read.
  std::size_t width = 0;
  for (std::size_t row = 0; row < times.size(); ++row) {
    const auto i = series_of(row);
    const auto step = i ? calendar.exact_steps(origins.times[*i], times[row]) : std::nullopt;
    if (!step || *step < 1 || std::cmp_greater(*step, horizon + max_lead)) continue;
    steps[row] = static_cast<std::size_t>(*step);
    width = std::max(width, steps[row]);
  }
  future.values_ = {{rows.covariates.size(), origins.n_series(), width}, not_a_number};
  Array<bool, 2> is_seen({origins.n_series(), width}, false);
  for (std::size_t row = 0; row < times.size(); ++row) {
    const auto i = series_of(row);
    if (!i || steps[row] == 0) continue;
    const auto reject = [&](const std::string& problem) {
      Error error(ErrorCode::invalid_data,
                  concat("series ", origins.ids[*i], " has ", problem, " for ",
                         calendar.format(times[row]), " in the future rows"),
                  {*i});
      error.ids = {origins.ids[*i]};
      throw std::move(error);
    };
    if (std::exchange(is_seen(*i, steps[row] - 1), true)) reject("duplicates");
    for (std::size_t c = 0; c < rows.covariates.size(); ++c) {
      const double number = rows.covariates[c].values[row];
      if (std::isinf(number)) reject("an infinite " + rows.covariates[c].name);
      future.values_(c, *i, steps[row] - 1) = number;
    }
  }
  return future;
}

Future Future::select(std::span<const std::size_t> series) const {
  Future chosen;
  chosen.names_ = names_;
  chosen.values_ = {{names_.size(), series.size(), values_.extent(2)}, not_a_number};
  for (std::size_t c = 0; c < names_.size(); ++c) {
    for (std::size_t k = 0; k < series.size(); ++k) {
      if (series[k] >= values_.extent(1)) continue;
      std::ranges::copy(values_[c][series[k]], chosen.values_[c][k].begin());
    }
  }
  return chosen;
}

double Future::value(std::string_view name, std::size_t series, std::size_t step) const {
  const auto supplied = values(name, series);
  return step < supplied.size() ? supplied[step] : not_a_number;
}

std::span<const double> Future::values(std::string_view name, std::size_t series) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end() || series >= values_.extent(1)) return {};
  return values_[static_cast<std::size_t>(found - names_.begin())][series];
}

}  // namespace forepanel
