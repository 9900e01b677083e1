#include "operators/generator.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace foothill::test {

Number Generator::number(Type type) {
  if (kind(type) == Kind::complex) {
    return one_in(6) ? Number(1) : Number{number(part(type)).real(), number(part(type)).real()};
  }
  static const std::vector<Real> kIntegers{0, 1, -1, 2, 127, 128, 255, 256, -128, -129, 2049, 32767,
                                           -32768, 65535, 0x1p24L + 1, 0x1p31L - 1, -0x1p31L,
                                           0x1p53L + 1, 0x1p63L - 1, -0x1p63L,
                                           // Rounding these to f32 first would make a tie for bf16.
                                           0x1p30L + 0x1p22L + 1, 0x1p62L + 0x1p54L + 1};
  static const std::vector<Real> kFloats{0.0L,
                                         -0.0L,
                                         1,
                                         -1,
                                         INFINITY,
                                         -INFINITY,
                                         NAN,
                                         65504,
                                         65520,
                                         0x1p-24L,
                                         0x1p-25L,
                                         0x1p-133L,
                                         0x1p-149L,
                                         0x1p-1074L,
                                         0x1.fffffep127L,
                                         1 + 0x1p-11L + 0x1p-40L,
                                         1 + 0x1p-8L + 0x1p-40L};
  const bool floating = kind(type) == Kind::floating;
  if (one_in(4)) return convert(pick(floating ? kFloats : kIntegers), type);
  if (!one_in(4)) {
    return convert(floating ? Real(between(-4000, 4000)) / 331 : Real(between(-20, 20)), type);
  }
  const uint64_t bits = engine_();
  return read(reinterpret_cast<const std::byte*>(&bits), type);
}

Bytes Generator::block_for(const Call& call) { return Generator(engine_()).data(call); }

Bytes Generator::data(const Call& call) {
  Bytes block((call.block_size() + 7) / 8 * 8);
  for (size_t at = 0; at < block.size(); at += 8) {
    const uint64_t noise = engine_();
    std::memcpy(&block[at], &noise, 8);
  }
  for (const TensorView& input : call.inputs) {
    // Drawing from a small stock is much quicker than making every number.
    const std::vector<int64_t> places = input.places(input.shape);
    std::vector<std::array<std::byte, 16>> stock(std::min<size_t>(places.size(), 300));
    for (auto& element : stock) {
      write(element.data(), input.type, number(input.type));
      if (input.type == boolean && one_in(4)) element[0] = std::byte(between(2, 255));
    }
    for (size_t i = 0; i < places.size(); ++i) {
      const auto element = i < stock.size() ? stock[i] : pick(stock);
      std::memcpy(&block[places[i]], element.data(), size(input.type));
    }
  }
  return block;
}

// Dtypes and data come from generators of their own, so that the layouts do not depend on them.
Call Generator::typed_call(const Description& op) {
  const bool in_place = one_in(3);
  Generator own(engine_());
  constexpr int64_t kFewChoices = 2;
  const uint64_t choice = std::hash<std::string>()(op.name) + own.between(1, kFewChoices);
  Call call =
      draws_few_dtypes() ? Generator(choice).dtypes(op, in_place) : own.dtypes(op, in_place);
  // A NaN or a huge scalar would make all results alike, and so hide a wrong address.
  call.scalar.value =
      own.one_in(5) ? own.number(call.scalar.type) : convert(own.between(1, 3), call.scalar.type);
  return call;
}

Call Generator::dtypes(const Description& op, bool in_place) {
  const bool uniform = one_in(2);
  while (true) {
    Call call{&op};
    const Type common = pick(op.input_types[0]);
    for (const Types& types : op.input_types)
      call.inputs.push_back({uniform ? common : pick(types)});
    if (!in_place) {
      const Type natural = op.gives_bool ? boolean : common;
      call.out = {uniform ? natural : pick(op.output_types)};
    }
    call.scalar.type = pick(op.scalar_types);
    if (call.promoted()) return call;
  }
}

Shape Generator::shape(int64_t most_elements) {
  Shape shape(one_in(3) ? between(0, 8) : between(1, 3));
  int64_t room = most_elements;
  for (size_t left = shape.size(); left > 0; --left) {
    const auto even_share = static_cast<int64_t>(std::pow(room, 1.0 / static_cast<double>(left)));
    const int64_t limit = left > 1 && one_in(3) ? 4 : 2 * even_share;
    shape[left - 1] = between(1, std::clamp<int64_t>(limit, 1, room));
    room /= shape[left - 1];
  }
  for (size_t i = 1; i < shape.size(); ++i) std::swap(shape[i], shape[between(0, int64_t(i))]);
  if (!shape.empty() && one_in(40)) shape[between(0, std::ssize(shape) - 1)] = 0;
  return shape;
}

Shape Generator::narrower(const Shape& shape) {
  Shape result(shape.begin() + (one_in(2) ? between(0, std::ssize(shape)) : 0), shape.end());
  for (int64_t& extent : result) extent = one_in(3) ? 1 : extent;
  return result;
}

TensorView Generator::view(Type type, const Shape& shape) {
  TensorView view{type, shape, Shape(shape.size()), one_in(2) ? between(0, 19) : 0};
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (one_in(3)) {
    for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[between(0, int64_t(i))]);
  }
  const bool gaps = one_in(3);
  int64_t stride = gaps && one_in(2) ? between(2, 3) : 1;
  for (const size_t axis : order) {
    view.strides[axis] = shape[axis] == 1 && one_in(2) ? between(0, 1 << 30) : stride;
    stride = (stride * std::max<int64_t>(shape[axis], 1)) + (gaps && one_in(2) ? between(1, 3) : 0);
  }
  return view;
}

Call Generator::laid_out_call(const Description& op, const Shape& shape) {
  Call call = typed_call(op);
  const int64_t whole = call.out ? between(0, std::ssize(call.inputs) - 1) : 0;
  for (int64_t i = 0; i < std::ssize(call.inputs); ++i) {
    TensorView& input = call.inputs[i];
    input = view(input.type, i != whole && one_in(2) ? narrower(shape) : shape);
    const bool written = !call.out && i == 0;
    if (!written && !input.shape.empty() && one_in(8)) {
      input.strides[between(0, std::ssize(input.shape) - 1)] = 0;
    }
  }
  if (call.out) call.out = view(call.out->type, shape);
  call.separate();
  return call;
}

}  // namespace foothill::test
