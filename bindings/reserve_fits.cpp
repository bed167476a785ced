#include <nanobind/stl/tuple.h>

#include <tuple>

#include "forepanel/reserving/board.hpp"
#include "progress.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// Origin, step, value, previous value, and whether the value is outstanding.
using CellRow = std::tuple<std::size_t, std::size_t, double, double, bool>;

/// A fit with the shape of its cohort, so that no cell outside it reaches the model.
struct ArrayFit {
  ReservePtr fit;
  Shape<2> shape;

  [[nodiscard]] std::vector<LossCell> cells(const std::vector<CellRow>& rows) const {
    std::vector<LossCell> found;
    found.reserve(rows.size());
    for (const auto& [origin, step, value, prev_value, is_outstanding] : rows) {
      require(origin < shape[0] && step < shape[1], "a cell lies outside the triangle");
      found.push_back({origin, step, value, prev_value, is_outstanding});
    }
    return found;
  }
};

ArrayFit fit_reserve(std::string_view name, const nb::dict& options, const Input<double, 2>& losses,
                     const std::optional<Input<double>>& premium,
                     const std::optional<Input<double, 2>>& reported, int first_year,
                     int step_months, std::string cohort_name) {
  LossCohort cohort{.name = std::move(cohort_name),
                    .step_months = step_months,
                    .first_lag = step_months,
                    .losses = Array<double, 2>(view_of(losses))};
  require(!cohort.losses.empty() && step_months > 0, "the triangle is empty");
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    const std::chrono::year year(first_year + static_cast<int>(origin));
    const std::chrono::sys_days start = year / 1 / 1;
    cohort.origins.push_back(std::chrono::microseconds(start.time_since_epoch()).count());
  }
  if (premium) {
    require(premium->size() == cohort.n_origins(), "`premium` needs a value for each origin");
    cohort.premium.assign(premium->data(), premium->data() + premium->size());
  }
  if (reported) {
    cohort.reported = Array<double, 2>(view_of(*reported));
    require(cohort.reported.shape() == cohort.losses.shape(), "`reported` has another shape");
  }
  const Value::Map given = to_options(options);
  return {work([&] { return find_reserve_model(name).fit(given, cohort, nullptr); }),
          cohort.losses.shape()};
}

nb::dict to_python(Reserves reserves) {
  nb::dict dict;
  dict["latest"] = to_numpy(std::move(reserves.latest));
  dict["ultimate"] = to_numpy(std::move(reserves.ultimate));
  dict["se"] = to_numpy(std::move(reserves.se));
  dict["projected"] = to_numpy(std::move(reserves.projected));
  return dict;
}

nb::dict describe_model(std::string_view name) {
  const ReserveEntry& model = find_reserve_model(name);
  nb::dict traits;
  traits["summary"] = model.traits.summary;
  traits["default_field"] = model.traits.default_field;
  traits["reads_premium"] = model.traits.reads_premium;
  traits["reads_reported"] = model.traits.reads_reported;
  traits["has_density"] = model.traits.has_density;
  traits["has_draws"] = model.traits.has_draws;
  traits["options"] = bindings::to_python(model.describe());
  return traits;
}

template <Table (ReserveBook::*Make)() const>
nb::list table_of(const ReserveBook& book) {
  return bindings::to_python(work([&] { return (book.*Make)(); }));
}

