#include <algorithm>

#include "forepanel/core/error.hpp"
#include "forepanel/models/neural/backends.hpp"
#include "models/neural/backends/backend.hpp"

namespace forepanel {
namespace {

neural::Network network_of(const std::vector<DenseBranch>& branches) {
  require(!branches.empty(), "a network needs a branch");
  neural::Architecture architecture;
  std::vector<float> parameters;
  for (const auto& [first_input, layers] : branches) {
    require(!layers.empty() && !layers[0].empty(), "a branch needs a layer");
    require(first_input < (std::size_t{1} << 30), "a branch starts at too late an input");
    std::vector<std::uint64_t> widths = {layers[0].extent(0) - 1};
    for (const Array<float, 2>& layer : layers) {
      require(!layer.empty() && layer.extent(0) == widths.back() + 1, "a layer with ",
              widths.back(), " inputs needs a row for each, one for the bias, and a column");
      widths.push_back(layer.extent(1));
      parameters.insert(parameters.end(), layer.flat().begin(), layer.flat().end());
    }
    architecture.push_back({first_input, widths});
    require(widths.back() <= architecture[0].widths.back(),
            "no branch may have more outputs than the first");
  }
  neural::Network network(architecture);
  network.set_parameters(parameters);
  return network;
}

}  // namespace

struct DenseNetwork::State {
  neural::Network network;
  std::string backend;
  neural::Resident resident;
};

DenseNetwork::DenseNetwork(const std::vector<DenseBranch>& branches, std::string_view backend)
    : state_(std::make_shared<State>(State{network_of(branches), std::string(backend)})) {
  require_backend(backend);
}

void DenseNetwork::forward(View<const float, 2> inputs, View<float, 2> outputs) const {
  const auto& [network, backend, resident] = *state_;
  require(inputs.extent(1) == network.n_inputs() &&
              outputs.shape() == Shape<2>{inputs.extent(0), network.n_outputs()},
          "each row needs ", network.n_inputs(), " inputs and ", network.n_outputs(), " outputs");
  neural::forward(
      resident.get(network, 0, backend), inputs.extent(0),
      [&](std::size_t row, std::span<float> to) { std::ranges::copy(inputs[row], to.begin()); },
      [&](std::size_t row, std::span<const float> from, std::span<const float> /*last_branch*/) {
        std::ranges::copy(from, outputs[row].begin());
      });
}

}  // namespace forepanel
