#include "filters/denoise/steps.h"

#include "filters/denoise/workspace.h"

#include <glib.h>

/* In variances: a quarter of what a sample of noise costs anyway, and less where it is gone. */
static const float NOISY_OVERLAP_COST = 0.5F;
static const float CLEAN_OVERLAP_COST = 0.15F;

enum { MEMORY = 2 }; /* frames that the history may hold, for each earlier one of the window */

/* A batch of channels in one field; see workspace.h. */
typedef struct {
  const CfTask *task;
  const CfDenoiserSettings *settings;
  const CfDenoiseOperations *operations;
  CfDenoiser *denoiser;
  int field;
  CfWorkspace planes;
  int first, end;
} Batch;

static CfPlaneRole role_of(const CfTask *task, int channel) {
  return task->in.format->planes[task->in.format->components[channel].plane].role;
}

bool cf_denoiser_touches(const CfDenoiserSettings *settings, CfPlaneRole role) {
  return cf_denoising_strength(&settings->denoising, role) > 0 ||
         (settings->shows_removed && role != CF_ROLE_ALPHA);
}

static bool filters(const Batch *batch, int channel) {
  return cf_denoising_strength(&batch->settings->denoising, role_of(batch->task, channel)) > 0;
}

/* Luma that is left alone still guides chroma, by its noise as it is. */
static CfBlockNoise noise_of(const Batch *batch, int channel, CfScale scale, CfPlane variances) {
  const float strength =
      cf_denoising_strength(&batch->settings->denoising, role_of(batch->task, channel));
  return (CfBlockNoise){variances, &batch->denoiser->analysis.model->spectra[channel], scale,
                        strength > 0 ? strength : 1.0F};
}

static CfBlockNoise measured_noise(const Batch *batch, int channel) {
  return noise_of(batch, channel, CF_FINE, batch->planes.channels[channel].measured);
}

static const CfLayer *layer_of(const Batch *batch, int channel, CfScale scale) {
  return &batch->planes.channels[channel].layers[scale];
}

static void map_noise(const Batch *batch) {
  CfNoiseMapping jobs[CF_NOISE_CHANNELS];
  for (int c = batch->first; c < batch->end; c++) {
    const CfBlockNoise noise = measured_noise(batch, c);
    jobs[c] = cf_analysis_mapping(&batch->denoiser->analysis, c, 1, noise.strength, CF_STEP,
                                  noise.variances);
  }
  batch->operations->map_noise(batch->task->device, jobs + batch->first, batch->end - batch->first);
}

static void merge_in_time(const Batch *batch) {
  const CfTask *task = batch->task;
  CfDenoiser *denoiser = batch->denoiser;
  const CfSpan span = batch->settings->span;
  const int past = span.frames - 1 - span.lookahead;
  const CfColorModel model = task->in.format->model;
  CfHistory earlier[CF_NOISE_CHANNELS] = {0}, next[CF_NOISE_CHANNELS] = {0};
  if (past > 0) {
    cf_history_allocate(earlier, task, batch->field, task->number + 1, &denoiser->history);
    cf_history_allocate(next, task, batch->field, task->number, &denoiser->history);
  }
  CfMerge jobs[CF_NOISE_CHANNELS];
  for (int c = batch->first; c < batch->end; c++) {
    const CfPicture component = cf_task_component(task, c, batch->field);
    const bool is_chroma = role_of(task, c) == CF_ROLE_CHROMA;
    jobs[c] = (CfMerge){
        .window = cf_analysis_signal(task, c, batch->field),
        .shift = component.shift,
        .motion = filters(batch, c) ? denoiser->analysis.motion : (CfMotion){.scenes = NULL},
        .offset_unit = c > 0             ? 0.0F
                       : model == CF_RGB ? 3 * cf_opponent_weight(0, 0)
                                         : 1.0F,
        .neutral =
            is_chroma ? cf_video_code_offset(task->video, 1) / cf_code_unit(&component.dst) : 0.0F,
        .noise = measured_noise(batch, c),
        .earlier =
            denoiser->history_is_for[c] == task->number ? earlier[c] : (CfHistory){.removed = {0}},
        .least_ratio = 1.0F / (float)(MEMORY * MAX(past, 1)),
        .picture = layer_of(batch, c, CF_FINE)->picture,
        .variances = layer_of(batch, c, CF_FINE)->variances,
        .next = next[c],
    };
  }
  batch->operations->merge(task->device, jobs + batch->first, batch->end - batch->first);
}

