/* Box and Gaussian blur. A wide Gaussian is a narrow one at the top of a pyramid. */
#include "core/backend.h"
#include "core/border.h"
#include "filters/blur/operations.h"

typedef struct {
  int radius;
  double sigma;
  int border;
} Settings;

typedef struct {
  CfBuffer pyramid, joined;
} State;

enum { MAX_LEVELS = 8 }; /* that many halvings bring the largest sigma within the usual taps */

/* The tails beyond hold erfc(3.5 / sqrt 2) = 0.05% of the weight. */
static const double TAPS_PER_SIGMA = 3.5;

/* How far the window reaches that `border` goes by: 99.7% of the weight. */
static const double BORDER_PER_SIGMA = 3;

static const CfParam params[] = {
    {"radius", CF_PARAM_INT, offsetof(Settings, radius), 0, 1024, 1,
     "Radius of the box in luma pixels: the mean of (2 * radius + 1)^2 pixels", NULL, false},
    {"sigma", CF_PARAM_DOUBLE, offsetof(Settings, sigma), -1, 1024, -1,
     "Standard deviation in luma pixels of a Gaussian, which replaces the box (-1 = unset)", NULL,
     false},
    CF_BORDER_PARAM(Settings),
    {0},
};

static const CfBatch ALONE = {.count = 1};

static bool changes_nothing(const void *data) {
  const Settings *settings = data;
  return settings->sigma < 0 ? settings->radius == 0 : settings->sigma == 0;
}

static int gaussian_radius(double sigma) {
  return (int)ceil(TAPS_PER_SIGMA * sigma);
}

static void sample_gaussian(double sigma, int radius, float *weights) {
  double exact[CF_MAX_TAPS + 1] = {1};
  double sum = 1;
  for (int i = 1; i <= radius; i++) {
    exact[i] = exp(-0.5 * (i / sigma) * (i / sigma));
    sum += 2 * exact[i];
  }
  for (int i = 0; i <= radius; i++)
    weights[i] = (float)(exact[i] / sum);
}

static CfTaps gaussian_taps(double sigma_x, double sigma_y) {
  CfTaps taps = {.radius = {gaussian_radius(sigma_x), gaussian_radius(sigma_y)}};
  sample_gaussian(sigma_x, taps.radius.x, taps.x);
  sample_gaussian(sigma_y, taps.radius.y, taps.y);
  return taps;
}

/* Halving and enlarging each add a variance of one fine pixel. */
static double sigma_after_halving(double sigma) {
  return sqrt(sigma * sigma - 2) / 2;
}

/* The pyramid takes over beyond this radius. */
static int most_taps(const CfDevice *device, const CfPlane *plane, bool is_round) {
  const bool are_cheap = device->has_tensor_cores && cf_is_plain_bytes(plane);
  return is_round && !are_cheap ? CF_USUAL_TAPS : CF_MAX_TAPS;
}

static void gaussian(const CfTask *task, const CfPlane *src, const CfPlane *dst, double sigma_x,
                     double sigma_y, CfOrder order) {
  CfDevice *device = task->device;
  const CfBlurOperations *operations = cf_blur_operations(device);

  CfPlane levels[MAX_LEVELS + 2] = {*src};
  int steps[MAX_LEVELS + 1] = {0}; /* from each level to the next */
  int top = 0;
  int depth = 0;
  for (; gaussian_radius(sigma_y) > most_taps(device, &levels[top], sigma_x == sigma_y); depth++) {
    sigma_x = sigma_after_halving(sigma_x);
    sigma_y = sigma_after_halving(sigma_y);
    const CfPlane fine = levels[top];
    top = depth / CF_MOST_STEPS + 1;
    steps[top - 1]++;
    levels[top] = cf_plane_describe(cf_coarse_size(fine.width), cf_coarse_size(fine.height),
                                    src->channels, CF_F32);
  }
  const CfTaps taps = gaussian_taps(sigma_x, sigma_y);
  if (top == 0) {
    operations->convolve(device, src, dst, &taps, ALONE, order);
    return;
  }

  levels[top + 1] = levels[top];
  CfPlane *coarse[MAX_LEVELS + 1];
  for (int i = 0; i <= top; i++)
    coarse[i] = &levels[i + 1];
  State *state = task->state;
  if (!cf_buffer_hold_planes(device, &state->pyramid, coarse, top + 1, "the Gaussian's pyramid"))
    return;

  cf_device_chose(device, "Gaussian pyramid of depth %d", depth);
  for (int i = 0; i < top; i++)
    operations->halve(device, &levels[i], &levels[i + 1], steps[i]);
  operations->convolve(device, &levels[top], &levels[top + 1], &taps, ALONE, CF_AFTER_PREVIOUS);
  levels[top] = levels[top + 1];
  for (int i = top; i > 0; i--)
    operations->enlarge(device, &levels[i], &levels[i - 1], i > 1 ? &levels[i - 1] : dst,
                        steps[i - 1]);
}

/* Small boxes are quicker as plain taps. For 8 bits those are exact too: a float's error is far
 * less than the distance from any mean of an odd count to the nearest half. */
static int widest_box_by_taps(const CfDevice *device, const CfPlane *plane) {
  enum { WIDEST_ON_CPU = 2 }; /* of bytes, as measured */
  if (plane->type == CF_F32)
    return CF_WIDEST_FLOAT_BOX;
  if (!cf_is_plain_bytes(plane))
    return 0;
  return device->backend->on_host ? WIDEST_ON_CPU : CF_WIDEST_BYTE_BOX;
}

