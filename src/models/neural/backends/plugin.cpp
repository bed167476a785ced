// The metal back end, which hands its batches to a `BackendPlugin`.

#include <algorithm>
#include <utility>

#include "forepanel/models/neural/backends.hpp"
#include "models/neural/backends/backend.hpp"

namespace forepanel::neural {
namespace {

/// Of a batch in all layers. A call costs far more than one of our own, so batches are large.
constexpr std::size_t batch_cells = std::size_t{1} << 22;

BackendPlugin& plugin() {
  static BackendPlugin instance;
  return instance;
}

std::vector<DenseBranch> branches_of(const Network& network) {
  std::vector<DenseBranch> branches;
  for (const Layer& layer : network.layers) {
    if (layer.is_first) branches.push_back({.first_input = layer.first_input});
    auto weights = Array<float, 2>::uninitialized({layer.weights.rows(), layer.n_outputs()});
    for (std::size_t row = 0; row < layer.weights.rows(); ++row) {
      std::ranges::copy(layer.weights[row], weights[row].begin());
    }
    branches.back().layers.push_back(std::move(weights));
  }
  return branches;
}

class PluginBatch final : public Batch {
 public:
  PluginBatch(const BackendPlugin::Forward& compute, const Network& network, std::size_t kept,
              std::size_t rows)
      : compute_(compute),
        kept_(kept),
        inputs_(Array<float, 2>::uninitialized({rows, network.n_inputs()})),
        results_(Array<float, 2>::uninitialized({rows, network.n_outputs() + kept})) {}

  [[nodiscard]] std::span<float> inputs(std::size_t row) override { return inputs_[row]; }

  void start(std::size_t rows) override {
    compute_({inputs_.data(), {rows, inputs_.extent(1)}},
             {results_.data(), {rows, results_.extent(1)}});
  }

  [[nodiscard]] std::span<const float> outputs(std::size_t row) const override {
    return results_[row].first(results_.extent(1) - kept_);
  }
  [[nodiscard]] std::span<const float> last_branch(std::size_t row) const override {
    return results_[row].last(kept_);
  }

 private:
  const BackendPlugin::Forward& compute_;
  std::size_t kept_;
  Array<float, 2> inputs_;
  Array<float, 2> results_;
};

class PluginLayers final : public DenseLayers {
 public:
  PluginLayers(const Network& network, std::size_t kept)
      : network_(network), kept_(kept), compute_(plugin().load(branches_of(network), kept)) {}

  [[nodiscard]] std::size_t batch_rows(std::size_t /*count*/) const override {
    std::size_t cells = network_.n_inputs();
    for (const Layer& layer : network_.layers) cells += layer.n_outputs();
    return 1 + batch_cells / cells;
  }

  [[nodiscard]] std::unique_ptr<Batch> make_batch(std::size_t rows) const override {
    return std::make_unique<PluginBatch>(compute_, network_, kept_, rows);
  }

 private:
  const Network& network_;
  std::size_t kept_;
  BackendPlugin::Forward compute_;
};

std::optional<std::string> why_not() {
  if (plugin().why_not) return plugin().why_not();
  return "it comes with the Python package; a C++ program supplies it with set_metal_backend";
}

std::unique_ptr<const DenseLayers> load(const Network& network, std::size_t kept) {
  return std::make_unique<PluginLayers>(network, kept);
}

}  // namespace

Backend metal_backend() { return {why_not, load}; }

}  // namespace forepanel::neural

void forepanel::set_metal_backend(BackendPlugin plugin) { neural::plugin() = std::move(plugin); }
