#include "forepanel/conformal/scale.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/conformal/quantile.hpp"
#include "forepanel/conformal/windows.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {

double interpolated_quantile(std::span<double> values, double level) {
  const double position = level * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double share = position - static_cast<double>(below);
  const double low = order_statistic(values, below);
  return share > 0 ? std::lerp(low, order_statistic(values, below + 1), share) : low;
}

double scale_of(std::span<double> values, ScaleEstimator estimator) {
  if (values.empty()) return not_a_number;
  if (estimator == ScaleEstimator::iqr) {
    const double upper = interpolated_quantile(values, 0.75);
    return upper - interpolated_quantile(values, 0.25);
  }
  if (estimator == ScaleEstimator::mad) {
    const double median = interpolated_quantile(values, 0.5);
    for (double& value : values) value = std::abs(value - median);
    return 1.4826 * interpolated_quantile(values, 0.5);
  }
  const auto n = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / n;
  for (double& value : values) value = (value - mean) * (value - mean);
  return std::sqrt(std::reduce(values.begin(), values.end()) / n);
}

std::vector<double> series_scales(const Reals& values, ScaleEstimator estimator,
                                  const std::string& name, std::span<const std::string> ids) {
  std::vector<double> scales(values.extent(0));
  parallel_each(scales.size(), grain_for(4 * values.row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    std::vector<double> differences;
    differences.reserve(values.row_size());
    double last = not_a_number;
    for (const double value : values.row(series, buffer)) {
      if (std::isnan(value)) continue;
      if (!std::isnan(last)) differences.push_back(value - last);
      last = value;
    }
    const bool is_finite =
        std::ranges::all_of(differences, [](double d) { return std::isfinite(d); });
    scales[series] = is_finite ? scale_of(differences, estimator) : not_a_number;
  });
  std::vector<std::size_t> offenders;
  for (std::size_t series = 0; series < scales.size(); ++series) {
    if (!(scales[series] > 0) || std::isinf(scales[series])) offenders.push_back(series);
  }
  if (offenders.empty()) return scales;
  reject_series(ErrorCode::invalid_data, offenders, ids,
                concat("the changes in ", name,
                       " have a scale of zero, or none; leave such series out, or use "
                       "`scale_estimator=std` if they change only rarely"));
}

}  // namespace forepanel
