#include "core/filter.h"

#include "core/backend.h"

struct CfFilter {
  const CfFilterClass *klass;
  CfDevice *device;
  CfVideo video;
  void *state;

  CfSpan span;
  CfBuffer ring;
  size_t slot_bytes;
  CfFrame slot_zero; /* or, with a window of one frame, perhaps the caller's frame itself */
  bool interlaced[CF_MAX_FRAMES];
  int64_t pushed, pulled;

  CfBuffer staged_output;
};

static uint8_t *reserve_ring(CfFilter *filter) {
  return cf_buffer_reserve(filter->device, &filter->ring, filter->slot_bytes * filter->span.frames,
                           filter->span.frames > 1 ? "the window of 'frames' frames"
                                                   : "a copy of the frame");
}

CfFilter *cf_filter_new(const CfFilterClass *klass, CfDevice *device, const CfVideo *video,
                        CfSpan span, GError **error) {
  if (span.lookahead >= span.frames) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "lookahead=%d must be below frames=%d, which counts the current frame too.",
                span.lookahead, span.frames);
    return NULL;
  }
  CfFilter *filter = g_new(CfFilter, 1);
  *filter = (CfFilter){.klass = klass,
                       .device = device,
                       .video = *video,
                       .state = g_malloc0(klass->state_size),
                       .span = span,
                       .slot_zero = cf_frame_describe(video)};
  filter->slot_bytes = cf_frame_lay_out(&filter->slot_zero, NULL);
  if (span.frames > 1)
    reserve_ring(filter);
  if (!cf_device_check(device, error))
    g_clear_pointer(&filter, cf_filter_free);
  return filter;
}

void cf_filter_free(CfFilter *filter) {
  if (filter->klass->release)
    filter->klass->release(filter->device, filter->state);
  cf_buffer_release(filter->device, &filter->ring);
  cf_buffer_release(filter->device, &filter->staged_output);
  cf_buffer_release(filter->device, &filter->device->scratch);
  g_free(filter->state);
  g_free(filter);
}

void cf_filter_forget(CfFilter *filter) {
  filter->pushed = filter->pulled = 0;
}

bool cf_filter_has_history(const CfFilter *filter) {
  return filter->span.frames > 1 && filter->pushed > 0;
}

double cf_filter_reading(const CfFilter *filter) {
  return filter->klass->reading(filter->state);
}

/* Whether the back end can work on the frame where it lies. */
static bool is_in_reach(const CfDevice *device, const CfFrame *frame) {
  const bool on_host = device->backend->on_host;
  if (on_host != (frame->memory == CF_MEMORY_HOST))
    return false;
  for (int i = 0; i < frame->n_planes; i++) {
    const CfPlane *plane = &frame->planes[i];
    const int alignment = on_host ? cf_sample_bytes(plane->type) : CF_ROW_ALIGNMENT;
    if ((uintptr_t)plane->data % alignment != 0 || plane->stride % alignment != 0)
      return false;
    if (frame->memory == CF_MEMORY_DEVICE && cf_row_bytes(plane) % alignment != 0)
      return false;
  }
  return true;
}

static void place_frame(const CfDevice *device, CfFrame *frame, uint8_t *own_memory) {
  cf_frame_lay_out(frame, own_memory);
  frame->memory = device->backend->on_host ? CF_MEMORY_HOST : CF_MEMORY_DEVICE_PADDED;
}

static void copy_frame(CfDevice *device, const CfFrame *src, const CfFrame *dst) {
  const CfBackend *backend = device->backend;
  const bool is_aligned = is_in_reach(device, src) && is_in_reach(device, dst);
  for (int i = 0; i < src->n_planes; i++)
    (is_aligned ? backend->copy_aligned : backend->copy)(device, &src->planes[i], &dst->planes[i]);
}

