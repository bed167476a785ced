#include "forepanel/reserving/cohort.hpp"

#include <cmath>

#include "forepanel/core/error.hpp"
#include "periods.hpp"

namespace forepanel {

std::optional<std::size_t> LossCohort::latest_step(std::size_t origin) const {
  for (std::size_t step = n_steps(); step-- > 0;) {
    if (!std::isnan(losses(origin, step))) return step;
  }
  return std::nullopt;
}

std::vector<LossCell> LossCohort::known_cells() const {
  std::vector<LossCell> cells;
  for (std::size_t origin = 0; origin < n_origins(); ++origin) {
    const auto row = losses[origin];
    for (std::size_t step = 0; step < row.size(); ++step) {
      if (std::isnan(row[step])) continue;
      cells.push_back({origin, step, row[step], step > 0 ? row[step - 1] : 0});
    }
  }
  return cells;
}

std::string LossCohort::origin_label(std::size_t origin) const {
  const std::string date = format_day(origins[origin]);
  const int month = std::stoi(date.substr(5, 2)) - 1;
  if (origin_months == 12 && month == 0) return date.substr(0, 4);
  if (origin_months == 3 && month % 3 == 0) return concat(date.substr(0, 4), "Q", month / 3 + 1);
  return date.substr(0, 7);
}

std::string LossCohort::describe(std::size_t origin, std::size_t step) const {
  return concat("origin ", origin_label(origin), " at ", lag(step), " months");
}

void LossCohort::require_premium() const {
  if (premium.empty()) fail(ErrorCode::invalid_data, "this model needs premium, and there is none");
  for (std::size_t origin = 0; origin < n_origins(); ++origin) {
    if (premium[origin] > 0) continue;
    fail(ErrorCode::invalid_data, "this model needs positive premium, but origin ",
         origin_label(origin), " has ",
         std::isnan(premium[origin]) ? "none" : format_number(premium[origin]));
  }
}

}  // namespace forepanel
