#pragma once

#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

/// The Bayesian over-dispersed Poisson chain ladder (England and Verrall 2002): an increment's mean
/// is premium times an effect of its origin and one of its step.
struct EnglandVerrallOdp {
  static constexpr ReserveTraits traits{.name = "england_verrall_odp",
                                        .summary = "Bayesian over-dispersed Poisson chain ladder.",
                                        .reads_premium = true};

  SamplerOptions sampler;

  static void options(auto& self, auto&& visit) {
    SamplerOptions::chain_options(self.sampler, visit);
  }

  /// Premium only centres the priors. Without any, the mean chain-ladder ultimate stands in.
  [[nodiscard]] ReservePtr fit(const LossCohort& cohort, const Posterior* saved = nullptr) const;
};

}  // namespace forepanel
