#include "plugin/in-flight.h"

/* Enough of the lightest frames to keep the GPU busy while the thread sleeps. */
enum { CAPACITY = 16 };

struct CfFramesInFlight {
  CfGpu *gpu;
  CfStream *stream;
  CfDoneFunc done;
  void *data;
  GThread *thread;
  void *mark;
  int has_failed; /* atomic */

  GMutex lock;
  GCond changed;
  guint64 added, retired;
  bool is_asleep, is_closing;
  GstBuffer *inputs[CAPACITY][2];
};

static void retire_up_to(CfFramesInFlight *self, guint64 end) {
  GError *error = NULL;
  cf_gpu_enter(self->gpu, self->gpu);
  cf_gpu_sleep_on(self->stream, &self->mark, self->has_failed ? NULL : &error);
  cf_gpu_leave(self->gpu);
  for (guint64 i = self->retired; i < end; i++) {
    gst_clear_buffer(&self->inputs[i % CAPACITY][0]);
    gst_clear_buffer(&self->inputs[i % CAPACITY][1]);
  }
  const bool fails = error != NULL;
  if (!self->has_failed)
    self->done(self->data, error);
  if (fails)
    g_atomic_int_set(&self->has_failed, TRUE);
}

/* Waking it costs the streaming thread more than a light frame does, so while frames keep coming it
 * only naps. */
static bool wait_for_frames(CfFramesInFlight *self) {
  enum { NAP_US = 100 };
  if (self->retired == self->added && !self->is_closing)
    g_cond_wait_until(&self->changed, &self->lock, g_get_monotonic_time() + NAP_US);
  self->is_asleep = true;
  while (self->retired == self->added && !self->is_closing)
    g_cond_wait(&self->changed, &self->lock);
  self->is_asleep = false;
  return self->retired < self->added;
}

static void *retire_all(void *data) {
  CfFramesInFlight *self = data;
  g_mutex_lock(&self->lock);
  while (wait_for_frames(self)) {
    const guint64 end = self->added;
    g_mutex_unlock(&self->lock);
    retire_up_to(self, end);
    g_mutex_lock(&self->lock);
    self->retired = end;
    g_cond_signal(&self->changed);
  }
  g_mutex_unlock(&self->lock);
  return NULL;
}

static void destroy(CfFramesInFlight *self) {
  g_clear_pointer(&self->mark, cf_gpu_mark_free);
  gst_mini_object_unref(self->stream);
  g_cond_clear(&self->changed);
  g_mutex_clear(&self->lock);
  g_free(self);
}

CfFramesInFlight *cf_in_flight_new(CfGpu *gpu, CfStream *stream, CfDoneFunc done, void *data,
                                   GError **error) {
  CfFramesInFlight *self = g_new(CfFramesInFlight, 1);
  *self = (CfFramesInFlight){gpu, gst_mini_object_ref(stream), done, .data = data};
  g_mutex_init(&self->lock);
  g_cond_init(&self->changed);
  self->thread = g_thread_try_new("cudafilters", retire_all, self, NULL);
  if (self->thread)
    return self;
  g_set_error(error, CF_ERROR, CF_ERROR_MEMORY, "The system has no room for another thread.");
  destroy(self);
  return NULL;
}

void cf_in_flight_free(CfFramesInFlight *self) {
  g_mutex_lock(&self->lock);
  self->is_closing = true;
  g_cond_signal(&self->changed);
  g_mutex_unlock(&self->lock);
  g_thread_join(self->thread);
  destroy(self);
}

CfStream *cf_in_flight_stream(const CfFramesInFlight *self) {
  return self->stream;
}

static void wait_until_at_most(CfFramesInFlight *self, guint64 count) {
  g_mutex_lock(&self->lock);
  if (self->added - self->retired > count)
    GST_LOG("waiting, with %d frames in flight", (int)(self->added - self->retired));
  while (self->added - self->retired > count)
    g_cond_wait(&self->changed, &self->lock);
  g_mutex_unlock(&self->lock);
}

void cf_in_flight_add(CfFramesInFlight *self, GstBuffer *in, GstBuffer *partner) {
  wait_until_at_most(self, CAPACITY - 1);
  gst_buffer_replace(&self->inputs[self->added % CAPACITY][0], in);
  gst_buffer_replace(&self->inputs[self->added % CAPACITY][1], partner);
  g_mutex_lock(&self->lock);
  self->added++;
  if (self->is_asleep)
    g_cond_signal(&self->changed);
  g_mutex_unlock(&self->lock);
}

bool cf_in_flight_wait(CfFramesInFlight *self) {
  wait_until_at_most(self, 0);
  return !cf_in_flight_has_failed(self);
}

bool cf_in_flight_has_failed(CfFramesInFlight *self) {
  return g_atomic_int_get(&self->has_failed);
}
