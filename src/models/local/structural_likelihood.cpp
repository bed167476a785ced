#include "models/local/structural_likelihood.hpp"

#include <algorithm>
#include <cmath>

namespace forepanel {
namespace {

using Vector = std::vector<double>;

/// The autocovariances of a series' changes, from its own. They reach one lag further.
Vector differenced(const Vector& r) {
  Vector result(r.size());
  for (std::size_t lag = 0; lag < r.size(); ++lag) {
    result[lag] = 2 * r[lag] - r[lag == 0 ? 1 : lag - 1] - (lag + 1 < r.size() ? r[lag + 1] : 0);
  }
  return result;
}

/// The autocovariances of a trigonometric season's sum over one cycle. A step of the season adds
/// its effects on the first a phases to one sum, and on the first b = a + lag to a later one.
Vector season_sum_autocovariances(std::size_t m, std::size_t size) {
  Vector result(size);
  for (std::size_t a = 1; a < m; ++a) {
    for (std::size_t b = a; b < m; ++b) {
      const std::size_t alternating = m % 2 == 0 ? a * b % 2 : 0;
      result[b - a] += static_cast<double>(a * (m - b) + alternating) / 2;
    }
  }
  return result;
}

}  // namespace

StructuralLikelihood::StructuralLikelihood(StructuralForm form, std::span<const double> values)
    : form_(form), values_(values) {
  if (std::ranges::any_of(values, [](double y) { return std::isnan(y); })) return;
  const std::size_t m = form.period;
  for (std::size_t t = form.order(); t < values.size(); ++t) {
    const double before = form.has_slope ? values[t - 1] - values[t - 1 - m] : 0;
    differences_.push_back(values[t] - values[t - m] - before);
  }

  Vector cycle_sum(form.order() + 1);
  for (std::size_t lag = 0; lag < m; ++lag) cycle_sum[lag] = static_cast<double>(m - lag);
  const Vector level = form.has_slope ? differenced(cycle_sum) : cycle_sum;
  const Vector noise = differenced(level);
  Vector season = differenced(season_sum_autocovariances(m, cycle_sum.size()));
  if (form.has_slope) season = differenced(season);
  for (std::size_t lag = 0; lag < level.size(); ++lag) {
    shares_.push_back({noise[lag], level[lag], form.has_slope ? cycle_sum[lag] : 0, season[lag]});
  }
}

StructuralLikelihood::Lanes<InnovationSums> StructuralLikelihood::operator()(
    const Lanes<StructuralVariances>& variances, std::size_t count) const {
  if (!has_gaps()) return banded(variances);
  Lanes<InnovationSums> sums{};
  for (std::size_t k = 0; k < count; ++k) {
    sums[k] = StructuralFilter(form_, variances[k]).start(values_);
  }
  return sums;
}

StructuralLikelihood::Lanes<InnovationSums> StructuralLikelihood::banded(
    const Lanes<StructuralVariances>& variances) const {
  struct alignas(64) Lag {
    Lanes<double> column;    // Of the Cholesky factor, times the root of its pivot.
    Lanes<double> rest;      // The second generator, one lag on.
    Lanes<double> forecast;  // Of the difference this many rows ahead.
  };
  const std::size_t width = shares_.size();
  std::vector<Lag> lags(width + 1);
  for (std::size_t j = 0; j < width; ++j) {
    for (std::size_t k = 0; k < n_lanes; ++k) {
      const auto& [noise, level, slope, season] = variances[k];
      lags[j].column[k] = noise * shares_[j].noise + level * shares_[j].level +
                          slope * shares_[j].slope + season * shares_[j].season;
    }
    lags[j].rest = lags[j].column;
  }
  lags[width].rest.fill(1e-100);  // It would decay to subnormal numbers, which are slow.

  Lanes<InnovationSums> sums{};
  Lanes<double> squares{};
  for (std::size_t begin = 0; begin < differences_.size(); begin += 16) {
    Lanes<double> product{};  // Of some pivots, which spares most logarithms.
    product.fill(1);
    for (std::size_t t = begin; t < std::min(begin + 16, differences_.size()); ++t) {
      Lanes<double> weight{};
      Lanes<double> reflection{};
#pragma omp simd
      for (std::size_t k = 0; k < n_lanes; ++k) {
        const double precision = 1 / lags[0].column[k];
        const double error = differences_[t] - lags[0].forecast[k];
        weight[k] = error * precision;
        reflection[k] = lags[1].rest[k] * precision;
        squares[k] += error * weight[k];
        product[k] *= precision > 0 ? lags[0].column[k] : not_a_number;
      }
      for (std::size_t j = 0; j < width; ++j) {
        Lag& here = lags[j];
        const Lag& next = lags[j + 1];
#pragma omp simd
        for (std::size_t k = 0; k < n_lanes; ++k) {
          const double column = here.column[k];
          const double rest = next.rest[k];
          here.forecast[k] = next.forecast[k] + weight[k] * next.column[k];
          here.column[k] = column - reflection[k] * rest;
          here.rest[k] = rest - reflection[k] * column;
        }
      }
    }
    for (std::size_t k = 0; k < n_lanes; ++k) sums[k].log_variances += std::log(product[k]);
  }
  for (std::size_t k = 0; k < n_lanes; ++k) {
    sums[k].count = static_cast<double>(differences_.size());
    sums[k].squares = squares[k];
  }
  return sums;
}

}  // namespace forepanel
