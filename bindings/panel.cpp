#include <nanobind/stl/tuple.h>

#include <cmath>
#include <tuple>

#include "forepanel/core/archive.hpp"
#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/future.hpp"
#include "forepanel/panel/rows.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

using Extra = std::tuple<std::string, Role, Input<double>>;

/// Borrows the arrays, which the Python object keeps alive.
void init_rows(Rows* self, std::vector<std::string> ids, const Input<std::int64_t>& series,
               bool is_dated, const Input<Time>& times, const Input<Time>& instants,
               const Input<double>& values, const Input<double>& weights,
               const std::vector<Extra>& covariates) {
  new (self) Rows{std::move(ids),    span_of(series), is_dated,        span_of(times),
                  span_of(instants), span_of(values), span_of(weights)};
  for (const auto& [name, role, column] : covariates) {
    self->covariates.push_back({name, role, span_of(column)});
  }
}

nb::tuple make_panel_with_notes(const Rows& rows, const nb::dict& given,
                                const std::optional<Calendar>& calendar) {
  const auto options = from_options<PanelOptions>(to_options(given));
  Notes notes;
  Panel panel = work([&] {
    return calendar ? make_panel_on(*calendar, rows, options, notes)
                    : make_panel(rows, options, notes);
  });
  return nb::make_tuple(std::move(panel), std::move(notes));
}

/// (series), the total absolute value of each.
Array<double, 1> volumes_of(const Panel& panel) {
  Array<double, 1> volumes({panel.n_series()}, 0);
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    for (const double value : panel.values(i))
      volumes(i) += std::isnan(value) ? 0 : std::abs(value);
  }
  return volumes;
}

Panel selected(const Panel& panel, const std::vector<std::size_t>& series) {
  for (const std::size_t i : series) require(i < panel.n_series(), "there is no series ", i);
  return panel.select(series);
}

template <class Record>
nb::bytes to_bytes(const Record& record) {
  Writer writer;
  writer.write(record);
  return nb::bytes(writer.bytes().data(), writer.bytes().size());
}

template <class Record>
Record from_bytes(const nb::bytes& bytes) {
  return Reader({bytes.c_str(), bytes.size()}).read<Record>();
}

void bind_forecast(nb::module_& m) {
  nb::enum_<Offer>(m, "Offer")
      .value("quantiles", Offer::quantiles)
      .value("joint_draws", Offer::joint_draws)
      .value("density", Offer::density);

  nb::class_<Forecast>(m, "Forecast")
      .def("mean", [](const Forecast& self) { return to_numpy(self.mean()); })
      .def("median", [](const Forecast& self) { return to_numpy(self.median()); })
      .def("why_not", &Forecast::why_not)
      .def("quantiles",
           [](const Forecast& self, const std::vector<double>& levels) {
             return to_numpy(work([&] { return self.quantiles(levels); }));
           })
      .def("draws",
           [](const Forecast& self, std::size_t count, std::uint64_t seed) {
             return to_numpy(work([&] { return self.draws(count, seed); }));
           })
      .def("log_density", [](const Forecast& self, const Input<double, 2>& outcomes) {
        return to_numpy(work([&] { return self.log_density(view_of(outcomes)); }));
      });
}

}  // namespace

void bind_panel(nb::module_& m) {
  nb::enum_<Role>(m, "Role")
      .value("static", Role::fixed)
      .value("known_future", Role::known_future)
      .value("historical", Role::historical);

  nb::class_<Calendar>(m, "Calendar")
      .def_ro("is_utc", &Calendar::is_utc)
      .def_ro("season_length", &Calendar::season_length)
      .def_prop_ro("name", &Calendar::name)
      .def_prop_ro("description", &Calendar::description);

  nb::class_<Rows>(m, "Rows")
      .def("__init__", &init_rows, "ids"_a, "series"_a.noconvert(), "is_dated"_a,
           "times"_a.noconvert(), "instants"_a.noconvert(), "values"_a.noconvert(),
           "weights"_a.noconvert(), "covariates"_a)
      .def_ro("ids", &Rows::ids)
      .def("set_zone", [](Rows& self, const std::vector<std::tuple<Time, Time>>& changes) {
        self.zone.clear();
        for (const auto& [since, offset] : changes) self.zone.push_back({since, offset});
      });

  nb::class_<Note>(m, "Note")
      .def_ro("code", &Note::code)
      .def("__getstate__", &to_bytes<Note>)
      .def("__setstate__",
           [](Note* self, const nb::bytes& state) { new (self) Note(from_bytes<Note>(state)); });
  m.def("notes_table", [](const Notes& notes) { return to_python(notes); });

  nb::class_<Origins>(m, "Origins")
      .def_ro("calendar", &Origins::calendar)
      .def_ro("ids", &Origins::ids);

  nb::class_<Panel>(m, "Panel")
      .def_prop_ro("n_series", &Panel::n_series)
      .def_prop_ro("n_values", &Panel::n_values)
      .def_prop_ro("calendar", &Panel::calendar)
      .def("__getstate__", [](const Panel& self) { return to_bytes(self.copy_data()); })
      .def("__setstate__",
           [](Panel* self, const nb::bytes& state) {
             new (self) Panel(from_bytes<PanelData>(state));
           })
      .def("origins", &Origins::of)
      .def("select", &selected)
      .def("keep_last", &Panel::keep_last)
      .def("volumes",
           [](const Panel& self) { return to_numpy(work([&] { return volumes_of(self); })); })
      .def("to_table",
           [](const Panel& self) { return to_python(work([&] { return to_table(self); })); });

  nb::class_<Future>(m, "Future")
      .def(nb::init<>())
      .def_static(
          "match",
          [](const Origins& origins, const Rows& rows, std::int64_t horizon) {
            return Future::match(origins, rows, checked_horizon(horizon, origins.n_series()));
          },
          nb::call_guard<Work>());

  m.def("panel_options", [] { return to_python(describe_options<PanelOptions>()); });
  m.def("make_panel", &make_panel_with_notes, "rows"_a, "options"_a, "calendar"_a = nb::none());
  bind_forecast(m);
}

}  // namespace forepanel::bindings
