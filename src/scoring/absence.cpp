#include "forepanel/scoring/absence.hpp"

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

constexpr auto axis_names =
    std::to_array<std::string_view>({"point", "quantiles", "intervals", "draws", "density"});

constexpr auto reason_names = std::to_array<std::string_view>(
    {"no_point", "no_quantiles", "no_intervals", "no_cell_sampler", "no_predictive_density",
     "scorer_not_implemented", "fit_failed", "scoring_refused", "not_offered"});

constexpr std::array natural_reasons = {Reason::no_point, Reason::no_quantiles,
                                        Reason::no_intervals, Reason::no_cell_sampler,
                                        Reason::no_predictive_density};

std::ptrdiff_t position_of(std::string_view name, std::span<const std::string_view> names,
                           std::string_view noun) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    const std::vector<std::string> choices(names.begin(), names.end());
    fail(ErrorCode::invalid_argument, "unknown ", noun, " '", name, "'; choose from ",
         list_items(choices, choices.size()));
  }
  return found - names.begin();
}

}  // namespace

std::string_view name_of(Axis axis) { return axis_names[static_cast<std::size_t>(axis)]; }

std::string_view name_of(Reason reason) { return reason_names[static_cast<std::size_t>(reason)]; }

Axis axis_named(std::string_view name) {
  return static_cast<Axis>(position_of(name, axis_names, "axis"));
}

Reason reason_named(std::string_view name) {
  return static_cast<Reason>(position_of(name, reason_names, "reason"));
}

Reason natural_reason(Axis axis) { return natural_reasons[static_cast<std::size_t>(axis)]; }

void check_reason(Axis axis, Reason reason) {
  for (const Axis other : all_axes) {
    require(other == axis || reason != natural_reason(other), "the reason ", name_of(reason),
            " belongs to the ", name_of(other), " axis; for the ", name_of(axis), " axis use ",
            name_of(natural_reason(axis)));
  }
}

}  // namespace forepanel
