/* Non-local means (Buades, Coll and Morel 2005): the classic filter, and a self-tuning one. */
#include "filters/denoise/analysis.h"

typedef struct {
  CfDenoising denoising;
  int search_radius, patch_radius;
  CfSpan span;
  double sigma_r;
} Settings;

static const CfParam params[] = {
    CF_DENOISING_PARAMS(Settings),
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

static bool filters(const Settings *settings, CfPlaneRole role) {
  if (is_classic(settings))
    return role != CF_ROLE_ALPHA && (float)settings->sigma_r > 0;
  return cf_denoising_strength(&settings->denoising, role) > 0;
}

static bool estimates(const Settings *settings) {
  return !is_classic(settings) && settings->denoising.noise < 0;
}

static bool changes_nothing(const void *settings) {
  return !filters(settings, CF_ROLE_MAIN) && !filters(settings, CF_ROLE_CHROMA);
}

static CfPlane map_noise(const CfTask *task, int first, int count, int field, float strength) {
  CfAnalysis *analysis = task->state;
  const CfPicture picture = cf_task_component(task, first, field);
  CfNoiseMapping mapping =
      cf_analysis_mapping(analysis, first, count, strength, CF_BLOCK,
                          cf_plane_describe(cf_ceil_div(picture.dst.width, CF_BLOCK),
                                            cf_ceil_div(picture.dst.height, CF_BLOCK), 1, CF_F32));
  mapping.boosts = true;
  if (cf_buffer_hold_planes(task->device, &analysis->map, (CfPlane *[]){&mapping.map}, 1,
                            "the noise estimate"))
    cf_denoise_operations(task->device)->map_noise(task->device, &mapping);
  return mapping.map;
}

/* `count` components from `first` on, which share their noise. */
static void denoise(const CfTask *task, int first, int count, int field) {
  const Settings *settings = task->settings;
  const CfAnalysis *analysis = task->state;
  const CfFormat *format = task->in.format;
  const int plane = format->components[first].plane;
  if (field >= cf_task_fields(task, plane) || !filters(settings, format->planes[plane].role))
    return;

  CfChannels channels = {.count = count};
  CfPicture picture = {0};
  for (int i = 0; i < count; i++) {
    picture = cf_task_component(task, first + i, field);
    channels.src[i] = picture.src;
    channels.dst[i] = picture.dst;
  }
  const float strength = cf_denoising_strength(&settings->denoising, format->planes[plane].role);
  const float deviation = (float)settings->denoising.noise * strength;
  const CfNlmJob job = {
      .search = cf_picture_radius(&picture, settings->search_radius),
      .patch = cf_picture_radius(&picture, settings->patch_radius),
      .joint = format->model == CF_RGB && !is_classic(settings),
      .sigma_r = is_classic(settings) ? (float)settings->sigma_r : 0.0F,
      .variances =
          estimates(settings) ? map_noise(task, first, count, field, strength) : (CfPlane){0},
      .variance = deviation * deviation,
      .temporal = settings->span.frames > 1,
      .scenes = is_classic(settings) ? NULL : analysis->scenes,
  };
  cf_denoise_operations(task->device)->nlm(task->device, &channels, &job);
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  const CfFormat *format = task->in.format;
  CfAnalysis *analysis = task->state;
  for (int i = 0; i < task->in.n_planes; i++)
    if (format->planes[i].channels == 4 || !filters(settings, format->planes[i].role))
      cf_task_keep_plane(task, i);

  for (int field = 0; field < cf_task_fields(task, 0); field++) {
    if (!is_classic(settings))
      cf_analyse_motion(analysis, task, field);
    if (estimates(settings))
      cf_analyse_noise(analysis, task, field, &settings->denoising);
    denoise(task, 0, format->model == CF_RGB ? 3 : 1, field);
    if (format->model == CF_YUV)
      denoise(task, 1, 2, field);
  }
  if (!estimates(settings))
    cf_analysis_assume_noise(analysis, task,
                             is_classic(settings) ? 0.0F : (float)settings->denoising.noise);
}

const CfFilterClass cf_nlm = {
    .name = "nlm",
    .title = "non-local means",
    .summary = "Removes noise by averaging similar patches, and measures the noise itself",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(CfAnalysis),
    .run = run,
    .release = cf_analysis_release,
    .span = span,
    .changes_nothing = changes_nothing,
    .report = &cf_noise_report,
    .takes_floats = true,
};