/* Chroma shows too little to find similar blocks by, so it is matched on luma at its own size. */
static int add_guides(const Batch *batch, const CfPlane *luma, CfReduction *jobs) {
  const CfShift shift = cf_task_component(batch->task, 1, 0).shift;
  for (int scale = 0; scale < CF_SCALES; scale++)
    jobs[scale] =
        (CfReduction){*luma,
                      {shift.x + scale * CF_COARSE_SHIFT, shift.y + scale * CF_COARSE_SHIFT},
                      cf_layer_guide(layer_of(batch, 1, scale))};
  return CF_SCALES;
}

static bool has_own_chroma_groups(const Batch *batch) {
  return batch->end - batch->first > 1;
}

static void reduce(const Batch *batch) {
  const CfShift shift = {CF_COARSE_SHIFT, CF_COARSE_SHIFT};
  CfReduction jobs[CF_MOST_JOBS];
  int count = 0;
  for (int c = batch->first; c < batch->end; c++) {
    const CfLayer *fine = layer_of(batch, c, CF_FINE), *coarse = layer_of(batch, c, CF_COARSE);
    jobs[count++] = (CfReduction){fine->picture, shift, coarse->picture};
    jobs[count++] = (CfReduction){fine->variances, shift, coarse->variances};
  }
  if (has_own_chroma_groups(batch))
    count += add_guides(batch, &layer_of(batch, 0, CF_FINE)->picture, jobs + count);
  batch->operations->reduce(batch->task->device, jobs, count);
}

/* After the merge, a quarter of the work in space gives all but 0.05 dB. */
static bool is_sparse(const Batch *batch) {
  return batch->denoiser->analysis.motion.scenes != NULL;
}

static void find_groups(const Batch *batch) {
  CfMatching jobs[CF_MOST_JOBS];
  int count = 0;
  for (CfScale scale = CF_FINE; scale < CF_SCALES; scale++) {
    const CfLayer *luma = layer_of(batch, 0, scale), *chroma = layer_of(batch, 1, scale);
    jobs[count++] = (CfMatching){luma->picture, luma->variances, NOISY_OVERLAP_COST,
                                 is_sparse(batch), luma->groups};
    if (has_own_chroma_groups(batch))
      jobs[count++] = (CfMatching){cf_layer_guide(chroma), chroma->variances, CLEAN_OVERLAP_COST,
                                   is_sparse(batch), chroma->groups};
  }
  batch->operations->find_groups(batch->task->device, jobs, count);
}

static void find_groups_in_pilot(const Batch *batch) {
  const CfLayer *luma = layer_of(batch, 0, CF_FINE);
  batch->operations->find_groups(
      batch->task->device,
      &(CfMatching){luma->pilot, luma->variances, CLEAN_OVERLAP_COST, false, luma->groups}, 1);
}

/* The first stage makes the pilots, and the second changes the pictures. */
static void filter_groups(const Batch *batch, CfScale scale, bool has_pilot) {
  CfGroupFilter jobs[CF_NOISE_CHANNELS];
  int count = 0;
  for (int c = batch->first; c < batch->end; c++) {
    const CfLayer *layer = layer_of(batch, c, scale);
    if (filters(batch, c))
      jobs[count++] = (CfGroupFilter){
          .picture = layer->picture,
          .pilot = has_pilot ? layer->pilot : (CfPlane){0},
          .groups = layer_of(batch, MIN(c, 1), scale)->groups,
          .noise = noise_of(batch, c, scale, layer->variances),
          .is_sparse = is_sparse(batch),
          .sums = layer->sums,
          .dst = has_pilot ? layer->picture : layer->pilot,
      };
  }
  batch->operations->filter_groups(batch->task->device, jobs, count);
}

static void add_coarse_change(const Batch *batch) {
  CfCoarseChange jobs[CF_NOISE_CHANNELS];
  int count = 0;
  for (int c = batch->first; c < batch->end; c++) {
    const CfLayer *coarse = layer_of(batch, c, CF_COARSE);
    if (filters(batch, c))
      jobs[count++] = (CfCoarseChange){layer_of(batch, c, CF_FINE)->picture, coarse->picture,
                                       coarse->pilot, measured_noise(batch, c).spectrum};
  }
  batch->operations->add_coarse_change(batch->task->device, jobs, count);
}

static void filter_in_space(const Batch *batch) {
  reduce(batch);
  if (batch->first == 0)
    find_groups(batch);
  filter_groups(batch, CF_COARSE, false);
  add_coarse_change(batch);
  filter_groups(batch, CF_FINE, false);
  /* A picture that was merged in time is as good a guide as the pilot, to 0.02 dB. */
  if (batch->first == 0 && filters(batch, 0) && !is_sparse(batch))
    find_groups_in_pilot(batch);
  filter_groups(batch, CF_FINE, true);
}

