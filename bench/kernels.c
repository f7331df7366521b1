/* Timing a filter on frames that are already on its device, and checking what it made. */
#include "bench/bench.h"
#include "core/backend.h"
#include "core/door.h"

#include <stdlib.h>

enum {
  ROTATED_BYTES = 128 << 20, /* well above any card's L2 cache */
  MAX_FRAMES_ROTATED = 1024,
  BATCHES = 7,
  FEW_BATCHES = 3,
  BATCH_US = 4000,
  SHORT_BATCH_US = 1000,
  SLOW_STEP_US = 300000,
};

static void finish(CfDevice *device) {
  GError *error = NULL;
  if (!cf_device_finish(device, &error))
    die("%s", error->message);
}

static CfMemory memory_of(const CfDevice *device) {
  return device->backend->on_host ? CF_MEMORY_HOST : CF_MEMORY_DEVICE_PADDED;
}

CfFrame stage_input(const Stage *stage, int index) {
  CfFrame frame = frame_at(&stage->work->in, stage->inputs.data, index % stage->count,
                           memory_of(stage->device));
  frame.detections = stage->work->detections;
  return frame;
}

CfFrame stage_output(const Stage *stage, int index) {
  return frame_at(&stage->work->out, stage->outputs.data, index % stage->count,
                  memory_of(stage->device));
}

static void copy_frame(CfDevice *device, CfFrame from, CfFrame to) {
  for (int i = 0; i < from.n_planes; i++)
    device->backend->copy(device, &from.planes[i], &to.planes[i]);
}

static Stage stage_new(const Work *work, CfDevice *device, uint8_t *inputs, int count) {
  GError *error = NULL;
  Stage stage = {work, device, cf_filter_new(work->klass, device, &work->in, work->span, &error),
                 .count = count};
  if (error)
    die("%s", error->message);
  cf_buffer_reserve(device, &stage.inputs, count * frame_bytes(&work->in), "the inputs");
  cf_buffer_reserve(device, &stage.outputs, count * frame_bytes(&work->out), "the outputs");
  finish(device);
  for (int i = 0; i < count; i++)
    copy_frame(device, frame_at(&work->in, inputs, i, CF_MEMORY_HOST), stage_input(&stage, i));
  return stage;
}

void stage_clear(Stage *stage) {
  cf_filter_free(stage->filter);
  cf_buffer_release(stage->device, &stage->inputs);
  cf_buffer_release(stage->device, &stage->outputs);
}

