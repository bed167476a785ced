#pragma once

// The compartmental model's parameters, and the losses that they lead one to expect.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/reserving/compartmental.hpp"

namespace forepanel {

/// A number for each of ker, kp, RLR and RRF.
using CurveTerms = std::array<double, 4>;

/// A pair of effects, on (ker, kp) or on (RLR, RRF), for each origin or for each lag.
struct EffectGroup {
  std::size_t term = 0;  ///< The first of the two, in `CurveTerms`.
  bool by_lag = false;
  std::array<double, 2> prior_scale{};  ///< Of their half-t standard deviations.
  std::size_t n_levels = 0;
  std::size_t sd_at = 0;       ///< Where a draw holds the two standard deviations,
  std::size_t effects_at = 0;  ///< and the effects (level, 2).
};

/// A draw holds four intercepts, the two sigmas, the correlation within the first group, each
/// group's standard deviations, and each group's effects.
struct CompartmentalLayout {
  static constexpr std::size_t sigma_at = 4;  ///< Outstanding, then paid.
  static constexpr std::size_t rho_at = 6;

  CompartmentalLayout(const LossCohort& cohort, Compartmental::Variant variant);

  bool is_lognormal;
  std::size_t n_origins;
  std::vector<double> ages;  ///< (step), in years
  std::vector<EffectGroup> groups;
  std::size_t n_shared = 0;  ///< The parameters before the effects.
  std::size_t size = 0;
};

/// What the lognormal variant models: the amount outstanding, or the paid increment.
[[nodiscard]] inline double flow_of(const LossCell& cell) {
  return cell.is_outstanding ? cell.value : cell.value - cell.prev_value;
}

/// A loss ratio, and its slopes in the four linear predictors.
struct CurveRatio {
  double value = 0;
  CurveTerms slope{};
};

/// The curves of one draw at a time.
class CompartmentalCurves {
 public:
  /// Entry `k` of `CurveTerms`, given its linear predictor.
  [[nodiscard]] static double term(std::size_t k, double predictor);

  /// Keeps a reference to `layout`.
  explicit CompartmentalCurves(const CompartmentalLayout& layout);

  void set(std::span<const double> draw);

  /// Outstanding, then paid: cumulative if gaussian, and the step's increment if lognormal.
  [[nodiscard]] std::array<CurveRatio, 2> at(std::size_t origin, std::size_t step) const;

 private:
  /// A share of the ultimate, and its slopes in log ker and log kp.
  struct Share {
    double value = 0;
    double by_ker = 0;
    double by_kp = 0;
  };
  struct Shares {
    Share outstanding;
    Share unpaid;  ///< Outstanding or not yet reported.
  };

  [[nodiscard]] static Shares shares_at(double age, double ker, double kp);

  const CompartmentalLayout* layout_;
  std::vector<CurveTerms> origins_;
  std::vector<CurveTerms> lags_;  ///< (step), factors on the parameters of the origin
  std::vector<Shares> shares_;    ///< (step), where all cells have the same rates
};

}  // namespace forepanel
