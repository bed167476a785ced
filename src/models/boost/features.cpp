#include "models/boost/features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "panel/civil.hpp"

namespace forepanel::boosting {
namespace {

constexpr std::size_t statistics_per_window = 5;
constexpr std::uint32_t most_calendar_features = 4;

std::vector<std::uint32_t> distinct(const std::vector<int>& given, int least) {
  std::vector<std::uint32_t> kept;
  for (const int value : given) {
    if (value >= least && value <= LagBoost::max_lag) {
      kept.push_back(static_cast<std::uint32_t>(value));
    }
  }
  std::ranges::sort(kept);
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  return kept;
}

std::uint32_t resolved_calendar_features(const Calendar& calendar) {
  if (!calendar.is_dated()) return 0;
  if (calendar.unit == Calendar::Unit::month) return 1;
  if (calendar.unit == Calendar::Unit::business_day) return 3;
  if (calendar.step % (7 * microseconds_per_day) == 0) return 2;
  return calendar.step % microseconds_per_day == 0 ? 3 : most_calendar_features;
}

std::vector<Input> choose_inputs(const LagBoost& config, const Panel& panel) {
  const auto is_readable = [&](std::size_t c) {
    return !config.recursive || panel.covariate_role(c) != Role::historical;
  };
  std::vector<Input> inputs;
  if (!config.covariate_features) {
    for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
      if (is_readable(c)) inputs.push_back({panel.covariate_name(c), panel.covariate_role(c)});
    }
    std::ranges::sort(inputs, {}, &Input::name);
    return inputs;
  }
  for (const std::string& name : *config.covariate_features) {
    const auto c = panel.find_covariate(name);
    if (!c) {
      fail(ErrorCode::invalid_argument, "`covariate_features` names '", name,
           "', which is not a covariate of the panel; give that column a role");
    }
    require(is_readable(*c), "the historical covariate '", name,
            "' is unknown after the first step; fit with `recursive=False` or leave it out");
    inputs.push_back({name, panel.covariate_role(*c)});
  }
  return inputs;
}

double lagged(std::span<const double> past, std::size_t lag) {
  return lag <= past.size() ? past[past.size() - lag] : not_a_number;
}

/// Sums over a window, of values x at positions t.
struct Sums {
  double n = 0, t = 0, tt = 0, x = 0, xx = 0, tx = 0;
  double low = infinity, high = -infinity;
};

/// NaN in `x` if a value is missing. Values are measured from `centre`, which keeps the squares
/// accurate.
Sums sum_all(std::span<const double> window, double centre, double factor) {
  double x = 0;
  double xx = 0;
  double tx = 0;
  double low = infinity;
  double high = -infinity;
  const double* const values = window.data();
  const auto count = static_cast<int>(window.size());
#pragma omp simd reduction(+ : x, xx, tx) reduction(min : low) reduction(max : high)
  for (int t = 0; t < count; ++t) {
    const double value = (values[t] - centre) * factor;
    x += value;
    xx += value * value;
    tx += value * t;
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  const double n = count;
  return {n, n * (n - 1) / 2, n * (n - 1) * (2 * n - 1) / 6, x, xx, tx, low, high};
}

Sums sum_present(std::span<const double> window, double centre, double factor) {
  Sums s;
  for (std::size_t row = 0; row < window.size(); ++row) {
    if (std::isnan(window[row])) continue;
    const auto t = static_cast<double>(row);
    const double x = (window[row] - centre) * factor;
    s = {s.n + 1,      s.t + t,      s.tt + t * t,       s.x + x,
         s.xx + x * x, s.tx + t * x, std::min(s.low, x), std::max(s.high, x)};
  }
  return s;
}

/// Mean, standard deviation, minimum, maximum and least-squares slope of the values present.
std::array<double, statistics_per_window> describe(std::span<const double> window, double factor) {
  const auto first = std::ranges::find_if(window, [](double x) { return !std::isnan(x); });
  if (first == window.end()) {
    return {not_a_number, not_a_number, not_a_number, not_a_number, not_a_number};
  }
  Sums s = sum_all(window, *first, factor);
  if (std::isnan(s.x)) s = sum_present(window, *first, factor);
  const double centre = *first * factor;
  const double mean = s.x / s.n;
  const bool has_spread = s.n > 1;
  return {centre + mean,
          has_spread ? std::sqrt(std::max(0.0, s.xx - s.x * mean) / (s.n - 1)) : not_a_number,
          centre + s.low, centre + s.high,
          has_spread ? (s.tx - s.t * mean) / (s.tt - s.t * s.t / s.n) : not_a_number};
}

}  // namespace

Features Features::choose(const LagBoost& config, const Panel& panel) {
  const auto m = static_cast<int>(panel.calendar().season_or(config.season_length));
  Features features{
      .calendar = panel.calendar(),
      .lags = distinct(config.lags.value_or(std::vector{1, m, 2 * m}), 1),
      .windows = distinct(config.rolling_windows.value_or(std::vector{m, 4 * m}), 2),
      .differences = distinct(config.difference_lags, 1),
      .n_calendar = config.calendar_features ? resolved_calendar_features(panel.calendar()) : 0,
      .target_lag = static_cast<std::uint32_t>(config.target_lag()),
      .inputs = choose_inputs(config, panel)};
  require(features.size() > 0, LagBoost::name, " has no features; give it some `lags`");
  return features;
}

std::size_t Features::n_past() const {
  return lags.size() + statistics_per_window * windows.size() + differences.size();
}

bool Features::is_valid() const {
  return size() > 0 && n_calendar <= most_calendar_features && calendar.step >= 1 &&
         memory() <= LagBoost::max_lag + 1 && std::ranges::count(lags, 0U) == 0;
}

std::size_t Features::memory() const {
  std::size_t most = std::max<std::size_t>(target_lag, 1);
  for (const std::size_t lag : lags) most = std::max(most, lag);
  for (const std::size_t window : windows) most = std::max(most, window);
  for (const std::size_t lag : differences) most = std::max(most, lag + 1);
  return most;
}

void Features::fill_past(std::span<const double> past, double scale, std::span<float> row) const {
  const double factor = 1 / scale;
  auto out = row.begin();
  for (const std::size_t lag : lags) *out++ = static_cast<float>(lagged(past, lag) * factor);
  for (const std::size_t window : windows) {
    for (const double value : describe(past.last(std::min(window, past.size())), factor)) {
      *out++ = static_cast<float>(value);
    }
  }
  for (const std::size_t lag : differences) {
    *out++ = static_cast<float>((lagged(past, 1) - lagged(past, lag + 1)) * factor);
  }
}

void Features::fill_calendar(Time from, std::size_t steps, std::span<float> row) const {
  if (n_calendar == 0) return;
  const Time time = calendar.shift(from, static_cast<std::int64_t>(steps));
  const auto date = date_of(time);
  const std::array<float, most_calendar_features> parts = {
      static_cast<float>(static_cast<unsigned>(date.month())),
      static_cast<float>(static_cast<unsigned>(date.day())),
      static_cast<float>(weekday_of(day_of(time))), static_cast<float>(time_of_day(time)) / 3.6e9F};
  std::copy_n(parts.begin(), n_calendar, row.subspan(n_past()).begin());
}

void Features::fill_input(std::size_t input, double value, std::span<float> row) const {
  constexpr double largest = std::numeric_limits<float>::max();
  row[n_past() + n_calendar + input] = static_cast<float>(std::clamp(value, -largest, largest));
}

double Features::baseline(std::span<const double> past, std::size_t step) const {
  return target_lag == 0 ? 0 : lagged(past, target_lag - step % target_lag);
}

}  // namespace forepanel::boosting
