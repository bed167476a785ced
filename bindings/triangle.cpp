#include "forepanel/reserving/triangle.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/tuple.h>

#include <tuple>

#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// A name, each row's position among the labels, and the labels.
using Coded = std::tuple<std::string, Input<std::int64_t>, std::vector<std::string>>;

Column column_of(const Coded& coded) {
  const auto& [name, codes, labels] = coded;
  return {name, Column::Kind::text, {}, {codes.data(), codes.data() + codes.size()}, labels};
}

Triangle make_triangle(const std::vector<Coded>& segments, const Coded& origin,
                       const std::optional<Coded>& eval_date, const std::optional<Coded>& dev_lag,
                       const std::optional<Coded>& field,
                       const std::vector<std::pair<std::string, Input<double>>>& values,
                       const std::optional<std::vector<std::string>>& exposures,
                       const nb::dict& texts) {
  LossTable table;
  for (const Coded& coded : segments) table.segments.columns.push_back(column_of(coded));
  table.origin = column_of(origin);
  if (eval_date) table.eval_date = column_of(*eval_date);
  if (dev_lag) table.dev_lag = column_of(*dev_lag);
  if (field) table.field = column_of(*field);
  for (const auto& [name, reals] : values) {
    table.values.add_reals(name, {reals.data(), reals.data() + reals.size()});
  }
  const auto text = [&](const char* key) {
    const nb::object value = texts[key];
    return value.is_none() ? std::string() : std::string(nb::str(value).c_str());
  };
  table.measure = text("measure");
  table.origin_grain = text("origin_grain");
  table.dev_grain = text("dev_grain");
  table.dev_lag_unit = text("dev_lag_unit");
  table.units = text("units");
  table.exposures = exposures;
  return work([&] { return Triangle::of(table); });
}

}  // namespace

void bind_triangle(nb::module_& m) {
  using Names = std::vector<std::string>;
  const nb::call_guard<Work> released;
  m.def("make_triangle", &make_triangle);
  m.def("valuation_date", &valuation_date);
  m.def("origin_date", &origin_date);

  nb::class_<TriangleCohort>(m, "TriangleCohort")
      .def_ro("schema", &TriangleCohort::schema)
      .def_ro("segments", &TriangleCohort::segments)
      .def_ro("field", &TriangleCohort::field)
      .def_ro("eval_date", &TriangleCohort::eval_date)
      .def_ro("refusal", &TriangleCohort::refusal)
      .def_prop_ro("name", [](const TriangleCohort& self) { return self.cohort.name; })
      .def("losses", [](const TriangleCohort& self) { return to_numpy(self.cohort.losses); })
      .def("premium", [](const TriangleCohort& self) { return to_numpy(self.cohort.premium); });

  nb::class_<Triangle>(m, "Triangle")
      .def_ro("schema", &Triangle::schema)
      .def_ro("segments", &Triangle::segments)
      .def_ro("fields", &Triangle::fields)
      .def_ro("exposures", &Triangle::exposures)
      .def_ro("units", &Triangle::units)
      .def_prop_ro("measure", &Triangle::measure)
      .def_prop_ro("n_cohorts", &Triangle::n_cohorts)
      .def_prop_ro("n_rows", [](const Triangle& self) { return self.rows.size(); })
      .def_prop_ro("origin_grain",
                   [](const Triangle& self) { return grain_name(self.origin_months); })
      .def_prop_ro("dev_grain", [](const Triangle& self) { return grain_name(self.step_months); })
      .def("save", &Triangle::save, released)
      .def_static("load", &Triangle::load, released)
      .def("find_cohorts", &Triangle::find_cohorts, released)
      .def("origins", &Triangle::origins, released)
      .def("eval_dates", &Triangle::eval_dates, released)
      .def("dev_lags", &Triangle::dev_lags, released)
      .def("as_of", &Triangle::as_of, released)
      .def("to_cumulative", &Triangle::to_cumulative, released)
      .def("to_incremental", &Triangle::to_incremental, released)
      .def("latest_diagonal", &Triangle::latest_diagonal, released)
      .def("with_dev_grain", &Triangle::with_dev_grain, released)
      .def("with_origin_grain", &Triangle::with_origin_grain, released)
      .def(
          "select_fields",
          [](const Triangle& self, const Names& names) { return self.select_fields(names); },
          released)
      .def("select_cohorts", &Triangle::select_cohorts, released)
      .def("with_difference", &Triangle::with_difference, released)
      .def("validate", &Triangle::validate, released)
      .def("cohorts",
           [](const Triangle& self, const std::string& losses, const std::string& premium,
              const std::string& reported) {
             return work([&] { return self.cohorts({losses, premium, reported}); });
           })
      .def("to_long",
           [](const Triangle& self) { return to_python(work([&] { return self.to_long(); })); })
      .def("to_wide", [](const Triangle& self, std::string_view field) {
        return to_python(work([&] { return self.to_wide(field); }));
      });
}

}  // namespace forepanel::bindings
