/* Makes the processor look as if it had no AVX-512, and without HAS_AVX2 no AVX2 either, so that
 * vectorised functions run their other clones. Their resolvers ask a function of libgcc's to fill
 * in the features. */
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): libgcc and the linker fix these names. */
extern unsigned __cpu_features2[];
int __real___cpu_indicator_init(void);
int __wrap___cpu_indicator_init(void);

/* Resolvers run before the C library is ready, so this calls nothing of it. */
int __wrap___cpu_indicator_init(void) {
  enum { X86_64_V4 = 98 - 32 }; /* in `enum processor_features`, past the first word; GCC 12 on */
  if (HAS_AVX2) {
    __real___cpu_indicator_init();
    __cpu_features2[X86_64_V4 / 32] &= ~(1U << X86_64_V4 % 32);
  }
  return 0;
}

/* libgcc also calls its own as a constructor, which is after the resolvers and after this. */
static void check(void) {
#ifndef __clang__
  g_assert(!__builtin_cpu_supports("x86-64-v4"));
#endif
  g_assert(HAS_AVX2 || !__builtin_cpu_supports("avx2"));
}
__attribute__((section(".preinit_array"), used)) static void (*const run_check)(void) = check;
/* NOLINTEND(bugprone-reserved-identifier) */
