/* GLib for C, and for CUDA only the names of the types that our headers mention. No .cu file
 * includes GLib: CUDA 12 defines __noinline__, which breaks GLib's macros. */
#pragma once

#ifdef __CUDACC__
/* NOLINTBEGIN(bugprone-reserved-identifier): these are GLib's names. */
typedef struct _GArray GArray;
typedef struct _GError GError;
/* NOLINTEND(bugprone-reserved-identifier) */
/* clang-format off */
#define CF_BEGIN_DECLS extern "C" {
#define CF_END_DECLS }
/* clang-format on */
#else
#include <glib.h>
#define CF_BEGIN_DECLS
#define CF_END_DECLS
#endif

#define CF_PRINTF(text, first) __attribute__((format(printf, text, first)))
