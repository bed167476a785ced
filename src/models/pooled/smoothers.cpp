#include "models/pooled/smoothers.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/cleaning.hpp"

namespace forepanel {
namespace {

/// Smoothing weights. The baseline is the third level, or for a sparse series the fourth.
constexpr std::array rates = {1.0, 0.5, 0.25, 0.1, 0.03};

double average(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// The mean departure from a centred moving average at each phase, from that of the next step on.
/// Recent cycles count more, and the result is shrunk by `caution` times its share of noise.
std::vector<double> seasonal_index(std::span<const double> y, std::size_t m, bool is_relative,
                                   double caution) {
  constexpr double fading = 0.8;  // For each cycle.
  std::vector<double> index(m);
  std::vector<double> weights(m);
  std::vector<double> squared_weights(m);
  const std::size_t half = m / 2;
  const auto length = static_cast<double>(m);
  double window = std::reduce(y.end() - static_cast<std::ptrdiff_t>(2 * half), y.end());
  double weight = 1;
  double squares = 0;
  for (std::size_t t = y.size() - half, p = m - half, seen = 0; t-- > half;) {
    p = (p == 0 ? m : p) - 1;
    window += y[t - half];
    const double trend = (window - (m % 2 == 0 ? (y[t - half] + y[t + half]) / 2 : 0)) / length;
    window -= y[t + half];
    // Rounding in the running sum could make the trend of wildly unequal values too small.
    const double departure = is_relative ? y[t] / std::max(trend, y[t] / length) - 1 : y[t] - trend;
    index[p] += weight * departure;
    weights[p] += weight;
    squared_weights[p] += weight * weight;
    squares += weight * departure * departure;
    if (++seen == m) {
      seen = 0;
      weight *= fading;
    }
  }
  double freedom = 0;
  double doubt = 0;  // An index's variance, over that of one value.
  for (std::size_t p = 0; p < m; ++p) {
    index[p] /= weights[p];
    squares -= weights[p] * index[p] * index[p];
    freedom += weights[p] - squared_weights[p] / weights[p];
    doubt += squared_weights[p] / (weights[p] * weights[p] * length);
  }
  const double mean = average(index);
  double spread = 0;
  for (const double value : index) spread += (value - mean) * (value - mean) / (length - 1);
  const double noise = std::max(squares, 0.0) / freedom * doubt;
  const double kept = freedom > 0 && spread > 0 ? std::max(1 - caution * noise / spread, 0.0) : 0.5;
  for (double& value : index) {
    value = kept * (is_relative ? std::max((1 + value) / (1 + mean), 1e-3) - 1 : value - mean);
  }
  return index;
}

/// The mean size of a change over `lag` steps.
double mean_change(std::span<const double> y, std::size_t lag) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t t = lag; t < y.size(); ++t) sum += std::abs(y[t] - y[t - lag]);
  return sum / static_cast<double>(y.size() - lag);
}

double slope_of(std::span<const double> y) {
  const auto n = static_cast<double>(y.size());
  double sum = 0;
  double time = -(n - 1) / 2;
  for (const double value : y) sum += time++ * (value - y.back());
  return sum / (n * (n * n - 1) / 12);
}

/// Exponentially weighted means of demands, of which the last `age` rows hold all.
struct Fading {
  double level = 0;
  double live_level = 0;  ///< Over those rows alone.
  double activity = 0;    ///< The share of values that are not zero.

  Fading(std::span<const double> y, std::size_t age, double rate) {
    for (const double value : y.last(age)) {
      level += rate * (value - level);
      activity += rate * ((value > 0 ? 1 : 0) - activity);
    }
    const auto weight = [rate](std::size_t rows) {
      return 1 - std::pow(1 - rate, static_cast<double>(rows));
    };
    live_level = level / weight(age);
    level /= weight(y.size());
    activity /= weight(y.size());
  }
};

}  // namespace

std::size_t Smoothers::memory(SeasonPair seasons) {
  return std::max({std::size_t{96}, 8 * seasons.first, 2 * seasons.longer + seasons.first});
}

Smoothers::Smoothers(std::span<const double> past, SeasonPair seasons, std::size_t horizon) {
  past = past.last(std::min(past.size(), memory(seasons)));
  const std::size_t n = past.size();
  const std::size_t m = seasons.first;
  std::vector<double> y(past.begin(), past.end());
  remove_spikes(y, m);
  const auto [lowest, highest] = std::ranges::minmax(y);
  is_sparse_ = forepanel::is_sparse(y);
  is_multiplicative_ = lowest > 0;
  level_ = y.back();
  phases_.resize(1);
  if (lowest == highest) return;

  if (is_sparse_ && lowest >= 0) read_demands(y);

  // A few cycles of rare demands show a season by chance.
  std::vector<double> index(m <= n ? m : 1);
  if (m > 1 && n >= (is_sparse_ ? 5 : 2) * m) {
    index = seasonal_index(y, m, is_multiplicative_, is_sparse_ ? 2 : 1.5);
    for (std::size_t t = 0, p = (m - n % m) % m; t < n; ++t, p = p + 1 == m ? 0 : p + 1) {
      y[t] = is_multiplicative_ ? y[t] / (1 + index[p]) : y[t] - index[p];
    }
  }

  const std::size_t span = std::min(std::max<std::size_t>(m, 6), n / 2);
  const double near = mean_change(y, 1);
  const double far = mean_change(y, span);
  // A season may leave nothing but rounding errors.
  unit_ = std::max((near + far) / 2, 1e-9 * (highest - lowest));
  noise_ = (near < 1.2 * far ? near / far : 1.2) - 0.7;
  const double rise = average(std::span(y).last(span)) - average(std::span(y).first(span));
  const double steps = static_cast<double>(n - span) / static_cast<double>(span);
  steadiness_ = far > 0 ? std::min(std::abs(rise) / steps / far, 1.0) : 0;
  read_levels(y);
  trends_[4] = slope_of(y) * static_cast<double>(span) / unit_;

  const auto cycle = std::span(y).last(index.size());
  const double mean = average(cycle);
  phases_.resize(std::min(index.size(), horizon));
  for (std::size_t p = 0; p < phases_.size(); ++p)
    phases_[p] = {index[p], (cycle[p] - mean) / unit_};
  if (is_sparse_) {
    extras_ = {demand_size_ / unit_, level_ / unit_};
    for (double& feature : demands_) feature /= unit_;
  } else if (seasons.longer > 0 && n >= seasons.longer + m) {
    extras_ = {(mean - level_) / unit_, 0};
    read_longer_season(y, seasons, horizon);
  }
}

