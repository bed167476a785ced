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
  future.values_ = {{known.size(), next_rows.n_series(), horizon}, not_a_number};
  for (std::size_t k = 0; k < known.size(); ++k) {
    for (std::size_t i = 0; i < next_rows.n_series(); ++i) {
      const auto values = next_rows.covariate(known[k], i);
      std::copy_n(values.begin(), std::min(horizon, values.size()), future.values_[k][i].begin());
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
  future.values_ = {{rows.covariates.size(), origins.n_series(), horizon}, not_a_number};
  Array<bool, 2> is_seen({origins.n_series(), horizon}, false);
  const auto positions = origins.find(rows.ids);
  for (std::size_t row = 0; row < times.size(); ++row) {
    const auto i = positions.at(static_cast<std::size_t>(rows.series[row]));
    const auto step = i ? calendar.exact_steps(origins.times[*i], times[row]) : std::nullopt;
    if (!step || *step < 1 || std::cmp_greater(*step, horizon)) continue;
    const auto reject = [&](const std::string& problem) {
      Error error(ErrorCode::invalid_data,
                  concat("series ", origins.ids[*i], " has ", problem, " for ",
                         calendar.format(times[row]), " in the future rows"),
                  {*i});
      error.ids = {origins.ids[*i]};
      throw std::move(error);
    };
    if (std::exchange(is_seen(*i, *step - 1), true)) reject("duplicates");
    for (std::size_t c = 0; c < rows.covariates.size(); ++c) {
      const double number = rows.covariates[c].values[row];
      if (std::isinf(number)) reject("an infinite " + rows.covariates[c].name);
      future.values_(c, *i, *step - 1) = number;
    }
  }
  return future;
}

double Future::value(std::string_view name, std::size_t series, std::size_t step) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end() || series >= values_.extent(1) || step >= values_.extent(2)) {
    return not_a_number;
  }
  return values_(found - names_.begin(), series, step);
}

}  // namespace forepanel
