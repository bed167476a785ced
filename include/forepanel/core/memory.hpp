#pragma once

#include <cstddef>
#include <vector>

namespace forepanel {

/// Asks for huge pages under a large, fresh buffer, as NumPy does: for millions of values the
/// faults of small pages take longer than the work on the values.
void prefer_huge_pages(void* start, std::size_t bytes);

/// An empty vector with room for `size` values.
template <class T>
[[nodiscard]] std::vector<T> room_for(std::size_t size) {
  std::vector<T> values;
  values.reserve(size);
  prefer_huge_pages(values.data(), size * sizeof(T));
  return values;
}

template <class T>
[[nodiscard]] std::vector<T> large_vector(std::size_t size) {
  std::vector<T> values = room_for<T>(size);
  values.resize(size);
  return values;
}

}  // namespace forepanel
