#pragma once

// What the ODP and Clark models share: an increment is `phi Poisson(level x share / phi)`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/reserving/model.hpp"

namespace forepanel {

/// @throws Error with code `invalid_data` if a cumulative loss falls, or none is positive.
void require_rising_losses(const LossCohort& cohort);

/// Pearson's statistic over its degrees of freedom; 0 if it is only the rounding error of `total`.
/// @throws Error with code `too_short` unless there are more cells than parameters.
[[nodiscard]] double pearson_dispersion(double statistic, std::size_t n_cells,
                                        std::size_t n_parameters, double total);

/// Simulates on demand, so that a fit holds little more than its parameters.
class OverdispersedFit : public ReserveFit {
 public:
  [[nodiscard]] Reserves reserves() const override;
  [[nodiscard]] Array<double, 2> predict() const final;
  [[nodiscard]] Array<double, 2> predict_at(std::span<const LossCell> cells) const final;
  [[nodiscard]] std::vector<LossCell> training_cells() const final;

 protected:
  OverdispersedFit(LossCohort cohort, double phi, std::int64_t seed);

  [[nodiscard]] virtual std::size_t n_draws() const = 0;

  /// Writes one draw's `levels` (origin) and `shares` (step + 1); the last share is the tail.
  using Expect =
      std::function<void(std::size_t draw, std::span<double> levels, std::span<double> shares)>;

  /// Each call gives a function with scratch space of its own.
  [[nodiscard]] virtual Expect expectations() const = 0;

  [[nodiscard]] const LossCohort& cohort() const { return cohort_; }
  [[nodiscard]] double phi() const { return phi_; }

  /// The first step after an origin's latest known one, and the loss up to it.
  [[nodiscard]] std::size_t next_step(std::size_t origin) const { return next_steps_[origin]; }
  [[nodiscard]] double latest(std::size_t origin) const;

  /// Fills in `projected`, spreading each reserve in proportion to `pattern` (origin, step + 1).
  void project(Reserves& reserves, View<const double, 2> pattern) const;

 private:
  LossCohort cohort_;
  double phi_;
  std::uint64_t seed_;
  std::vector<std::size_t> next_steps_;
};

}  // namespace forepanel
