#include "forepanel/core/random.hpp"

#include <algorithm>
#include <boost/random/normal_distribution.hpp>
#include <cstring>

namespace forepanel {

std::uint64_t stable_hash(std::string_view bytes) {
  // Each step is a bijection of the state, so a change to any one word changes the result.
  std::uint64_t hash = mix(bytes.size() + 1);
  for (std::size_t at = 0; at < bytes.size(); at += sizeof hash) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min(sizeof word, bytes.size() - at));
    hash = mix(hash ^ word);
  }
  return hash;
}

// Boost's variates are the same everywhere; those of the standard library are not.
double Random::normal() { return boost::random::normal_distribution<double>()(*this); }

}  // namespace forepanel
