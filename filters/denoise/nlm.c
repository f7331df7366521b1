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

/* Components that share their noise: luma, the two of chroma, or red, green and blue. */
typedef struct {
  int first, count;
  float strength;
  CfPlane variances;
} Set;

/* Those that are filtered in this field. Returns their count. */
static int list_sets(const CfTask *task, int field, Set sets[2]) {
  const Settings *settings = task->settings;
  const CfFormat *format = task->in.format;
  int count = 0;
  for (int first = 0; first <= (format->model == CF_YUV); first++) {
    const int plane = format->components[first].plane;
    const CfPlaneRole role = format->planes[plane].role;
    if (field < cf_task_fields(task, plane) && filters(settings, role))
      sets[count++] = (Set){first, format->model == CF_RGB ? 3 : first + 1,
                            .strength = cf_denoising_strength(&settings->denoising, role)};
  }
  return count;
}

static void map_noise(const CfTask *task, int field, Set *sets, int count) {
  CfAnalysis *analysis = task->state;
  for (int i = 0; i < count; i++) {
    const CfPlane dst = cf_task_component(task, sets[i].first, field).dst;
    sets[i].variances = cf_plane_describe(cf_ceil_div(dst.width, CF_BLOCK),
                                          cf_ceil_div(dst.height, CF_BLOCK), 1, CF_F32);
  }
  if (!cf_buffer_hold_planes(task->device, &analysis->work,
                             (CfPlane *[]){&sets[0].variances, &sets[1].variances}, count,
                             "the noise estimate"))
    return;
  CfNoiseMapping jobs[2];
  for (int i = 0; i < count; i++) {
    jobs[i] = cf_analysis_mapping(analysis, sets[i].first, sets[i].count, sets[i].strength,
                                  CF_BLOCK, sets[i].variances);
    jobs[i].boosts = true;
  }
  cf_denoise_operations(task->device)->map_noise(task->device, jobs, count);
}

static void denoise(const CfTask *task, int field, const Set *set, CfOrder order) {
  const Settings *settings = task->settings;
  const CfAnalysis *analysis = task->state;
  const CfFormat *format = task->in.format;
  CfChannels channels = {.count = set->count};
  CfPicture picture = {0};
  for (int i = 0; i < set->count; i++) {
    picture = cf_task_component(task, set->first + i, field);
    channels.src[i] = picture.src;
    channels.dst[i] = picture.dst;
  }
  const float deviation = (float)settings->denoising.noise * set->strength;
  const CfNlmJob job = {
      .search = cf_picture_radius(&picture, settings->search_radius),
      .patch = cf_picture_radius(&picture, settings->patch_radius),
      .joint = format->model == CF_RGB && !is_classic(settings),
      .sigma_r = is_classic(settings) ? (float)settings->sigma_r : 0.0F,
      .variances = set->variances,
      .variance = deviation * deviation,
      .order = order,
      .temporal = settings->span.frames > 1,
      .scenes = is_classic(settings) ? NULL : analysis->motion.scenes,
      .number = task->number,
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
    Set sets[2];
    const int count = list_sets(task, field, sets);
    if (estimates(settings)) {
      cf_analyse_noise(analysis, task, field, &settings->denoising);
      map_noise(task, field, sets, count);
    }
    for (int i = 0; i < count; i++)
      denoise(task, field, &sets[i], cf_order_at(i));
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
