/* The best picture that real time allows. Each channel is merged with its neighbours in time
 * (merge.h), and then filtered in space (groups.h): first a coarse copy, then the picture itself.
 */
#include "core/backend.h"
#include "filters/denoise/analysis.h"

typedef struct {
  CfDenoising denoising;
  CfSpan span;
  int shows_removed;
  double keep;
} Settings;

static const CfParam params[] = {
    CF_DENOISING_PARAMS(Settings),
    CF_SPAN_PARAMS(Settings, 5),
    {"show-removed", CF_PARAM_BOOL, offsetof(Settings, shows_removed), 0, 1, 0,
     "Put out what is removed, around mid-gray, instead of the picture", NULL, false},
    {"keep", CF_PARAM_DOUBLE, offsetof(Settings, keep), 0, 1, 0,
     "Share of what was removed that is put back, against a waxy look", NULL, false},
    {0},
};

/* In variances: a quarter of what a sample of noise costs anyway, and less where it is gone. */
static const float NOISY_OVERLAP_COST = 0.5F;
static const float CLEAN_OVERLAP_COST = 0.15F;

typedef struct {
  CfPlane picture, variances, groups;
} Layer;

/* A field's planes. They have the sizes of luma, and chroma uses the start of each. */
typedef struct {
  const CfTask *task;
  CfAnalysis *analysis;
  int field;
  CfPlane pilot, sums;
  CfPlane removed[3]; /* of RGB, from each opponent colour */
  Layer layers[CF_SCALES];
  bool has_groups; /* of the size of the channel in hand */
} Workspace;

static CfPlane working_plane(int width, int height) {
  return cf_plane_describe(cf_working_size(width), cf_working_size(height), 1, CF_F32);
}

static Layer describe_layer(int width, int height, CfScale scale) {
  const int shift = scale == CF_COARSE ? CF_COARSE_SHIFT : 0;
  const CfPlane picture = working_plane(cf_reduced_size(cf_working_size(width), shift),
                                        cf_reduced_size(cf_working_size(height), shift));
  const int across = cf_blocks_along(picture.width);
  const int down = cf_blocks_along(picture.height);
  return (Layer){picture, cf_plane_describe(across, down, 1, CF_F32),
                 cf_plane_describe(across * (int)sizeof(CfGroup), down, 1, CF_U8)};
}

static CfPlane placed(CfPlane shape, const CfPlane *memory) {
  shape.data = memory->data;
  return shape;
}

/* What is removed waits in 16 bits or in floats, and so in the output if that has as many. */
static CfPlane waiting_place(CfPlane dst) {
  if (dst.type == CF_U8)
    return cf_plane_describe(dst.width, dst.height, 1, CF_U16);
  if (dst.type == CF_U16)
    dst.depth = 16, dst.shift = 0;
  return dst;
}

static bool allocate(Workspace *work, CfBuffer *memory) {
  const CfTask *task = work->task;
  const CfPlane luma = cf_task_component(task, 0, work->field).dst;
  Layer *fine = &work->layers[CF_FINE];
  Layer *coarse = &work->layers[CF_COARSE];
  *fine = describe_layer(luma.width, luma.height, CF_FINE);
  *coarse = describe_layer(luma.width, luma.height, CF_COARSE);
  work->pilot = work->sums = fine->picture;
  work->sums.height += work->sums.height / 2;
  /* The coarse picture is done with before the fine pilot is made, and lies behind its own. */
  work->pilot.height = MAX(work->pilot.height, 2 * coarse->picture.height);
  const bool is_rgb = task->in.format->model == CF_RGB;
  for (int i = 0; i < 3 && is_rgb; i++)
    work->removed[i] = waiting_place(cf_task_component(task, i, work->field).dst);
  CfPlane *planes[] = {&work->pilot,      &work->sums,        &fine->picture,  &fine->variances,
                       &fine->groups,     &coarse->variances, &coarse->groups, &work->removed[0],
                       &work->removed[1], &work->removed[2]};
  const int unused = is_rgb && luma.type == CF_U8 ? 0 : 3;
  if (!cf_buffer_hold_planes(task->device, memory, planes, (int)G_N_ELEMENTS(planes) - unused,
                             "the working pictures"))
    return false;
  coarse->picture.data = work->pilot.data + cf_plane_bytes(&coarse->picture);
  return true;
}

