/* The best picture that real time allows. Each channel is merged with its neighbours in time
 * (merge.h), and then filtered in space (groups.h): first a coarse copy, then the picture itself.
 */
#include "core/backend.h"
#include "filters/denoise/survey.h"

typedef struct {
  CfDenoising denoising;
  CfSpan span;
  int shows_removed;
} Settings;

static const CfParam params[] = {
    CF_DENOISING_PARAMS(Settings),
    CF_SPAN_PARAMS(Settings, 5),
    {"show-removed", CF_PARAM_BOOL, offsetof(Settings, shows_removed), 0, 1, 0,
     "Put out what is removed, round mid-gray, instead of the picture", NULL, false},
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
  const CfSurvey *survey;
  int field;
  CfPlane pilot, sums;
  CfPlane removed[3]; /* of RGB, from each opponent colour */
  Layer layers[CF_SCALES];
  bool has_groups; /* of the size of the channel in hand */
} Workshop;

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

static bool furnish(Workshop *shop, CfBuffer *memory) {
  const CfTask *task = shop->task;
  const CfPlane luma = cf_task_component(task, 0, shop->field).dst;
  Layer *fine = &shop->layers[CF_FINE];
  Layer *coarse = &shop->layers[CF_COARSE];
  *fine = describe_layer(luma.width, luma.height, CF_FINE);
  *coarse = describe_layer(luma.width, luma.height, CF_COARSE);
  shop->pilot = shop->sums = fine->picture;
  shop->sums.height += shop->sums.height / 2;
  /* The coarse picture is done with before the fine pilot is made, and lies behind its own. */
  shop->pilot.height = MAX(shop->pilot.height, 2 * coarse->picture.height);
  const bool is_rgb = task->in.format->model == CF_RGB;
  for (int i = 0; i < 3 && is_rgb; i++)
    shop->removed[i] = waiting_place(cf_task_component(task, i, shop->field).dst);
  CfPlane *planes[] = {&shop->pilot,      &shop->sums,        &fine->picture,  &fine->variances,
                       &fine->groups,     &coarse->variances, &coarse->groups, &shop->removed[0],
                       &shop->removed[1], &shop->removed[2]};
  const int unused = is_rgb && luma.type == CF_U8 ? 0 : 3;
  if (!cf_buffer_hold_planes(task->device, memory, planes, (int)G_N_ELEMENTS(planes) - unused,
                             "the working pictures"))
    return false;
  coarse->picture.data = shop->pilot.data + cf_plane_bytes(&coarse->picture);
  return true;
}