void Smoothers::read_levels(std::span<const double> adjusted) {
  std::array<double, rates.size()> sums{};
  std::array<double, rates.size()> totals{};
  for (const double y : adjusted) {
    for (std::size_t k = 0; k < rates.size(); ++k) {
      sums[k] = sums[k] * (1 - rates[k]) + (y - adjusted.back());
      totals[k] = totals[k] * (1 - rates[k]) + 1;
    }
  }
  const std::size_t own = is_sparse_ ? 3 : 2;
  const double offset = sums[own] / totals[own];
  level_ = adjusted.back() + offset;
  for (std::size_t k = 0; k < rates.size(); ++k) {
    if (k != own) trends_[k < own ? k : k - 1] = (sums[k] / totals[k] - offset) / unit_;
  }
}

void Smoothers::read_demands(std::span<const double> y) {
  const auto is_demand = [](double value) { return value > 0; };
  const auto life = std::span(std::ranges::find_if(y, is_demand), y.end());
  double count = 0;
  double logs = 0;
  double least = life.front();
  double idle = 0;
  for (const double value : life) {
    idle = is_demand(value) ? 0 : idle + 1;
    if (!is_demand(value)) continue;
    count += 1;
    logs += std::log(value);
    least = std::min(least, value);
  }
  demand_size_ = std::reduce(y.begin(), y.end()) / count;
  const double typical = std::exp(logs / count);
  const auto age = static_cast<double>(life.size());
  const double missed = idle * count / age;  // The demands that were due since the last one.

  const Fading quick(y, life.size(), rates[2]);
  const Fading usual(y, life.size(), rates[3]);
  const Fading slow(y, life.size(), rates[4]);
  activity_ = usual.activity;
  demands_ = {
      // Zeros before the first demand may only say that the item was not yet sold.
      usual.live_level - usual.level,
      slow.live_level - slow.level,
      life.size() < y.size() ? typical * std::exp(-age / 12) : 0,
      // How often demands come lasts longer than how large they were.
      typical * quick.activity - quick.level,
      typical * slow.activity - slow.level,
      least * usual.activity,
      typical,
      least,
      // A long wait, few demands or an extreme rate each call the level into doubt.
      usual.level * missed * missed / (missed * missed + 9),
      usual.level / (count + 1),
      std::sqrt(usual.level) * std::sqrt(typical),
  };
}

void Smoothers::read_longer_season(std::span<const double> adjusted, SeasonPair seasons,
                                   std::size_t horizon) {
  echoes_.resize(std::min(seasons.longer, horizon));
  for (std::size_t k = 0; k < 2; ++k) {
    if (adjusted.size() < (k + 1) * seasons.longer + seasons.first) break;
    const std::size_t origin = adjusted.size() - (k + 1) * seasons.longer;
    const double before = average(adjusted.first(origin).last(seasons.first));
    if (k == 0) extras_[1] = (before - adjusted[origin - 1]) / unit_;
    for (std::size_t h = 0; h < echoes_.size(); ++h) {
      echoes_[h][k] = (adjusted[origin + h] - before) / unit_;
    }
  }
}

double Smoothers::baseline(std::size_t step) const {
  const double index = phases_[step % phases_.size()].index;
  return is_multiplicative_ ? level_ * (1 + index) : level_ + index;
}

Smoothers::Features Smoothers::features(std::size_t step) const {
  Features x{};
  if (unit_ == 0) return x;
  const Phase& phase = phases_[step % phases_.size()];
  const double stretch = is_multiplicative_ ? 1 + phase.index : 1;
  x[constant] = 1;
  for (std::size_t k = 0; k < 5; ++k) x[1 + k] = stretch * trends_[k];
  x[6] = stretch * phase.surprise;
  // Noise calls for slow averages, and steady changes for a trend.
  for (std::size_t k = 0; k < 6; ++k) x[7 + k] = noise_ * x[1 + k];
  for (std::size_t k = 0; k < 3; ++k) x[13 + k] = steadiness_ * x[3 + k];
  x[16] = (is_multiplicative_ ? level_ : 1) * phase.index / unit_;
  // Sparse: the mean demand and the level. Otherwise: the last cycle against the level, and how
  // the same point of the longer season stood against its cycle.
  for (std::size_t k = 0; k < 2; ++k) {
    x[17 + k] = stretch * extras_[k];
    x[19 + k] = echoes_.empty() ? 0 : stretch * echoes_[step % echoes_.size()][k];
  }
  // Demands have features of their own in place of those of noise, steadiness and echoes.
  for (std::size_t k = 0; k < demands_.size(); ++k) x[k < 9 ? 7 + k : 10 + k] = demands_[k];
  // Where the season explains nearly everything, its size in units says nothing more.
  for (double& value : x) value = std::clamp(value, -100.0, 100.0);
  return x;
}

}  // namespace forepanel
