#include "scoring/sha256.hpp"

#include <bit>
#include <cmath>
#include <cstddef>

namespace forepanel {
namespace {

constexpr std::size_t block_size = 64;

/// The standard's constants: the first 32 fractional bits of a root of each of the first primes.
template <std::size_t Count>
std::array<std::uint32_t, Count> root_fractions(double exponent) {
  std::array<std::uint32_t, Count> words{};
  std::size_t found = 0;
  for (int number = 2; found < Count; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    const double root = std::pow(number, exponent);
    words[found++] = static_cast<std::uint32_t>(std::ldexp(root - std::floor(root), 32));
  }
  return words;
}

}  // namespace

Sha256::Sha256() : state_(root_fractions<8>(0.5)) {}

void Sha256::add(std::string_view bytes) {
  n_bytes_ += bytes.size();
  pending_ += bytes;
  std::size_t done = 0;
  for (; done + block_size <= pending_.size(); done += block_size) {
    compress(std::string_view(pending_).substr(done, block_size));
  }
  pending_.erase(0, done);
}

std::string Sha256::finish() && {
  std::string tail = "\x80";
  while ((n_bytes_ + tail.size() + 8) % block_size != 0) tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) tail += static_cast<char>((n_bytes_ * 8) >> shift);
  add(tail);
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const std::uint32_t word : state_) {
    for (int shift = 28; shift >= 0; shift -= 4) hex += digits[(word >> shift) & 15U];
  }
  return hex;
}

void Sha256::compress(std::string_view block) {
  using std::rotr;
  static const auto constants = root_fractions<64>(1.0 / 3);
  std::array<std::uint32_t, 16> words{};  // The last 16 of the message schedule.
  for (std::size_t i = 0; i < block_size; ++i) {
    words[i / 4] = (words[i / 4] << 8) | static_cast<unsigned char>(block[i]);
  }
  auto [a, b, c, d, e, f, g, h] = state_;
#pragma GCC unroll 64
  for (std::size_t t = 0; t < 64; ++t) {
    if (t >= 16) {
      const std::uint32_t x = words[(t - 15) % 16];
      const std::uint32_t y = words[(t - 2) % 16];
      words[t % 16] += (rotr(x, 7) ^ rotr(x, 18) ^ (x >> 3)) + words[(t - 7) % 16] +
                       (rotr(y, 17) ^ rotr(y, 19) ^ (y >> 10));
    }
    const std::uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                                ((e & f) ^ (~e & g)) + constants[t] + words[t % 16];
    const std::uint32_t second =
        (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g;
    g = f;
    f = e;
    e = d + first;
    d = c;
    c = b;
    b = a;
    a = first + second;
  }
  const std::array mixed = {a, b, c, d, e, f, g, h};
  for (std::size_t i = 0; i < state_.size(); ++i) state_[i] += mixed[i];
}

}  // namespace forepanel
