#include "forepanel/core/random.hpp"

#include <boost/random/normal_distribution.hpp>
#include <cstring>

namespace forepanel {

std::uint64_t stable_hash(std::string_view bytes) {
  // Each step is a bijection of the state, so a change to any one word changes the result.
  std::uint64_t hash = mix(bytes.size() + 1);
  std::uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    hash = mix(hash ^ word);
  }
  if (bytes.empty()) return hash;
  word = 0;
  std::memcpy(&word, bytes.data(), bytes.size());
  return mix(hash ^ word);
}

// Boost's variates are the same everywhere; those of the standard library are not.
double Random::normal() { return boost::random::normal_distribution<double>()(*this); }

}  // namespace forepanel
