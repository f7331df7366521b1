/* Non-local means (Buades, Coll and Morel 2005): the classic filter, and a self-tuning one. */
#include "core/backend.h"
#include "filters/denoise/operations.h"

typedef struct {
  double noise, strength, chroma_strength;
  int search_radius, patch_radius;
  CfSpan span;
  double sigma_r;
} Settings;

enum { LUMA, CHROMA, GROUPS };

/* What the device learns of the video. The host never waits for it before filtering. */
typedef struct {
  CfNoiseState noise[GROUPS];
  bool other_scene[CF_MAX_FRAMES];
} Findings;

typedef struct {
  CfBuffer findings;
  bool was_estimating;
  float level_in_use;
} State;

static const CfParam params[] = {
    {"noise", CF_PARAM_DOUBLE, offsetof(Settings, noise), -1, 255, -1,
     "Standard deviation of the noise, in 8-bit code values at any depth (-1 = estimate it)", NULL,
     false},
    {"strength", CF_PARAM_DOUBLE, offsetof(Settings, strength), 0, 10, 1,
     "Factor on the smoothing of luma, gray or RGB (0 = leave untouched)", NULL, false},
    {"chroma-strength", CF_PARAM_DOUBLE, offsetof(Settings, chroma_strength), 0, 10, 1,
     "Factor on the smoothing of the chroma planes (0 = leave untouched)", NULL, false},
    {"search-radius", CF_PARAM_INT, offsetof(Settings, search_radius), 1, CF_MAX_SEARCH_RADIUS, 5,
     "How far similar patches are sought, in luma pixels", NULL, false},
    {"patch-radius", CF_PARAM_INT, offsetof(Settings, patch_radius), 0, CF_MAX_PATCH_RADIUS, 2,
     "Radius of the patches that are compared, in luma pixels", NULL, false},
    CF_SPAN_PARAMS(Settings, 1),
    {"sigma-r", CF_PARAM_DOUBLE, offsetof(Settings, sigma_r), -1, 10000, -1,
     "Use the classic filter, with weights exp(-SSD / (2 * sigma-r^2)) in 8-bit code values, "
     "instead of 'noise' and the strengths (-1 = unset)",
     NULL, false},
    {0},
};

static CfSpan span(const void *settings) {
  return ((const Settings *)settings)->span;
}

static bool is_classic(const Settings *settings) {
  return settings->sigma_r >= 0;
}

static bool leaves_untouched(const Settings *settings, int group) {
  if (is_classic(settings))
    return (float)settings->sigma_r == 0;
  return settings->noise == 0 ||
         (group == LUMA ? settings->strength : settings->chroma_strength) == 0;
}

static bool changes_nothing(const void *settings) {
  return leaves_untouched(settings, LUMA) && leaves_untouched(settings, CHROMA);
}

static int group_of(const CfFormat *format, int component) {
  return format->model == CF_YUV && component > 0 ? CHROMA : LUMA;
}

static const CfPicture *first_picture_of(const CfPicture *pictures, int plane) {
  while (pictures->index != plane)
    pictures++;
  return pictures;
}

static void estimate_noise(const CfTask *task, const CfPicture *pictures, Findings *findings) {
  const CfFormat *format = task->video->format;
  const State *state = task->state;
  CfNoiseProbe probes[GROUPS] = {0};
  for (int i = 0; i < (format->model == CF_GRAY ? 1 : 3); i++) {
    const CfStack *stack = &first_picture_of(pictures, format->components[i].plane)->src;
    CfNoiseProbe *probe = &probes[group_of(format, i)];
    probe->planes[probe->count] = cf_stack_plane(stack, stack->current);
    probe->channels[probe->count++] = format->components[i].channel;
    probe->restarts = task->starts_stream || !state->was_estimating;
  }
  for (int group = 0; group < GROUPS && probes[group].count > 0; group++)
    cf_denoise_operations(task->device)
        ->estimate_noise(task->device, &probes[group], &findings->noise[group]);
}

