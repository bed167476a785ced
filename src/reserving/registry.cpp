#include <string>
#include <vector>

#include "forepanel/reserving/chain_ladder.hpp"
#include "forepanel/reserving/clark.hpp"
#include "forepanel/reserving/compartmental.hpp"
#include "forepanel/reserving/meyers.hpp"
#include "forepanel/reserving/model.hpp"
#include "forepanel/reserving/odp.hpp"

namespace forepanel {
namespace {

template <class Config>
ReserveEntry entry() {
  return {Config::traits, &describe_options<Config>,
          [](const Value::Map& options) { return to_options(from_options<Config>(options)); },
          [](const Value::Map& options, const LossCohort& cohort,
             [[maybe_unused]] const Posterior* saved) {
            const auto config = from_options<Config>(options);
            if constexpr (requires { config.sampler; }) {
              return config.fit(cohort, saved);
            } else {
              return config.fit(cohort);
            }
          }};
}

}  // namespace

std::span<const ReserveEntry> reserve_models() {
  static const std::vector<ReserveEntry> entries = {
      entry<Mack>(),
      entry<ChainLadder>(),
      entry<BornhuetterFerguson>(),
      entry<CapeCod>(),
      entry<MeyersCsr>(),
      entry<MeyersCcl>(),
      entry<EnglandVerrallOdp>(),
      entry<ClarkLikelihood>(),
      entry<ClarkGrowthCurve>(),
      entry<Compartmental>(),
  };
  return entries;
}

const ReserveEntry& find_reserve_model(std::string_view name) {
  std::vector<std::string> names;
  for (const ReserveEntry& model : reserve_models()) {
    if (model.traits.name == name) return model;
    names.emplace_back(model.traits.name);
  }
  fail(ErrorCode::invalid_argument, "there is no reserving model '", name, "'; choose from ",
       list_items(names, names.size()));
}

}  // namespace forepanel
