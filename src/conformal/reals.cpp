#include "forepanel/conformal/reals.hpp"

#include <array>
#include <cstring>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/random.hpp"

namespace forepanel {

Reals Reals::borrow(std::shared_ptr<const void> data, Extents shape, bool is_single) {
  Reals array;
  array.data_ = std::move(data);
  array.shape_ = std::move(shape);
  array.is_single_ = is_single;
  array.is_borrowed_ = true;
  return array;
}

Reals Reals::uninitialized(Extents shape, bool is_single) {
  Reals array;
  array.shape_ = std::move(shape);
  array.is_single_ = is_single;
  array.data_ = {::operator new(array.size_bytes()), [](void* data) { ::operator delete(data); }};
  return array;
}

std::size_t Reals::row_size() const {
  std::size_t size = is_given() ? 1 : 0;
  for (std::size_t axis = 1; axis < rank(); ++axis) size *= shape_[axis];
  return size;
}

std::size_t Reals::size_bytes() const {
  return is_given() ? shape_[0] * row_size() * item_size() : 0;
}

std::span<const double> Reals::row(std::size_t series, std::vector<double>& buffer) const {
  const std::size_t size = row_size();
  if (!is_single_) return {static_cast<const double*>(data()) + series * size, size};
  const float* first = static_cast<const float*>(data()) + series * size;
  buffer.assign(first, first + size);
  return buffer;
}

void Reals::set_row(std::size_t series, std::span<const double> values, std::size_t offset) {
  void* memory = const_cast<void*>(data());
  const std::size_t first = series * row_size() + offset;
  if (is_single_) {
    std::ranges::transform(values, static_cast<float*>(memory) + first,
                           [](double value) { return static_cast<float>(value); });
  } else {
    std::ranges::copy(values, static_cast<double*>(memory) + first);
  }
}

std::uint64_t Reals::fingerprint(std::size_t series) const {
  // Fletcher's two running sums, in independent lanes so that they keep up with memory.
  constexpr std::size_t lanes = 8;
  const std::size_t size = row_size() * item_size();
  const char* bytes = static_cast<const char*>(data()) + series * size;
  std::array<std::uint64_t, lanes> sums{};
  std::array<std::uint64_t, lanes> sums_of_sums{};
  std::size_t at = 0;
  for (; at + sizeof sums <= size; at += sizeof sums) {
#pragma omp simd
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + at + lane * sizeof word, sizeof word);
      sums[lane] += word ^ (word >> 32U);  // Folded, or two changes of sign would cancel.
      sums_of_sums[lane] += sums[lane];
    }
  }
  std::uint64_t hash = stable_hash({bytes + at, size - at});
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    hash = mix(mix(hash + sums[lane]) + sums_of_sums[lane]);
  }
  return hash;
}

Reals Reals::owned() const {
  if (!is_borrowed_) return *this;
  Reals copy = uninitialized(shape_, is_single_);
  if (size_bytes() > 0) std::memcpy(const_cast<void*>(copy.data()), data(), size_bytes());
  return copy;
}

void Reals::save(Writer& writer) const {
  writer.write(std::vector<std::uint64_t>(shape_.begin(), shape_.end()));
  writer.write(is_single_);
  writer.write(std::string(std::string_view(static_cast<const char*>(data()), size_bytes())));
}

Reals Reals::load(Reader& reader) {
  const auto shape = reader.read<std::vector<std::uint64_t>>();
  const bool is_single = reader.read<bool>();
  const std::string_view bytes = reader.read_view();
  if (shape.empty()) return {};
  double size = is_single ? 4 : 8;  // A double cannot overflow.
  for (const std::uint64_t extent : shape) size *= static_cast<double>(extent);
  require_intact(size == static_cast<double>(bytes.size()));
  return borrow({std::shared_ptr<void>(), bytes.data()}, Extents(shape.begin(), shape.end()),
                is_single)
      .owned();
}

std::string shape_text(std::span<const std::size_t> shape) {
  std::string text;
  for (const std::size_t extent : shape) text += concat(text.empty() ? "" : ", ", extent);
  return concat("(", text, shape.size() == 1 ? ",)" : ")");
}

}  // namespace forepanel
