#pragma once

// The few calls that the GPU back ends make, in CUDA's or HIP's spelling, each with its check.

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define FOREPANEL_GPU(name) hip##name
#define FOREPANEL_GPU_NAMESPACE rocm
#else
#include <cuda_runtime.h>
#define FOREPANEL_GPU(name) cuda##name
#define FOREPANEL_GPU_NAMESPACE cuda
#endif

#ifndef _WIN32
#include <unistd.h>
#endif

#include <cstddef>
#include <memory>

#include "forepanel/core/error.hpp"

namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE {

using Status = FOREPANEL_GPU(Error_t);
constexpr Status success = FOREPANEL_GPU(Success);

#ifdef __HIPCC__
constexpr const char* backend_name = "rocm";
constexpr const char* needs = "an AMD GPU that this build was compiled for, and its driver";
inline Status allocate_pinned(void** data, std::size_t bytes) { return hipHostMalloc(data, bytes); }
inline Status free_pinned(void* data) { return hipHostFree(data); }
#else
constexpr const char* backend_name = "cuda";
constexpr const char* needs =
    "an NVIDIA GPU that this build was compiled for, and a driver as new as its nvcc";
inline Status allocate_pinned(void** data, std::size_t bytes) {
  return cudaMallocHost(data, bytes);
}
inline Status free_pinned(void* data) { return cudaFreeHost(data); }
#endif

/// Whether this process was forked from one that had asked; the driver does not survive that.
inline bool is_forked() {
#ifdef _WIN32
  return false;
#else
  static const pid_t first = getpid();
  return getpid() != first;
#endif
}

constexpr const char* fork_advice =
    "this process was forked after the GPU's driver had started; start workers with the "
    "\"spawn\" method";

inline void check(Status status, const char* action) {
  if (status == success) return;
  fail(ErrorCode::unsupported, "the back end ", backend_name, " could not ", action, ": ",
       FOREPANEL_GPU(GetErrorString)(status),
       "; free or repair the GPU, or move the model with to_backend(\"cpu\")");
}

/// Selects the first visible GPU while it lives, whichever one other code on this thread uses.
class DeviceScope {
 public:
  DeviceScope() {
    if (is_forked()) fail(ErrorCode::unsupported, backend_name, " cannot run: ", fork_advice);
    check(FOREPANEL_GPU(GetDevice)(&previous_), "find the GPU");
    if (previous_ != 0) check(FOREPANEL_GPU(SetDevice)(0), "select the GPU");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_ != 0) static_cast<void>(FOREPANEL_GPU(SetDevice)(previous_));
  }

 private:
  int previous_ = 0;
};

/// A destructor cannot report a failure. One that lasts meets the next checked call.
template <auto release>
struct Release {
  template <class T>
  void operator()(T* resource) const {
    if (!is_forked()) static_cast<void>(release(resource));
  }
};

inline Status allocate_device(void** data, std::size_t bytes) {
  return FOREPANEL_GPU(Malloc)(data, bytes);
}

/// Memory that only grows, and then forgets its contents.
template <class T, auto allocate, auto release>
class Buffer {
 public:
  void reserve(std::size_t size) {
    if (size <= size_) return;
    data_.reset();
    size_ = 0;
    void* data = nullptr;
    check(allocate(&data, size * sizeof(T)), "allocate memory");
    data_.reset(static_cast<T*>(data));
    size_ = size;
  }

  [[nodiscard]] T* data() const { return data_.get(); }

 private:
  std::unique_ptr<T, Release<release>> data_;
  std::size_t size_ = 0;
};

template <class T>
using DeviceBuffer = Buffer<T, allocate_device, FOREPANEL_GPU(Free)>;

/// Host memory that the GPU copies from and to while the processor does other work.
using PinnedBuffer = Buffer<float, allocate_pinned, free_pinned>;

/// A queue of work that runs in order, and beside that of other streams.
class Stream {
 public:
  Stream() {
    Handle handle = nullptr;
    check(FOREPANEL_GPU(StreamCreateWithFlags)(&handle, FOREPANEL_GPU(StreamNonBlocking)),
          "create a stream");
    handle_.reset(handle);
  }

  template <class T>
  void upload(T* to, const T* from, std::size_t size) const {
    copy(to, from, size * sizeof(T), FOREPANEL_GPU(MemcpyHostToDevice));
  }

  void download(float* to, const float* from, std::size_t size) const {
    copy(to, from, size * sizeof(float), FOREPANEL_GPU(MemcpyDeviceToHost));
  }

  template <class Argument>
  void launch(void (*kernel)(Argument), unsigned blocks, unsigned threads,
              Argument argument) const {
    void* arguments[] = {&argument};
    check(FOREPANEL_GPU(LaunchKernel)(reinterpret_cast<const void*>(kernel), dim3(blocks),
                                      dim3(threads), arguments, 0, handle_.get()),
          "start a kernel");
  }

  [[nodiscard]] Status wait() const { return FOREPANEL_GPU(StreamSynchronize)(handle_.get()); }

 private:
  using Handle = FOREPANEL_GPU(Stream_t);

  void copy(void* to, const void* from, std::size_t bytes, FOREPANEL_GPU(MemcpyKind) kind) const {
    if (bytes == 0) return;
    check(FOREPANEL_GPU(MemcpyAsync)(to, from, bytes, kind, handle_.get()), "copy memory");
  }

  std::unique_ptr<std::remove_pointer_t<Handle>, Release<FOREPANEL_GPU(StreamDestroy)>> handle_;
};

}  // namespace forepanel::neural::FOREPANEL_GPU_NAMESPACE
