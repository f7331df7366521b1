#include "plugin/delay.h"

GstBuffer *cf_delay_append(CfDelay *delay) {
  GstBuffer **slot = &delay->slots[delay->count++];
  if (!*slot)
    *slot = gst_buffer_new();
  return *slot;
}

GstBuffer *cf_delay_oldest(const CfDelay *delay) {
  return delay->slots[0];
}

static gboolean remove_meta(GstBuffer *buffer G_GNUC_UNUSED, GstMeta **meta,
                            void *unused G_GNUC_UNUSED) {
  GST_META_FLAG_UNSET(*meta, GST_META_FLAG_LOCKED);
  *meta = NULL;
  return TRUE;
}

void cf_delay_drop_oldest(CfDelay *delay) {
  GstBuffer *spare = delay->slots[0];
  gst_buffer_foreach_meta(spare, remove_meta, NULL);
  delay->count--;
  for (int i = 0; i < delay->count; i++)
    delay->slots[i] = delay->slots[i + 1];
  delay->slots[delay->count] = spare;
}

void cf_delay_clear(CfDelay *delay) {
  for (int i = 0; i < CF_MAX_FRAMES; i++)
    gst_clear_buffer(&delay->slots[i]);
  delay->count = 0;
}
