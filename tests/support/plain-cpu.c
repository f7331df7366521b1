/* Makes the processor look as if it had no AVX2, so that CF_VECTORISED functions run their plain
 * clones. Their resolvers ask this function of libgcc's to fill in the features. */
#include <glib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker fixes this name. */
int __wrap___cpu_indicator_init(void);
int __wrap___cpu_indicator_init(void) {
  return 0;
}

/* libgcc also calls its own as a constructor, which is after the resolvers and after this. */
static void check(void) {
  g_assert(!__builtin_cpu_supports("avx2"));
}
__attribute__((section(".preinit_array"), used)) static void (*const run_check)(void) = check;
/* NOLINTEND(bugprone-reserved-identifier) */
