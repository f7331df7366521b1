#include "filters/denoise/analysis.h"

enum {
  TOP_SIDE = 64, /* the pyramid ends where a picture fits in this */
  MAX_LEVELS = 9,
  MAX_STEPS = 4,
};
G_STATIC_ASSERT(TOP_SIDE << (MAX_LEVELS - 1) >= CF_MAX_SIZE);

typedef struct {
  CfNoiseModel model;
  CfScene scenes[CF_MAX_FRAMES];
} Findings;

const CfReport cf_noise_report = {
    .message = "cudafilters-noise",
    .fields = {"luma", "chroma"},
    .property = "estimated-noise",
    .meaning = "The standard deviation of luma noise in use, in 8-bit code values",
};

float cf_denoising_strength(const CfDenoising *denoising, CfPlaneRole role) {
  if (denoising->noise == 0 || role == CF_ROLE_ALPHA)
    return 0.0F;
  return (float)(role == CF_ROLE_CHROMA ? denoising->chroma_strength : denoising->strength);
}

static CfSignal component_signal(const CfTask *task, int component, int field) {
  const CfStack stack = cf_task_component(task, component, field).src;
  return cf_signal_of(&stack, 1.0F / cf_code_unit(&stack.plane));
}

CfSignal cf_analysis_signal(const CfTask *task, int channel, int field) {
  if (task->in.format->model != CF_RGB)
    return component_signal(task, channel, field);
  CfSignal signal = {0};
  for (int primary = 0; primary < 3; primary++) {
    const CfSignal part = component_signal(task, primary, field);
    signal.parts[signal.count] = part.parts[0];
    signal.weights[signal.count] = part.weights[0] * cf_opponent_weight(channel, primary);
    signal.count += signal.weights[signal.count] != 0.0F;
  }
  return signal;
}

static Findings *reserve_findings(CfAnalysis *analysis, const CfTask *task) {
  return (Findings *)cf_buffer_reserve(task->device, &analysis->findings, sizeof(Findings),
                                       "the noise estimate");
}

typedef struct {
  int levels;
  CfSignal pictures[MAX_LEVELS];
  CfMotion motion[MAX_LEVELS];
} Pyramid;

/* Gives the levels their sizes and their memory. */
static bool plan_pyramid(Pyramid *pyramid, CfAnalysis *analysis, CfDevice *device, CfSignal base) {
  const CfStack *window = &base.parts[0];
  CfPlane pictures[MAX_LEVELS];
  CfPlane *planes[MAX_LEVELS];
  size_t vectors = 0;
  int levels = 0;
  for (int longest = CF_MAX_SIZE; levels <= CF_SCENE_LEVEL || longest > TOP_SIDE; levels++) {
    const int width = cf_reduced_size(window->plane.width, levels);
    const int height = cf_reduced_size(window->plane.height, levels);
    pictures[levels] = cf_plane_describe(width, height * window->slots, 1, CF_F32);
    planes[levels] = &pictures[levels];
    CfMotion *motion = &pyramid->motion[levels];
    *motion =
        (CfMotion){NULL, cf_ceil_div(width, CF_MOTION_CELL), cf_ceil_div(height, CF_MOTION_CELL)};
    vectors += (size_t)motion->across * motion->down * window->slots;
    longest = MAX(width, height);
  }
  CfVector *next = (CfVector *)cf_buffer_reserve(device, &analysis->vectors,
                                                 vectors * sizeof(CfVector), "the motion");
  if (!cf_buffer_hold_planes(device, &analysis->work, planes + 1, levels - 1, "the motion"))
    return false;

  pyramid->levels = levels;
  for (int level = 0; level < levels; level++) {
    CfMotion *motion = &pyramid->motion[level];
    motion->vectors = next;
    next += (size_t)motion->across * motion->down * window->slots;
    CfPlane *first = &pictures[level];
    first->height = cf_reduced_size(window->plane.height, level);
    const CfStack stack = {*first,        (size_t)first->stride * first->height,
                           window->slots, 0,
                           window->count, window->current};
    pyramid->pictures[level] = level == 0 ? base : cf_signal_of(&stack, 1.0F);
  }
  return true;
}

