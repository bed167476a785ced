#include "forepanel/core/value.hpp"

#include "forepanel/core/text.hpp"

namespace forepanel {

Value::Value() = default;
Value::Value(bool flag) : data_(flag) {}
Value::Value(double number) : data_(number) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(List list) : data_(std::move(list)) {}
Value::Value(Map map) : data_(std::move(map)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

const Value* Value::find(std::string_view key) const {
  if (const auto* map = get_if<Map>()) {
    for (const auto& [name, item] : *map) {
      if (name == key) return &item;
    }
  }
  return nullptr;
}

std::string Value::text() const {
  if (const auto* flag = get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* integer = get_if<std::int64_t>()) return concat(*integer);
  if (const auto* real = get_if<double>()) return concat(*real);
  if (const auto* string = get_if<std::string>()) return concat("'", *string, "'");
  if (const auto* list = get_if<List>())
    return concat("a list of ", count_of(list->size(), "item"));
  return is_null() ? "None" : "a mapping";
}

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

}  // namespace forepanel
