#include "plugin/pinned.h"

#include "cuda/device.h"

#include <gst/video/video.h>

typedef struct {
  GstMemory memory;
  void *data;
  CfFence *fence;
  int is_armed; /* atomic */
  GList link;   /* among the spare blocks */
} PinnedMemory;

G_DECLARE_FINAL_TYPE(CfPinnedAllocator, cf_pinned_allocator, CF, PINNED_ALLOCATOR, GstAllocator)

struct _CfPinnedAllocator {
  GstAllocator parent;
  GstCudaContext *context;
  /* Pinning is slow, and a pool discards a buffer whose memory is still shared, as after videorate.
   * So blocks come back here, under the object lock. */
  GQueue spare;
};

G_DEFINE_TYPE(CfPinnedAllocator, cf_pinned_allocator, GST_TYPE_ALLOCATOR)

static PinnedMemory *owner_of(GstMemory *memory) {
  return (PinnedMemory *)(memory->parent ? memory->parent : memory);
}

static PinnedMemory *new_block(const CfPinnedAllocator *self, gsize size) {
  CfFence *fence = NULL;
  gst_cuda_context_push(self->context);
  void *data = cf_cuda_pinned_new(size, &fence);
  gst_cuda_context_pop(NULL);
  if (!data)
    return NULL;
  PinnedMemory *block = g_new(PinnedMemory, 1);
  *block = (PinnedMemory){.data = memset(data, 0, size), .fence = fence, .link.data = block};
  return block;
}

static void free_block(const CfPinnedAllocator *self, PinnedMemory *block) {
  gst_cuda_context_push(self->context);
  cf_cuda_pinned_free(block->data, block->fence);
  gst_cuda_context_pop(NULL);
  g_free(block);
}

/* A size of 0 frees them all. */
static PinnedMemory *take_spare(CfPinnedAllocator *self, gsize size) {
  for (;;) {
    GST_OBJECT_LOCK(self);
    const GList *link = g_queue_pop_head_link(&self->spare);
    GST_OBJECT_UNLOCK(self);
    PinnedMemory *block = link ? link->data : NULL;
    if (!block || block->memory.maxsize == size)
      return block;
    free_block(self, block);
  }
}

/* CUDA aligns to far more than any element asks. */
static GstMemory *allocate(GstAllocator *allocator, gsize size, GstAllocationParams *params) {
  CfPinnedAllocator *self = CF_PINNED_ALLOCATOR(allocator);
  const gsize total = params->prefix + size + params->padding;
  PinnedMemory *block = take_spare(self, total);
  if (!block)
    block = new_block(self, total);
  if (!block)
    return NULL;
  gst_memory_init(&block->memory, params->flags, allocator, NULL, total, params->align,
                  params->prefix, size);
  return &block->memory;
}

static void release(GstAllocator *allocator, GstMemory *memory) {
  PinnedMemory *block = (PinnedMemory *)memory;
  if (!block->data) { /* a part of another */
    g_free(block);
    return;
  }
  GST_OBJECT_LOCK(allocator);
  g_queue_push_tail_link(&CF_PINNED_ALLOCATOR(allocator)->spare, &block->link);
  GST_OBJECT_UNLOCK(allocator);
}

static void *map(GstMemory *memory, gsize size G_GNUC_UNUSED, GstMapFlags flags G_GNUC_UNUSED) {
  PinnedMemory *owner = owner_of(memory);
  if (g_atomic_int_get(&owner->is_armed)) {
    gst_cuda_context_push(CF_PINNED_ALLOCATOR(memory->allocator)->context);
    const bool is_written = cf_cuda_fence_wait(owner->fence);
    gst_cuda_context_pop(NULL);
    if (!is_written)
      return NULL;
    g_atomic_int_set(&owner->is_armed, FALSE);
  }
  return owner->data;
}

static void unmap(GstMemory *memory G_GNUC_UNUSED) {}

static GstMemory *share(GstMemory *memory, gssize offset, gssize size) {
  PinnedMemory *part = g_new0(PinnedMemory, 1);
  gst_memory_init(&part->memory, GST_MEMORY_FLAG_READONLY, memory->allocator,
                  &owner_of(memory)->memory, memory->maxsize, memory->align,
                  memory->offset + offset, size < 0 ? memory->size - offset : (gsize)size);
  return &part->memory;
}

static void finalize_allocator(GObject *object) {
  take_spare(CF_PINNED_ALLOCATOR(object), 0);
  gst_object_unref(CF_PINNED_ALLOCATOR(object)->context);
  G_OBJECT_CLASS(cf_pinned_allocator_parent_class)->finalize(object);
}

static void cf_pinned_allocator_class_init(CfPinnedAllocatorClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize_allocator;
  GST_ALLOCATOR_CLASS(klass)->alloc = allocate;
  GST_ALLOCATOR_CLASS(klass)->free = release;
}

static void cf_pinned_allocator_init(CfPinnedAllocator *self) {
  self->parent.mem_type = "CudaFiltersPinnedMemory";
  self->parent.mem_map = map;
  self->parent.mem_unmap = unmap;
  self->parent.mem_share = share;
  /* Pinning is slow, so copies are ordinary memory. */
  GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}

struct CfFence *cf_pinned_memory_arm(GstMemory *memory, GstCudaContext *context) {
  if (!CF_IS_PINNED_ALLOCATOR(memory->allocator) ||
      CF_PINNED_ALLOCATOR(memory->allocator)->context != context)
    return NULL;
  g_atomic_int_set(&owner_of(memory)->is_armed, TRUE);
  return owner_of(memory)->fence;
}

typedef struct {
  GstVideoBufferPool parent;
  GstAllocator *allocator;
} CfPinnedPool;

typedef GstVideoBufferPoolClass CfPinnedPoolClass;

GType cf_pinned_pool_get_type(void);
G_DEFINE_TYPE(CfPinnedPool, cf_pinned_pool, GST_TYPE_VIDEO_BUFFER_POOL)

/* Whoever takes the pool configures it again, usually with the default allocator. */
static gboolean set_config(GstBufferPool *pool, GstStructure *config) {
  GstAllocationParams params;
  gst_buffer_pool_config_get_allocator(config, NULL, &params);
  gst_buffer_pool_config_set_allocator(config, ((CfPinnedPool *)pool)->allocator, &params);
  return GST_BUFFER_POOL_CLASS(cf_pinned_pool_parent_class)->set_config(pool, config);
}

static void finalize_pool(GObject *object) {
  gst_object_unref(((CfPinnedPool *)object)->allocator);
  G_OBJECT_CLASS(cf_pinned_pool_parent_class)->finalize(object);
}

static void cf_pinned_pool_class_init(CfPinnedPoolClass *klass) {
  G_OBJECT_CLASS(klass)->finalize = finalize_pool;
  GST_BUFFER_POOL_CLASS(klass)->set_config = set_config;
}

static void cf_pinned_pool_init(CfPinnedPool *self) {
  self->allocator = gst_object_ref_sink(g_object_new(cf_pinned_allocator_get_type(), NULL));
}

GstBufferPool *cf_pinned_pool_new(GstCudaContext *context) {
  CfPinnedPool *self = gst_object_ref_sink(g_object_new(cf_pinned_pool_get_type(), NULL));
  CF_PINNED_ALLOCATOR(self->allocator)->context = gst_object_ref(context);
  return GST_BUFFER_POOL(self);
}
