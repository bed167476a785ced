// The cuda back end if nvcc compiles this file, and the rocm one if hipcc does.

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "models/neural/backends/backend.hpp"
#include "models/neural/backends/gpu_kernel.cuh"

namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE {
namespace {

/// The numbers that a batch moves to and from the GPU: enough to hide the cost of its calls.
constexpr std::size_t moved_cells = std::size_t{1} << 19;
constexpr std::size_t most_hidden_cells = std::size_t{1} << 22;

/// What a batch needs while it lives.
struct Workspace {
  Stream stream;
  PinnedBuffer host;
  DeviceBuffer<float> device;
};

/// Workspaces that are not in use. Making one takes longer than a small prediction and a backtest
/// fits many models, so all models share them and they stay until the process ends.
class Spares {
 public:
  /// Never destroyed: the driver may be gone by then.
  static Spares& instance() {
    static auto* spares = new Spares;
    return *spares;
  }

  std::unique_ptr<Workspace> take() {
    std::unique_lock lock(mutex_);
    if (spares_.empty()) {
      spares_.reserve(++made_);  // So that `put` cannot throw.
      lock.unlock();
      return std::make_unique<Workspace>();
    }
    std::unique_ptr<Workspace> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void put(std::unique_ptr<Workspace> spare) {
    const std::scoped_lock lock(mutex_);
    spares_.push_back(std::move(spare));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> spares_;
  std::size_t made_ = 0;
};

/// `plan` has all but the rows and where they lie.
class GpuBatch final : public Batch {
 public:
  GpuBatch(const Work& plan, std::size_t rows)
      : work_(plan), workspace_(Spares::instance().take()) {
    const std::size_t n_inputs = rows * work_.inputs.stride;
    const std::size_t n_moved = n_inputs + rows * work_.results.stride;
    workspace_->host.reserve(std::max(n_moved, moved_cells));
    workspace_->device.reserve(std::max(n_moved + rows * work_.hidden.stride, 2 * moved_cells));
    inputs_ = workspace_->host.data();
    results_ = inputs_ + n_inputs;
    work_.inputs.data = workspace_->device.data();
    work_.results.data = work_.inputs.data + n_inputs;
    work_.hidden.data = work_.inputs.data + n_moved;
  }

  ~GpuBatch() override {
    // An exception can leave work under way. A workspace whose work failed is dropped.
    if (!is_busy_ || workspace_->stream.wait() == success) {
      Spares::instance().put(std::move(workspace_));
    }
  }

  [[nodiscard]] std::span<float> inputs(std::size_t row) override {
    const std::size_t count = work_.inputs.stride;
    return {inputs_ + row * count, count};
  }

  void start(std::size_t rows) override {
    const Stream& stream = workspace_->stream;
    is_busy_ = true;
    work_.n_rows = static_cast<int>(rows);
    stream.upload(work_.inputs.data, inputs_, rows * work_.inputs.stride);
    stream.launch(run_network, (work_.n_rows + tile_rows - 1) / tile_rows, block_threads, work_);
    stream.download(results_, work_.results.data, rows * work_.results.stride);
  }

  void wait() override {
    check(workspace_->stream.wait(), "run the network");
    is_busy_ = false;
  }

  [[nodiscard]] std::span<const float> outputs(std::size_t row) const override {
    return results(row).first(work_.n_outputs);
  }
  [[nodiscard]] std::span<const float> last_branch(std::size_t row) const override {
    return results(row).subspan(work_.n_outputs);
  }

 private:
  [[nodiscard]] std::span<const float> results(std::size_t row) const {
    const std::size_t count = work_.results.stride;
    return {results_ + row * count, count};
  }

  DeviceScope scope_;
  Work work_;
  std::unique_ptr<Workspace> workspace_;
  float* inputs_ = nullptr;
  float* results_ = nullptr;
  bool is_busy_ = false;
};

class GpuLayers final : public DenseLayers {
 public:
  GpuLayers(const Network& network, std::size_t kept) {
    int widest = 0;
    for (const Layer& layer : network.layers) {
      if (!layer.is_last) widest = std::max(widest, static_cast<int>(layer.n_outputs()));
    }
    std::vector<Step> steps;
    std::vector<float> weights;
    for (const Layer& layer : network.layers) {
      const auto width = static_cast<int>(layer.n_outputs());
      const int stride = (width + quad - 1) / quad * quad;
      // Layers write to the two halves of the hidden values in turn.
      const int target = steps.size() % 2 == 0 ? 0 : widest;
      steps.push_back(
          {.weights = weights.size(),
           .depth = static_cast<int>(layer.n_inputs()),
           .width = width,
           .stride = stride,
           .source = layer.is_first ? static_cast<int>(layer.first_input) : widest - target,
           .target = target,
           .kept = &layer == &network.layers.back() ? static_cast<int>(kept) : 0,
           .is_first = layer.is_first,
           .is_last = layer.is_last,
           .adds = steps.size() > network.output_layer()});
      for (std::size_t row = 0; row < layer.weights.rows(); ++row) {
        weights.insert(weights.end(), layer.weights[row].begin(), layer.weights[row].end());
        weights.insert(weights.end(), stride - width, 0.0F);
      }
    }
    upload(steps, weights);
    plan_ = {.steps = steps_.data(),
             .weights = weights_.data(),
             .n_steps = static_cast<int>(steps.size()),
             .n_outputs = static_cast<int>(network.n_outputs()),
             .inputs = {nullptr, static_cast<int>(network.n_inputs())},
             .hidden = {nullptr, 2 * widest},
             .results = {nullptr, static_cast<int>(network.n_outputs() + kept)}};
  }

  [[nodiscard]] std::size_t batch_rows(std::size_t count) const override {
    const std::size_t most = std::min(moved_cells / (plan_.inputs.stride + plan_.results.stride),
                                      most_hidden_cells / (plan_.hidden.stride + 1));
    // A modest count makes smaller batches, so that many threads can fill them.
    const std::size_t rows = std::clamp(count / 32, most / 16, most);
    return std::max<std::size_t>(rows / tile_rows, 1) * tile_rows;
  }

  [[nodiscard]] bool is_asynchronous() const override { return true; }

  [[nodiscard]] std::unique_ptr<Batch> make_batch(std::size_t rows) const override {
    return std::make_unique<GpuBatch>(plan_, rows);
  }

 private:
  void upload(const std::vector<Step>& steps, const std::vector<float>& weights) {
    const DeviceScope scope;
    const Stream stream;
    steps_.reserve(steps.size());
    weights_.reserve(weights.size());
    stream.upload(steps_.data(), steps.data(), steps.size());
    stream.upload(weights_.data(), weights.data(), weights.size());
    check(stream.wait(), "copy the weights");
  }

  DeviceBuffer<Step> steps_;
  DeviceBuffer<float> weights_;
  Work plan_{};
};

Status find_gpu() {
  is_forked();  // Notes the process that starts the driver.
  int count = 0;
  const Status status = FOREPANEL_GPU(GetDeviceCount)(&count);
  return status == success && count == 0 ? FOREPANEL_GPU(ErrorNoDevice) : status;
}

std::optional<std::string> why_not() {
  static const Status found = find_gpu();
  Status status = found;
  if (status == success) {  // Does the kernel suit the GPU?
    if (is_forked()) return fork_advice;
    const DeviceScope scope;
    FOREPANEL_GPU(FuncAttributes) attributes{};
    status =
        FOREPANEL_GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(run_network));
  }
  if (status == success) return std::nullopt;
  return concat(FOREPANEL_GPU(GetErrorString)(status), "; it needs ", needs);
}

std::unique_ptr<const DenseLayers> load(const Network& network, std::size_t kept) {
  return std::make_unique<GpuLayers>(network, kept);
}

}  // namespace
}  // namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE

namespace forepanel::neural {

#ifdef __HIPCC__
Backend rocm_backend() { return {rocm::why_not, rocm::load}; }
#else
Backend cuda_backend() { return {cuda::why_not, cuda::load}; }
#endif

}  // namespace forepanel::neural
