#include <nanobind/stl/tuple.h>

#include <cstdint>
#include <memory>
#include <tuple>

#include "forepanel/scoring/leaderboard.hpp"
#include "forepanel/scoring/saved_panel.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// (cell, draw), with any strides.
using DrawMatrix = nb::ndarray<const double, nb::ndim<2>, nb::device::cpu>;
using Reals = Input<double>;

Draws draws_of(const DrawMatrix& matrix) {
  return {matrix.data(), matrix.shape(0), matrix.shape(1), matrix.stride(0), matrix.stride(1)};
}

nb::tuple make_cells(const Rows& outcomes, const Input<Time>& cutoffs,
                     const Input<Time>& cutoff_instants, const std::optional<Panel>& history,
                     std::optional<int> season_length, std::string segments,
                     std::optional<std::string> measure) {
  const HoldoutRows table{outcomes, span_of(cutoffs), span_of(cutoff_instants),
                          history ? &*history : nullptr, season_length};
  std::vector<std::int64_t> cell_of_row;
  auto cells =
      std::make_shared<HoldoutCells>(work([&] { return HoldoutCells::of(table, cell_of_row); }));
  cells->segments = {std::move(segments)};
  if (measure) cells->measure = std::move(*measure);
  return nb::make_tuple(cells, to_numpy(std::move(cell_of_row)));
}

/// The segments, the field and the training origins.
using CohortTuple = std::tuple<std::vector<std::string>, std::string, std::vector<Time>>;

/// `keys` is (row, 4): cohort, origin, lag and date. `numbers` is (row, 3): value, previous value
/// and premium. `exclusions` are the reasons of the last rows.
nb::tuple make_diagonal(Time as_of, bool is_dated, std::vector<std::string> segments,
                        std::string measure, const std::vector<CohortTuple>& cohorts,
                        const Input<std::int64_t, 2>& keys, const Input<double, 2>& numbers,
                        const std::vector<std::string>& exclusions) {
  const std::size_t n_rows = keys.shape(0);
  require(keys.shape(1) == 4 && numbers.shape(0) == n_rows && numbers.shape(1) == 3 &&
              exclusions.size() <= n_rows,
          "the columns of the held-out cells differ in length");
  HoldoutDiagonal diagonal{as_of, is_dated, std::move(segments), std::move(measure), {}, {}};
  for (const auto& [values, field, origins] : cohorts)
    diagonal.cohorts.push_back({values, field, origins});
  for (std::size_t row = 0; row < n_rows; ++row) {
    diagonal.cells.push_back({static_cast<std::size_t>(keys(row, 0)), keys(row, 1), keys(row, 2),
                              keys(row, 3), numbers(row, 0), numbers(row, 1), numbers(row, 2),
                              std::nullopt});
  }
  for (std::size_t k = 0; k < exclusions.size(); ++k) {
    diagonal.cells[n_rows - exclusions.size() + k].exclusion = exclusion_named(exclusions[k]);
  }
  std::vector<std::int64_t> cell_of_row;
  auto cells =
      std::make_shared<HoldoutCells>(work([&] { return HoldoutCells::of(diagonal, cell_of_row); }));
  return nb::make_tuple(cells, to_numpy(std::move(cell_of_row)));
}

void add_arrays(ScoredForecast& self, const Input<std::int64_t>& cells,
                const std::optional<Reals>& mean, const std::optional<Reals>& median,
                const std::vector<Reals>& quantiles, const std::vector<Reals>& lower,
                const std::vector<Reals>& upper, const std::optional<DrawMatrix>& draws,
                const std::optional<DrawMatrix>& log_density,
                const std::optional<Input<Time>>& calibrated_until, bool exact, bool strict) {
  ForecastArrays arrays{.cells = span_of(cells), .exact = exact, .strict = strict};
  if (mean) arrays.mean = span_of(*mean);
  if (median) arrays.median = span_of(*median);
  for (const Reals& column : quantiles) arrays.quantiles.push_back(span_of(column));
  for (const Reals& column : lower) arrays.lower.push_back(span_of(column));
  for (const Reals& column : upper) arrays.upper.push_back(span_of(column));
  if (draws) arrays.draws = draws_of(*draws);
  if (log_density) arrays.log_density = draws_of(*log_density);
  if (calibrated_until) arrays.calibrated_until = span_of(*calibrated_until);
  work([&] { self.add(arrays); });
}

