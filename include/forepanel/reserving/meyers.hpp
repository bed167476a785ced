#pragma once

// The lognormal models of Meyers (2019), CAS Monograph 8: log C[w,d] ~ N(mu[w,d], sigma[d]), where
// mu is the log premium plus a level for the origin and one for the step, and sigma falls with age.

#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

/// Changing settlement rate: the step's level is scaled by (1 - gamma) from each origin to the
/// next.
struct MeyersCsr {
  static constexpr ReserveTraits traits{
      .name = "meyers_csr",
      .summary = "Bayesian lognormal model of paid losses with a changing settlement rate.",
      .reads_premium = true,
      .has_density = true};

  SamplerOptions sampler;

  static void options(auto& self, auto&& visit) { SamplerOptions::options(self.sampler, visit); }
  [[nodiscard]] ReservePtr fit(const LossCohort& cohort, const Posterior* saved = nullptr) const;
};

/// Correlated chain ladder: mu also takes rho times the residual of the origin before.
struct MeyersCcl {
  static constexpr ReserveTraits traits{
      .name = "meyers_ccl",
      .summary = "Bayesian lognormal model of reported losses with correlated origins.",
      .default_field = "reported_loss",
      .reads_premium = true,
      .has_density = true};

  SamplerOptions sampler;

  static void options(auto& self, auto&& visit) { SamplerOptions::options(self.sampler, visit); }
  [[nodiscard]] ReservePtr fit(const LossCohort& cohort, const Posterior* saved = nullptr) const;
};

}  // namespace forepanel