static Layer layer_of(const Workshop *shop, const CfPlane *picture, CfScale scale) {
  const Layer shape = describe_layer(picture->width, picture->height, scale);
  const Layer *memory = &shop->layers[scale];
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

static CfSums fresh_sums(const Workshop *shop, const CfPlane *picture) {
  CfDevice *device = shop->task->device;
  CfPlane both = placed(*picture, &shop->sums);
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

static void merge_in_time(const Workshop *shop, int channel, const CfPlane *picture,
                          CfBlockNoise noise) {
  const CfTask *task = shop->task;
  const CfDenoiseOperations *operations = cf_denoise_operations(task->device);
  const CfPicture component = cf_task_component(task, channel, shop->field);
  const bool is_yuv = task->in.format->model == CF_YUV;
  const CfMerge merge = {
      .window = cf_survey_signal(task, channel, shop->field),
      .current = *picture,
      .shift = component.shift,
      .is_chroma = channel > 0,
      .neutral =
          is_yuv ? cf_video_code_offset(task->video, 1) / cf_code_unit(&component.dst) : 0.0F,
      .motion = shop->survey->motion,
      .scenes = shop->survey->scenes,
      .noise = noise,
      .sums = fresh_sums(shop, picture),
  };
  operations->merge(task->device, &merge);
  operations->resolve(task->device, &(CfResolution){*picture, *picture, merge.sums, noise});
}

static void match(const Workshop *shop, const Layer *layer, const CfPlane *guide,
                  float overlap_cost) {
  CfDevice *device = shop->task->device;
  cf_denoise_operations(device)->find_groups(
      device, &(CfMatching){*guide, layer->variances, overlap_cost, layer->groups});
}

static void filter_groups(const Workshop *shop, const Layer *layer, CfBlockNoise noise,
                          CfPlane pilot, const CfPlane *dst) {
  CfDevice *device = shop->task->device;
  const CfDenoiseOperations *operations = cf_denoise_operations(device);
  const CfSums sums = fresh_sums(shop, &layer->picture);
  operations->filter_groups(device,
                            &(CfGroupFilter){layer->picture, pilot, layer->groups, noise, sums});
  operations->resolve(device, &(CfResolution){layer->picture, *dst, sums, noise});
}

static void filter_in_space(const Workshop *shop, const Layer *layer, CfBlockNoise noise,
                            const CfPlane *dst) {
  const CfPlane pilot = placed(layer->picture, &shop->pilot);
  if (!shop->has_groups)
    match(shop, layer, &layer->picture, NOISY_OVERLAP_COST);
  filter_groups(shop, layer, noise, (CfPlane){0}, &pilot);
  /* A picture that was merged in time is as good a guide as the pilot, to 0.02 dB. */
  if (!shop->has_groups && !shop->survey->scenes)
    match(shop, layer, &pilot, CLEAN_OVERLAP_COST);
  filter_groups(shop, layer, noise, pilot, dst);
}

/* Chroma shows too little to find similar blocks by. Where it cannot have luma's groups, it finds
 * its own in the finished luma, which waits in the pilot's plane. */
static void match_by_luma(Workshop *shop, const Layer *fine, const Layer *coarse) {
  const CfPlane guide = placed(fine->picture, &shop->pilot);
  const CfPlane coarse_guide = placed(coarse->picture, &shop->sums);
  reduce(shop->task->device, &guide, (CfShift){CF_COARSE_SHIFT, CF_COARSE_SHIFT}, &coarse_guide);
  match(shop, fine, &guide, CLEAN_OVERLAP_COST);
  match(shop, coarse, &coarse_guide, CLEAN_OVERLAP_COST);
  shop->has_groups = true;
}

static void denoise_channel(Workshop *shop, int channel, const CfPlane *picture, float strength) {
  const CfTask *task = shop->task;
  CfDevice *device = task->device;
  const CfDenoiseOperations *operations = cf_denoise_operations(device);
  const CfShift subsampling = cf_task_component(task, channel, shop->field).shift;
  const CfShift to_coarse = {CF_COARSE_SHIFT, CF_COARSE_SHIFT};
  const Layer fine = layer_of(shop, picture, CF_FINE);
  const Layer coarse = layer_of(shop, picture, CF_COARSE);
  const CfPlane coarse_result = placed(coarse.picture, &shop->pilot);
  const CfNoiseSpectrum *spectrum = &shop->survey->model->spectra[channel];
  const CfBlockNoise noise = {fine.variances, spectrum, CF_FINE, strength};

  operations->map_noise(device, &(CfNoiseMapping){shop->survey->model, channel, 1, false, strength,
                                                  cf_survey_signal(task, 0, shop->field),
                                                  subsampling, CF_STEP, fine.variances});
  if (shop->survey->scenes)
    merge_in_time(shop, channel, picture, noise);
  reduce(device, &fine.variances, to_coarse, &coarse.variances);
  if (channel == 1 && !shop->has_groups)
    match_by_luma(shop, &fine, &coarse);
  reduce(device, picture, to_coarse, &coarse.picture);
  filter_in_space(shop, &coarse, (CfBlockNoise){coarse.variances, spectrum, CF_COARSE, strength},
                  &coarse_result);
  operations->add_coarse_change(
      device, &(CfCoarseChange){*picture, coarse.picture, coarse_result, spectrum});
  filter_in_space(shop, &fine, noise, picture);
  shop->has_groups = true;
}

static void deliver(const Workshop *shop, int channel, const CfPlane *picture) {
  const CfTask *task = shop->task;
  const CfPlane dst = cf_task_component(task, channel, shop->field).dst;
  CfDelivery job = {*picture, .unit = cf_code_unit(&dst), .dst = dst};
  if (((const Settings *)task->settings)->shows_removed) {
    job.noisy = cf_survey_signal(task, channel, shop->field);
    job.zero = cf_mid_gray(&dst);
  }
  cf_denoise_operations(task->device)->deliver(task->device, &job);
}

/* Red, green and blue need all three channels, so each is put by until the last. */
static void deliver_opponent(const Workshop *shop, int channel, const CfPlane *picture) {
  const CfTask *task = shop->task;
  const CfDenoiseOperations *operations = cf_denoise_operations(task->device);
  /* 16 bits then span a change from black to white, either way. */
  const float zero = shop->removed->type == CF_F32 ? 0.0F : cf_mid_gray(shop->removed);
  const float unit = shop->removed->type == CF_F32 ? 1.0F : zero / 256;
  operations->deliver(task->device,
                      &(CfDelivery){*picture, cf_survey_signal(task, channel, shop->field), zero,
                                    unit, shop->removed[channel]});
  if (channel < 2)
    return;
  CfRecolouring job = {.zero = zero, unit, ((const Settings *)task->settings)->shows_removed};
  for (int i = 0; i < 3; i++) {
    const CfPicture component = cf_task_component(task, i, shop->field);
    job.removed[i] = shop->removed[i];
    job.src[i] = cf_stack_plane(&component.src, component.src.current);
    job.dst[i] = component.dst;
  }
  operations->recolour(task->device, &job);
}

static bool touches(const Settings *settings, CfPlaneRole role) {
  return cf_denoising_strength(&settings->denoising, role) > 0 ||
         (settings->shows_removed && role != CF_ROLE_ALPHA);
}

static void denoise_field(Workshop *shop) {
  const CfTask *task = shop->task;
  const Settings *settings = task->settings;
  const CfFormat *format = task->in.format;
  for (int channel = 0; channel < cf_survey_channels(task); channel++) {
    const int plane = format->components[channel].plane;
    const CfPlaneRole role = format->planes[plane].role;
    if (shop->field >= cf_task_fields(task, plane) || (channel > 0 && !touches(settings, role)))
      return;
    const CfPicture component = cf_task_component(task, channel, shop->field);
    const CfPlane *latest = &shop->layers[CF_FINE].picture;
    const CfPlane picture =
        placed(working_plane(component.dst.width, component.dst.height), latest);
    const CfPlane guide = placed(picture, &shop->pilot);
    const float strength = cf_denoising_strength(&settings->denoising, role);
    if (channel == 1 && (component.shift.x > 0 || component.shift.y > 0))
      shop->has_groups = false;
    if (channel == 1 && !shop->has_groups)
      reduce(task->device, latest, component.shift, &guide);
    extract_current(task->device, cf_survey_signal(task, channel, shop->field), &picture);
    if (strength > 0)
      denoise_channel(shop, channel, &picture, strength);
    if (touches(settings, role))
      (format->model == CF_RGB ? deliver_opponent : deliver)(shop, channel, &picture);
  }
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfSurvey *survey = task->state;
  for (int i = 0; i < task->in.n_planes; i++) {
    const CfPlaneFormat plane = task->in.format->planes[i];
    if (plane.channels == 4 || !touches(settings, plane.role))
      cf_task_keep_plane(task, i);
  }
  for (int field = 0; field < cf_task_fields(task, 0); field++) {
    cf_survey_motion(survey, task, field);
    if (field == 0)
      cf_survey_noise(survey, task, &settings->denoising);
    Workshop shop = {task, survey, .field = field};
    if (furnish(&shop, &survey->work))
      denoise_field(&shop);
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
    .state_size = sizeof(CfSurvey),
    .run = run,
    .release = cf_survey_release,
    .span = span,
    .changes_nothing = changes_nothing,
    .report = &cf_noise_report,
    .takes_floats = true,
};
