#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// Which parts a structural model has.
struct StructuralForm {
  bool has_slope = false;
  std::uint64_t period = 1;

  /// The values that it takes to locate the state.
  [[nodiscard]] std::size_t order() const { return period + (has_slope ? 1 : 0); }

  static void fields(auto& self, auto&& visit) {
    visit("has_slope", self.has_slope);
    visit("period", self.period);
  }
};

struct StructuralVariances {
  double noise = 0;
  double level = 0;
  double slope = 0;
  double season = 0;

  static void fields(auto& self, auto&& visit) {
    visit("noise", self.noise);
    visit("level", self.level);
    visit("slope", self.slope);
    visit("season", self.season);
  }
};

/// The sums over one-step errors that make up a Gaussian likelihood.
struct InnovationSums {
  double count = 0;
  double log_variances = 0;
  double squares = 0;  ///< Of standardised errors.
};

/// The Kalman filter of a structural model.
///
/// The state is level, slope, and one effect for each phase of the season. That is a rotation of
/// the trigonometric form (Proietti 2000) in which nothing turns and a row reads two entries, so a
/// step is one rank-one update.
class StructuralFilter {
 public:
  StructuralFilter() = default;
  StructuralFilter(StructuralForm form, StructuralVariances variances);

  /// Filters the first rows from an exact diffuse start (Koopman 1997). Before each row whose
  /// forecast is known it calls `visit(row)`, if given, which may call `predict`.
  InnovationSums start(std::span<const double> values,
                       const std::function<void(std::size_t)>& visit = {});

  /// Ends the start. What it left unknown, such as a phase that is always missing, gets the
  /// variance `vague`.
  void settle(double vague);

  /// Moves over later rows.
  void observe(std::span<const double> values);

  void predict(std::span<double> mean, std::span<double> variance) const;

  /// For each coming step, what a standardised error adds to the state, then to that step's value.
  [[nodiscard]] Array<double, 2> responses(std::size_t horizon) const;

  /// Turns independent errors into a path of deviations from the mean, in place.
  void respond(View<const double, 2> responses, std::span<double> path) const;

  [[nodiscard]] const StructuralForm& form() const { return form_; }
  [[nodiscard]] const StructuralVariances& variances() const { return variances_; }
  [[nodiscard]] double level() const { return mean_[0]; }
  [[nodiscard]] double slope() const { return mean_[1]; }
  [[nodiscard]] bool is_intact() const;

  static void fields(auto& self, auto&& visit) {
    visit("form", self.form_);
    visit("variances", self.variances_);
    visit("phase", self.phase_);
    visit("mean", self.mean_);
    visit("covariance", self.covariance_);
  }

 private:
  class Stepper;

  StructuralForm form_;
  StructuralVariances variances_;
  std::uint64_t phase_ = 0;
  std::vector<double> mean_;     ///< (2 + period), for the next row
  Array<double, 2> covariance_;  ///< (2 + period, 2 + period)
  Array<double, 2> diffuse_;     ///< The part of it that is infinite, until `settle`.
};

}  // namespace forepanel