static CfTaps box_taps(CfRadius radius) {
  CfTaps taps = {.radius = radius, .is_box = true};
  for (int i = 0; i <= radius.y; i++) {
    taps.x[i] = i <= radius.x ? 1.0F / (float)(2 * radius.x + 1) : 0.0F;
    taps.y[i] = 1.0F / (float)(2 * radius.y + 1);
  }
  return taps;
}

void cf_blur_box(CfDevice *device, const CfPlane *src, const CfPlane *dst, CfRadius radius,
                 CfOrder order) {
  if (radius.y > widest_box_by_taps(device, src)) {
    cf_blur_operations(device)->box(device, src, dst, radius, order);
    return;
  }
  const CfTaps taps = box_taps(radius);
  cf_blur_operations(device)->convolve(device, src, dst, &taps, ALONE, order);
}

static bool reads_packed(const CfDevice *device, const void *data, const CfFormat *format) {
  const Settings *settings = data;
  return format->storage == CF_PACKED_BYTES && device->has_tensor_cores && settings->sigma < 0 &&
         settings->radius <= CF_WIDEST_BYTE_BOX && settings->border == CF_BORDER_REPLICATE;
}

static void packed_box(const CfTask *task, const CfPicture *picture, CfOrder order) {
  const int radius = ((const Settings *)task->settings)->radius;
  const CfPackedTaps taps = {box_taps((CfRadius){radius, radius}),
                             box_taps((CfRadius){(radius + 1) / 2, radius}), task->in.width,
                             task->in.format->components[0].channel};
  cf_blur_operations(task->device)
      ->packed_box(task->device, &picture->src.plane, &picture->dst, &taps, order);
}

static double sigma_along(const Settings *settings, int shift) {
  return settings->sigma / (1 << shift);
}

static void blur(const CfTask *task, const CfPicture *picture, const CfPlane *src,
                 const CfPlane *dst, CfOrder order) {
  const Settings *settings = task->settings;
  if (settings->sigma < 0)
    cf_blur_box(task->device, src, dst, cf_picture_radius(picture, settings->radius), order);
  else
    gaussian(task, src, dst, sigma_along(settings, picture->shift.x),
             sigma_along(settings, picture->shift.y), order);
}

static void blur_with_alpha_plane(const CfTask *task, const CfPicture *picture, int alpha_plane) {
  CfDevice *device = task->device;
  CfAlphaJob job = {picture->src.plane,
                    cf_task_picture(task, alpha_plane, picture->field).src.plane, picture->shift,
                    cf_plane_describe(picture->dst.width, picture->dst.height, CF_JOINED_CHANNELS,
                                      picture->dst.type)};
  job.joined.alpha = CF_JOINED_CHANNELS - 1;
  CfPlane blurred = job.joined;
  CfPlane *planes[] = {&job.joined, &blurred};
  if (!cf_buffer_hold_planes(device, &((State *)task->state)->joined, planes, 2,
                             "weighting by alpha"))
    return;
  cf_blur_operations(device)->join_alpha(device, &job);
  blur(task, picture, &job.joined, &blurred, CF_AFTER_PREVIOUS);
  cf_blur_operations(device)->part_alpha(device, &blurred, &picture->dst);
}

static CfRadius window_of(const Settings *settings, const CfPicture *picture) {
  if (settings->sigma < 0)
    return cf_picture_radius(picture, settings->radius);
  return (CfRadius){(int)ceil(BORDER_PER_SIGMA * sigma_along(settings, picture->shift.x)),
                    (int)ceil(BORDER_PER_SIGMA * sigma_along(settings, picture->shift.y))};
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  const int alpha_plane = task->in.format->alpha.plane;
  CfPicture pictures[CF_MAX_PICTURES];
  const int count = cf_task_pictures(task, pictures);
  for (const CfPicture *picture = pictures; picture < pictures + count; picture++) {
    const CfOrder order = cf_order_at(picture - pictures);
    if (changes_nothing(settings))
      task->device->backend->copy_aligned(task->device, &picture->src.plane, &picture->dst, order);
    else if (task->in.format->planar_name)
      packed_box(task, picture, order);
    else if (alpha_plane > 0 && picture->index != alpha_plane)
      blur_with_alpha_plane(task, picture, alpha_plane);
    else
      blur(task, picture, &picture->src.plane, &picture->dst, order);
    cf_border_apply(task, picture, settings->border, window_of(settings, picture));
  }
}

/* Wider blurs take several launches, with memory between them. */
static bool run_batch(CfDevice *device, const void *data, const CfPlane *src, const CfPlane *dst,
                      CfBatch batch) {
  const Settings *settings = data;
  const bool is_box = settings->sigma < 0;
  const bool is_wide = is_box ? settings->radius > widest_box_by_taps(device, src)
                              : gaussian_radius(settings->sigma) > most_taps(device, src, true);
  if (is_wide || changes_nothing(settings) || settings->border != CF_BORDER_REPLICATE)
    return false;
  const CfTaps taps = is_box ? box_taps((CfRadius){settings->radius, settings->radius})
                             : gaussian_taps(settings->sigma, settings->sigma);
  cf_device_chose(device, "a batch");
  cf_blur_operations(device)->convolve(device, src, dst, &taps, batch, CF_AFTER_PREVIOUS);
  return true;
}

static void release(CfDevice *device, void *data) {
  State *state = data;
  cf_buffer_release(device, &state->pyramid);
  cf_buffer_release(device, &state->joined);
}

const CfFilterClass cf_blur = {
    .name = "blur",
    .title = "blur",
    .summary = "Box and Gaussian blur, at a cost that hardly grows with their size",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .run_batch = run_batch,
    .release = release,
    .changes_nothing = changes_nothing,
    .reads_packed = reads_packed,
    .takes_floats = true,
};
