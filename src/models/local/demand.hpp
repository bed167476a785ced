#pragma once

// The distribution of intermittent demand at one step.

#include <span>

#include "forepanel/core/random.hpp"

namespace forepanel {

/// The size of a demand: lognormal, or for counts 1 plus a lognormal that is rounded up or down at
/// random so as to keep its mean. Unlike a negative binomial, it has quantiles in closed form and
/// can be as narrow as orders of a fixed size are.
class DemandSize {
 public:
  /// A count has a `mean` of at least 1.
  DemandSize(double mean, double sd, bool is_count);

  [[nodiscard]] double quantile(double level) const;
  [[nodiscard]] double log_density(double size) const;            ///< The mass, for counts.
  [[nodiscard]] double draw(double score, Random& random) const;  ///< At a standard normal score.

 private:
  [[nodiscard]] double lognormal_at(double score) const;
  [[nodiscard]] double excess(double x, double side) const;

  bool is_count_;
  double mean_;   ///< Of the lognormal.
  double sigma_;  ///< Of its logarithm.
};

/// Zero, a demand, or a return, which is a negative demand.
struct DemandDistribution {
  double demand_probability;
  double return_probability;
  DemandSize demand;
  DemandSize returned;

  [[nodiscard]] double quantile(double level) const;
  [[nodiscard]] double log_density(double outcome) const;  ///< The mass, at zero.

  /// Steps are tied by Gaussian copulas, one for whether there is a demand and one for its size,
  /// with these correlations between any two steps.
  void simulate(Random& random, double event_correlation, double size_correlation,
                std::span<double> path) const;
};

}  // namespace forepanel
