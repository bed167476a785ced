#include "mutation.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <limits>
#include <map>
#include <random>
#include <string_view>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

constexpr std::size_t word = sizeof(std::uint64_t);

/// The bytes of a record's member, of an option's value, or of a whole block.
struct Region {
  std::string* block;
  std::size_t begin;
  std::size_t end;
  std::size_t name = 0;  ///< Where its name starts; 0 for a block.
};

template <class T>
T peek(const std::string& bytes, std::size_t at) {
  T number{};
  if (at + sizeof(T) <= bytes.size()) std::memcpy(&number, bytes.data() + at, sizeof(T));
  return number;
}

template <class T>
void poke(std::string& bytes, std::size_t at, T number) {
  if (at + sizeof(T) <= bytes.size()) std::memcpy(bytes.data() + at, &number, sizeof(T));
}

/// Finds the members by their look: a length, a name of that length, and the length of the bytes.
void find_regions(std::string& block, std::map<std::string, std::vector<Region>>& by_name) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz_0123456789DPQ";
  if (!block.empty()) by_name["a block"].push_back({&block, 0, block.size()});
  for (std::size_t at = 0; at + 2 * word < block.size(); ++at) {
    const auto length = peek<std::uint64_t>(block, at);
    if (length == 0 || length > 40 || at + 2 * word + length >= block.size()) continue;
    const std::string name = block.substr(at + word, length);
    if (name.find_first_not_of(letters) != std::string::npos) continue;
    const std::size_t after = at + word + length;
    const auto size = peek<std::uint64_t>(block, after);
    const bool is_member = size > 0 && size <= block.size() - after - word;
    const std::size_t begin = after + (is_member ? word : 1);  // An option has a tag instead.
    by_name[name].push_back({&block, begin, begin + (is_member ? size : word), at + word});
  }
}

class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string change(const Region& region) {
    std::string& bytes = *region.block;
    const std::size_t kind = below(8);
    if (kind == 0 && region.name > 0) {
      bytes[region.name] = '?';
      return "dropped";
    }
    const std::size_t at = kind < 5 ? count_in(region) : place_in(region);
    const std::size_t room = region.end - at;
    if (kind < 3 && room >= word) return shorten(region, at);
    if (kind == 5 && room >= word) {
      return put(bytes, at, pick<double>({not_a_number, infinity, -infinity, 0, -1, 1e300, 1e9}));
    }
    if (kind < 5 && room >= word) return put(bytes, at, extreme(peek<std::int64_t>(bytes, at)));
    if (kind < 7 && room >= 4) return put(bytes, at, extreme(peek<std::int32_t>(bytes, at)));
    return put(bytes, at, pick<std::uint8_t>({0, 1, 2, 3, 4, 5, 127, 255}));
  }

 private:
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return std::data(choices)[below(choices.size())];
  }

  template <class T>
  T extreme(T old) {
    using Limits = std::numeric_limits<T>;
    const T near = old % (Limits::max() / 4);
    return pick<T>({0, 1, -1, near - 1, near + 1, 2 * near, 1000, 1'000'000, Limits::max(),
                    Limits::min(), Limits::max() / 2, std::numeric_limits<std::int32_t>::max()});
  }

  template <class T>
  static std::string put(std::string& bytes, std::size_t at, T number) {
    poke(bytes, at, number);
    return concat(sizeof(T), " bytes at ", at, " set to ", +number);
  }

  std::size_t place_in(const Region& region) {
    const std::size_t offset = below(region.end - region.begin);
    return region.begin + offset - offset % pick<std::size_t>({1, 4, word, word});
  }

  /// Often the start; else a place that holds a small number, as counts and positions do.
  std::size_t count_in(const Region& region) {
    for (int tries = below(3) == 0 ? 0 : 50; tries > 0; --tries) {
      const std::size_t at = place_in(region);
      const auto number = peek<std::uint64_t>(*region.block, at);
      if (number > 0 && number < 256) return at;
    }
    return region.begin;
  }

  /// Lowers a count and cuts out as many items, so that what follows is still read as it was.
  std::string shorten(const Region& region, std::size_t at) {
    std::string& bytes = *region.block;
    const auto count = peek<std::uint64_t>(bytes, at);
    const std::uint64_t fewer = below(2) == 0 ? std::min<std::uint64_t>(count, 1) : count;
    poke(bytes, at, count - fewer);
    const auto width = pick<std::size_t>({0, 4, word, word});
    if (fewer < bytes.size() && at + word + fewer * width <= region.end) {
      char* const items = bytes.data() + at + word;
      std::rotate(items, items + fewer * width, bytes.data() + region.end);
    }
    return concat("count at ", at, " cut from ", count, " to ", count - fewer);
  }

  std::mt19937_64 random_;
};

}  // namespace

std::string mutate(Saved& saved, std::uint64_t seed) {
  std::map<std::string, std::vector<Region>> by_name;
  find_regions(saved.global, by_name);
  for (std::string& block : saved.series) find_regions(block, by_name);

  // By name first, so that a member which occurs once is hit as often as one of every series.
  Mutator mutator(seed);
  std::string changes;
  constexpr std::array<int, 5> counts = {1, 1, 1, 2, 3};
  for (int left = counts[mutator.below(counts.size())]; left > 0; --left) {
    const auto position = static_cast<std::ptrdiff_t>(mutator.below(by_name.size()));
    const auto& [name, regions] = *std::next(by_name.begin(), position);
    const Region& region = regions[mutator.below(regions.size())];
    changes += concat(name, ": ", mutator.change(region), left > 1 ? "; " : "");
  }
  return changes;
}

}  // namespace forepanel
