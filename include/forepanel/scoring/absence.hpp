#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace forepanel {

/// A part of a forecast that is offered, or absent, as a whole.
enum class Axis : std::uint8_t { point, quantiles, intervals, draws, density };

inline constexpr std::array all_axes = {Axis::point, Axis::quantiles, Axis::intervals, Axis::draws,
                                        Axis::density};

/// Why an axis is absent. The first six describe the model, the others some cohorts.
enum class Reason : std::uint8_t {
  no_point,
  no_quantiles,
  no_intervals,
  no_cell_sampler,
  no_predictive_density,
  scorer_not_implemented,
  fit_failed,
  scoring_refused,
  not_offered,
};

struct Absence {
  Reason reason = Reason::not_offered;
  std::string detail;

  [[nodiscard]] bool is_model_scope() const { return reason < Reason::fit_failed; }
};

[[nodiscard]] std::string_view name_of(Axis axis);
[[nodiscard]] std::string_view name_of(Reason reason);

/// @throws Error with code `invalid_argument` for an unknown name.
[[nodiscard]] Axis axis_named(std::string_view name);
[[nodiscard]] Reason reason_named(std::string_view name);

/// What a model gives as its reason when it cannot supply `axis` at all.
[[nodiscard]] Reason natural_reason(Axis axis);

/// @throws Error with code `invalid_argument` if `reason` belongs to another axis.
void check_reason(Axis axis, Reason reason);

}  // namespace forepanel