void cf_analyse_motion(CfAnalysis *analysis, const CfTask *task, int field) {
  CfDevice *device = task->device;
  const CfDenoiseOperations *operations = cf_denoise_operations(device);
  analysis->motion = (CfMotion){0};
  analysis->scenes = NULL;
  if (task->window[0].slots == 1)
    return;
  Findings *findings = reserve_findings(analysis, task);
  Pyramid pyramid;
  if (!plan_pyramid(&pyramid, analysis, device,
                    component_signal(task, cf_format_intensity(task->in.format), field)) ||
      task->window[0].count == 1)
    return;

  for (int level = 1; level < pyramid.levels; level++)
    operations->reduce(
        device,
        &(CfReduction){pyramid.pictures[level - 1], {1, 1}, pyramid.pictures[level].parts[0]});
  for (int level = pyramid.levels - 1; level >= 0; level--) {
    /* Higher levels are cheap, and it is there that small, fast objects are found. */
    operations->search_motion(device,
                              &(CfMotionSearch){pyramid.pictures[level], analysis->motion,
                                                pyramid.motion[level], MIN(level + 1, MAX_STEPS)});
    analysis->motion = pyramid.motion[level];
  }
  operations->compare_scenes(device,
                             &(CfSceneProbe){cf_analysis_signal(task, 0, field),
                                             pyramid.pictures[CF_SCENE_LEVEL], analysis->motion},
                             findings->scenes);
  analysis->scenes = findings->scenes;
}

void cf_analyse_patches(const CfAnalysis *analysis, const CfTask *task, int channel, int field) {
  const CfPatchMeasurement job = {cf_analysis_signal(task, channel, field),
                                  analysis->patches[channel].own};
  cf_denoise_operations(task->device)->measure_patches(task->device, &job);
}

/* Returns room for the cells, or NULL. */
static CfNoiseCell *measure_patches(CfAnalysis *analysis, const CfTask *task, int field) {
  const int channels = cf_analysis_channels(task);
  CfPatches *patches = analysis->patches;
  for (int c = 0; c < channels; c++) {
    const CfPicture picture = cf_task_component(task, c, field);
    patches[c] = (CfPatches){
        cf_plane_describe(cf_ceil_div(picture.dst.width, CF_NOISE_PATCH),
                          cf_ceil_div(picture.dst.height, CF_NOISE_PATCH), 2, CF_F32),
        .shift = picture.shift,
        .is_float = picture.dst.type == CF_F32,
        .unit = cf_code_unit(&picture.dst),
    };
  }
  CfPlane cells = cf_plane_describe(CF_NOISE_CELLS * (int)sizeof(CfNoiseCell), channels, 1, CF_U8);
  if (!cf_buffer_hold_planes(task->device, &analysis->luma_patches, (CfPlane *[]){&patches[0].own},
                             1, "the noise estimate") ||
      !cf_buffer_hold_planes(task->device, &analysis->work,
                             (CfPlane *[]){&cells, &patches[1].own, &patches[2].own}, channels,
                             "the noise estimate"))
    return NULL;
  for (int c = 0; c < channels; c++) {
    patches[c].luma = patches[0].own;
    cf_analyse_patches(analysis, task, c, field);
  }
  return (CfNoiseCell *)cells.data;
}

CfNoiseMapping cf_analysis_mapping(const CfAnalysis *analysis, int first, int count, float strength,
                                   int step, CfPlane map) {
  CfNoiseMapping job = {analysis->model,      first,        count,
                        .strength = strength, .step = step, .map = map};
  memcpy(job.patches, analysis->patches + first, count * sizeof(CfPatches));
  return job;
}

void cf_analyse_noise(CfAnalysis *analysis, const CfTask *task, int field,
                      const CfDenoising *denoising) {
  Findings *findings = reserve_findings(analysis, task);
  memset(analysis->patches, 0, sizeof analysis->patches);
  CfNoiseCell *cells = denoising->noise < 0 ? measure_patches(analysis, task, field) : NULL;
  if (!findings || field > 0)
    return;
  const CfFormat *format = task->in.format;
  CfNoiseProbe probe = {
      .count = cf_analysis_channels(task),
      .is_rgb = format->model == CF_RGB,
      .given = (float)denoising->noise,
      .restarts = task->number == 0 || !analysis->was_estimating,
      .motion = analysis->motion,
      .scenes = analysis->scenes,
      .cells = cells,
      .model = &findings->model,
      .readings = task->device->readings,
  };
  for (int channel = 0; channel < probe.count; channel++)
    probe.channels[channel] = cf_analysis_signal(task, channel, 0);
  memcpy(probe.patches, analysis->patches, sizeof probe.patches);
  cf_denoise_operations(task->device)->model_noise(task->device, &probe);
  analysis->was_estimating = denoising->noise < 0;
  analysis->model = &findings->model;
}

void cf_analysis_assume_noise(CfAnalysis *analysis, const CfTask *task, float level) {
  task->device->readings[0] = level;
  task->device->readings[1] = cf_analysis_channels(task) > 1 ? level : 0.0F;
  analysis->was_estimating = false;
}

void cf_analysis_release(CfDevice *device, void *analysis) {
  CfAnalysis *self = analysis;
  cf_buffer_release(device, &self->findings);
  cf_buffer_release(device, &self->vectors);
  cf_buffer_release(device, &self->luma_patches);
  cf_buffer_release(device, &self->map);
  cf_buffer_release(device, &self->work);
}
