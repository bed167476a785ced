// Matrices of panels, and built-in models that forecast from them.

#include "conformal_arrays.hpp"
#include "forepanel/conformal/matrix.hpp"
#include "forepanel/conformal/served.hpp"
#include "forepanel/core/archive.hpp"
#include "forepanel/models/forecaster.hpp"

namespace forepanel::bindings {
namespace {

/// The matrix, each row's length, and the rank of each value's time.
nb::tuple rows_to_matrix(const Rows& rows, const Input<std::int64_t>& ranks, const nb::dict& given,
                         const nb::tuple& labels, bool is_single) {
  const auto options = from_options<MatrixOptions>(to_options(given));
  const auto label = [&labels](std::int64_t rank) {
    const InPython gil;
    return std::string(nb::str(nb::object(labels[static_cast<std::size_t>(rank)])).c_str());
  };
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> kept;
  const Reals matrix = work([&] {
    const Panel panel = rows_for_matrix(rows, span_of(ranks), options, label);
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      lengths.push_back(std::ssize(panel.values(i)));
      for (const double rank : panel.covariate(0, i))
        kept.push_back(static_cast<std::int64_t>(rank));
    }
    return to_matrix(panel, is_single);
  });
  return nb::make_tuple(from_reals(matrix), to_numpy(std::move(lengths)),
                        to_numpy(std::move(kept)));
}

void check_history(nb::handle given, nb::handle ids) {
  const Reals history = to_reals(given);
  try {
    work([&] { return history_lengths(history, {}); });
  } catch (const Error& error) {
    // Spelling out the ids costs more than the check, so it waits for a failure.
    if (error.series.empty()) throw;
    std::vector<std::string> names;
    for (const nb::handle id : ids) names.emplace_back(nb::str(id).c_str());
    history_lengths(history, names);
  }
}

void bind_matrices(nb::module_& m) {
  m.def("rows_to_matrix", &rows_to_matrix);
  m.def("check_history", &check_history);
  m.def("locate_history", [](nb::handle train, nb::handle history) {
    const Reals known = to_reals(train);
    const Reals given = to_reals(history);
    return to_numpy(work([&] { return locate_history(known, given); }));
  });
  m.def("level_to_quantiles", &level_to_quantiles);
  m.def("quantiles_to_level", &quantiles_to_level);
  m.def("pack_windows", [](const nb::list& given, bool aligned, bool truncate) {
    std::vector<Reals> cubes;
    for (const nb::handle cube : given) cubes.push_back(to_reals(cube));
    nb::list packed;
    for (const Reals& cube : work([&] { return pack_windows(cubes, aligned, truncate); })) {
      packed.append(from_reals(cube));
    }
    return packed;
  });
  m.def("auto_step", [](nb::handle train, std::size_t horizon, std::size_t n_windows) {
    const auto lengths = history_lengths(to_reals(train), {});
    return auto_step(lengths.empty() ? 0 : std::ranges::min(lengths), horizon, n_windows);
  });
  m.def("cutoff_widths",
        [](nb::handle train, std::size_t horizon, std::size_t n_windows, std::size_t step_size) {
          const auto lengths = history_lengths(to_reals(train), {});
          const std::size_t longest = lengths.empty() ? 0 : std::ranges::max(lengths);
          auto widths = WindowPlan{n_windows, step_size}.cutoffs(horizon, longest).held_out;
          const std::size_t width = to_reals(train).extent(1);
          for (std::size_t& rows : widths) rows = width - rows;
          return widths;
        });
}

/// A fitted model with its training rows.
struct ServedModel {
  Forecaster forecaster;
  Panel train;
  std::size_t horizon;

  static ServedModel make(const Forecaster& forecaster, const Panel& train,
                          std::optional<std::int64_t> horizon) {
    const auto usual = usual_horizon(*forecaster.model(), train.calendar());
    return {forecaster, train,
            checked_horizon(horizon.value_or(static_cast<std::int64_t>(usual)), train.n_series())};
  }

