/* Buffer pools: the one offered upstream, and the one that output comes from. */
#include "plugin/engine.h"

/* On the GPU, system memory is pinned, so that it crosses the bus without a copy. */
static GstBufferPool *new_pool(const CfEngine *self, const GstCaps *caps) {
  return self->gpu ? cf_gpu_pool_new(self->gpu, cf_caps_are_cuda(caps))
                   : gst_video_buffer_pool_new();
}

/* A CUDA pool pads its frames, and only tells by how much once it is configured. */
static bool configure(GstBufferPool *pool, GstCaps *caps, guint *size, guint least, guint most,
                      bool with_video_meta) {
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, *size, least, most);
  if (with_video_meta)
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  if (!gst_buffer_pool_set_config(pool, config))
    return false;
  config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_get_params(config, NULL, size, NULL, NULL);
  gst_structure_free(config);
  return true;
}

/* Downstream's metas are not passed on: with a crop meta, upstream would send uncropped frames. */
bool cf_engine_propose_allocation(CfEngine *self, GstQuery *query) {
  GstCaps *caps = NULL;
  gboolean needs_pool = FALSE;
  GstVideoInfo info;
  gst_query_parse_allocation(query, &caps, &needs_pool);
  if (!caps || !gst_video_info_from_caps(&info, caps))
    return false;

  guint size = info.size;
  g_autoptr(GstBufferPool) pool = needs_pool ? new_pool(self, caps) : NULL;
  if (pool && !configure(pool, caps, &size, 0, 0, false))
    return false;
  gst_query_add_allocation_pool(query, pool, size, 0, 0);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return true;
}

bool cf_engine_decide_allocation(CfEngine *self, GstQuery *query) {
  GstCaps *caps = NULL;
  gst_query_parse_allocation(query, &caps, NULL);
  self->downstream_reads_video_meta =
      self->out.is_cuda || gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);

  g_autoptr(GstBufferPool) pool = NULL;
  guint size = 0;
  guint least = 0;
  guint most = 0;
  if (gst_query_get_n_allocation_pools(query) == 0)
    gst_query_add_allocation_pool(query, NULL, 0, 0, 0);
  gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &least, &most);
  size = MAX(size, self->out.info.size);

  const bool suits = pool && (!self->gpu || cf_gpu_owns_pool(self->gpu, pool));
  if (!suits || !configure(pool, caps, &size, least, most, self->downstream_reads_video_meta)) {
    gst_clear_object(&pool);
    pool = new_pool(self, caps);
    size = self->out.info.size;
    if (!configure(pool, caps, &size, least, most, self->downstream_reads_video_meta)) {
      cf_engine_fail(self, cf_engine_output_memory_error(self));
      return false;
    }
  }
  gst_query_set_nth_allocation_pool(query, 0, pool, size, least, most);
  return true;
}

GError *cf_engine_output_memory_error(const CfEngine *self) {
  g_autofree char *size = g_format_size_full(self->out.info.size, G_FORMAT_SIZE_IEC_UNITS);
  return g_error_new(CF_ERROR, CF_ERROR_MEMORY,
                     "Not enough memory for an output frame of %s. Use a smaller picture, or hold "
                     "fewer frames downstream.",
                     size);
}
