#include "forepanel/scoring/stacking.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <cstdint>
#include <tuple>

#include "support.hpp"

namespace forepanel::bindings {
namespace {

using Matrix = std::optional<Input<double, 2>>;  ///< (row, draw)
/// Each row's cell, the quantiles, the draws and the log densities.
using Arrays = std::tuple<Input<std::int64_t>, std::vector<Input<double>>, Matrix, Matrix>;
using Parts = std::vector<std::pair<ScoredPtr, std::optional<Arrays>>>;

std::optional<Draws> draws_of(const Matrix& matrix) {
  if (!matrix) return std::nullopt;
  return Draws{matrix->data(), matrix->shape(0), matrix->shape(1),
               static_cast<std::ptrdiff_t>(matrix->shape(1)), 1};
}

std::vector<KeptForecast> kept_of(const Parts& parts) {
  std::vector<KeptForecast> kept;
  for (const auto& [scored, given] : parts) {
    kept.push_back({scored, std::nullopt});
    if (!given) continue;
    const auto& [cells, quantiles, draws, log_density] = *given;
    ForecastArrays& arrays = kept.back().arrays.emplace();
    arrays.cells = span_of(cells);
    for (const auto& column : quantiles) arrays.quantiles.push_back(span_of(column));
    arrays.draws = draws_of(draws);
    arrays.log_density = draws_of(log_density);
  }
  return kept;
}

nb::tuple stack_parts(const ForecastPanel& panel, const Parts& earlier, const Parts& later,
                      const nb::dict& given) {
  const auto options = from_options<StackOptions>(to_options(given));
  const auto [fit, forecast] =
      work([&] { return stack(panel, kept_of(earlier), kept_of(later), options); });
  return nb::make_tuple(fit.members, fit.weights, fit.n_cells, fit.n_floored_neg_inf,
                        forecast->model(), forecast, forecast->cells());
}

}  // namespace

void bind_stacking(nb::module_& m) {
  m.def("stack_options", [] { return to_python(describe_options<StackOptions>()); });
  m.def("stack", &stack_parts);
}

}  // namespace forepanel::bindings