  /// As the last block of `saved`.
  void save_to(Saved& saved) const {
    Writer block;
    block.write(forecaster.save());
    block.write(train.copy_data());
    block.write(static_cast<std::int64_t>(horizon));
    saved.series.push_back(block.bytes());
  }

  static ServedModel load_from(const Saved& saved) {
    require_intact(!saved.series.empty());
    Reader block(saved.series.back());
    const Forecaster forecaster = Forecaster::load(block.read<Saved>());
    const Panel train(block.read<PanelData>());
    return make(forecaster, train, block.read<std::int64_t>());
  }

  /// Asks a forecast from inside the training rows, where the future covariates are known.
  [[nodiscard]] bool has_quantiles() const {
    std::size_t longest = 0;
    for (std::size_t i = 0; i < train.n_series(); ++i) {
      if (train.length(i) > train.length(longest)) longest = i;
    }
    const Panel one = train.select(std::span(&longest, 1));
    const FittedPtr probe = forecaster.fitted()->serve(one.drop_last(1));
    return !probe->forecast(1, Future::of(one.keep_last(1), 1)).why_not(Offer::quantiles);
  }
};

nb::tuple backtest_served(const ServedModel& self, std::size_t n_windows, std::size_t step_size,
                          std::size_t refit_every, bool aligned,
                          const std::vector<double>& levels) {
  Notes notes;
  const Windows windows = work([&] {
    return backtest_windows(*self.forecaster.model(), self.train, self.horizon,
                            {n_windows, step_size, refit_every, aligned}, levels, notes);
  });
  std::vector<std::string> ids;
  for (const Note& note : notes) ids.push_back(note.id);
  const std::string warning = notes.empty() ? ""
                                            : concat("the backtest left out windows of series ",
                                                     list_items(ids), ": ", notes[0].message);
  return nb::make_tuple(from_reals(windows.predictions), from_reals(windows.truths), warning);
}

}  // namespace

void bind_conformal_panels(nb::module_& m) {
  bind_matrices(m);
  nb::class_<ServedModel>(m, "ServedModel")
      .def_static("make", &ServedModel::make, "forecaster"_a, "train"_a, "horizon"_a.none())
      .def_static("blank_file", [] { return Saved{.kind = "model adapter"}; })
      .def_static("load_from", &ServedModel::load_from, nb::call_guard<Work>())
      .def("save_to", &ServedModel::save_to, nb::call_guard<Work>())
      .def_ro("horizon", &ServedModel::horizon)
      .def("ids", [](const ServedModel& self) { return self.forecaster.origins().ids; })
      .def("train",
           [](const ServedModel& self) {
             return from_reals(work([&] { return to_matrix(self.train); }));
           })
      .def("has_quantiles", &ServedModel::has_quantiles, nb::call_guard<Work>())
      .def("auto_step",
           [](const ServedModel& self, std::size_t n_windows) {
             std::size_t shortest = self.train.length(0);
             for (std::size_t i = 0; i < self.train.n_series(); ++i) {
               shortest = std::min(shortest, self.train.length(i));
             }
             return auto_step(shortest, self.horizon, n_windows);
           })
      .def("backtest", &backtest_served)
      .def("refit",
           [](const ServedModel& self, nb::handle given) {
             const Reals history = to_reals(given);
             return work([&] {
               const Panel train = date_history(self.train, history);
               return ServedModel{Forecaster(self.forecaster.model(), train), train, self.horizon};
             });
           })
      .def(
          "forecast",
          [](const ServedModel& self, nb::handle given, nb::handle extra,
             const std::vector<double>& levels) {
            const Reals history = to_reals(given);
            const Reals features = to_reals(extra);
            return from_reals(work([&] {
              return forecast_history(*self.forecaster.fitted(), self.train, history, self.horizon,
                                      features, levels);
            }));
          },
          "history"_a, "features"_a.none(), "levels"_a);
}

}  // namespace forepanel::bindings
