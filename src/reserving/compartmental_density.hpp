#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "compartmental_curves.hpp"
#include "effect_pair.hpp"
#include "forepanel/reserving/nuts.hpp"

namespace forepanel {

/// The compartmental posterior. A point is laid out like a draw, with logs of the scales, the
/// inverse tanh of the correlation, and each pair of effects as `EffectPair` standardises it.
class CompartmentalDensity final : public NutsTarget {
 public:
  /// Keeps a reference to `layout`. `cells` come in the order of origin and step.
  CompartmentalDensity(const CompartmentalLayout& layout, std::span<const LossCell> cells,
                       std::span<const double> premium);

  /// Finds a mode, fits the change of variables to the likelihood there, and starts chains nearby.
  void tune();

  [[nodiscard]] std::size_t dimension() const override { return layout_->size; }
  double log_density(std::span<const double> x, std::span<double> gradient) override;
  void start(std::span<double> x, Random& random) override;
  void record(std::span<const double> x, std::span<double> row, Random& random) override;

  /// The log density of each cell's amount under a recorded draw.
  void pointwise(std::span<const double> draw, std::span<double> log_lik);

 private:
  struct Observation {
    std::size_t origin;
    std::size_t step;
    std::size_t block;  ///< 0 for outstanding, 1 for paid.
    double premium;
    double response;  ///< The amount, or the log of its ratio to premium.
  };

  /// Fills `draw_` and `factors_`.
  void constrain(std::span<const double> x);

  /// Calls `visit(observation, residual, slope of its mean)`, both in units of sigma.
  template <class Visit>
  void for_each_residual(std::span<const double> draw, const Visit& visit);

  /// Gives the pairs of a group the Gauss-Newton approximation of the likelihood at `draw_`.
  void approximate_likelihood(std::size_t g);

  double log_likelihood(std::span<const double> x, std::span<double> gradient);
  double log_prior_of_group(std::size_t g, std::span<const double> x, std::span<double> gradient);

  const CompartmentalLayout* layout_;
  std::vector<Observation> observations_;
  CompartmentalCurves curves_;
  std::vector<std::vector<EffectPair>> pairs_;     ///< (group, level)
  std::vector<EffectPair::Lower> factors_;         ///< (group), of the prior covariance
  std::array<std::vector<CurveTerms>, 2> slopes_;  ///< Of the likelihood: by origin, and by lag.
  std::vector<double> draw_;
  std::vector<double> start_;
};

}  // namespace forepanel
