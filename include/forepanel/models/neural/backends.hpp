#pragma once

// Where the dense layers of the neural models run at prediction: cpu, cuda, rocm or metal.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/array.hpp"

namespace forepanel {

/// The back ends that work in this build on this machine, "cpu" first. Asking starts their drivers.
[[nodiscard]] std::vector<std::string> available_backends();

/// @throws Error with code `unsupported`, and the way to get it, unless `backend` is available.
void require_backend(std::string_view backend);

/// A stack of dense layers with ReLU between them. A network is a sum of such branches: the first
/// sets every output, and the others add to the leading ones.
struct DenseBranch {
  std::size_t first_input = 0;          ///< It reads the network's inputs from this column on.
  std::vector<Array<float, 2>> layers;  ///< Each (inputs + 1, outputs); the last row is the bias.
};

/// The dense layers alone, on one back end: for checking and timing it. Threads may share one.
class DenseNetwork {
 public:
  /// @throws Error with code `invalid_argument` if the layers do not fit together, and as
  ///   `require_backend`.
  DenseNetwork(const std::vector<DenseBranch>& branches, std::string_view backend);

  /// Fills `outputs` (row, output) from `inputs` (row, input).
  void forward(View<const float, 2> inputs, View<float, 2> outputs) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// A back end that another library supplies. Any thread may call these, and several at once.
struct BackendPlugin {
  /// Fills each row of `results` with the network's outputs, then the first `kept` of its last
  /// branch alone.
  using Forward = std::function<void(View<const float, 2> inputs, View<float, 2> results)>;

  /// Why it cannot run here and how to get it, or nothing if it can.
  std::function<std::optional<std::string>()> why_not;
  std::function<Forward(std::vector<DenseBranch> branches, std::size_t kept)> load;
};

/// Supplies the metal back end; the Python package does so with MLX. Call it before any other use.
void set_metal_backend(BackendPlugin plugin);

}  // namespace forepanel