/* Chroma has no limit, since its blotches are not in its variances. Red, green and blue need all
 * three opponent colours, so what is removed from each is put by. */
static CfChannelOutput output_of(const Batch *batch, int channel) {
  const CfTask *task = batch->task;
  CfChannelOutput job = {
      .picture = layer_of(batch, channel, CF_FINE)->picture,
      .noisy = cf_analysis_signal(task, channel, batch->field),
      .noise = channel == 0 ? measured_noise(batch, 0) : (CfBlockNoise){.spectrum = NULL},
      .keep = (float)batch->settings->keep,
  };
  if (task->in.format->model == CF_RGB) {
    job.dst = batch->planes.channels[channel].removed;
    job.writes_removed = true;
    /* 16 bits then span a change from black to white, either way. */
    job.zero = job.dst.type == CF_F32 ? 0.0F : cf_mid_gray(&job.dst);
    job.unit = job.dst.type == CF_F32 ? 1.0F : job.zero / 256;
  } else {
    job.dst = cf_task_component(task, channel, batch->field).dst;
    job.writes_removed = batch->settings->shows_removed;
    job.zero = job.writes_removed ? cf_mid_gray(&job.dst) : 0.0F;
    job.unit = cf_code_unit(&job.dst);
  }
  return job;
}

static void write_channels(const Batch *batch) {
  CfChannelOutput jobs[CF_NOISE_CHANNELS];
  int count = 0;
  for (int c = batch->first; c < batch->end; c++)
    if (cf_denoiser_touches(batch->settings, role_of(batch->task, c)))
      jobs[count++] = output_of(batch, c);
  batch->operations->write_channels(batch->task->device, jobs, count);
}

static void recolour(const Batch *batch) {
  const CfChannelOutput output = output_of(batch, 0);
  CfRecolouring job = {.zero = output.zero, output.unit, batch->settings->shows_removed};
  for (int i = 0; i < 3; i++) {
    const CfPicture component = cf_task_component(batch->task, i, batch->field);
    job.removed[i] = batch->planes.channels[i].removed;
    job.src[i] = cf_stack_plane(&component.src, component.src.current);
    job.dst[i] = component.dst;
  }
  batch->operations->recolour(batch->task->device, &job);
}

static void denoise_field(CfDenoiser *denoiser, const CfTask *task,
                          const CfDenoiserSettings *settings, int field) {
  Batch batch = {task, settings, cf_denoise_operations(task->device), denoiser, .field = field};
  CfAnalysis *analysis = &batch.denoiser->analysis;
  cf_analyse_motion(analysis, task, field);
  cf_analyse_noise(analysis, task, field, &batch.settings->denoising);
  if (!cf_workspace_allocate(&batch.planes, task, field, &analysis->work))
    return;
  const bool has_chroma = cf_analysis_channels(task) > 1 &&
                          cf_denoiser_touches(batch.settings, role_of(task, 1)) &&
                          field < cf_task_fields(task, task->in.format->components[1].plane);
  const int channels = has_chroma ? CF_NOISE_CHANNELS : 1;
  for (batch.first = 0; batch.first < channels; batch.first = batch.end) {
    batch.end = batch.planes.batch > 1 ? channels : batch.first + 1;
    map_noise(&batch);
    merge_in_time(&batch);
    filter_in_space(&batch);
    write_channels(&batch);
  }
  if (task->in.format->model == CF_RGB && has_chroma)
    recolour(&batch);
}

void cf_denoiser_run(CfDenoiser *denoiser, const CfTask *task, const CfDenoiserSettings *settings) {
  for (int i = 0; i < task->in.n_planes; i++) {
    const CfPlaneFormat plane = task->in.format->planes[i];
    if (plane.channels == 4 || !cf_denoiser_touches(settings, plane.role))
      cf_task_keep_plane(task, i);
  }
  if (task->in.interlaced != denoiser->was_interlaced)
    memset(denoiser->history_is_for, 0, sizeof denoiser->history_is_for);
  for (int field = 0; field < cf_task_fields(task, 0); field++)
    denoise_field(denoiser, task, settings, field);
  denoiser->was_interlaced = task->in.interlaced;
  for (int c = 0; c < cf_analysis_channels(task); c++) {
    const bool was_merged = denoiser->analysis.motion.scenes &&
                            cf_denoising_strength(&settings->denoising, role_of(task, c)) > 0;
    denoiser->history_is_for[c] = was_merged ? task->number + 1 : 0;
  }
}

void cf_denoiser_release(CfDevice *device, CfDenoiser *denoiser) {
  cf_analysis_release(device, &denoiser->analysis);
  cf_buffer_release(device, &denoiser->history);
}
