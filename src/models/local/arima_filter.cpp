#include "models/local/arima_filter.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/array.hpp"
#include "forepanel/core/numerics.hpp"

namespace forepanel {
namespace {

/// Below this excess variance the gain has reached its limit.
constexpr double settled = 1e-11;

/// One step of the Durbin-Levinson recursion: takes `partial` times their mirror from `values`.
void reflect(std::span<double> values, double partial, double scale) {
  for (std::size_t i = 0; 2 * i < values.size(); ++i) {
    const std::size_t j = values.size() - 1 - i;
    const double low = values[i];
    const double high = values[j];
    values[i] = (low - partial * high) * scale;
    values[j] = (high - partial * low) * scale;
  }
}

/// Fills `out`, which is longer than `ar`, with the autocovariances of an autoregression.
void autoregression_covariances(std::span<const double> ar, std::span<double> out) {
  // Stepping down leaves the coefficients of every lower order, which give the next lag.
  thread_local std::vector<double> orders;
  const std::size_t p = ar.size();
  orders.resize(p * (p + 1) / 2);
  const auto order = [all = std::span(orders)](std::size_t k) {
    return all.subspan(k * (k - 1) / 2, k);
  };
  std::ranges::copy(ar, order(p).begin());
  out[0] = 1;
  for (std::size_t k = p; k > 0; --k) {
    const auto higher = order(k);
    const auto lower = order(k - 1);
    const double partial = higher[k - 1];
    const double scale = std::abs(partial) < 1 ? 1 / (1 - partial * partial) : not_a_number;
    out[0] *= scale;
    for (std::size_t i = 0; i + 1 < k; ++i) {
      lower[i] = (higher[i] + partial * higher[k - 2 - i]) * scale;
    }
  }
  for (std::size_t k = 1; k < out.size(); ++k) {
    const auto weights = order(std::min(k, p));
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * out[k - 1 - i];
    out[k] = sum;
  }
}

/// Fills `out`, which is longer than `ar`, with the autocovariances of an ARMA process.
void autocovariances(std::span<const double> ar, std::span<const double> ma,
                     std::span<double> out) {
  thread_local std::vector<double> storage;
  const std::size_t q = ma.size();
  storage.resize(out.size() + 3 * q + 1);
  const auto pure = std::span(storage).first(out.size() + 2 * q);  // From lag -q.
  const auto weights = std::span(storage).last(q + 1);             // Of the moving average alone.
  autoregression_covariances(ar, pure.subspan(q));
  for (std::size_t j = 1; j <= q; ++j) pure[q - j] = pure[q + j];
  weights[0] = 1;
  std::ranges::copy(ma, weights.begin() + 1);
  for (std::size_t i = 0; i < q; ++i) {
    if (ma[i] == 0) continue;
    for (std::size_t j = i; j < q; ++j) weights[j - i] += ma[i] * ma[j];
  }
  for (std::size_t k = 0; k < out.size(); ++k) out[k] = weights[0] * pure[q + k];
  for (std::size_t j = 1; j <= q; ++j) {
    const double weight = weights[j];
    if (weight == 0) continue;
    for (std::size_t k = 0; k < out.size(); ++k) {
      out[k] += weight * (pure[q + k - j] + pure[q + k + j]);
    }
  }
}

/// A Givens rotation that moves element `row` of `other` into `pivot`.
void rotate(std::span<double> pivot, std::span<double> other, std::size_t row) {
  const double length = std::sqrt(pivot[row] * pivot[row] + other[row] * other[row]);
  if (other[row] == 0 || length == 0) return;
  const double cosine = pivot[row] / length;
  const double sine = other[row] / length;
  for (std::size_t j = row; j < pivot.size(); ++j) {
    const double kept = cosine * pivot[j] + sine * other[j];
    other[j] = cosine * other[j] - sine * pivot[j];
    pivot[j] = kept;
  }
}

}  // namespace

void partials_to_coefficients(std::span<double> values) {
  for (std::size_t k = 1; k < values.size(); ++k) reflect(values.first(k), values[k], 1);
}

bool coefficients_to_partials(std::span<double> values) {
  for (std::size_t k = values.size(); k-- > 0;) {
    if (!(std::abs(values[k]) < 1)) return false;
    reflect(values.first(k), -values[k], 1 / (1 - values[k] * values[k]));
  }
  return true;
}

void multiply_lags(std::span<const double> a, std::span<const double> b, std::size_t m,
                   std::vector<double>& product) {
  product.assign(a.size() + m * b.size(), 0);
  std::ranges::copy(a, product.begin());
  for (std::size_t j = 0; j < b.size(); ++j) {
    product[m * (j + 1) - 1] += b[j];
    for (std::size_t i = 0; i < a.size(); ++i) product[m * (j + 1) + i] -= a[i] * b[j];
  }
}

void ArimaFilter::resize(std::size_t lags) {
  const std::size_t size = (lags / 4 + (lags % 4 > 0 || lags == 0 ? 1 : 0)) * 4 + 1;  // For SIMD.
  for (auto* part : {&ar_, &state_, &gain_, &change_}) part->resize(size);
}

void ArimaFilter::start(std::span<const double> ar, std::span<const double> ma) {
  const std::size_t lags = std::max(ar.size(), ma.size());
  for (auto* part : {&ar_, &state_, &gain_, &change_}) part->clear();
  unknown_.clear();
  resize(lags);
  std::ranges::copy(ar, ar_.begin());
  const auto covariances = std::span(state_).first(lags + 1);
  autocovariances(ar, ma, covariances);
  variance_ = covariances[0];
  std::ranges::copy(covariances.subspan(1), change_.begin());
  for (std::size_t i = 0; i < ar.size(); ++i) {
    if (ar[i] == 0) continue;
    for (std::size_t j = i + 1; j < lags; ++j) change_[j] -= ar[i] * covariances[j - i];
  }
  for (std::size_t j = 0; j < lags; ++j) gain_[j] = change_[j] - ar_[j] * variance_;
  std::ranges::fill(state_, 0);
}

void ArimaFilter::integrate(std::span<const double> differences, std::span<const double> head) {
  std::vector<double> ar = ar_;
  while (!ar.empty() && ar.back() == 0) ar.pop_back();
  const std::size_t lags = std::max(ar.size() + differences.size(), ar_.size() - 1);
  multiply_lags(ar, differences, 1, ar_);
  resize(lags);
  for (std::size_t i = 0; i < differences.size(); ++i) {
    if (differences[i] == 0) continue;
    for (std::size_t j = 0; j <= i; ++j) {
      const double carried = differences[i] * head[head.size() + j - i - 1];
      state_[j] += carried;
      for (std::size_t k = 0; k < ar.size(); ++k) state_[j + k + 1] -= ar[k] * carried;
    }
  }
}

double ArimaFilter::variance() const {
  double sum = variance_;
  for (const auto& column : unknown_) sum += column[0] * column[0];
  return sum;
}

void ArimaFilter::advance_gain() {
  if (variance_ < 1 + settled) return;
  const double partial = change_[0] / variance_;
  variance_ = std::max(variance_ - partial * change_[0], 1.0);
  double* gain = gain_.data();
  double* change = change_.data();
  const std::size_t lags = gain_.size() - 1;
#pragma omp simd
  for (std::size_t j = 0; j < lags; ++j) {
    const double next = change[j + 1] + 1e-60;  // Subnormal numbers are slow.
    change[j] = next - partial * gain[j];
    gain[j] -= partial * next;
  }
}

ArimaFilter::Innovation ArimaFilter::step(double y) {
  if (std::isnan(y) || !unknown_.empty()) return step_with_gaps(y);
  const Innovation innovation{y - state_[0], variance_};
  const double weight = innovation.error * (1 / variance_);
  double* state = state_.data();
  const double* ar = ar_.data();
  const double* gain = gain_.data();
  const std::size_t lags = state_.size() - 1;
#pragma omp simd
  for (std::size_t j = 0; j < lags; ++j) state[j] = state[j + 1] + ar[j] * y + gain[j] * weight;
  advance_gain();
  return innovation;
}

ArimaFilter::Innovation ArimaFilter::step_with_gaps(double y) {
  // Rotate all that bears on this value into one shock: its effect now, then on the next state.
  const std::size_t lags = state_.size() - 1;
  std::vector<double> shock(lags + 1, std::sqrt(variance_));
  for (std::size_t j = 0; j < lags; ++j) shock[j + 1] = gain_[j] / shock[0];
  for (auto& column : unknown_) {
    rotate(shock, column, 0);
    std::shift_left(column.begin(), column.end(), 1);
    column.back() = 0;
  }
  std::erase_if(unknown_, [](const auto& column) { return dot_product(column, column) < settled; });

  const double sd = shock[0];
  const Innovation innovation{y - state_[0], sd * sd};
  const double value = std::isnan(y) ? state_[0] : y;
  const double size = (value - state_[0]) / sd;
  for (std::size_t j = 0; j < lags; ++j) {
    state_[j] = state_[j + 1] + ar_[j] * value + shock[j + 1] * size;
  }
  if (std::isnan(y)) {
    for (std::size_t j = 0; j < lags; ++j) shock[j] = shock[j + 1] + ar_[j] * sd;
    shock.back() = 0;
    unknown_.push_back(std::move(shock));
  }
  if (unknown_.size() > 2 * lags) {  // A triangle holds the same covariance.
    for (std::size_t i = 0; i < lags; ++i) {
      for (std::size_t k = i + 1; k < unknown_.size(); ++k) rotate(unknown_[i], unknown_[k], i);
    }
    unknown_.resize(lags);
  }
  advance_gain();
  return innovation;
}

bool ArimaFilter::is_intact() const {
  const auto fits = [&](const std::vector<double>& part) { return part.size() == state_.size(); };
  return !state_.empty() && fits(ar_) && fits(gain_) && fits(change_) &&
         std::ranges::all_of(unknown_, fits);
}

}  // namespace forepanel
