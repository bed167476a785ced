#pragma once

#include <cstdint>

#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/posterior.hpp"

namespace forepanel {

/// The hierarchical compartmental model of Gesmann and Morris (2020): exposure is reported at the
/// rate `ker`, and what is outstanding is paid at the rate `kp`.
struct Compartmental {
  enum class Variant : std::uint8_t { gaussian, lognormal };

  static constexpr ReserveTraits traits{
      .name = "compartmental",
      .summary = "Paid and outstanding losses together, as flows between compartments.",
      .reads_premium = true,
      .reads_reported = true,
      .has_density = true};

  Variant variant = Variant::gaussian;
  SamplerOptions sampler;

  static void options(auto& self, auto&& visit) {
    visit("variant", self.variant, one_of({"gaussian", "lognormal"}),
          "Normal cumulative amounts, or lognormal increments with effects of origin and lag.");
    SamplerOptions::options(self.sampler, visit);
  }

  [[nodiscard]] ReservePtr fit(const LossCohort& cohort, const Posterior* saved = nullptr) const;
};

}  // namespace forepanel
