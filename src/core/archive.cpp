#include "forepanel/core/archive.hpp"

#include <bit>
#include <variant>

namespace forepanel {

static_assert(std::endian::native == std::endian::little, "the saved format is little-endian");

void require_intact(bool condition) {
  if (!condition)
    fail(ErrorCode::corrupt_file, "the saved state is damaged; restore or recreate it");
}

void Writer::reserve(std::size_t size) {
  bytes_.reserve(size);
  prefer_huge_pages(bytes_.data(), size);
}

void Writer::write(const std::string& text) {
  write(static_cast<std::uint64_t>(text.size()));
  bytes_ += text;
}

void Writer::write(const Value& value) {
  write(static_cast<std::uint8_t>(value.variant().index()));
  std::visit(
      [this]<class T>(const T& content) {
        if constexpr (std::is_same_v<T, Value::Map>) {
          write(static_cast<std::uint64_t>(content.size()));
          for (const auto& [key, item] : content) {
            write(key);
            write(item);
          }
        } else if constexpr (!std::is_same_v<T, std::monostate>) {
          write(content);
        }
      },
      value.variant());
}

std::size_t Writer::open_member(const char* name) {
  write(std::string(name));
  write(std::uint64_t{0});
  return bytes_.size();
}

void Writer::close_member(std::size_t start) {
  const std::uint64_t size = bytes_.size() - start;
  std::memcpy(bytes_.data() + start - sizeof size, &size, sizeof size);
}

void Reader::read(bool& flag) { flag = read<std::uint8_t>() != 0; }

void Reader::read(std::string& text) { text = read_view(); }

void Reader::read(Value& value, int depth) {
  constexpr int max_depth = 64;
  require_intact(depth < max_depth);
  switch (read<std::uint8_t>()) {  // The order of `Value::Variant`.
    case 0:
      value = Value();
      break;
    case 1:
      value = read<bool>();
      break;
    case 2:
      value = read<std::int64_t>();
      break;
    case 3:
      value = read<double>();
      break;
    case 4:
      value = read<std::string>();
      break;
    case 5: {
      Value::List list;
      for (std::size_t left = read_count(); left > 0; --left) read(list.emplace_back(), depth + 1);
      value = std::move(list);
      break;
    }
    case 6: {
      Value::Map map;
      for (std::size_t left = read_count(); left > 0; --left) {
        read(map.emplace_back(read<std::string>(), Value()).second, depth + 1);
      }
      value = std::move(map);
      break;
    }
    default:
      require_intact(false);
  }
}

Value::Map Reader::read_map() {
  const auto value = read<Value>();
  require_intact(value.get_if<Value::Map>() != nullptr);
  return *value.get_if<Value::Map>();
}

std::string_view Reader::take(std::size_t size) {
  require_intact(size <= bytes_.size());
  const std::string_view taken = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return taken;
}

std::size_t Reader::read_count() {
  const auto count = read<std::uint64_t>();
  require_intact(count <= bytes_.size());
  return static_cast<std::size_t>(count);
}

Reader::Members Reader::read_members() {
  Members members;
  for (std::size_t left = read_count(); left > 0; --left) {
    const std::string_view name = read_view();
    members.emplace_back(name, Reader(read_view()));
  }
  return members;
}

Reader* Reader::find_member(Members& members, std::string_view name) {
  for (auto& [stored_name, reader] : members) {
    if (stored_name == name) return &reader;
  }
  return nullptr;
}

}  // namespace forepanel
