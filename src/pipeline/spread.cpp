#include "pipeline/spread.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forepanel/core/numerics.hpp"
#include "forepanel/scoring/rules.hpp"

namespace forepanel {
namespace {

constexpr std::array levels = {0.1, 0.9};
constexpr double share_of_scale = 0.1;
/// So many exact repeats make a change rarer than a 95% interval allows for.
constexpr std::ptrdiff_t convincing_repeats = 20;

}  // namespace

double error_scale(std::span<const double> history, const Calendar& calendar) {
  const double seasonal = mase_scale(history, calendar.season_length);
  return std::isnan(seasonal) ? mase_scale(history, 1) : seasonal;
}

double untested_reach(std::span<const double> history, const Calendar& calendar) {
  const auto count = std::ranges::count_if(history, [](double y) { return !std::isnan(y); });
  if (const double change = mase_scale(history, 1); change > 0) {
    return count - calendar.season_length < convincing_repeats ? change : 0;
  }
  if (count > convincing_repeats) return 0;
  double size = 0;
  for (const double y : history) size = std::fmax(size, std::abs(y));
  return size / static_cast<double>(count + 1);
}

Spread::Spread(const Forecast& forecast, std::span<const double> scales) : least_(scales.size()) {
  const bool has_quantiles = !forecast.why_not(Offer::quantiles);
  reach_ = has_quantiles ? forecast.quantiles(levels)
                         : Array<double, 3>({forecast.n_series(), forecast.horizon(), 2}, 0);
  for (std::size_t i = 0; i < forecast.n_series(); ++i) {
    const double scale = std::isnan(scales[i]) ? 0 : scales[i];
    least_[i] = share_of_scale * scale;
    for (std::size_t h = 0; h < forecast.horizon(); ++h) {
      for (double& reach : reach_[i][h]) {
        reach = has_quantiles ? std::abs(reach - forecast.median()(i, h)) + least_[i]
                              : scale * std::sqrt(static_cast<double>(h + 1));
      }
    }
  }
}

void Spread::widen(std::size_t series, double least) {
  least_[series] = std::max(least_[series], least);
  for (double& reach : reach_[series].flat()) reach = std::max(reach, least);
}

double Spread::measure(std::size_t series, std::size_t step, double error) const {
  const double unit = error < 0 ? below(series, step) : above(series, step);
  // The two sides vanish together but for rounding, which must not pass for a unit.
  const bool has_unit = unit > 1e-9 * std::abs(error) && std::isfinite(unit);
  return has_unit ? std::abs(error) / unit : not_a_number;
}

double Spread::normal_size(double alpha) {
  return normal_quantile(1 - alpha / 2) / normal_quantile(levels[1]);
}

}  // namespace forepanel