nb::dict members_of(const ForecastPanel& panel) {
  nb::dict members;
  for (const ScorePanel& score : panel.scores) {
    members[score.score.name.c_str()] = nb::tuple(nb::cast(panel.members(score)));
  }
  return members;
}

template <Table (*Make)(const ForecastPanel&)>
nb::list table_of(const ForecastPanel& panel) {
  return to_python(work([&] { return Make(panel); }));
}

}  // namespace

void bind_scoring(nb::module_& m) {
  m.def("score_options", [] { return to_python(describe_options<ScoreOptions>()); });
  m.def("score_directions", [] {
    nb::dict directions;
    for (const ScoreKind& kind : score_kinds()) {
      directions[nb::cast(kind.name)] = !kind.is_ranked         ? "nominal"
                                        : kind.higher_is_better ? "higher_is_better"
                                                                : "lower_is_better";
    }
    return directions;
  });

  nb::class_<HoldoutCells>(m, "HoldoutCells")
      .def_prop_ro("n_cohorts", &HoldoutCells::n_cohorts)
      .def_prop_ro("n_cells", &HoldoutCells::n_cells)
      .def_ro("calendar", &HoldoutCells::calendar)
      .def_ro("is_triangle", &HoldoutCells::is_triangle)
      .def_ro("segments", &HoldoutCells::segments)
      .def_ro("measure", &HoldoutCells::measure)
      .def("as_of", &HoldoutCells::as_of);
  m.def("make_cells", &make_cells);
  m.def("make_diagonal", &make_diagonal);

  nb::class_<ScoredForecast>(m, "ScoredForecast")
      .def("__init__",
           [](ScoredForecast* self, std::string model, CellsPtr cells, const nb::dict& options) {
             new (self) ScoredForecast(std::move(model), std::move(cells),
                                       from_options<ScoreOptions>(to_options(options)));
           })
      .def("decline",
           [](ScoredForecast& self, std::string_view axis, std::string_view reason,
              std::string detail) {
             self.decline(axis_named(axis), {reason_named(reason), std::move(detail)});
           })
      .def("add", &add_arrays);

  nb::class_<ForecastPanel>(m, "ForecastPanel")
      .def_ro("task", &ForecastPanel::task)
      .def_ro("units", &ForecastPanel::units)
      .def_ro("fair", &ForecastPanel::fair)
      .def_ro("models", &ForecastPanel::models)
      .def_ro("holdout", &ForecastPanel::cells)
      .def("save", &save_panel, nb::call_guard<Work>())
      .def_static("load", &load_panel, nb::call_guard<Work>())
      .def("members", &members_of)
      .def("fingerprints",
           [](const ForecastPanel& self) { return work([&] { return self.fingerprints(); }); })
      .def("coverage", &table_of<coverage_table>)
      .def("excluded", &table_of<excluded_table>)
      .def("leaderboard", &table_of<leaderboard>)
      .def("cells", &table_of<cells_table>)
      .def("pointwise", &table_of<pointwise_table>)
      .def("by_cohort", &table_of<by_cohort_table>)
      .def("absences", &table_of<absences_table>)
      .def("dropped", &table_of<dropped_table>);
  m.def("align_panel", [](const std::vector<ScoredPtr>& forecasts, const std::string& units) {
    return work([&] { return align_panel(forecasts, units); });
  });
}

}  // namespace forepanel::bindings
