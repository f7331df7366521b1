/* Buffer pools: the one offered upstream, and the one that output comes from. */
#include "plugin/checked.h"
#include "plugin/engine.h"

/* What a pool is configured with. */
typedef struct {
  GstCaps *caps;
  guint size, least, most;
  bool with_video_meta;
  GstAllocator *allocator; /* NULL leaves that to the pool */
  GstAllocationParams params;
} PoolConfig;

/* On the GPU, system memory is pinned, so that it crosses the bus without a copy. */
static GstBufferPool *new_pool(const CfEngine *self, const PoolConfig *wanted) {
  return self->gpu && !wanted->allocator
             ? cf_gpu_pool_new(self->gpu, cf_caps_are_cuda(wanted->caps))
             : gst_video_buffer_pool_new();
}

static bool is_special(const GstAllocator *allocator) {
  return allocator && g_strcmp0(allocator->mem_type, GST_ALLOCATOR_SYSMEM) != 0;
}

static void set_allocator(GstBufferPool *pool, GstStructure *config, const PoolConfig *wanted) {
  GstAllocator *own = NULL;
  gst_buffer_pool_config_get_allocator(config, &own, NULL);
  const bool is_plain = G_OBJECT_TYPE(pool) == GST_TYPE_VIDEO_BUFFER_POOL ||
                        G_OBJECT_TYPE(pool) == GST_TYPE_BUFFER_POOL;
  g_autoptr(GstAllocator) allocator = wanted->allocator ? gst_object_ref(wanted->allocator)
                                      : is_plain && !is_special(own) ? cf_checked_allocator_new()
                                      : own                          ? gst_object_ref(own)
                                                                     : NULL;
  gst_buffer_pool_config_set_allocator(config, allocator, &wanted->params);
}

/* A CUDA pool pads its frames, and only tells by how much once it is configured. */
static bool configure(CfEngine *self, GstBufferPool *pool, PoolConfig *wanted) {
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, wanted->caps, wanted->size, wanted->least,
                                    wanted->most);
  set_allocator(pool, config, wanted);
  if (self->gpu && cf_gpu_owns_pool(self->gpu, pool))
    cf_gpu_share_stream(self->gpu, config, &self->pools_stream);
  if (wanted->with_video_meta)
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config))
    return false;
  config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_get_params(config, NULL, &wanted->size, NULL, NULL);
  gst_structure_free(config);
  return true;
}

/* Downstream's metas are not passed on: with a crop meta, upstream would send uncropped frames. */
bool cf_engine_propose_allocation(CfEngine *self, GstQuery *query, bool may_pass_through) {
  PoolConfig wanted = {.least = may_pass_through ? self->downstream.holds : 0};
  gboolean needs_pool = FALSE;
  GstVideoInfo info;
  gst_query_parse_allocation(query, &wanted.caps, &needs_pool);
  if (!wanted.caps || !gst_video_info_from_caps(&info, wanted.caps))
    return false;

  wanted.size = info.size;
  g_autoptr(GstBufferPool) pool = needs_pool ? new_pool(self, &wanted) : NULL;
  if (pool && !configure(self, pool, &wanted))
    return false;
  GST_DEBUG_OBJECT(self->owner, "offering upstream %" GST_PTR_FORMAT ", with buffers of %u bytes",
                   (void *)pool, wanted.size);
  gst_query_add_allocation_pool(query, pool, wanted.size, wanted.least, 0);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return true;
}

static GstMemory *copy_to_system_memory(GstMemory *memory, gssize offset, gssize size) {
  GstMapInfo map;
  if (!gst_memory_map(memory, &map, GST_MAP_READ))
    return NULL;
  const gsize length = size < 0 ? map.size - offset : (gsize)size;
  void *data = g_memdup2(map.data + offset, length);
  gst_memory_unmap(memory, &map);
  return gst_memory_new_wrapped(0, data, length, 0, length, data, g_free);
}

/* On a drain or an allocation query, a sink copies its last buffer under its object lock. shmsink's
 * allocator takes that lock too, so it would hang at the first renegotiation. */