static void filter_frame(Stage *stage, int index, void *unused G_GNUC_UNUSED) {
  const CfFrame in = stage_input(stage, index);
  const CfFrame out = stage->work->klass->works_in_place ? in : stage_output(stage, index);
  cf_filter_push(stage->filter, &in);
  cf_filter_pull(stage->filter, stage->work->settings, &out);
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, int count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

static double time_batch(Stage *stage, StepFunc step, void *data, int first, int count) {
#ifdef CF_HAVE_CUDA
  if (!stage->device->backend->on_host)
    return gpu_time_batch(stage, step, data, first, count);
#endif
  const gint64 start = g_get_monotonic_time();
  for (int i = 0; i < count; i++)
    step(stage, first + i, data);
  return (double)(g_get_monotonic_time() - start);
}

static double time_batches(Stage *stage, StepFunc step, void *data, int batches, double batch_us) {
  time_batch(stage, step, data, 0, 1);
  const double one = time_batch(stage, step, data, 1, 1);
  batches = one > SLOW_STEP_US ? FEW_BATCHES : batches;
  const int length = (int)(batch_us / (one + 1)) + 1;
  double times[BATCHES];
  for (int i = 0; i < batches; i++)
    times[i] = time_batch(stage, step, data, 2 + i * length, length) / length;
  finish(stage->device);
  return median_of(times, batches);
}

double time_steps(Stage *stage, StepFunc step, void *data) {
  return time_batches(stage, step, data, BATCHES, BATCH_US);
}

/* Starts afresh and fills the window, whose last frame goes to output 0. */
static void filter_first_window(Stage *stage) {
  const CfFrame out = stage_output(stage, 0);
  cf_filter_forget(stage->filter);
  for (int i = 0; i < stage->work->span.frames; i++) {
    const CfFrame in = stage_input(stage, i);
    cf_filter_push(stage->filter, &in);
    cf_filter_pull(stage->filter, stage->work->settings, &out);
  }
  finish(stage->device);
}

/* A filter that measures noise takes decisions that rounding can tip, so only its mean counts. */
static bool is_blind(const Work *work) {
  return work_is(work, "denoise") || (work_is(work, "nlm") && work_setting(work, "sigma-r") < 0);
}

static float tolerance_of(const Work *work, const CfPlane *plane) {
  if (is_blind(work))
    return (float)cf_max_code(plane) / 255;
  const bool is_blur = work_is(work, "blur");
  const bool is_exact =
      is_blur ? work_setting(work, "sigma") < 0
              : !work_is(work, "nlm") && !work_is(work, "flare") && !work_is(work, "redact");
  if (plane->type == CF_F32)
    return 0.0005F;
  return is_exact ? 0 : MAX(1, 0.0005F * (float)cf_max_code(plane));
}

static void compare_planes(const Work *work, const CfPlane *actual, const CfPlane *expected) {
  double worst = 0;
  double squares = 0;
  for (int y = 0; y < actual->height; y++) {
    for (int i = 0; i < cf_row_samples(actual); i++) {
      const double error =
          cf_read(actual, cf_row(actual, y), i) - cf_read(expected, cf_row(expected, y), i);
      worst = MAX(worst, fabs(error));
      squares += error * error;
    }
  }
  const double error =
      is_blind(work) ? sqrt(squares / actual->height / cf_row_samples(actual)) : worst;
  if (error > tolerance_of(work, actual))
    die("%s differs from the CPU's result by %g", work->klass->name, error);
}

static void check_against_cpu(Stage *stage, uint8_t *inputs) {
  const Work *work = stage->work;
  CfDevice *cpu = cf_open_cpu();
  Stage twin = stage_new(work, cpu, inputs, MIN(stage->count, work->span.frames));
  filter_first_window(&twin);
  g_autofree uint8_t *data = g_malloc(frame_bytes(&work->out));
  const CfFrame actual = frame_at(&work->out, data, 0, CF_MEMORY_HOST);
  const CfFrame expected = stage_output(&twin, 0);
  copy_frame(stage->device, stage_output(stage, 0), actual);
  finish(stage->device);

  CfDoor doors[2] = {0};
  const CfFrame samples[] = {cf_door_unpack(&doors[0], cpu, &actual),
                             cf_door_unpack(&doors[1], cpu, &expected)};
  finish(cpu);
  for (int p = 0; p < samples[0].n_planes; p++)
    compare_planes(work, &samples[0].planes[p], &samples[1].planes[p]);
  cf_door_release(&doors[0], cpu);
  cf_door_release(&doors[1], cpu);
  stage_clear(&twin);
  cf_device_free(cpu);
}

static int frames_to_rotate(const Work *work) {
  const size_t bytes = frame_bytes(&work->in);
  const size_t most_outputs = ((size_t)8 << 30) / frame_bytes(&work->out);
  return (int)MAX(MIN(MIN(ROTATED_BYTES / bytes + 1, MAX_FRAMES_ROTATED), most_outputs), 1);
}

Stage stage_for(const Work *work, CfDevice *device, Content content) {
  g_autofree uint8_t *inputs = inputs_new(work, content, frames_to_rotate(work));
  const Stage stage = stage_new(work, device, inputs, frames_to_rotate(work));
  finish(device);
  return stage;
}

double time_roughly(Stage *stage, const Work *work) {
  GError *error = NULL;
  if (work->span.frames != stage->work->span.frames) {
    cf_filter_free(stage->filter);
    stage->filter = cf_filter_new(work->klass, stage->device, &work->in, work->span, &error);
  }
  if (error)
    die("%s", error->message);
  stage->work = work;
  cf_buffer_reserve(stage->device, &stage->outputs, stage->count * frame_bytes(&work->out),
                    "the outputs");
  filter_first_window(stage);
  return time_batches(stage, filter_frame, NULL, FEW_BATCHES, SHORT_BATCH_US);
}

double time_work(const Work *work, CfDevice *device, Yardstick yardstick G_GNUC_UNUSED,
                 double *yardstick_us G_GNUC_UNUSED) {
  const int count = frames_to_rotate(work);
  double slowest = 0;
  for (Content content = NOISE; content <= PICTURE; content++) {
    g_autofree uint8_t *inputs = inputs_new(work, content, count);
    Stage stage = stage_new(work, device, inputs, count);
    filter_first_window(&stage);
    if (!device->backend->on_host)
      check_against_cpu(&stage, inputs);
    const double us = time_steps(&stage, filter_frame, NULL);
    slowest = MAX(slowest, us);
#ifdef CF_HAVE_CUDA
    if (content == PICTURE && yardstick != NO_YARDSTICK)
      *yardstick_us = time_yardstick(&stage, yardstick);
#endif
    stage_clear(&stage);
  }
  return slowest;
}
