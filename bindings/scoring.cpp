#include <cstdint>
#include <memory>

#include "forepanel/scoring/leaderboard.hpp"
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
  cells->segments = std::move(segments);
  if (measure) cells->measure = std::move(*measure);
  return nb::make_tuple(cells, to_numpy(std::move(cell_of_row)));
}

void add_arrays(ScoredForecast& self, const Input<std::int64_t>& cells,
                const std::optional<Reals>& mean, const std::optional<Reals>& median,
                const std::vector<Reals>& quantiles, const std::optional<DrawMatrix>& draws,
                bool exact) {
  ForecastArrays arrays{.cells = span_of(cells), .exact = exact};
  if (mean) arrays.mean = span_of(*mean);
  if (median) arrays.median = span_of(*median);
  for (const Reals& column : quantiles) arrays.quantiles.push_back(span_of(column));
  if (draws) arrays.draws = draws_of(*draws);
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
      directions[nb::cast(kind.name)] =
          kind.higher_is_better ? "higher_is_better" : "lower_is_better";
    }
    return directions;
  });

  nb::class_<HoldoutCells>(m, "HoldoutCells")
      .def_prop_ro("n_cohorts", &HoldoutCells::n_cohorts)
      .def_prop_ro("n_cells", &HoldoutCells::n_cells)
      .def_ro("calendar", &HoldoutCells::calendar)
      .def("as_of", &HoldoutCells::as_of);
  m.def("make_cells", &make_cells);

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
      .def("members", &members_of)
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
