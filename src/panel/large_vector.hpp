#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace forepanel {

/// An empty vector with room for one value for each row. It asks for huge pages, as NumPy does: for
/// millions of rows the faults of small ones take longer than the work on the values.
template <class T>
[[nodiscard]] std::vector<T> room_for(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
#ifdef __linux__
  constexpr std::size_t huge_page = std::size_t{1} << 21U;
  void* start = values.data();
  std::size_t bytes = size * sizeof(T);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);  // Only a hint, so it may fail.
  }
#endif
  return values;
}

template <class T>
[[nodiscard]] std::vector<T> large_vector(std::size_t size) {
  std::vector<T> values = room_for<T>(size);
  values.resize(size);
  return values;
}

}  // namespace forepanel
