#include "models/neural/backends/backend.hpp"

namespace forepanel::neural {
namespace {

class CpuBatch final : public Batch {
 public:
  CpuBatch(const Network& network, std::size_t rows)
      : pass_(network, rows), last_layer_(network.layers.size() - 1) {}

  [[nodiscard]] std::span<float> inputs(std::size_t row) override { return pass_.inputs(row); }
  void start(std::size_t rows) override { pass_.forward({0, rows}); }

  [[nodiscard]] std::span<const float> outputs(std::size_t row) const override {
    return pass_.outputs(row);
  }
  [[nodiscard]] std::span<const float> last_branch(std::size_t row) const override {
    return pass_.output_of(last_layer_)[row];
  }

 private:
  Pass pass_;
  std::size_t last_layer_;
};

class CpuLayers final : public DenseLayers {
 public:
  explicit CpuLayers(const Network& network) : network_(network) {}

  [[nodiscard]] std::size_t batch_rows(std::size_t /*count*/) const override { return 48; }
  [[nodiscard]] std::unique_ptr<Batch> make_batch(std::size_t rows) const override {
    return std::make_unique<CpuBatch>(network_, rows);
  }

 private:
  const Network& network_;
};

}  // namespace

Backend cpu_backend() {
  return {[] { return std::optional<std::string>(); },
          [](const Network& network, std::size_t /*kept*/) -> std::unique_ptr<const DenseLayers> {
            return std::make_unique<CpuLayers>(network);
          }};
}

}  // namespace forepanel::neural
