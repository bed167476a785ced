#pragma once

// Clark (2003): increments are over-dispersed Poisson about a level times the rise of a curve.

#include <cstdint>
#include <optional>

#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

enum class GrowthFamily : std::uint8_t { loglogistic, weibull };

/// One loss ratio for all origins, or a level for each.
enum class ClarkMethod : std::uint8_t { cape_cod, ldf };

/// The curve, and how far it is followed.
struct GrowthOptions {
  GrowthFamily growth_curve = GrowthFamily::loglogistic;
  std::optional<double> max_age;

  static void options(auto& self, auto&& visit) {
    visit("growth_curve", self.growth_curve, one_of({"loglogistic", "weibull"}),
          "Family of the curve.");
    visit("max_age", self.max_age, above(0),
          "Age in months to project to; by default the last one observed.");
  }
};

/// By maximum likelihood.
struct ClarkLikelihood {
  static constexpr ReserveTraits traits{.name = "clark",
                                        .summary = "Clark's growth curve by maximum likelihood.",
                                        .reads_premium = true};

  GrowthOptions growth;
  ClarkMethod method = ClarkMethod::cape_cod;
  int n_draws = 10'000;
  std::int64_t seed = 0;

  static void options(auto& self, auto&& visit) {
    GrowthOptions::options(self.growth, visit);
    visit("method", self.method, one_of({"cape_cod", "ldf"}),
          "One loss ratio on premium, or a level for each origin and no premium.");
    visit("n_draws", self.n_draws, between(2, 1'000'000), "Simulated outcomes.");
    visit("seed", self.seed, at_least(0), "Seed of the draws.");
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort) const;
};

/// The Cape Cod form with priors on the loss ratio and the curve.
struct ClarkGrowthCurve {
  static constexpr ReserveTraits traits{.name = "clark_growth_curve",
                                        .summary = "Bayesian Cape Cod on Clark's growth curve.",
                                        .reads_premium = true};

  GrowthOptions growth;
  SamplerOptions sampler;

  static void options(auto& self, auto&& visit) {
    GrowthOptions::options(self.growth, visit);
    SamplerOptions::options(self.sampler, visit);
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort, const Posterior* saved = nullptr) const;
};

}  // namespace forepanel