static Findings *reserve_findings(const CfTask *task) {
  State *state = task->state;
  if (state->findings.data)
    return (Findings *)state->findings.data;
  CfPlane bytes = cf_plane_describe(sizeof(Findings), 1, 1, CF_U8);
  CfPlane *planes[] = {&bytes};
  if (cf_buffer_hold_planes(task->device, &state->findings, planes, 1, "the noise estimate"))
    task->device->backend->clear(task->device, &bytes);
  return (Findings *)bytes.data;
}

static void denoise(const CfTask *task, const CfPicture *picture, CfNlmJob job) {
  const Settings *settings = task->settings;
  const CfFormat *format = task->video->format;
  const int group = picture->index > 0 ? CHROMA : LUMA;
  const bool is_untouched = leaves_untouched(settings, group);
  if (is_untouched || picture->dst.channels == 4)
    cf_picture_keep(task, picture);
  if (is_untouched)
    return;

  job.search = cf_picture_radius(picture, settings->search_radius);
  job.patch = cf_picture_radius(picture, settings->patch_radius);
  job.channels = MIN(picture->dst.channels, 3);
  if (format->model == CF_RGB)
    job.first_channel = MIN(format->components[0].channel, format->components[2].channel);
  job.joint = format->model == CF_RGB && !is_classic(settings);
  job.temporal = settings->span.frames > 1;
  job.sigma_r = is_classic(settings) ? (float)settings->sigma_r : 0.0F;
  job.strength = (float)(group == LUMA ? settings->strength : settings->chroma_strength);
  cf_denoise_operations(task->device)->nlm(task->device, &picture->src, &picture->dst, &job);
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  State *state = task->state;
  Findings *findings = reserve_findings(task);
  if (!findings)
    return;
  CfPicture pictures[CF_MAX_PICTURES];
  const int count = cf_task_pictures(task, pictures);

  const bool estimates = !is_classic(settings) && settings->noise < 0;
  if (estimates)
    estimate_noise(task, pictures, findings);
  state->was_estimating = estimates;
  CfNoiseLevel noise[GROUPS];
  for (int group = 0; group < GROUPS; group++)
    noise[group] =
        (CfNoiseLevel){estimates ? &findings->noise[group].level : NULL, (float)settings->noise};

  const bool minds_cuts = !is_classic(settings) && pictures[0].src.count > 1;
  if (minds_cuts) {
    const CfFormat *format = task->video->format;
    const int channel = format->model == CF_RGB ? format->components[1].channel : 0;
    cf_denoise_operations(task->device)
        ->find_cuts(task->device, &pictures[0].src, channel, noise[LUMA], findings->other_scene);
  }
  for (const CfPicture *picture = pictures; picture < pictures + count; picture++)
    denoise(task, picture,
            (CfNlmJob){.noise = noise[picture->index > 0 ? CHROMA : LUMA],
                       .other_scene = minds_cuts ? findings->other_scene : NULL});

  if (estimates)
    cf_device_copy_bytes(task->device, &state->level_in_use, noise[LUMA].estimate, sizeof(float));
  else
    state->level_in_use = is_classic(settings) ? 0.0F : noise[LUMA].given;
}

static double reading(const void *state) {
  return ((const State *)state)->level_in_use;
}

static void release(CfDevice *device, void *state) {
  cf_buffer_release(device, &((State *)state)->findings);
}

const CfFilterClass cf_nlm = {
    .name = "nlm",
    .title = "non-local means",
    .summary = "Removes noise by averaging similar patches, and measures the noise itself",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .release = release,
    .span = span,
    .changes_nothing = changes_nothing,
    .reading = reading,
    .reading_name = "estimated-noise",
    .reading_meaning = "The standard deviation of luma noise in use, in 8-bit code values",
    .takes_floats = true,
};
