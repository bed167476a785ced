#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// A function of a time that keeps its latest results. Series share most of their dates, and
/// finding one's month takes ten times as long as looking it up. For one thread.
template <class Function>
class Remembered {
 public:
  using Result = std::invoke_result_t<Function, Time>;

  explicit Remembered(Function function) : function_(std::move(function)) {}

  Result operator()(Time time) {
    constexpr std::uint64_t golden_ratio = 0x9E37'79B9'7F4A'7C15;  // Fibonacci hashing.
    Entry& entry = entries_[(static_cast<std::uint64_t>(time) * golden_ratio) >> (64U - bits)];
    if (entry.time != time) entry = {time, function_(time)};
    return entry.result;
  }

 private:
  static constexpr unsigned bits = 11;

  struct Entry {
    Time time = std::numeric_limits<Time>::min();  ///< No row has this one.
    Result result{};
  };

  Function function_;
  std::array<Entry, std::size_t{1} << bits> entries_{};
};

}  // namespace forepanel
