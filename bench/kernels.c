/* Timing a filter on frames that are already on its device, and checking what it made. */
#include "bench/bench.h"
#include "core/backend.h"
#include "core/staging.h"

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

CfFrame fixture_input(const Fixture *fixture, int index) {
  CfFrame frame = frame_at(&fixture->work->in, fixture->inputs.data, index % fixture->count,
                           memory_of(fixture->device));
  frame.detections = fixture->work->detections;
  return frame;
}

CfFrame fixture_output(const Fixture *fixture, int index) {
  return frame_at(&fixture->work->out, fixture->outputs.data, index % fixture->count,
                  memory_of(fixture->device));
}

static void copy_frame(CfDevice *device, CfFrame from, CfFrame to) {
  for (int i = 0; i < from.n_planes; i++)
    device->backend->copy(device, &from.planes[i], &to.planes[i]);
}

static Fixture fixture_new(const Work *work, CfDevice *device, uint8_t *inputs, int count) {
  GError *error = NULL;
  Fixture fixture = {work, device,
                     cf_filter_new(work->klass, device, &work->in, work->span, &error),
                     .count = count};
  if (error)
    die("%s", error->message);
  cf_buffer_reserve(device, &fixture.inputs, count * frame_bytes(&work->in), "the inputs");
  cf_buffer_reserve(device, &fixture.outputs, count * frame_bytes(&work->out), "the outputs");
  finish(device);
  for (int i = 0; i < count; i++)
    copy_frame(device, frame_at(&work->in, inputs, i, CF_MEMORY_HOST), fixture_input(&fixture, i));
  return fixture;
}

void fixture_clear(Fixture *fixture) {
  cf_filter_free(fixture->filter);
  cf_buffer_release(fixture->device, &fixture->inputs);
  cf_buffer_release(fixture->device, &fixture->outputs);
}

static void filter_frame(Fixture *fixture, int index, void *unused G_GNUC_UNUSED) {
  const CfFrame in = fixture_input(fixture, index);
  const CfFrame out = fixture->work->klass->works_in_place ? in : fixture_output(fixture, index);
  cf_filter_push(fixture->filter, &in);
  cf_filter_pull(fixture->filter, fixture->work->settings, &out);
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, int count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

static double time_batch(Fixture *fixture, StepFunc step, void *data, int first, int count) {
#ifdef CF_HAVE_CUDA
  if (!fixture->device->backend->on_host)
    return gpu_time_batch(fixture, step, data, first, count);
#endif
  const gint64 start = g_get_monotonic_time();
  for (int i = 0; i < count; i++)
    step(fixture, first + i, data);
  return (double)(g_get_monotonic_time() - start);
}

static double time_batches(Fixture *fixture, StepFunc step, void *data, int batches,
                           double batch_us) {
  time_batch(fixture, step, data, 0, 1);
  const double one = time_batch(fixture, step, data, 1, 1);
  batches = one > SLOW_STEP_US ? FEW_BATCHES : batches;
  const int length = (int)(batch_us / (one + 1)) + 1;
  double times[BATCHES];
  for (int i = 0; i < batches; i++)
    times[i] = time_batch(fixture, step, data, 2 + i * length, length) / length;
  finish(fixture->device);
  return median_of(times, batches);
}

double time_steps(Fixture *fixture, StepFunc step, void *data) {
  return time_batches(fixture, step, data, BATCHES, BATCH_US);
}

/* Starts afresh and fills the window, whose last frame goes to output 0. */
static void filter_first_window(Fixture *fixture) {
  const CfFrame out = fixture_output(fixture, 0);
  cf_filter_forget(fixture->filter);
  for (int i = 0; i < fixture->work->span.frames; i++) {
    const CfFrame in = fixture_input(fixture, i);
    cf_filter_push(fixture->filter, &in);
    cf_filter_pull(fixture->filter, fixture->work->settings, &out);
  }
  finish(fixture->device);
}

/* Measures of noise or of motion lead to decisions that rounding can tip, so only the mean counts.
 */
static bool is_blind(const Work *work) {
  return work_is(work, "denoise") || (work_is(work, "nlm") && work_setting(work, "sigma-r") < 0) ||
         (work_is(work, "median") && work_setting(work, "motion") > 0);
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

static void check_against_cpu(Fixture *fixture, uint8_t *inputs) {
  const Work *work = fixture->work;
  CfDevice *cpu = cf_open_cpu();
  Fixture on_cpu = fixture_new(work, cpu, inputs, MIN(fixture->count, work->span.frames));
  filter_first_window(&on_cpu);
  g_autofree uint8_t *data = g_malloc(frame_bytes(&work->out));
  const CfFrame actual = frame_at(&work->out, data, 0, CF_MEMORY_HOST);
  const CfFrame expected = fixture_output(&on_cpu, 0);
  copy_frame(fixture->device, fixture_output(fixture, 0), actual);
  finish(fixture->device);

  CfStaging staging[2] = {0};
  const CfFrame samples[] = {cf_staging_unpack(&staging[0], cpu, &actual),
                             cf_staging_unpack(&staging[1], cpu, &expected)};
  finish(cpu);
  for (int p = 0; p < samples[0].n_planes; p++)
    compare_planes(work, &samples[0].planes[p], &samples[1].planes[p]);
  cf_staging_release(&staging[0], cpu);
  cf_staging_release(&staging[1], cpu);
  fixture_clear(&on_cpu);
  cf_device_free(cpu);
}

static int frames_to_rotate(const Work *work) {
  const size_t bytes = frame_bytes(&work->in);
  const size_t most_outputs = ((size_t)8 << 30) / frame_bytes(&work->out);
  return (int)MAX(MIN(MIN(ROTATED_BYTES / bytes + 1, MAX_FRAMES_ROTATED), most_outputs), 1);
}

Fixture fixture_for(const Work *work, CfDevice *device, Content content) {
  g_autofree uint8_t *inputs = inputs_new(work, content, frames_to_rotate(work));
  const Fixture fixture = fixture_new(work, device, inputs, frames_to_rotate(work));
  finish(device);
  return fixture;
}

double time_roughly(Fixture *fixture, const Work *work) {
  GError *error = NULL;
  if (work->span.frames != fixture->work->span.frames) {
    cf_filter_free(fixture->filter);
    fixture->filter = cf_filter_new(work->klass, fixture->device, &work->in, work->span, &error);
  }
  if (error)
    die("%s", error->message);
  fixture->work = work;
  cf_buffer_reserve(fixture->device, &fixture->outputs, fixture->count * frame_bytes(&work->out),
                    "the outputs");
  filter_first_window(fixture);
  return time_batches(fixture, filter_frame, NULL, FEW_BATCHES, SHORT_BATCH_US);
}

double time_work(const Work *work, CfDevice *device, Yardstick yardstick G_GNUC_UNUSED,
                 double *yardstick_us G_GNUC_UNUSED) {
  const int count = frames_to_rotate(work);
  double slowest = 0;
  for (Content content = NOISE; content <= PICTURE; content++) {
    g_autofree uint8_t *inputs = inputs_new(work, content, count);
    Fixture fixture = fixture_new(work, device, inputs, count);
    filter_first_window(&fixture);
    if (!device->backend->on_host)
      check_against_cpu(&fixture, inputs);
    const double us = time_steps(&fixture, filter_frame, NULL);
    slowest = MAX(slowest, us);
#ifdef CF_HAVE_CUDA
    if (content == PICTURE && yardstick != NO_YARDSTICK)
      *yardstick_us = time_yardstick(&fixture, yardstick);
#endif
    fixture_clear(&fixture);
  }
  return slowest;
}