static Layer layer_of(const Workspace *work, const CfPlane *picture, CfScale scale) {
  const Layer shape = describe_layer(picture->width, picture->height, scale);
  const Layer *memory = &work->layers[scale];
  return (Layer){scale == CF_FINE ? *picture : placed(shape.picture, &memory->picture),
                 placed(shape.variances, &memory->variances),
                 placed(shape.groups, &memory->groups)};
}

static void reduce(CfDevice *device, const CfPlane *src, CfShift shift, const CfPlane *dst) {
  const CfStack from = cf_stack_of_one(src);
  cf_denoise_operations(device)->reduce(
      device, &(CfReduction){cf_signal_of(&from, 1.0F), shift, cf_stack_of_one(dst)});
}

static void extract_current(CfDevice *device, CfSignal signal, const CfPlane *dst) {
  for (int i = 0; i < signal.count; i++) {
    const CfPlane current = cf_stack_plane(&signal.parts[i], signal.parts[i].current);
    signal.parts[i] = cf_stack_of_one(&current);
  }
  cf_denoise_operations(device)->reduce(device,
                                        &(CfReduction){signal, {0, 0}, cf_stack_of_one(dst)});
}

static CfSums fresh_sums(const Workspace *work, const CfPlane *picture) {
  CfDevice *device = work->task->device;
  CfPlane both = placed(*picture, &work->sums);
  CfSums sums = {both, both};
  sums.weights = cf_plane_describe(both.width, both.height, 1, CF_U16);
  sums.weights.stride = both.stride / 2;
  sums.weights.data = cf_row(&both, both.height);
  /* Two rows of weights lie in one of these, and reach into its padding. */
  both.width = (int)(both.stride / sizeof(float));
  both.height += both.height / 2;
  device->backend->clear(device, &both);
  return sums;
}

static void merge_in_time(const Workspace *work, int channel, const CfPlane *picture,
                          CfBlockNoise noise) {
  const CfTask *task = work->task;
  const CfDenoiseOperations *operations = cf_denoise_operations(task->device);
  const CfPicture component = cf_task_component(task, channel, work->field);
  const bool is_yuv = task->in.format->model == CF_YUV;
  const CfMerge merge = {
      .window = cf_analysis_signal(task, channel, work->field),
      .current = *picture,
      .shift = component.shift,
      .is_chroma = channel > 0,
      .neutral =
          is_yuv ? cf_video_code_offset(task->video, 1) / cf_code_unit(&component.dst) : 0.0F,
      .motion = work->analysis->motion,
      .scenes = work->analysis->scenes,
      .noise = noise,
      .sums = fresh_sums(work, picture),
  };
  operations->merge(task->device, &merge);
  operations->resolve(task->device, &(CfResolution){*picture, *picture, merge.sums, noise});
}

static void match(const Workspace *work, const Layer *layer, const CfPlane *guide,
                  float overlap_cost) {
  CfDevice *device = work->task->device;
  cf_denoise_operations(device)->find_groups(
      device, &(CfMatching){*guide, layer->variances, overlap_cost, layer->groups});
}

static void filter_groups(const Workspace *work, const Layer *layer, CfBlockNoise noise,
                          CfPlane pilot, const CfPlane *dst) {
  CfDevice *device = work->task->device;
  const CfDenoiseOperations *operations = cf_denoise_operations(device);
  const CfSums sums = fresh_sums(work, &layer->picture);
  operations->filter_groups(device,
                            &(CfGroupFilter){layer->picture, pilot, layer->groups, noise, sums});
  operations->resolve(device, &(CfResolution){layer->picture, *dst, sums, noise});
}

