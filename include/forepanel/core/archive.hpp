#pragma once

// Turns state into bytes and back. A record lists its members once:
//
//   static void fields(auto& self, auto&& visit) { visit("level", self.level); }
//
// A member is a number, an enum, a string, a `Value`, an `Array`, a config, another record, or
// an optional, pair, vector or map of these. Members are stored by name, so one that an older file
// lacks keeps its default.

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/options.hpp"
#include "forepanel/core/value.hpp"

namespace forepanel {

template <class T>
concept Record = requires(T& record) { T::fields(record, [](auto&&...) {}); };

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// @throws Error with code `corrupt_file` unless `condition` holds. Loaders check their sizes so.
void require_intact(bool condition);

class Writer {
 public:
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] std::string take() { return std::move(bytes_); }
  void reserve(std::size_t size);

  void write(const std::string& text);
  void write(const Value& value);

  template <Plain T>
  void write(const T& number) {
    write_all(std::span(&number, 1));
  }

  template <Record T>
  void write(const T& record) {
    write_all(std::span(&record, 1));
  }

  template <Configurable T>
  void write(const T& config) {
    write(Value(to_options(config)));
  }

  template <class T>
  void write(const std::optional<T>& item) {
    write(item.has_value());
    if (item) write(*item);
  }

  template <class T>
  void write(const std::vector<T>& items) {
    write(static_cast<std::uint64_t>(items.size()));
    write_all(std::span(items));
  }

  template <class First, class Second>
  void write(const std::pair<First, Second>& pair) {
    write(pair.first);
    write(pair.second);
  }

  template <class Key, class T>
  void write(const std::map<Key, T>& map) {
    std::pair<std::vector<Key>, std::vector<T>> columns;
    for (const auto& [key, item] : map) {
      columns.first.push_back(key);
      columns.second.push_back(item);
    }
    write(columns);
  }

  template <class T, std::size_t Rank>
  void write(const Array<T, Rank>& array) {
    for (const std::uint64_t extent : array.shape()) write(extent);
    write_all(array.flat());
  }

 private:
  template <class T>
  void write_all(std::span<const T> items) {
    if (items.empty()) return;
    if constexpr (Plain<T>) {
      bytes_.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    } else if constexpr (Record<T>) {
      // Member by member, so that a million records name their members once.
      std::vector<const char*> names;
      T::fields(items[0], [&](const char* name, auto&) { names.push_back(name); });
      write(static_cast<std::uint64_t>(names.size()));
      for (std::size_t member = 0; member < names.size(); ++member) {
        const std::size_t start = open_member(names[member]);
        for (const T& item : items) {
          std::size_t k = 0;
          T::fields(item, [&](const char*, const auto& field) {
            if (k++ == member) write(field);
          });
        }
        close_member(start);
      }
    } else {
      for (const T& item : items) write(item);
    }
  }

  /// A member is its name and its bytes, as two strings. The second's size is filled in last.
  std::size_t open_member(const char* name);
  void close_member(std::size_t start);

  std::string bytes_;
};

/// Reads what a `Writer` wrote. It borrows the bytes, and never reads past their end.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

  template <class T>
  [[nodiscard]] T read() {
    T item{};
    read(item);
    return item;
  }

  void read(bool& flag);
  void read(std::string& text);
  void read(Value& value, int depth = 0);

  template <Plain T>
  void read(T& number) {
    read_all(std::span(&number, 1));
  }

  template <Record T>
  void read(T& record) {
    read_all(std::span(&record, 1));
  }

  template <Configurable T>
  void read(T& config) {
    config = from_options<T>(read_map());
  }

  template <class T>
  void read(std::optional<T>& item) {
    item = read<bool>() ? std::optional<T>(read<T>()) : std::nullopt;
  }

  template <class T>
  void read(std::vector<T>& items) {
    items.resize(read_count());
    read_all(std::span(items));
  }

  template <class First, class Second>
  void read(std::pair<First, Second>& pair) {
    read(pair.first);
    read(pair.second);
  }

  template <class Key, class T>
  void read(std::map<Key, T>& map) {
    auto [keys, items] = read<std::pair<std::vector<Key>, std::vector<T>>>();
    require_intact(keys.size() == items.size());
    for (std::size_t k = 0; k < keys.size(); ++k) map[std::move(keys[k])] = std::move(items[k]);
  }

  template <class T, std::size_t Rank>
  void read(Array<T, Rank>& array) {
    Shape<Rank> shape{};
    double size = 1;  // A double cannot overflow.
    for (std::size_t& extent : shape) {
      extent = static_cast<std::size_t>(read<std::uint64_t>());
      size *= static_cast<double>(extent);
    }
    require_intact(size <= static_cast<double>(bytes_.size()));
    array = Array<T, Rank>::uninitialized(shape);
    read_all(array.flat());
  }

  [[nodiscard]] Value::Map read_map();

  /// A string, borrowed instead of copied.
  [[nodiscard]] std::string_view read_view() { return take(read_count()); }

 private:
  using Members = std::vector<std::pair<std::string_view, Reader>>;

  std::string_view take(std::size_t size);
  /// A number of items, each of which takes at least one of the remaining bytes.
  std::size_t read_count();
  Members read_members();
  static Reader* find_member(Members& members, std::string_view name);

  template <class T>
  void read_all(std::span<T> items) {
    if (items.empty()) return;
    if constexpr (Plain<T>) {
      std::memcpy(items.data(), take(items.size_bytes()).data(), items.size_bytes());
    } else if constexpr (Record<T>) {
      Members members = read_members();
      std::vector<Reader*> sources;
      T::fields(items[0],
                [&](const char* name, auto&) { sources.push_back(find_member(members, name)); });
      for (T& item : items) {
        auto source = sources.begin();
        T::fields(item, [&](const char*, auto& field) {
          if (Reader* reader = *source++) reader->read(field);
        });
      }
    } else {
      for (T& item : items) read(item);
    }
  }

  std::string_view bytes_;
};

}  // namespace forepanel
