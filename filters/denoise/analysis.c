#include "filters/denoise/analysis.h"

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
  const CfStack whole = cf_task_component(task, component, field).src;
  const CfStack stack = cf_stack_from(whole, MAX(whole.current - 1, 0));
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

void cf_analyse_motion(CfAnalysis *analysis, const CfTask *task, int field) {
  const CfSignal intensity = component_signal(task, cf_format_intensity(task->in.format), field);
  analysis->motion =
      cf_find_motion(&analysis->tracker, task->device, cf_denoise_operations(task->device)->motion,
                     intensity.parts, task->number, &analysis->work);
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
  CfPlane *planes[] = {&cells, &patches[0].own, &patches[1].own, &patches[2].own};
  if (!cf_buffer_hold_planes(task->device, &analysis->samples, planes, 1 + channels,
                             "the noise estimate"))
    return NULL;
  CfPatchMeasurement jobs[CF_NOISE_CHANNELS];
  for (int c = 0; c < channels; c++) {
    patches[c].luma = patches[0].own;
    jobs[c] = (CfPatchMeasurement){cf_analysis_signal(task, c, field), patches[c].own};
  }
  cf_denoise_operations(task->device)->measure_patches(task->device, jobs, channels);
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
  CfNoiseModel *model = (CfNoiseModel *)cf_buffer_reserve(task->device, &analysis->model_memory,
                                                          sizeof *model, "the noise estimate");
  memset(analysis->patches, 0, sizeof analysis->patches);
  CfNoiseCell *cells = denoising->noise < 0 ? measure_patches(analysis, task, field) : NULL;
  if (task->device->error || field > 0)
    return;
  const CfFormat *format = task->in.format;
  CfNoiseProbe probe = {
      .count = cf_analysis_channels(task),
      .is_rgb = format->model == CF_RGB,
      .given = (float)denoising->noise,
      .restarts = task->number == 0 || !analysis->was_estimating,
      .motion = analysis->motion,
      .cells = cells,
      .model = model,
      .readings = task->device->readings,
  };
  for (int channel = 0; channel < probe.count; channel++)
    probe.channels[channel] = cf_analysis_signal(task, channel, 0);
  memcpy(probe.patches, analysis->patches, sizeof probe.patches);
  cf_denoise_operations(task->device)->model_noise(task->device, &probe);
  analysis->was_estimating = denoising->noise < 0;
  analysis->model = model;
}

void cf_analysis_assume_noise(CfAnalysis *analysis, const CfTask *task, float level) {
  task->device->readings[0] = level;
  task->device->readings[1] = cf_analysis_channels(task) > 1 ? level : 0.0F;
  analysis->was_estimating = false;
}

void cf_analysis_release(CfDevice *device, void *analysis) {
  CfAnalysis *self = analysis;
  cf_buffer_release(device, &self->tracker.memory);
  cf_buffer_release(device, &self->model_memory);
  cf_buffer_release(device, &self->samples);
  cf_buffer_release(device, &self->work);
}
