#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "forepanel/core/memory.hpp"

namespace forepanel {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <std::size_t Rank>
using Shape = std::array<std::size_t, Rank>;

/// A borrowed, contiguous, row-major array; stands in for `std::mdspan`.
template <class T, std::size_t Rank>
class View {
 public:
  View() = default;
  View(T* data, Shape<Rank> shape) : data_(data), shape_(shape) {}

  operator View<const T, Rank>() const
    requires(!std::is_const_v<T>)
  {
    return {data_, shape_};
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] const Shape<Rank>& shape() const { return shape_; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return shape_[axis]; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::span<T> flat() const { return {data_, size()}; }

  [[nodiscard]] std::size_t size() const {
    std::size_t count = 1;
    for (const std::size_t extent : shape_) count *= extent;
    return count;
  }

  template <class... Index>
    requires(sizeof...(Index) == Rank)
  T& operator()(Index... index) const {
    std::size_t offset = 0;
    std::size_t axis = 0;
    ((offset = offset * shape_[axis++] + static_cast<std::size_t>(index)), ...);
    return data_[offset];
  }

  /// Entry `i` of the first axis: a span for a matrix, else a view of one rank less.
  auto operator[](std::size_t i) const
    requires(Rank >= 2)
  {
    if constexpr (Rank == 2) {
      return std::span<T>(data_ + i * shape_[1], shape_[1]);
    } else {
      Shape<Rank - 1> rest{};
      std::copy(shape_.begin() + 1, shape_.end(), rest.begin());
      return View<T, Rank - 1>(data_ + i * View<T, Rank - 1>(data_, rest).size(), rest);
    }
  }

 private:
  T* data_ = nullptr;
  Shape<Rank> shape_{};
};

/// An owning, contiguous, row-major array. It converts to a `View`.
template <class T, std::size_t Rank>
class Array {
 public:
  Array() = default;
  Array(Shape<Rank> shape, T fill) : Array(uninitialized(shape)) {
    std::fill_n(data(), size(), fill);
  }
  explicit Array(View<const T, Rank> source) : Array(uninitialized(source.shape())) {
    std::copy_n(source.data(), size(), data());
  }
  Array(const Array& other) : Array(other.view()) {}
  Array(Array&& other) noexcept
      : data_(std::move(other.data_)), shape_(std::exchange(other.shape_, {})) {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies before it assigns.
  Array& operator=(const Array& other) { return *this = Array(other); }
  Array& operator=(Array&& other) noexcept {
    data_ = std::move(other.data_);
    shape_ = std::exchange(other.shape_, {});
    return *this;
  }
  ~Array() = default;

  /// Leaves the memory untouched, so that the threads which fill it share the page faults.
  [[nodiscard]] static Array uninitialized(Shape<Rank> shape) {
    Array array;
    array.shape_ = shape;
    array.data_ = std::make_unique_for_overwrite<T[]>(array.size());
    prefer_huge_pages(array.data(), array.size() * sizeof(T));
    return array;
  }

  [[nodiscard]] View<T, Rank> view() { return {data_.get(), shape_}; }
  [[nodiscard]] View<const T, Rank> view() const { return {data_.get(), shape_}; }
  operator View<T, Rank>() { return view(); }
  operator View<const T, Rank>() const { return view(); }

  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] const Shape<Rank>& shape() const { return shape_; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return shape_[axis]; }
  [[nodiscard]] std::size_t size() const { return view().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::span<T> flat() { return view().flat(); }
  [[nodiscard]] std::span<const T> flat() const { return view().flat(); }

  template <class... Index>
  T& operator()(Index... index) {
    return view()(index...);
  }
  template <class... Index>
  const T& operator()(Index... index) const {
    return view()(index...);
  }
  auto operator[](std::size_t i) { return view()[i]; }
  auto operator[](std::size_t i) const { return view()[i]; }

 private:
  std::unique_ptr<T[]> data_;
  Shape<Rank> shape_{};
};

}  // namespace forepanel
