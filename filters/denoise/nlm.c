/* Non-local means (Buades, Coll and Morel 2005): the classic filter, and a self-tuning one. */
#include "core/backend.h"
#include "core/picture.h"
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

static int groups_of(const CfFormat *format) {
  return format->model == CF_YUV ? GROUPS : 1;
}

/* A group's first component comes at the index of the group. */
static int fields_of(const CfTask *task, int group) {
  return cf_task_fields(task, task->in.format->components[group].plane);
}

static CfChannels channels_of(const CfTask *task, int group, int field) {
  CfChannels channels = {.count = task->in.format->model == CF_RGB ? 3 : group == CHROMA ? 2 : 1};
  for (int i = 0; i < channels.count; i++) {
    const CfPicture picture = cf_task_component(task, group + i, field);
    channels.src[i] = picture.src;
    channels.dst[i] = picture.dst;
  }
  return channels;
}

static void estimate_noise(const CfTask *task, int group, CfNoiseState *noise) {
  const State *state = task->state;
  const CfChannels channels = channels_of(task, group, 0);
  CfNoiseProbe probe = {channels.count, .restarts = task->starts_stream || !state->was_estimating};
  for (int i = 0; i < channels.count; i++)
    probe.planes[i] = cf_stack_plane(&channels.src[i], channels.src[i].current);
  cf_denoise_operations(task->device)->estimate_noise(task->device, &probe, noise);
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

/* Alpha and padding among them. */
static void keep_untouched_planes(const CfTask *task) {
  for (int i = 0; i < task->in.n_planes; i++) {
    const CfPlaneFormat plane = task->in.format->planes[i];
    if (plane.role == CF_ROLE_ALPHA || plane.channels == 4 ||
        leaves_untouched(task->settings, plane.role == CF_ROLE_CHROMA ? CHROMA : LUMA))
      cf_task_keep_plane(task, i);
  }
}

static void denoise(const CfTask *task, int group, CfNlmJob job) {
  const Settings *settings = task->settings;
  const CfPicture first = cf_task_component(task, group, 0);
  job.search = cf_picture_radius(&first, settings->search_radius);
  job.patch = cf_picture_radius(&first, settings->patch_radius);
  job.joint = task->in.format->model == CF_RGB && !is_classic(settings);
  job.temporal = settings->span.frames > 1;
  job.sigma_r = is_classic(settings) ? (float)settings->sigma_r : 0.0F;
  job.strength = (float)(group == LUMA ? settings->strength : settings->chroma_strength);
  for (int field = 0; field < fields_of(task, group); field++) {
    const CfChannels channels = channels_of(task, group, field);
    cf_denoise_operations(task->device)->nlm(task->device, &channels, &job);
  }
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  State *state = task->state;
  Findings *findings = reserve_findings(task);
  if (!findings)
    return;
  const int groups = groups_of(task->in.format);

  const bool estimates = !is_classic(settings) && settings->noise < 0;
  for (int group = 0; group < groups && estimates; group++)
    estimate_noise(task, group, &findings->noise[group]);
  state->was_estimating = estimates;
  CfNoiseLevel noise[GROUPS];
  for (int group = 0; group < GROUPS; group++)
    noise[group] =
        (CfNoiseLevel){estimates ? &findings->noise[group].level : NULL, (float)settings->noise};

  const CfStack intensity = cf_task_component(task, cf_format_intensity(task->in.format), 0).src;
  const bool minds_cuts = !is_classic(settings) && intensity.count > 1;
  if (minds_cuts)
    cf_denoise_operations(task->device)
        ->find_cuts(task->device, &intensity, noise[LUMA], findings->other_scene);
  keep_untouched_planes(task);
  for (int group = 0; group < groups; group++)
    if (!leaves_untouched(settings, group))
      denoise(task, group,
              (CfNlmJob){.noise = noise[group],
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
