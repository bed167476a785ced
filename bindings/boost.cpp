// Lets `forepanel._lightgbm` grow the core's boosted trees.

#include "forepanel/models/boost/trees.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// A copy, since a traceback can keep its arguments past the call.
template <std::size_t Rank>
nb::object copy_of(const float* data, Shape<Rank> shape) {
  return nb::cast(to_numpy(Array<float, Rank>(View<const float, Rank>(data, shape))));
}

/// The import waits for the first fit, so nothing else needs LightGBM.
std::string train_in_python(const BoostProblem& problem) {
  const InPython gil;
  const Shape<1> rows{problem.targets.size()};
  return nb::cast<std::string>(
      nb::module_::import_("forepanel._lightgbm")
          .attr("train")(
              copy_of(problem.features.data(), problem.features.shape()),
              copy_of(problem.targets.data(), rows),
              problem.weights.empty() ? nb::none() : copy_of(problem.weights.data(), rows),
              "n_estimators"_a = problem.n_estimators, "learning_rate"_a = problem.learning_rate,
              "max_depth"_a = problem.max_depth, "min_samples_leaf"_a = problem.min_samples_leaf,
              "min_gain"_a = problem.min_gain, "threads"_a = problem.threads));
}

}  // namespace

void bind_boost(nb::module_& m) {
  set_boost_trainer(
      [](const BoostProblem& problem) { return read_lightgbm(train_in_python(problem)); });
  m.def("evaluate_lightgbm", [](std::string_view text, const Input<float, 2>& features) {
    std::vector<double> out(features.shape(0));
    BoostedTrees(read_lightgbm(text), features.shape(1)).predict(view_of(features), out);
    return to_numpy(std::move(out));
  });
}

}  // namespace forepanel::bindings
