#include "models/neural/backends/backend.hpp"

#include <utility>

#include "forepanel/core/error.hpp"
#include "forepanel/models/neural/backends.hpp"

namespace forepanel {
namespace {

[[maybe_unused]] std::optional<std::string> not_built(std::string_view compiler,
                                                      std::string_view option) {
  return concat("this build lacks it; with ", compiler,
                " on the PATH, install from source with: pip install . -C cmake.define.", option,
                "=ON");
}

neural::Backend backend_called(std::string_view name) {
  if (name == "cuda") {
#ifdef FOREPANEL_CUDA
    return neural::cuda_backend();
#else
    return {[] { return not_built("nvcc", "FOREPANEL_CUDA"); }, nullptr};
#endif
  }
  if (name == "rocm") {
#ifdef FOREPANEL_ROCM
    return neural::rocm_backend();
#else
    return {[] { return not_built("hipcc", "FOREPANEL_ROCM"); }, nullptr};
#endif
  }
  if (name == "metal") return neural::metal_backend();
  require(name == "cpu", "there is no back end '", name, "'; choose cpu, cuda, rocm or metal");
  return neural::cpu_backend();
}

void require_available(std::string_view name, std::string_view way_out) {
  if (const auto reason = backend_called(name).why_not()) {
    fail(ErrorCode::unsupported, "the back end ", name, " cannot run here: ", *reason,
         " (available: ", list_items(available_backends()), ")", way_out);
  }
}

}  // namespace

std::vector<std::string> available_backends() {
  std::vector<std::string> available;
  for (const std::string_view name : neural::backend_names) {
    if (!backend_called(name).why_not()) available.emplace_back(name);
  }
  return available;
}

void require_backend(std::string_view backend) { require_available(backend, ""); }

const neural::DenseLayers& neural::Resident::get(const Network& network, std::size_t kept,
                                                 std::string_view backend) const {
  std::unique_lock lock(slot_->mutex);
  if (slot_->layers) return *slot_->layers;
  lock.unlock();  // A plug-in may wait for a lock of its own, such as Python's.
  require_available(backend, "; to_backend(\"cpu\") moves a fitted model and keeps its fit");
  auto layers = backend_called(backend).load(network, kept);
  lock.lock();
  if (!slot_->layers) slot_->layers = std::move(layers);
  const DenseLayers& resident = *slot_->layers;
  lock.unlock();
  return resident;
}

}  // namespace forepanel
