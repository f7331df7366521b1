#include "core/filter.h"

#include "core/staging.h"

struct CfFilter {
  const CfFilterClass *klass;
  CfDevice *device;
  CfVideo given, video; /* as it comes, and unpacked */
  void *state;

  CfRing ring;
  CfStaging in_staging, partner_staging, out_staging;
  CfFrame partner;
  CfFrame latest; /* with a window of one frame: that frame, perhaps still packed */
};

CfFilter *cf_filter_new(const CfFilterClass *klass, CfDevice *device, const CfVideo *video,
                        CfSpan span, GError **error) {
  if (span.lookahead >= span.frames) {
    g_set_error(error, CF_ERROR, CF_ERROR_SETTINGS,
                "lookahead=%d must be below frames=%d, which counts the current frame too.",
                span.lookahead, span.frames);
    return NULL;
  }
  if (klass->is_recursive)
    span.frames = MIN(span.frames, span.lookahead + 2);
  CfFilter *filter = g_new(CfFilter, 1);
  *filter = (CfFilter){.klass = klass,
                       .device = device,
                       .given = *video,
                       .video = *video,
                       .state = g_malloc0(klass->state_size)};
  filter->video.format = cf_format_unpacked(video->format);
  cf_ring_init(&filter->ring, device, &filter->video, span);
  if (!cf_device_check(device, error))
    g_clear_pointer(&filter, cf_filter_free);
  return filter;
}

void cf_filter_free(CfFilter *filter) {
  if (filter->klass->release)
    filter->klass->release(filter->device, filter->state);
  cf_buffer_release(filter->device, &filter->ring.memory);
  cf_staging_release(&filter->in_staging, filter->device);
  cf_staging_release(&filter->partner_staging, filter->device);
  cf_staging_release(&filter->out_staging, filter->device);
  cf_buffer_release(filter->device, &filter->device->scratch);
  g_free(filter->state);
  g_free(filter);
}

void cf_filter_measure(CfFilter *filter) {
  const CfReport *report = filter->klass->report;
  if (report && report->measure && !filter->device->error)
    report->measure(filter->device, filter->state);
}

void cf_filter_forget_files(CfFilter *filter) {
  if (filter->klass->forget_files)
    filter->klass->forget_files(filter->state);
}

GArray *cf_filter_held_detections(const CfFilter *filter) {
  return filter->klass->held_detections && filter->ring.pulled > 0
             ? filter->klass->held_detections(filter->state)
             : NULL;
}

void cf_filter_forget(CfFilter *filter) {
  filter->ring.pushed = filter->ring.pulled = 0;
}

bool cf_filter_has_history(const CfFilter *filter) {
  return (filter->ring.span.frames > 1 || filter->klass->note_detections) &&
         filter->ring.pushed > 0;
}

void cf_filter_push(CfFilter *filter, const CfFrame *in) {
  if (filter->klass->note_detections)
    filter->klass->note_detections(filter->state, in, filter->ring.pushed);
  const CfFrame slot = cf_ring_push(&filter->ring, in);
  if (filter->ring.span.frames == 1)
    filter->latest = cf_staging_input(&filter->in_staging, filter->device, in);
  else
    cf_staging_store(&filter->in_staging, filter->device, in, &slot);
}

void cf_filter_push_partner(CfFilter *filter, const CfFrame *in) {
  const CfFrame staged = cf_staging_input(&filter->partner_staging, filter->device, in);
  filter->partner = cf_staging_unpack(&filter->partner_staging, filter->device, &staged);
}

/* Whether a frame is unpacked depends on the settings, which only come with the pull. */
static bool take_latest(CfFilter *filter, const void *settings) {
  const CfFrame *latest = &filter->latest;
  const bool as_packed = latest->format->planar_name && filter->klass->reads_packed &&
                         filter->klass->reads_packed(filter->device, settings, latest->format);
  filter->ring.slot_zero =
      as_packed ? *latest : cf_staging_unpack(&filter->in_staging, filter->device, latest);
  return as_packed;
}

static bool can_make(const CfFilter *filter, const void *settings, const CfFrame *out,
                     GError **error) {
  const CfVideo output = {out->format, out->width, .height = out->planes[0].height};
  return (!filter->klass->check || filter->klass->check(settings, error)) &&
         cf_settings_make(filter->klass, settings, &filter->given, &output, error);
}

void cf_filter_pull(CfFilter *filter, const void *settings, const CfFrame *out) {
  CfDevice *device = filter->device;
  CfTask task = {.device = device,
                 .settings = settings,
                 .state = filter->state,
                 .video = &filter->video,
                 .partner = filter->partner,
                 .number = filter->ring.pulled};
  const bool as_packed =
      filter->ring.span.frames == 1 && !device->error && take_latest(filter, settings);
  task.in = cf_ring_pull(&filter->ring, task.window);
  if (device->error || !can_make(filter, settings, out, &device->error))
    return;
  task.out = cf_staging_output(&filter->out_staging, device, out, as_packed);
  if (device->error)
    return;
  *device->algorithms = '\0';
  filter->klass->run(&task);
  cf_staging_write_back(&filter->out_staging, device, &task.out, out);
}