static void keep_shmsink_from_deadlock(GstAllocator *allocator) {
  if (allocator && g_str_equal(G_OBJECT_TYPE_NAME(allocator), "GstShmSinkAllocator"))
    allocator->mem_copy = copy_to_system_memory;
}

/* unixfdsink's allocator works with gst_allocator_alloc(), though it has the CUSTOM_ALLOC flag. */
static bool is_general_purpose(GstAllocator *allocator) {
  return !GST_OBJECT_FLAG_IS_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC) ||
         g_strcmp0(allocator->mem_type, "shm") == 0;
}

/* Downstream's allocator, if it has one of its own for system memory. */
static GstAllocator *wanted_allocator(GstQuery *query, PoolConfig *wanted) {
  g_autoptr(GstAllocator) allocator = NULL;
  if (gst_query_get_n_allocation_params(query) > 0)
    gst_query_parse_nth_allocation_param(query, 0, &allocator, &wanted->params);
  return is_special(allocator) && !cf_caps_are_cuda(wanted->caps) && is_general_purpose(allocator)
             ? g_steal_pointer(&allocator)
             : NULL;
}

bool cf_engine_decide_allocation(CfEngine *self, GstQuery *query) {
  PoolConfig wanted = {0};
  GstVideoInfo info;
  gst_query_parse_allocation(query, &wanted.caps, NULL);
  if (!gst_video_info_from_caps(&info, wanted.caps))
    return false;
  wanted.with_video_meta = cf_caps_are_cuda(wanted.caps) ||
                           gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  wanted.allocator = wanted_allocator(query, &wanted);
  keep_shmsink_from_deadlock(wanted.allocator);

  g_autoptr(GstBufferPool) pool = NULL;
  if (gst_query_get_n_allocation_pools(query) == 0)
    gst_query_add_allocation_pool(query, NULL, 0, 0, 0);
  gst_query_parse_nth_allocation_pool(query, 0, &pool, &wanted.size, &wanted.least, &wanted.most);
  wanted.size = MAX(wanted.size, info.size);
  gst_clear_object(&self->downstream.allocator);
  self->downstream = (CfDownstream){wanted.with_video_meta, wanted.least, wanted.allocator};

  const bool suits = pool && (!self->gpu || wanted.allocator || cf_gpu_owns_pool(self->gpu, pool));
  if (!suits || !configure(self, pool, &wanted)) {
    if (pool)
      GST_DEBUG_OBJECT(self->owner, "not using downstream's %" GST_PTR_FORMAT ", which %s",
                       (void *)pool,
                       suits ? "refuses the configuration" : "is not CUDAMemory of this context");
    gst_clear_object(&pool);
    pool = new_pool(self, &wanted);
    wanted.size = info.size;
    if (!configure(self, pool, &wanted)) {
      cf_engine_fail(self, cf_engine_output_memory_error(self));
      return false;
    }
  }
  GST_DEBUG_OBJECT(
      self->owner,
      "output from %" GST_PTR_FORMAT
      ", at least %u buffers of %u bytes, %s video meta, downstream's allocator %" GST_PTR_FORMAT,
      (void *)pool, wanted.least, wanted.size, wanted.with_video_meta ? "with" : "without",
      (void *)wanted.allocator);
  gst_query_set_nth_allocation_pool(query, 0, pool, wanted.size, wanted.least, wanted.most);
  return true;
}

bool cf_engine_downstream_takes(const CfEngine *self, GstBuffer *buffer) {
  const GstAllocator *wanted = self->downstream.allocator;
  for (guint i = 0; wanted && i < gst_buffer_n_memory(buffer); i++)
    if (gst_buffer_peek_memory(buffer, i)->allocator != wanted)
      return false;
  return self->downstream.reads_video_meta || !cf_buffer_needs_video_meta(buffer, &self->in.info);
}

GError *cf_engine_output_memory_error(const CfEngine *self) {
  g_autofree char *size = g_format_size_full(self->out.info.size, G_FORMAT_SIZE_IEC_UNITS);
  return g_error_new(CF_ERROR, CF_ERROR_MEMORY,
                     "Not enough memory for an output frame of %s. Use a smaller picture, or hold "
                     "fewer frames downstream.",
                     size);
}
