// The neural model's back ends. `forepanel._mlx` supplies metal.

#include "forepanel/models/neural/backends.hpp"

#include <nanobind/stl/pair.h>

#include "forepanel/models/forecaster.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// The import waits for the first question about metal, so nothing else needs MLX.
nb::module_ mlx() { return nb::module_::import_("forepanel._mlx"); }

std::optional<std::string> why_not_mlx() {
  const InPython gil;
  return nb::cast<std::optional<std::string>>(mlx().attr("why_not")());
}

BackendPlugin::Forward load_in_mlx(std::vector<DenseBranch> branches, std::size_t kept) {
  const InPython gil;
  nb::list stacks;
  for (DenseBranch& branch : branches) {
    nb::list layers;
    for (Array<float, 2>& layer : branch.layers) layers.append(to_numpy(std::move(layer)));
    stacks.append(nb::make_tuple(branch.first_input, layers));
  }
  return [network = share(mlx().attr("Network")(stacks, kept))](View<const float, 2> inputs,
                                                                View<float, 2> results) {
    Array<float, 2> copy(inputs);  // A traceback can keep its arguments past the call.
    const InPython gil_again;
    const auto answer = nb::cast<Input<float, 2>>((*network)(to_numpy(std::move(copy))));
    require(view_of(answer).shape() == results.shape(), "MLX returned the wrong shape");
    std::copy_n(answer.data(), results.size(), results.data());
  };
}

using Stacks = std::vector<std::pair<std::size_t, std::vector<Input<float, 2>>>>;

DenseNetwork make_dense_network(const Stacks& stacks, std::string_view backend) {
  std::vector<DenseBranch> branches;
  for (const auto& [first_input, layers] : stacks) {
    branches.push_back({.first_input = first_input});
    for (const auto& layer : layers) branches.back().layers.emplace_back(view_of(layer));
  }
  return {branches, backend};
}

}  // namespace

void bind_backends(nb::module_& m) {
  set_metal_backend({why_not_mlx, load_in_mlx});
  m.def("available_backends", available_backends, nb::call_guard<Work>());
  m.def(
      "to_backend",
      [](const Forecaster& self, std::string_view backend) { return self.to_backend(backend); },
      nb::call_guard<Work>());

  using Outputs = nb::ndarray<float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
  nb::class_<DenseNetwork>(m, "DenseNetwork")
      .def(nb::new_(&make_dense_network))
      .def(
          "forward",
          [](const DenseNetwork& self, const Input<float, 2>& inputs, const Outputs& outputs) {
            self.forward(view_of(inputs), {outputs.data(), {outputs.shape(0), outputs.shape(1)}});
          },
          "inputs"_a.noconvert(), "outputs"_a.noconvert(), nb::call_guard<Work>());
}

}  // namespace forepanel::bindings
