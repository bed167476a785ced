#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace forepanel {

/// SHA-256 (FIPS 180-4) of a stream of bytes.
class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);

  /// The digest in 64 hex digits.
  [[nodiscard]] std::string finish() &&;

 private:
  void compress(std::string_view block);

  std::array<std::uint32_t, 8> state_;
  std::string pending_;  ///< Less than a block.
  std::uint64_t n_bytes_ = 0;
};

}  // namespace forepanel
