#include "scoring/member_arrays.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace forepanel {
namespace {

using CohortIndex = std::unordered_map<std::string_view, std::size_t>;

/// The position in `whole` of each cell of `part`. Both order a cohort's cells by key.
std::vector<std::size_t> positions_in(const HoldoutCells& whole, const CohortIndex& index,
                                      const HoldoutCells& part) {
  std::vector<std::size_t> positions(part.n_cells());
  for (std::size_t cohort = 0; cohort < part.n_cohorts(); ++cohort) {
    for (std::size_t w = part.first_window[cohort]; w < part.first_window[cohort + 1]; ++w) {
      if (part.first_cell[w] == part.first_cell[w + 1]) continue;
      const auto found = index.find(part.ids[cohort]);
      require(found != index.end(), "a kept forecast is not on the panel");
      const std::size_t window = whole.window_at({found->second, part.cutoffs[w]});
      std::size_t at = whole.first_cell[window];
      const std::size_t end = whole.first_cell[window + 1];
      for (std::size_t cell = part.first_cell[w]; cell < part.first_cell[w + 1]; ++cell) {
        while (at < end && whole.key_of(at) != part.key_of(cell)) ++at;
        require(at < end, "a kept forecast is not on the panel");
        positions[cell] = at;
      }
    }
  }
  return positions;
}

}  // namespace

void refuse_let_go(const std::string& model) {
  fail(ErrorCode::invalid_argument, "stacking reads the forecasts of ", model,
       ", which were scored and let go; make them with `keep=True`");
}

MemberArrays::MemberArrays(const std::string& model, std::span<const KeptForecast> forecasts,
                           const HoldoutCells& cells)
    : places_(cells.n_cells()) {
  CohortIndex index;
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    index.emplace(cells.ids[cohort], cohort);
  }
  for (const KeptForecast& part : forecasts) {
    if (part.scored->model() != model) continue;
    if (!part.arrays) {
      const auto is_scored = [&](const BoardScore& score) { return !!part.scored->losses(score); };
      if (std::ranges::any_of(part.scored->scores(), is_scored)) refuse_let_go(model);
      continue;
    }
    const ForecastArrays& arrays = *part.arrays;
    if (!arrays.draws && !arrays.log_density && arrays.quantiles.empty()) continue;
    const auto positions = positions_in(cells, index, *part.scored->cells());
    for (std::size_t row = 0; row < arrays.cells.size(); ++row) {
      if (arrays.cells[row] < 0) continue;
      places_[positions[static_cast<std::size_t>(arrays.cells[row])]] = {&part, row};
    }
  }
}

Draws MemberArrays::matrix(Axis axis, std::size_t cell) const {
  const auto [part, row] = places_[cell];
  if (part == nullptr || !part->arrays) return {};
  const auto& whole = axis == Axis::draws ? part->arrays->draws : part->arrays->log_density;
  if (!whole) return {};
  Draws own{.n_cells = 1, .n_draws = whole->n_draws, .draw_stride = whole->draw_stride};
  if (whole->singles != nullptr) {
    own.singles = whole->singles + whole->start(row);
  } else {
    own.data = whole->data + whole->start(row);
  }
  return own;
}

double MemberArrays::quantile(std::size_t cell, double level) const {
  const auto [part, row] = places_[cell];
  if (part == nullptr || !part->arrays) return not_a_number;
  const std::vector<double>& levels = part->scored->options().levels;
  for (std::size_t k = 0; k < part->arrays->quantiles.size(); ++k) {
    if (levels[k] == level) return part->arrays->quantiles[k][row];
  }
  const Draws draws = matrix(Axis::draws, cell);
  if (draws.n_draws == 0) return not_a_number;
  std::vector<double> sorted(draws.n_draws);
  draws.sorted(0, sorted);
  return quantile_of_sorted(sorted, level);
}

}  // namespace forepanel
