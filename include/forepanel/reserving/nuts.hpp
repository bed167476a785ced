#pragma once

// The no-U-turn sampler (Hoffman and Gelman 2014) in its multinomial form (Betancourt 2017).
//
//   Posterior posterior = sample_until_converged(options, [&](const SamplerOptions& settings) {
//     return sample_nuts([&] { return std::make_unique<Density>(data); }, settings,
//                        stable_hash(cohort.name), NutsMetric::dense);
//   });

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "forepanel/core/random.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

/// A density over unconstrained parameters. Each chain has its own, so it may keep scratch space.
class NutsTarget {
 public:
  virtual ~NutsTarget() = default;

  [[nodiscard]] virtual std::size_t dimension() const = 0;

  /// The log density up to a constant, Jacobians included; overwrites `gradient`. Where it cannot
  /// be computed, return NaN or minus infinity, and the step counts as a divergence.
  virtual double log_density(std::span<const double> x, std::span<double> gradient) = 0;

  /// A starting point, by default uniform on (-2, 2). Asked again while the density is not finite.
  virtual void start(std::span<double> x, Random& random);

  /// The number of quantities that `record` writes, by default `dimension()`.
  [[nodiscard]] virtual std::size_t n_recorded() const { return dimension(); }

  /// Turns a kept point into a row of `ChainDraws::values`, by default a copy.
  virtual void record(std::span<const double> x, std::span<double> row, Random& random);
};

/// What warm-up learns of the posterior's covariance.
enum class NutsMetric : std::uint8_t { diagonal, dense };

/// Runs the chains in parallel. Chain `c` draws from `Random(options.seed, key, c)`.
/// @throws Error with code `fit_failed` if no starting point has a finite density.
[[nodiscard]] ChainDraws sample_nuts(
    const std::function<std::unique_ptr<NutsTarget>()>& make_target, const SamplerOptions& options,
    std::uint64_t key, NutsMetric metric = NutsMetric::diagonal);

}  // namespace forepanel
