#include "forepanel/models/local/ets.hpp"

#include "models/local/domain.hpp"
#include "models/local/ets_state.hpp"
#include "models/local/local.hpp"

namespace forepanel {

void Ets::check() const {
  require(error != EtsError::additive || seasonal != EtsSeason::multiplicative,
          "additive errors with a multiplicative season are unstable; use `error=multiplicative`");
  require(trend != EtsTrend::none || !(beta || phi || damped == true),
          "`beta`, `phi` and `damped` need a trend; leave them or `trend=none` out");
  require(damped != false || !phi, "`phi` needs a damped trend; leave it or `damped` out");
  require(seasonal != EtsSeason::none || !gamma,
          "`gamma` needs a season; leave it or `seasonal=none` out");
  require(beta.value_or(0) <= alpha.value_or(1), "`beta` must be at most `alpha`");
  require(gamma.value_or(0) + alpha.value_or(beta.value_or(0)) <= 1 + 1e-12,
          "`gamma` must be at most 1 - `alpha`, and so at most 1 - `beta`");
}

FittedPtr Ets::fit(const Panel& panel) const {
  if (error == EtsError::multiplicative || seasonal == EtsSeason::multiplicative) {
    reject_values(
        panel, [](double y) { return y <= 0; }, "a multiplicative form needs positive values",
        "use `auto` or `additive`");
  }
  const std::size_t m = panel.calendar().season_or(season_length);
  return fit_local(*this, panel, 3000,
                   [&](std::span<const double> y) { return EtsState::of(y, *this, m); });
}

FittedPtr Ets::load(Reader& /*global*/, Reader& series) const {
  return load_local<EtsState>(*this, series);
}

}  // namespace forepanel
