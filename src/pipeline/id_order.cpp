#include "pipeline/id_order.hpp"

#include <algorithm>
#include <compare>
#include <functional>
#include <numeric>
#include <optional>
#include <string_view>

namespace forepanel {
namespace {

/// It joins the values of several id columns.
constexpr char separator = '/';

/// A decimal number as it is written, so that long ones keep all their digits.
struct Decimal {
  bool is_negative;
  std::size_t n_whole_digits;
  std::string_view digits;

  static std::optional<Decimal> of(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative ? 1 : 0);
    const auto is_decimal = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };
    if (text.empty() || !std::ranges::all_of(text, is_decimal)) return std::nullopt;
    return Decimal{is_negative, std::min(text.find('.'), text.size()), text};
  }
};

/// Numbers by value, and before any text.
std::strong_ordering compare_values(std::string_view a, std::string_view b) {
  const std::optional<Decimal> x = Decimal::of(a);
  const std::optional<Decimal> y = Decimal::of(b);
  if (!x || !y) return x || y ? y.has_value() <=> x.has_value() : a <=> b;
  if (x->is_negative != y->is_negative) return y->is_negative <=> x->is_negative;
  const std::strong_ordering by_size = x->n_whole_digits != y->n_whole_digits
                                           ? x->n_whole_digits <=> y->n_whole_digits
                                           : x->digits <=> y->digits;
  return x->is_negative ? 0 <=> by_size : by_size;
}

bool is_before_by_value(std::string_view a, std::string_view b) {
  while (true) {
    const std::size_t end_a = std::min(a.find(separator), a.size());
    const std::size_t end_b = std::min(b.find(separator), b.size());
    const std::strong_ordering order = compare_values(a.substr(0, end_a), b.substr(0, end_b));
    if (std::is_neq(order)) return std::is_lt(order);
    if (end_a == a.size() || end_b == b.size()) return end_b < b.size();
    a.remove_prefix(end_a + 1);
    b.remove_prefix(end_b + 1);
  }
}

}  // namespace

std::vector<std::size_t> in_id_order(std::span<const std::string> ids,
                                     std::span<const std::span<const std::string>> sorted) {
  std::vector<std::size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  const auto sort_by = [&](const auto& is_before) {
    const auto is_sorted = [&](auto list) { return std::ranges::is_sorted(list, is_before); };
    if (!std::ranges::all_of(sorted, is_sorted)) return false;
    if (is_sorted(ids)) return true;
    std::ranges::sort(order, is_before, [&](std::size_t i) -> const auto& { return ids[i]; });
    return true;
  };
  if (!sort_by(is_before_by_value)) sort_by(std::less());
  return order;
}

}  // namespace forepanel