static void filter_in_space(const Workspace *work, const Layer *layer, CfBlockNoise noise,
                            const CfPlane *dst) {
  const CfPlane pilot = placed(layer->picture, &work->pilot);
  if (!work->has_groups)
    match(work, layer, &layer->picture, NOISY_OVERLAP_COST);
  filter_groups(work, layer, noise, (CfPlane){0}, &pilot);
  /* A picture that was merged in time is as good a guide as the pilot, to 0.02 dB. */
  if (!work->has_groups && !work->analysis->scenes)
    match(work, layer, &pilot, CLEAN_OVERLAP_COST);
  filter_groups(work, layer, noise, pilot, dst);
}

/* Chroma shows too little to find similar blocks by. Where it cannot have luma's groups, it finds
 * its own in the finished luma, which waits in the pilot's plane. */
static void match_by_luma(Workspace *work, const Layer *fine, const Layer *coarse) {
  const CfPlane guide = placed(fine->picture, &work->pilot);
  const CfPlane coarse_guide = placed(coarse->picture, &work->sums);
  reduce(work->task->device, &guide, (CfShift){CF_COARSE_SHIFT, CF_COARSE_SHIFT}, &coarse_guide);
  match(work, fine, &guide, CLEAN_OVERLAP_COST);
  match(work, coarse, &coarse_guide, CLEAN_OVERLAP_COST);
  work->has_groups = true;
}

static void denoise_channel(Workspace *work, int channel, const CfPlane *picture, float strength) {
  const CfTask *task = work->task;
  CfDevice *device = task->device;
  const CfDenoiseOperations *operations = cf_denoise_operations(device);
  const CfShift to_coarse = {CF_COARSE_SHIFT, CF_COARSE_SHIFT};
  const Layer fine = layer_of(work, picture, CF_FINE);
  const Layer coarse = layer_of(work, picture, CF_COARSE);
  const CfPlane coarse_result = placed(coarse.picture, &work->pilot);
  const CfNoiseSpectrum *spectrum = &work->analysis->model->spectra[channel];
  const CfBlockNoise noise = {fine.variances, spectrum, CF_FINE, strength};

  /* The pictures have taken the place of chroma's patches, and the sums are not yet in use. */
  if (channel > 0 && work->analysis->patches[channel].own.data) {
    work->analysis->patches[channel].own.data = work->sums.data;
    cf_analyse_patches(work->analysis, task, channel, work->field);
  }
  const CfNoiseMapping mapping =
      cf_analysis_mapping(work->analysis, channel, 1, strength, CF_STEP, fine.variances);
  operations->map_noise(device, &mapping);
  if (work->analysis->scenes)
    merge_in_time(work, channel, picture, noise);
  reduce(device, &fine.variances, to_coarse, &coarse.variances);
  if (channel == 1 && !work->has_groups)
    match_by_luma(work, &fine, &coarse);
  reduce(device, picture, to_coarse, &coarse.picture);
  filter_in_space(work, &coarse, (CfBlockNoise){coarse.variances, spectrum, CF_COARSE, strength},
                  &coarse_result);
  operations->add_coarse_change(
      device, &(CfCoarseChange){*picture, coarse.picture, coarse_result, spectrum});
  filter_in_space(work, &fine, noise, picture);
  work->has_groups = true;
}

/* Chroma has no limit, since its blotches are not in its variances. */
static CfChannelOutput output_of(const Workspace *work, int channel, const CfPlane *picture) {
  const Settings *settings = work->task->settings;
  CfChannelOutput job = {*picture, cf_analysis_signal(work->task, channel, work->field),
                         .keep = (float)settings->keep};
  if (channel == 0) {
    job.variances = work->layers[CF_FINE].variances;
    CfNoiseMapping mapping = cf_analysis_mapping(
        work->analysis, 0, 1, (float)settings->denoising.strength, CF_STEP, job.variances);
    mapping.boosts = true;
    cf_denoise_operations(work->task->device)->map_noise(work->task->device, &mapping);
  }
  return job;
}