void bind_books(nb::module_& m) {
  nb::class_<ReserveRequest>(m, "ReserveRequest")
      .def("__init__",
           [](ReserveRequest* self, std::string model, const nb::dict& options,
              const std::vector<std::string>& fields) {
             new (self) ReserveRequest{std::move(model),
                                       to_options(options),
                                       {fields.at(0), fields.at(1), fields.at(2)},
                                       fields.at(3)};
           })
      .def_ro("model", &ReserveRequest::model)
      .def_prop_ro("field", [](const ReserveRequest& self) { return self.fields.losses; })
      .def("options",
           [](const ReserveRequest& self) { return bindings::to_python(Value(self.options)); });

  nb::class_<CohortFit>(m, "CohortFit")
      .def_static("of",
                  [](const Triangle& triangle, const ReserveRequest& request) {
                    return work([&] { return CohortFit::of(triangle, 0, request); });
                  })
      .def("save", &CohortFit::save, nb::call_guard<Work>())
      .def_static("load", &CohortFit::load, nb::call_guard<Work>())
      .def("predict",
           [](const CohortFit& self) {
             Array<double, 2> ultimates = work([&] { return self.fit->predict(); });
             const std::string warning = work([&] { return self.warning(ultimates); });
             return nb::make_tuple(to_numpy(std::move(ultimates)), warning);
           })
      .def_ro("triangle", &CohortFit::triangle)
      .def_ro("request", &CohortFit::request)
      .def_ro("source", &CohortFit::source)
      .def("arrays",
           [](const CohortFit& self) {
             return ArrayFit{self.fit, self.source.cohort.losses.shape()};
           })
      .def("axes",
           [](const CohortFit& self) {
             const LossCohort& cohort = self.source.cohort;
             std::vector<std::string> origins(cohort.n_origins());
             std::vector<int> lags(cohort.n_steps());
             for (std::size_t k = 0; k < origins.size(); ++k) origins[k] = cohort.origin_label(k);
             for (std::size_t k = 0; k < lags.size(); ++k) lags[k] = cohort.lag(k);
             return nb::make_tuple(origins, lags);
           })
      .def("parameters",
           [](const CohortFit& self) { return bindings::to_python(self.fit->parameters()); })
      .def("agreement",
           [](const CohortFit& self) { return work([&] { return require_agreement(*self.fit); }); })
      .def("book", [](const CohortFit& self, const std::vector<double>& levels) {
        return work([&] { return ReserveBook(self, levels); });
      });

  nb::class_<ReserveBook>(m, "ReserveBook")
      .def("save", &ReserveBook::save, nb::call_guard<Work>())
      .def_static("load", &ReserveBook::load, nb::call_guard<Work>())
      .def_prop_ro("triangle", &ReserveBook::triangle)
      .def_prop_ro("request", &ReserveBook::request)
      .def("warning", &ReserveBook::warning)
      .def("reserves", &table_of<&ReserveBook::reserves>)
      .def("refusals", &table_of<&ReserveBook::refusals>)
      .def("factors", &table_of<&ReserveBook::factors>)
      .def("percentiles", &table_of<&ReserveBook::percentiles>)
      .def("diagnostics", &table_of<&ReserveBook::diagnostics>)
      .def("totals",
           [](const ReserveBook& self) { return bindings::to_python(Value(self.totals())); });
  m.attr("USUAL_PERCENTILES") = std::vector(usual_percentiles.begin(), usual_percentiles.end());
  m.def(
      "fit_book",
      [](const Triangle& triangle, const ReserveRequest& request, const std::vector<double>& levels,
         nb::handle progress) {
        return work([&] {
          const Monitor monitor({}, progress_to(progress));
          return ReserveBook(triangle, request, levels);
        });
      },
      "triangle"_a, "request"_a, "levels"_a, "progress"_a.none());
  m.def("comparable_models", [](const Triangle& triangle, const std::vector<std::string>& fields) {
    return comparable_models(triangle, {fields.at(0), fields.at(1), fields.at(2)});
  });
  m.def(
      "compare_reserve_models",
      [](const Triangle& triangle, const std::vector<ReserveRequest>& requests,
         std::optional<Time> as_of, bool fair, nb::handle progress) {
        return work([&] {
          const Monitor monitor({}, progress_to(progress));
          return compare_reserve_models(triangle, requests, as_of, fair);
        });
      },
      "triangle"_a, "requests"_a, "as_of"_a.none(), "fair"_a, "progress"_a.none());
}

}  // namespace

void bind_reserve_fits(nb::module_& m) {
  using Rows = std::vector<CellRow>;
  bind_books(m);
  m.def("reserve_models", [] {
    nb::list names;
    for (const ReserveEntry& model : reserve_models()) names.append(model.traits.name);
    return names;
  });
  m.def("describe_reserve_model", &describe_model);
  m.def("fit_reserve", &fit_reserve, "name"_a, "options"_a, "losses"_a, "premium"_a = nb::none(),
        "reported"_a = nb::none(), "first_year"_a = 2001, "step_months"_a = 12,
        "cohort_name"_a = "");

  nb::class_<ArrayFit>(m, "ArrayFit")
      .def("reserves",
           [](const ArrayFit& self) {
             return to_python(work([&] { return self.fit->reserves(); }));
           })
      .def("predict",
           [](const ArrayFit& self) { return to_numpy(work([&] { return self.fit->predict(); })); })
      .def("predict_at",
           [](const ArrayFit& self, const Rows& rows) {
             return to_numpy(work([&] { return self.fit->predict_at(self.cells(rows)); }));
           })
      .def("log_lik_at",
           [](const ArrayFit& self, const Rows& rows) {
             return to_numpy(work([&] { return self.fit->log_lik_at(self.cells(rows)); }));
           })
      .def("training_cells",
           [](const ArrayFit& self) {
             Rows rows;
             for (const LossCell& cell : self.fit->training_cells()) {
               rows.emplace_back(cell.origin, cell.step, cell.value, cell.prev_value,
                                 cell.is_outstanding);
             }
             return rows;
           })
      .def("training_log_lik",
           [](const ArrayFit& self) {
             return to_numpy(work([&] { return self.fit->training_log_lik(); }));
           })
      .def("parameters",
           [](const ArrayFit& self) {
             nb::dict columns;
             for (Column& column : self.fit->parameters().columns) {
               columns[column.name.c_str()] = to_numpy(std::move(column.reals));
             }
             return columns;
           })
      .def("diagnostics", [](const ArrayFit& self) {
        return bindings::to_python(Value(self.fit->diagnostics()));
      });
}

}  // namespace forepanel::bindings
