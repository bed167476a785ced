#pragma once

#include <string>
#include <vector>

#include "forepanel/core/table.hpp"

namespace forepanel {

/// Something that was dropped, filled or substituted.
struct Note {
  std::string id;    ///< The series; empty for the whole panel.
  std::string code;  ///< For programs, such as "stale".
  std::string message;

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("code", self.code);
    visit("message", self.message);
  }
};

using Notes = std::vector<Note>;

/// The columns `id`, `code` and `message`. The ids are labels of a series column.
[[nodiscard]] Table to_table(const Notes& notes);

}  // namespace forepanel
