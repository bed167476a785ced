#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace forepanel {

/// A JSON-like tree: how options, summaries and error details reach every front end.
class Value {
 public:
  using List = std::vector<Value>;
  using Map = std::vector<std::pair<std::string, Value>>;  ///< Keeps its order.
  using Variant = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Map>;

  Value();
  Value(bool flag);
  template <std::integral T>
  Value(T number) : data_(static_cast<std::int64_t>(number)) {}
  Value(double number);
  Value(const char* text);
  Value(std::string text);
  Value(List list);
  Value(Map map);

  // Out of line: the recursive variant is slow to compile in every file.
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  template <class Range>
  [[nodiscard]] static Value list_of(const Range& items) {
    return List(items.begin(), items.end());
  }

  [[nodiscard]] bool is_null() const { return data_.index() == 0; }
  [[nodiscard]] const Variant& variant() const { return data_; }

  /// The content if it has type `T`, else null.
  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&data_);
  }

  /// The entry `key` of a map, else null.
  [[nodiscard]] const Value* find(std::string_view key) const;

  /// The value as a message would quote it.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool operator==(const Value& other) const;

 private:
  Variant data_;
};

}  // namespace forepanel
