#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/reserving/book.hpp"
#include "forepanel/scoring/forecast_panel.hpp"

namespace forepanel {

/// The last valuation but one or, if that is earlier, the last one within the youngest origin.
/// @throws Error with code `invalid_data` if there is only one valuation.
[[nodiscard]] Time default_cutoff(const Triangle& triangle);

/// The models with draws whose fields the triangle has.
[[nodiscard]] std::vector<std::string> comparable_models(const Triangle& triangle,
                                                         LossFields fields);

/// Fits each model to every cohort as it stood at `as_of`, and aligns their CRPS and ELPD on the
/// next diagonal. A refused fit is `fit_failed` on both axes; an outcome that a fit cannot score,
/// or a miss of the agreement gate, is `scoring_refused` on that axis alone.
///
/// All models fit one field: that which the first request names, else the paid losses.
[[nodiscard]] ForecastPanel compare_reserve_models(const Triangle& triangle,
                                                   std::span<const ReserveRequest> requests,
                                                   std::optional<Time> as_of, bool fair = false);

}  // namespace forepanel
