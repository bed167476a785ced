#include "forepanel/core/archive.hpp"

#include <gtest/gtest.h>

#include "forepanel/core/random.hpp"

namespace forepanel {
namespace {

struct Older {
  std::vector<double> values;
  Value labels;
  static void fields(auto& self, auto&& visit) {
    visit("values", self.values);
    visit("labels", self.labels);
  }
};

struct Newer {
  std::optional<int> added = 7;
  std::vector<double> values;
  static void fields(auto& self, auto&& visit) {
    visit("added", self.added);
    visit("values", self.values);
  }
};

std::string older_bytes() {
  Writer writer;
  writer.write(std::vector<Older>{{{1, 2}, Value::Map{{"a", Value::List{1, "b"}}}}, {{3}, 0.5}});
  return writer.bytes();
}

TEST(Archive, AMemberThatTheFileLacksKeepsItsDefault) {
  const std::string bytes = older_bytes();
  const auto records = Reader(bytes).read<std::vector<Newer>>();
  ASSERT_EQ(records.size(), 2U);
  EXPECT_EQ(records[0].values, (std::vector<double>{1, 2}));
  EXPECT_EQ(records[1].added, 7);
  EXPECT_EQ(Reader(bytes).read<std::vector<Older>>()[0].labels,
            Value(Value::Map{{"a", Value::List{1, "b"}}}));
}

TEST(Archive, EveryTruncationIsAnError) {
  const std::string bytes = older_bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    Reader reader(std::string_view(bytes).substr(0, size));
    EXPECT_THROW((void)reader.read<std::vector<Older>>(), Error) << size;
  }
}

TEST(Random, MixIsSplitMix64) {
  EXPECT_EQ(mix(0x9e3779b97f4a7c15U), 0xe220a8397b1dcdafU);  // Its first output from seed 0.
}

}  // namespace
}  // namespace forepanel