void cf_filter_push(CfFilter *filter, const CfFrame *in) {
  CfDevice *device = filter->device;
  const int slot = (int)(filter->pushed++ % filter->span.frames);
  filter->interlaced[slot] = in->interlaced;
  if (filter->span.frames == 1 && is_in_reach(device, in)) {
    filter->slot_zero = *in;
    return;
  }

  uint8_t *ring = reserve_ring(filter);
  if (!ring)
    return;
  place_frame(device, &filter->slot_zero, ring);
  CfFrame copy = filter->slot_zero;
  place_frame(device, &copy, ring + slot * filter->slot_bytes);
  if (in->memory == CF_MEMORY_HOST && !device->backend->on_host)
    device->backend->upload(device, in, &copy);
  else
    copy_frame(device, in, &copy);
}

static void gather_window(const CfFilter *filter, int64_t current, CfTask *task) {
  const CfSpan span = filter->span;
  const int64_t first = MAX(current - (span.frames - 1 - span.lookahead), 0);
  const int64_t last = MIN(current + span.lookahead, filter->pushed - 1);
  task->in = filter->slot_zero;
  task->in.interlaced = filter->interlaced[current % span.frames];
  for (int i = 0; i < task->in.n_planes; i++) {
    task->window[i] = (CfStack){.plane = filter->slot_zero.planes[i],
                                .slot_bytes = filter->slot_bytes,
                                .slots = span.frames,
                                .first = (int)(first % span.frames),
                                .count = (int)(last - first + 1),
                                .current = (int)(current - first)};
    task->in.planes[i] = cf_stack_plane(&task->window[i], task->window[i].current);
  }
}

void cf_filter_pull(CfFilter *filter, const void *settings, const CfFormat *format,
                    const CfFrame *out) {
  CfDevice *device = filter->device;
  const int64_t current = filter->pulled++;
  if (device->error || (filter->klass->check && !filter->klass->check(settings, &device->error)))
    return;

  *device->algorithms = '\0';
  CfTask task = {.device = device,
                 .settings = settings,
                 .state = filter->state,
                 .video = &filter->video,
                 .out_format = format,
                 .out = *out,
                 .starts_stream = current == 0};
  gather_window(filter, current, &task);
  if (is_in_reach(device, out)) {
    filter->klass->run(&task);
    return;
  }

  uint8_t *staged = cf_buffer_reserve(device, &filter->staged_output,
                                      cf_frame_lay_out(&task.out, NULL), "the output frame");
  if (!staged)
    return;
  place_frame(device, &task.out, staged);
  const bool downloads = out->memory == CF_MEMORY_HOST && !device->backend->on_host;
  if (!device->backend->on_host)
    device->backend->await_download(device);
  filter->klass->run(&task);
  if (downloads)
    device->backend->download(device, &task.out, out);
  else
    copy_frame(device, &task.out, out);
}

static void narrow_to_field(CfPlane *plane, int field) {
  plane->data = cf_row(plane, field);
  plane->stride *= 2;
  plane->height = (plane->height + 1 - field) / 2;
}

int cf_task_pictures(const CfTask *task, CfPicture pictures[CF_MAX_PICTURES]) {
  const CfFormat *format = task->video->format;
  int count = 0;
  for (int i = 0; i < task->in.n_planes; i++) {
    const int fields = task->in.interlaced && task->in.planes[i].height > 1 ? 2 : 1;
    for (int field = 0; field < fields; field++) {
      CfPicture *picture = &pictures[count++];
      *picture = (CfPicture){.index = i,
                             .shift_x = i > 0 ? format->chroma_shift_x : 0,
                             .shift_y = i > 0 ? format->chroma_shift_y : 0,
                             .src = task->window[i],
                             .dst = task->out.planes[i]};
      if (fields == 2) {
        narrow_to_field(&picture->src.plane, field);
        narrow_to_field(&picture->dst, field);
      }
    }
  }
  return count;
}

CfRadius cf_picture_radius(const CfPicture *picture, int radius) {
  return (CfRadius){(radius + picture->shift_x) >> picture->shift_x,
                    (radius + picture->shift_y) >> picture->shift_y};
}

void cf_picture_keep(const CfTask *task, const CfPicture *picture) {
  const CfPlane src = cf_stack_plane(&picture->src, picture->src.current);
  task->device->backend->copy_aligned(task->device, &src, &picture->dst);
}
