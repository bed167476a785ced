#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "forepanel/core/error.hpp"

namespace forepanel {

inline Error misaligned(std::string_view name, const std::string& message, std::size_t count,
                        const std::string& first) {
  Error error(ErrorCode::misaligned, message);
  error.details = {{"reason", std::string(name)}, {"count", count}, {"first", first}};
  return error;
}

/// Counts the offenders against one rule of alignment, and remembers the first.
class Refusal {
 public:
  /// `name` is for programs, such as "mixed_task"; `noun` is what gets counted.
  Refusal(std::string_view name, std::string_view noun, std::string_view way_out)
      : name_(name), noun_(noun), way_out_(way_out) {}

  /// `describe` is called for the first offender only.
  template <class Describe>
  void add(const Describe& describe) {
    if (count_++ == 0) first_ = describe();
  }

  /// @throws Error with code `misaligned` if there was an offender.
  void raise() const {
    if (count_ == 0) return;
    std::string words(name_);
    std::replace(words.begin(), words.end(), '_', ' ');
    const auto message = concat(words, " in ", count_of(count_, noun_),
                                count_ > 1 ? ", first " : ": ", first_, "; ", way_out_);
    throw misaligned(name_, message, count_, first_);
  }

 private:
  std::string_view name_;
  std::string_view noun_;
  std::string_view way_out_;
  std::size_t count_ = 0;
  std::string first_;
};

/// Raised both when a forecast is added twice and when a model's parts overlap.
inline Refusal duplicate_cells() {
  return {"duplicate_cell", "cell", "a model may cover a cell once, so drop or rename the rerun"};
}

}  // namespace forepanel
