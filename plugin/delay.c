#include "plugin/delay.h"

GstBuffer *cf_delay_append(CfDelay *delay) {
  GstBuffer **slot = &delay->slots[delay->count++].metadata;
  if (!*slot)
    *slot = gst_buffer_new();
  return *slot;
}

void cf_delay_hold_event(CfDelay *delay, GstEvent *event) {
  g_queue_push_tail(&delay->slots[delay->count - 1].events, event);
}

GstBuffer *cf_delay_oldest(const CfDelay *delay) {
  return delay->slots[0].metadata;
}

static gboolean remove_meta(GstBuffer *buffer G_GNUC_UNUSED, GstMeta **meta,
                            void *unused G_GNUC_UNUSED) {
  GST_META_FLAG_UNSET(*meta, GST_META_FLAG_LOCKED);
  *meta = NULL;
  return TRUE;
}

static void release_events(CfDelay *delay, CfDelayed *frame, bool only_sticky) {
  while (!g_queue_is_empty(&frame->events)) {
    GstEvent *event = g_queue_pop_head(&frame->events);
    if (only_sticky && !GST_EVENT_IS_STICKY(event))
      gst_event_unref(event);
    else
      g_queue_push_tail(&delay->due, event);
  }
}

void cf_delay_drop_oldest(CfDelay *delay) {
  release_events(delay, &delay->slots[0], false);
  const CfDelayed spare = delay->slots[0];
  gst_buffer_foreach_meta(spare.metadata, remove_meta, NULL);
  delay->count--;
  for (int i = 0; i < delay->count; i++)
    delay->slots[i] = delay->slots[i + 1];
  delay->slots[delay->count] = spare;
}

GstEvent *cf_delay_pop_event(CfDelay *delay) {
  return g_queue_pop_head(&delay->due);
}

void cf_delay_flush(CfDelay *delay) {
  for (int i = 0; i < CF_MAX_FRAMES; i++) {
    release_events(delay, &delay->slots[i], true);
    gst_clear_buffer(&delay->slots[i].metadata);
  }
  delay->count = 0;
}

void cf_delay_clear(CfDelay *delay) {
  cf_delay_flush(delay);
  g_queue_clear_full(&delay->due, (GDestroyNotify)gst_event_unref);
}
