// LightGBM's saved models: after each line "Tree=k" come lines of "key=number number ...".

#include <algorithm>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

#include "forepanel/core/error.hpp"
#include "forepanel/models/boost/trees.hpp"

namespace forepanel {
namespace {

// The bits of a "decision_type".
constexpr unsigned is_categorical = 1;
constexpr unsigned default_is_left = 2;
constexpr unsigned zero_is_missing = 4;
constexpr unsigned nan_is_missing = 8;

void require_readable(bool condition) {
  require(condition, "the text is not a LightGBM regression with numeric splits and plain leaves");
}

/// A stream reads them, as older libc++ has no `from_chars` for floating point.
template <class T>
std::vector<T> numbers(std::string_view block, std::string_view key, std::size_t count) {
  const std::size_t start = block.find(concat("\n", key, "="));
  require_readable(start != std::string_view::npos && count <= block.size());
  block.remove_prefix(start + key.size() + 2);
  std::istringstream line(std::string(block.substr(0, block.find('\n'))));
  line.imbue(std::locale::classic());
  std::vector<T> values(count);
  for (T& value : values) {
    // The threshold "inf" parts missing values from all others.
    if (std::numeric_limits<T>::has_infinity && (line >> std::ws).peek() == 'i') {
      value = std::numeric_limits<T>::infinity();
      line.ignore(3);
    } else {
      line >> value;
    }
    require_readable(!line.fail());
  }
  return values;
}

/// The largest float up to `threshold`, which splits all floats as the double does.
float round_down(double threshold) {
  constexpr double largest = std::numeric_limits<float>::max();
  const auto near = static_cast<float>(std::clamp(threshold, -largest, largest));
  return near > threshold ? std::nextafter(near, std::numeric_limits<float>::lowest()) : near;
}

/// LightGBM numbers splits from 0 and leaves from -1 down. Here the leaves follow the splits.
BoostTree read_tree(std::string_view block) {
  const std::size_t n_leaves = numbers<std::uint32_t>(block, "num_leaves", 1)[0];
  require_readable(n_leaves > 0 && block.find("\nis_linear=1") == std::string_view::npos);
  const std::size_t n_splits = n_leaves - 1;
  const auto features = numbers<std::uint32_t>(block, "split_feature", n_splits);
  const auto thresholds = numbers<double>(block, "threshold", n_splits);
  const auto kinds = numbers<unsigned>(block, "decision_type", n_splits);
  const auto lefts = numbers<std::int32_t>(block, "left_child", n_splits);
  const auto rights = numbers<std::int32_t>(block, "right_child", n_splits);
  const auto position = [&](std::int64_t child) {
    return static_cast<std::uint32_t>(child >= 0 ? child : std::ssize(kinds) - child - 1);
  };

  BoostTree tree;
  for (std::size_t k = 0; k < n_splits; ++k) {
    require_readable((kinds[k] & (is_categorical | zero_is_missing)) == 0);
    // A feature that had no NaN in training reads one as zero.
    const bool missing_left =
        (kinds[k] & nan_is_missing) != 0 ? (kinds[k] & default_is_left) != 0 : thresholds[k] >= 0;
    tree.push_back({.feature = features[k],
                    .threshold = round_down(thresholds[k]),
                    .left = position(lefts[k]),
                    .right = position(rights[k]),
                    .missing_left = missing_left});
  }
  for (const double value : numbers<double>(block, "leaf_value", n_leaves)) {
    tree.push_back({.value = value});
  }
  return tree;
}

}  // namespace

std::vector<BoostTree> read_lightgbm(std::string_view text) {
  constexpr std::string_view heading = "\nTree=";
  const std::size_t end = text.find("\nend of trees");
  require_readable(end != std::string_view::npos);
  text = text.substr(0, end);
  std::vector<BoostTree> trees;
  for (std::size_t at = text.find(heading); at != std::string_view::npos;) {
    const std::size_t next = text.find(heading, at + 1);
    trees.push_back(read_tree(text.substr(at, next - at)));
    at = next;
  }
  return trees;
}

}  // namespace forepanel
