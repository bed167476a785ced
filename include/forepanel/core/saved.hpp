#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/value.hpp"

namespace forepanel {

inline constexpr std::uint32_t format_version = 1;

/// The one saved format, behind `.fpl` files and pickles. A `Writer` fills each block.
struct Saved {
  std::string kind;                 ///< What it holds, such as "run" or "forecaster".
  std::string global;               ///< What all series share.
  std::vector<std::string> series;  ///< One block for each group of series.
  Value labels;                     ///< The front end's column names and types.

  /// Magic, version, the members above, and a checksum of all of it.
  [[nodiscard]] std::string to_bytes() const;

  /// @throws Error with code `corrupt_file` if the bytes are foreign, damaged or newer.
  [[nodiscard]] static Saved from_bytes(std::string_view bytes);

  /// @throws Error with code `invalid_argument` if it holds another kind of object.
  void expect(std::string_view expected_kind) const;

  static void fields(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("global", self.global);
    visit("series", self.series);
    visit("labels", self.labels);
  }
};

/// Leaves either the old file or the whole new one, even after a crash or on a full disk.
void write_atomically(const std::filesystem::path& path, std::string_view bytes);

[[nodiscard]] std::string read_bytes(const std::filesystem::path& path);

}  // namespace forepanel
