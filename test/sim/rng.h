// The simulation's only source of chance. A seed gives the same numbers with any standard library,
// provided that no two arguments or operands of one expression draw: their order is not fixed.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace idgen::sim {

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }

  // Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  std::size_t index_below(std::size_t size) { return bits() % size; }

  bool one_in(std::size_t cases) { return index_below(cases) == 0; }

  template <typename Items>
  auto& among(Items& items) {
    return items[index_below(std::size(items))];
  }

  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return std::data(values)[index_below(values.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace idgen::sim
