#pragma once

#include <cstdint>

namespace foothill {

// While alive, the thread rounds to nearest, keeps subnormals and traps nothing, whatever the
// client has set (linking with -ffast-math alone turns on flush-to-zero).
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(read()) {
    if (differs()) write(kDefault);
  }
  ~DefaultFloatMode() {
    if (differs()) write(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Register = uint32_t;
  static constexpr Register kDefault = 0x1F80;
  static constexpr Register kStatusFlags = 0x3F;
  static Register read() { return __builtin_ia32_stmxcsr(); }
  static void write(Register value) { asm volatile("ldmxcsr %0" : : "m"(value) : "memory"); }
#elif defined(__aarch64__)
  using Register = uint64_t;
  static constexpr Register kDefault = 0;
  static constexpr Register kStatusFlags = 0;
  static Register read() {
    Register value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void write(Register value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#else
#error "Foothill runs on x86-64 and AArch64, as Ascend programs do."
#endif

  [[nodiscard]] bool differs() const { return (saved_ & ~kStatusFlags) != kDefault; }

  Register saved_;
};

}  // namespace foothill
