#include "harness.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <iostream>
#include <random>

namespace bench {
namespace {

int64_t size_of(Type type) {
  constexpr std::array kSizes{1, 1, 8, 2, 2, 4, 8};
  return kSizes[static_cast<size_t>(type)];
}

struct Case {
  const char* group;  // "dense" and "main" count toward the geometric mean.
  const char* name;
  Problem problem;
};

std::vector<Case> cases(int64_t side) {
  using enum Type;
  using enum Op;
  const auto dense = [&](Type type) { return Operand{type, {side, side}, {side, 1}}; };
  const auto same = [&](Op op, Type type, size_t count) {
    return Problem{op, std::vector(count, dense(type))};
  };
  const Operand row{f32, {side}, {1}};
  const Operand column{f32, {side, 1}, {1, 1}};
  const Operand transposed{f32, {side, side}, {1, side}};
  const Operand every_second{f32, {side * side}, {2}};
  const Operand flat{f32, {side * side}, {1}};
  const Operand triples{f32, {side * side / 3, 3}, {3, 1}};
  const Operand three_of_four{f32, {side * side / 3, 3}, {4, 1}};
  return {
      {"dense", "Sub f32", same(sub, f32, 3)},
      {"dense", "Sub f32, in place", same(sub_in_place, f32, 2)},
      {"dense", "Sub f16", same(sub, f16, 3)},
      {"dense", "Sub f16, alpha 1.5", {sub, std::vector(3, dense(f16)), 1.5}},
      {"dense", "Sub bf16", same(sub, bf16, 3)},
      {"dense", "Sub f16 with f32", {sub, {dense(f16), dense(f32), dense(f32)}}},
      {"main", "Sub f32, broadcast row", {sub, {dense(f32), row, dense(f32)}}},
      {"main", "Sub f32, transposed operand", {sub, {dense(f32), transposed, dense(f32)}}},
      {"dense", "Addcdiv f32", same(addcdiv, f32, 4)},
      {"dense", "Addcdiv f16", same(addcdiv, f16, 4)},
      {"dense", "LeScalar f32", {le_scalar, {dense(f32), dense(boolean)}}},
      {"dense", "XLogYScalarOther f32", same(xlogy, f32, 2)},
      {"other-dense", "Sub int8", same(sub, s8, 3)},
      {"other-dense", "Sub int64", same(sub, s64, 3)},
      {"other-dense", "Sub complex64", same(sub, c64, 3)},
      {"other", "Sub f32, N x 3 minus a row", {sub, {triples, {f32, {3}, {1}}, triples}}},
      {"other", "Sub f32, N x 3 slices of N x 4", {sub, {three_of_four, three_of_four, triples}}},
      {"other", "Sub f32, broadcast column", {sub, {dense(f32), column, dense(f32)}}},
      {"other", "Sub f32, inputs of stride 2", {sub, {every_second, every_second, flat}}},
      {"other", "Sub f32, all of stride 2", {sub, {every_second, every_second, every_second}}},
  };
}

Traffic traffic_of(const Problem& problem) {
  int64_t all = 0;
  for (const Operand& operand : problem.operands) all += operand.storage_bytes();
  if (problem.op == Op::sub_in_place) return {all, problem.operands.front().storage_bytes()};
  const int64_t written = problem.operands.back().storage_bytes();
  return {all - written, written};
}

template <class T, class Make>
void fill_with(std::span<std::byte> storage, Make make) {
  std::mt19937 random(static_cast<uint32_t>(storage.size()));
  std::vector<T> pattern(65521);  // A prime, so that no stride sees a constant.
  for (T& value : pattern) value = make(static_cast<uint32_t>(random()));
  const size_t period = pattern.size() * sizeof(T);
  for (size_t at = 0; at < storage.size(); at += period) {
    std::memcpy(&storage[at], pattern.data(), std::min(period, storage.size() - at));
  }
}

struct Benchmark {
  std::string name;
  Traffic traffic;
  std::function<Call()> prepare;
};

std::vector<Benchmark> benchmarks;

// Seconds for a call: the mean over at least `seconds`, after a warm-up.
double time_calls(const Call& call, double seconds) {
  using Clock = std::chrono::steady_clock;
  const auto repeat = [&](int64_t calls) {
    const Clock::time_point start = Clock::now();
    for (int64_t i = 0; i < calls; ++i) call();
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  int64_t calls = 1;
  double elapsed = repeat(calls);
  while (elapsed < seconds / 8) elapsed = repeat(calls *= 2);
  calls = static_cast<int64_t>(static_cast<double>(calls) * seconds / elapsed) + 1;
  return repeat(calls) / static_cast<double>(calls);
}

}  // namespace

int64_t Operand::storage_elements() const {
  int64_t count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) count += (shape[axis] - 1) * strides[axis];
  return count;
}

int64_t Operand::storage_bytes() const { return storage_elements() * size_of(type); }

void fill(std::span<std::byte> storage, Type type) {
  // Floating values lie in [1, 2), on both sides of kScalarOther.
  switch (type) {
    case Type::f16:
      return fill_with<uint16_t>(storage, [](uint32_t bits) { return 0x3C00 | (bits & 0x3FF); });
    case Type::bf16:
      return fill_with<uint16_t>(storage, [](uint32_t bits) { return 0x3F80 | (bits & 0x7F); });
    case Type::boolean:
      return fill_with<uint8_t>(storage, [](uint32_t bits) { return bits & 1; });
    default:
      return fill_with<uint32_t>(storage, [](uint32_t bits) { return 0x3F800000 | (bits >> 9); });
  }
}

void add_benchmark(const std::string& name, Traffic traffic, std::function<Call()> prepare) {
  benchmarks.push_back({name, traffic, std::move(prepare)});
}

std::vector<NamedProblem> all_problems() {
  std::vector<NamedProblem> problems{
      {"call/Sub f32/8", {Op::sub, std::vector(3, Operand{Type::f32, {8}, {1}})}}};
  for (const auto& [side, size] : {std::pair{256, "64K"}, {1024, "1M"}, {8192, "64M"}}) {
    for (const Case& each : cases(side)) {
      problems.push_back({std::string(each.group) + '/' + each.name + '/' + size, each.problem});
    }
  }
  return problems;
}

void announce(Call (*prepare)(const Problem&)) {
  for (const NamedProblem& each : all_problems()) {
    add_benchmark(each.name, traffic_of(each.problem), [=] { return prepare(each.problem); });
  }
  for (const Benchmark& each : benchmarks) {
    std::cout << each.name << '/' << each.traffic.read << '/' << each.traffic.written << '\n';
  }
  std::cout << '\n' << std::flush;
}

const Call& Current::select(const std::string& name) {
  if (name != name_) {
    const auto found = std::ranges::find(benchmarks, name, &Benchmark::name);
    if (found == benchmarks.end()) throw std::runtime_error("there is no case " + name);
    call_ = nullptr;
    call_ = found->prepare();
    name_ = name;
  }
  return call_;
}

void serve(Call (*prepare)(const Problem&)) {
  announce(prepare);
  // A request is a time in seconds and a name.
  Current current;
  double seconds = 0;
  for (std::string name; std::getline(std::cin >> seconds >> std::ws, name);) {
    std::cout << time_calls(current.select(name), seconds) << '\n' << std::flush;
  }
}

}  // namespace bench
