#include "models/local/ets_likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

constexpr std::size_t lanes = 8;

/// Derivatives by each parameter. They only steer the search, so single precision is enough.
template <std::size_t Width>
struct alignas(32) Tangent : std::array<float, Width> {};

template <std::size_t Width>
constexpr Tangent<Width> unit(std::size_t slot) {
  Tangent<Width> tangent{};
  tangent[slot] = 1;
  return tangent;
}

/// Sums the outer products of rows, a block at a time so that the sums stay in registers.
template <std::size_t Width>
class Information {
 public:
  explicit Information(EtsQuadratic& out) : out_(out) {}

  /// The row to fill next; it enters the gradient times `score`.
  Tangent<Width>& next(double score) {
    if (used_ == rows_.size()) flush();
    scores_[used_] = static_cast<float>(score);
    return rows_[used_++];
  }

  void flush() {
    for (std::size_t j = 0; j < out_.size; j += lanes) {
      std::array<float, lanes> sums{};
      for (std::size_t t = 0; t < used_; ++t) {
#pragma omp simd
        for (std::size_t k = 0; k < lanes; ++k) sums[k] += scores_[t] * rows_[t][j + k];
      }
      for (std::size_t k = 0; k < lanes; ++k) out_.gradient[j + k] += sums[k];
      for (std::size_t i = j; i < out_.size; i += lanes) add_tile(i, j);
    }
    used_ = 0;
  }

 private:
  void add_tile(std::size_t i, std::size_t j) {
    std::array<std::array<float, lanes>, lanes> sums{};
    for (std::size_t t = 0; t < used_; ++t) {
#pragma GCC unroll 8
      for (std::size_t r = 0; r < lanes; ++r) {
#pragma omp simd
        for (std::size_t k = 0; k < lanes; ++k) sums[r][k] += rows_[t][i + r] * rows_[t][j + k];
      }
    }
    for (std::size_t r = 0; r < lanes; ++r) {
      for (std::size_t k = 0; k < lanes; ++k) out_.curvature[i + r][j + k] += sums[r][k];
    }
  }

  std::array<Tangent<Width>, 128> rows_;
  std::array<float, 128> scores_;
  EtsQuadratic& out_;
  std::size_t used_ = 0;
};

/// Runs the filter with the derivatives of its states, and sums those of its forecasts.
template <std::size_t Width>
void differentiate(std::span<const double> y, const EtsFilter& start, double mean, double precision,
                   EtsQuadratic& out) {
  static constexpr auto by_alpha = unit<Width>(EtsSlot::alpha);
  static constexpr auto by_beta = unit<Width>(EtsSlot::beta);
  static constexpr auto by_gamma = unit<Width>(EtsSlot::gamma);
  static constexpr auto by_phi = unit<Width>(EtsSlot::phi);
  constexpr float tiny = 1e-14F;  // Fading derivatives would turn subnormal, which is slow.
  const auto single = [](double x) { return static_cast<float>(x); };
  const float alpha = single(start.alpha);
  const float beta = single(start.beta);
  const float gamma = single(start.gamma);
  const float phi = single(start.phi);

  EtsFilter filter = start;
  auto d_level = unit<Width>(EtsSlot::level);
  auto d_slope = unit<Width>(EtsSlot::slope);
  std::array<Tangent<Width>, Width - EtsSlot::season + 1> d_seasons{};
  for (std::size_t p = 0; p + 1 < start.season.size(); ++p) d_seasons[p][EtsSlot::season + p] = 1;
  Information<Width> information(out);

  for (const double value : y) {
    const bool is_seen = !std::isnan(value);
    const double base = filter.base();
    const double season = filter.season[filter.phase];
    const double forecast = filter.forecast();
    const double error = is_seen ? value - forecast : 0;
    double weight = 1;
    double score = -precision * error;
    if (start.form.relative_error) {
      weight = mean / forecast;
      score = score * weight * (1 + error * weight / mean) + 2 / mean;
    }
    // An additive season is the case where all of these factors are 1.
    const bool is_product = start.form.relative_season;
    const double per_season = is_product ? 1 / season : 1;
    const double per_base = is_product ? 1 / base : 1;
    const double ratio = is_product && is_seen ? value * per_season * per_base : 1;
    const float seen = is_seen ? 1 : 0;
    const float row_by_base = seen * single(is_product ? weight * season : weight);
    const float row_by_season = seen * single(is_product ? weight * base : weight);
    const float level_by_season = single(is_product ? ratio * base * per_season : 1);
    const float season_by_base = single(is_product ? ratio * season * per_base : 1);
    const float in_level = single(error * per_season);
    const float in_season = single(error * per_base);
    const float slope = single(filter.slope);

    Tangent<Width>& row = information.next(score);
    Tangent<Width>& d_season = d_seasons[filter.phase];
#pragma omp simd
    for (std::size_t k = 0; k < Width; ++k) {
      const float d_damped = phi * d_slope[k] + (slope * by_phi[k] + tiny);
      const float d_base = d_level[k] + d_damped;
      const float d_in_level = d_base + level_by_season * d_season[k];
      const float d_in_season = season_by_base * d_base + d_season[k];
      row[k] = row_by_base * d_base + row_by_season * d_season[k];
      d_level[k] = d_base + in_level * by_alpha[k] - seen * alpha * d_in_level;
      d_slope[k] = d_damped + in_level * by_beta[k] - seen * beta * d_in_level;
      d_season[k] += in_season * by_gamma[k] - seen * gamma * d_in_season;
    }
    filter.move(error * per_season, error * per_base);
  }
  information.flush();
}

}  // namespace

EtsLikelihood::EtsLikelihood(std::span<const double> y)
    : y_(y),
      count_(
          static_cast<double>(std::ranges::count_if(y, [](double v) { return !std::isnan(v); }))),
      mean_(mean_of(y)) {}

EtsLoss EtsLikelihood::loss(const EtsFilter& start) const {
  EtsFilter filter = start;
  double squares = 1e-12 * count_;  // Exact fits tie, and the simplest wins.
  double logs = 0;
  double product = 1;  // Saves most of the logarithms.
  for (const double value : y_) {
    const double forecast = filter.forecast();
    if (start.form.relative_error && (forecast <= 0 || filter.base() <= 0)) return {infinity};
    filter.update(value);
    if (std::isnan(value)) continue;
    double error = value - forecast;
    if (start.form.relative_error) {
      const double weight = mean_ / forecast;
      error *= weight;
      product *= weight;
      if (product > 1e100 || product < 1e-100) {
        logs += std::log(product);
        product = 1;
      }
    }
    squares += error * error;
  }
  const double value = count_ * std::log(squares) - 2 * (logs + std::log(product));
  return {std::isfinite(value) ? value : infinity, squares};
}

EtsQuadratic EtsLikelihood::expand(const EtsFilter& start, const EtsLoss& at) const {
  constexpr std::array kernels = {differentiate<8>, differentiate<16>, differentiate<24>,
                                  differentiate<32>};
  EtsQuadratic out{.size = EtsSlot::season + start.season.size() - 1};
  const double precision = 2 * count_ / at.squares;
  kernels.at((out.size - 1) / lanes)(y_, start, mean_, precision, out);
  // A relative error's variance also tells of the forecast.
  const double factor = precision + (start.form.relative_error ? 4 / (mean_ * mean_) : 0);
  for (std::size_t i = 0; i < out.size; ++i) {
    for (std::size_t j = 0; j <= i; ++j) out.curvature[i][j] *= factor;
  }
  return out;
}

}  // namespace forepanel
