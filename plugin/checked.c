#include "plugin/checked.h"

#include "core/host-memory.h"

#include <stdlib.h>
#include <string.h>

typedef GstAllocator CfCheckedAllocator;
typedef GstAllocatorClass CfCheckedAllocatorClass;

GType cf_checked_allocator_get_type(void);
/* NOLINTNEXTLINE(clang-diagnostic-unused-but-set-global): it never chains up. */
G_DEFINE_TYPE(CfCheckedAllocator, cf_checked_allocator, GST_TYPE_ALLOCATOR)

static GstMemory *allocate(GstAllocator *allocator G_GNUC_UNUSED, gsize size,
                           GstAllocationParams *params) {
  const gsize total = params->prefix + size + params->padding;
  const gsize alignment = (params->align | gst_memory_alignment | (sizeof(void *) - 1)) + 1;
  void *data = NULL;
  if (total > cf_host_memory_left("") || posix_memalign(&data, alignment, total) != 0)
    return NULL;
  /* Also commits the pages, so that they count as used. */
  return gst_memory_new_wrapped(params->flags, memset(data, 0, total), total, params->prefix, size,
                                data, free);
}

static void cf_checked_allocator_class_init(CfCheckedAllocatorClass *klass) {
  klass->alloc = allocate;
}

static void cf_checked_allocator_init(CfCheckedAllocator *self) {
  self->mem_type = GST_ALLOCATOR_SYSMEM;
}

GstAllocator *cf_checked_allocator_new(void) {
  return gst_object_ref_sink(g_object_new(cf_checked_allocator_get_type(), NULL));
}
