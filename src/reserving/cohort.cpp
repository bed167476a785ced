#include "forepanel/reserving/cohort.hpp"

#include <cmath>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

std::string origin_name(const LossCohort& cohort, std::size_t origin) {
  const std::string date = Calendar{.unit = Calendar::Unit::month}.format(cohort.origins[origin]);
  const bool is_year = cohort.origin_months == 12 && date.ends_with("-01-01");
  return "origin " + date.substr(0, is_year ? 4 : 7);
}

}  // namespace

std::optional<std::size_t> LossCohort::latest_step(std::size_t origin) const {
  for (std::size_t step = n_steps(); step-- > 0;) {
    if (!std::isnan(losses(origin, step))) return step;
  }
  return std::nullopt;
}

std::string LossCohort::describe(std::size_t origin, std::size_t step) const {
  return concat(origin_name(*this, origin), " at ", lag(step), " months");
}

void LossCohort::require_premium() const {
  if (premium.empty()) fail(ErrorCode::invalid_data, "this model needs premium, and there is none");
  for (std::size_t origin = 0; origin < n_origins(); ++origin) {
    if (premium[origin] > 0) continue;
    fail(ErrorCode::invalid_data, "this model needs positive premium, but ",
         origin_name(*this, origin), " has ",
         std::isnan(premium[origin]) ? "none" : format_number(premium[origin]));
  }
}

}  // namespace forepanel
