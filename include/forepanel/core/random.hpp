#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace forepanel {

/// A bijective scramble of 64 bits: the output function of SplitMix64 (Steele et al. 2014).
[[nodiscard]] constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// A hash that is the same on every machine and in every release. Saved files depend on it.
[[nodiscard]] std::uint64_t stable_hash(std::string_view bytes);

/// One stream of random numbers. Give each unit of work its own, keyed by `Panel::key`.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed, std::uint64_t key = 0, std::uint64_t subkey = 0)
      : state_(mix(mix(mix(seed + increment) ^ key) + subkey)) {}

  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }
  result_type operator()() { return mix(state_ += increment); }

  /// Uniform on (0, 1), never either end.
  double uniform() { return (static_cast<double>((*this)() >> 12U) + 0.5) * 0x1p-52; }

  /// Uniform on 0 to `count - 1`.
  std::uint64_t below(std::uint64_t count) {
    return static_cast<std::uint64_t>(uniform() * static_cast<double>(count));
  }

  double normal();

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;
  std::uint64_t state_;
};

}  // namespace forepanel
