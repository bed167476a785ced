#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "models/neural/backends/dense_layers.hpp"
#include "models/neural/network.hpp"

namespace forepanel::neural {

/// In the order of `NeuralPanel::Backend`.
inline constexpr std::array backend_names = {"cpu", "cuda", "rocm", "metal"};

/// A place where dense layers run.
struct Backend {
  /// Why it cannot run here and how to get it, or nothing if it can.
  std::optional<std::string> (*why_not)();

  /// Takes in `network`, which must outlive the result. Batches also give the first `kept` outputs
  /// of its last branch.
  std::unique_ptr<const DenseLayers> (*load)(const Network& network, std::size_t kept);
};

[[nodiscard]] Backend cpu_backend();
[[nodiscard]] Backend cuda_backend();  ///< Defined only in builds that have it,
[[nodiscard]] Backend rocm_backend();  ///< as is this.
[[nodiscard]] Backend metal_backend();

/// A network on its back end from the first prediction on, so that a model loads on any machine.
class Resident {
 public:
  /// Every call must pass the same arguments.
  /// @throws Error as `require_backend`.
  [[nodiscard]] const DenseLayers& get(const Network& network, std::size_t kept,
                                       std::string_view backend) const;

 private:
  struct Slot {
    std::mutex mutex;
    std::unique_ptr<const DenseLayers> layers;
  };
  std::unique_ptr<Slot> slot_ = std::make_unique<Slot>();
};

}  // namespace forepanel::neural