static void write_channel(const Workspace *work, int channel, const CfPlane *picture) {
  const CfTask *task = work->task;
  CfChannelOutput job = output_of(work, channel, picture);
  job.dst = cf_task_component(task, channel, work->field).dst;
  job.unit = cf_code_unit(&job.dst);
  job.writes_removed = ((const Settings *)task->settings)->shows_removed;
  job.zero = job.writes_removed ? cf_mid_gray(&job.dst) : 0.0F;
  cf_denoise_operations(task->device)->write_channel(task->device, &job);
}

/* Red, green and blue need all three channels, so each is put by until the last. */
static void write_opponent(const Workspace *work, int channel, const CfPlane *picture) {
  const CfTask *task = work->task;
  const CfDenoiseOperations *operations = cf_denoise_operations(task->device);
  CfChannelOutput output = output_of(work, channel, picture);
  output.dst = work->removed[channel];
  output.writes_removed = true;
  /* 16 bits then span a change from black to white, either way. */
  output.zero = output.dst.type == CF_F32 ? 0.0F : cf_mid_gray(&output.dst);
  output.unit = output.dst.type == CF_F32 ? 1.0F : output.zero / 256;
  operations->write_channel(task->device, &output);
  if (channel < 2)
    return;
  CfRecolouring job = {
      .zero = output.zero, output.unit, ((const Settings *)task->settings)->shows_removed};
  for (int i = 0; i < 3; i++) {
    const CfPicture component = cf_task_component(task, i, work->field);
    job.removed[i] = work->removed[i];
    job.src[i] = cf_stack_plane(&component.src, component.src.current);
    job.dst[i] = component.dst;
  }
  operations->recolour(task->device, &job);
}

static bool touches(const Settings *settings, CfPlaneRole role) {
  return cf_denoising_strength(&settings->denoising, role) > 0 ||
         (settings->shows_removed && role != CF_ROLE_ALPHA);
}

static void denoise_field(Workspace *work) {
  const CfTask *task = work->task;
  const Settings *settings = task->settings;
  const CfFormat *format = task->in.format;
  for (int channel = 0; channel < cf_analysis_channels(task); channel++) {
    const int plane = format->components[channel].plane;
    const CfPlaneRole role = format->planes[plane].role;
    if (work->field >= cf_task_fields(task, plane) || (channel > 0 && !touches(settings, role)))
      return;
    const CfPicture component = cf_task_component(task, channel, work->field);
    const CfPlane *latest = &work->layers[CF_FINE].picture;
    const CfPlane picture =
        placed(working_plane(component.dst.width, component.dst.height), latest);
    const CfPlane guide = placed(picture, &work->pilot);
    const float strength = cf_denoising_strength(&settings->denoising, role);
    if (channel == 1 && (component.shift.x > 0 || component.shift.y > 0))
      work->has_groups = false;
    if (channel == 1 && !work->has_groups)
      reduce(task->device, latest, component.shift, &guide);
    extract_current(task->device, cf_analysis_signal(task, channel, work->field), &picture);
    if (strength > 0)
      denoise_channel(work, channel, &picture, strength);
    if (touches(settings, role))
      (format->model == CF_RGB ? write_opponent : write_channel)(work, channel, &picture);
  }
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfAnalysis *analysis = task->state;
  for (int i = 0; i < task->in.n_planes; i++) {
    const CfPlaneFormat plane = task->in.format->planes[i];
    if (plane.channels == 4 || !touches(settings, plane.role))
      cf_task_keep_plane(task, i);
  }
  for (int field = 0; field < cf_task_fields(task, 0); field++) {
    cf_analyse_motion(analysis, task, field);
    cf_analyse_noise(analysis, task, field, &settings->denoising);
    Workspace work = {task, analysis, .field = field};
    if (allocate(&work, &analysis->work))
      denoise_field(&work);
  }
}

static CfSpan span(const void *settings) {
  return ((const Settings *)settings)->span;
}

static bool changes_nothing(const void *settings) {
  return !touches(settings, CF_ROLE_MAIN) && !touches(settings, CF_ROLE_CHROMA);
}

const CfFilterClass cf_denoise = {
    .name = "denoise",
    .title = "denoiser",
    .summary =
        "Removes a camera's noise by following motion and filtering groups of similar blocks",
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
