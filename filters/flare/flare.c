/* Lens flare: the bright part of the picture, spread by a kernel and added back in linear light. */
#include "core/picture.h"
#include "filters/blur/operations.h"
#include "filters/flare/glow.h"

typedef struct {
  int kernel;
  const char *psf_location;
  double threshold, knee, intensity;
  int tint;
  double size;
  int blades;
  double angle;
  int ghosts;
  double ghost_intensity;
  int flare_only;
  double adapt;
  int night;
} Settings;

typedef struct {
  CfBuffer tables, tent, ghost_pyramid;
  CfConvolver flare, ghosts;
  CfGlow glow;
  CfBuffer scene;
  int64_t next_adapted; /* the frame that follows the last adapted one */
  double adapted_time;
} State;

enum {
  GHOST_IMAGE_SIZE = 512, /* ghosts are soft, so they are made at most this large */
  MAX_GHOST_LEVELS = 6,
};

/* The radius of a ghost, as a share of the frame's height. */
static const double GHOST_RADIUS = 0.045;

static const CfChoice kernels[] = {
    {"glow", "A lens's long-tailed glare"},
    {"star", "An aperture's diffraction spikes"},
    {"streak", "The blue line of an anamorphic lens"},
    {"tent", "A haze that falls off linearly across the whole frame"},
    {0},
};

static const CfChoice nights[] = {
    [CF_NIGHT_NEVER] = {"false", "It is day, even under a dark ceiling"},
    [CF_NIGHT_ALWAYS] = {"true", "It is night, even under a bright sky"},
    [CF_NIGHT_AUTO] = {"auto", "It is night if the top third of the picture is dark"},
    {0},
};

static const CfParam params[] = {
    {"kernel", CF_PARAM_CHOICE, offsetof(Settings, kernel), 0, 0, CF_KERNEL_GLOW,
     "How a point of light spreads", kernels, false},
    {"psf-location", CF_PARAM_TEXT, offsetof(Settings, psf_location), 0, 0, 0,
     "A PNG in linear light to use instead of 'kernel', one of its pixels to a pixel of the frame",
     NULL, false},
    {"threshold", CF_PARAM_DOUBLE, offsetof(Settings, threshold), 0, 1e6, 0.8,
     "Only light above this flares, in linear light where 1 is reference white", NULL, false},
    {"knee", CF_PARAM_DOUBLE, offsetof(Settings, knee), 0, 1, 0.2,
     "Half the width of the threshold's soft transition, as a share of the threshold", NULL, false},
    {"intensity", CF_PARAM_DOUBLE, offsetof(Settings, intensity), 0, 1e4, 0.5,
     "Factor on the flare: at 1 it holds as much light as what passed the threshold", NULL, false},
    {"tint", CF_PARAM_COLOR, offsetof(Settings, tint), 0, 0xffffff, 0xffffff,
     "Colour of the flare, as sRGB 0xRRGGBB", NULL, false},
    {"size", CF_PARAM_DOUBLE, offsetof(Settings, size), 0.001, 4, 0.15,
     "Size of glow, star and streak, as a share of the frame's height", NULL, false},
    {"blades", CF_PARAM_INT, offsetof(Settings, blades), 3, 16, 6,
     "Count of the aperture's blades, for star and the ghosts; an odd count gives twice as many "
     "spikes",
     NULL, false},
    {"angle", CF_PARAM_DOUBLE, offsetof(Settings, angle), -360, 360, 15,
     "Rotation of the aperture, for star and the ghosts, in degrees anticlockwise", NULL, false},
    {"ghosts", CF_PARAM_INT, offsetof(Settings, ghosts), 0, CF_MAX_GHOSTS, 0,
     "Count of each light's reflections, mirrored through the centre", NULL, false},
    {"ghost-intensity", CF_PARAM_DOUBLE, offsetof(Settings, ghost_intensity), 0, 10, 0.03,
     "Light in each ghost, as a share of the flare's", NULL, false},
    {"flare-only", CF_PARAM_BOOL, offsetof(Settings, flare_only), 0, 1, false,
     "Put out the flare on black, without the picture", NULL, false},
    {"adapt", CF_PARAM_DOUBLE, offsetof(Settings, adapt), 0, 1, 0,
     "How far the flare follows the scene, so that lamps flare at night and daylight is not fogged",
     NULL, false},
    {"night", CF_PARAM_CHOICE, offsetof(Settings, night), 0, 0, CF_NIGHT_AUTO,
     "Whether 'adapt' takes the scene for night, where lamps get more flare", nights, false},
    {0},
};

static bool changes_nothing(const void *data) {
  const Settings *settings = data;
  return !settings->flare_only && (settings->intensity == 0 || settings->tint == 0);
}

static double tint_light(int tint, int channel) {
  return cf_srgb_light((tint >> (16 - 8 * channel) & 0xff) / 255.0);
}

/* A pixel's width over its height. */
static float aspect_of(const CfVideo *video) {
  return video->pixel_width > 0 ? (float)video->pixel_width / (float)video->pixel_height : 1.0F;
}

/* Leaves out what the kernel does not depend on, so that changing that keeps its spectrum. */
static CfKernelShape shape_of(const CfTask *task, int kernel, double size, CfRadius reach) {
  const Settings *settings = task->settings;
  const bool has_blades = kernel == CF_KERNEL_STAR || kernel == CF_KERNEL_APERTURE;
  return (CfKernelShape){.kernel = kernel,
                         .blades = has_blades ? settings->blades : 0,
                         .angle = has_blades ? (float)(settings->angle * G_PI / 180) : 0.0F,
                         .size = (float)size,
                         .aspect = aspect_of(task->video),
                         .reach = reach};
}

static CfGhosts make_ghosts(const CfTask *task, const CfLight *bright) {
  const Settings *settings = task->settings;
  State *state = task->state;
  CfDevice *device = task->device;

  CfPlane levels[MAX_GHOST_LEVELS + 1] = {{.width = bright->width, .height = bright->height}};
  CfPlane *between[MAX_GHOST_LEVELS];
  int top = 0;
  do {
    levels[top + 1] = cf_plane_describe(cf_coarse_size(levels[top].width),
                                        cf_coarse_size(levels[top].height), 1, CF_F32);
    between[top] = &levels[top + 1];
    top++;
  } while (MAX(levels[top].width, levels[top].height) > GHOST_IMAGE_SIZE);
  const float scale = 1.0F / (float)(1 << top);

  const int width = levels[top].width;
  const int height = levels[top].height;
  const double radius = GHOST_RADIUS * bright->height * scale;
  const int reach = 2 * (int)ceil(radius) + 4; /* a triangle's corners, and the soft edge */
  const CfKernelShape shape =
      shape_of(task, CF_KERNEL_APERTURE, radius,
               (CfRadius){(int)MIN(ceilf((float)reach / aspect_of(task->video)), width - 1),
                          MIN(reach, height - 1)});
  if (!cf_convolver_prepare(device, &state->ghosts, width, height, &shape, NULL) ||
      !cf_buffer_hold_planes(device, &state->ghost_pyramid, between, top - 1, "the ghosts"))
    return (CfGhosts){0};

  for (int c = 0; c < 3; c++) {
    levels[0] = cf_light_channel(bright, c);
    levels[top] = cf_light_channel(&state->ghosts.picture, c);
    for (int i = 0; i < top; i++)
      cf_blur_operations(device)->halve(device, &levels[i], &levels[i + 1], 1);
  }
  cf_convolver_run(device, &state->ghosts);
  return (CfGhosts){.count = settings->ghosts,
                    .gain = (float)settings->ghost_intensity,
                    .image = state->ghosts.picture,
                    .scale = scale,
                    .origin = 2.0F - 2.0F * scale};
}

typedef enum { BY_SUMS, BY_FFT, BY_COARSE_FFT } Method;

static Method method_of(const CfTask *task) {
  const Settings *settings = task->settings;
  if (settings->psf_location)
    return BY_FFT;
  if (settings->kernel == CF_KERNEL_GLOW &&
      cf_glow_halvings(settings->size * task->video->height, aspect_of(task->video)) > 0)
    return BY_COARSE_FFT;
  return settings->kernel == CF_KERNEL_TENT ? BY_SUMS : BY_FFT;
}

/* Returns the buffer for the bright part, after freeing those of the methods not in use. */
static CfLight prepare_light(const CfTask *task, Method method) {
  const Settings *settings = task->settings;
  State *state = task->state;
  const int width = task->video->width;
  const int height = task->video->height;
  if (method != BY_SUMS)
    cf_buffer_release(task->device, &state->tent);
  if (method != BY_FFT)
    cf_convolver_release(task->device, &state->flare);
  if (method != BY_COARSE_FFT)
    cf_glow_release(task->device, &state->glow);

  if (method == BY_SUMS)
    return cf_light_reserve(task->device, &state->tent, width, height);
  if (method == BY_COARSE_FFT)
    return cf_glow_prepare(task->device, &state->glow, width, height, settings->size * height,
                           aspect_of(task->video));
  const CfKernelShape shape =
      shape_of(task, settings->kernel, settings->size * height, (CfRadius){width - 1, height - 1});
  cf_convolver_prepare(task->device, &state->flare, width, height, &shape, settings->psf_location);
  return state->flare.picture;
}

/* Turns the mix's bright part into its flare. `src` is for a tent that must first extract it. */
static void spread_light(const CfTask *task, Method method, const CfLightCodec *codec,
                         const CfFrame *src, CfFlareMix *mix) {
  State *state = task->state;
  CfDevice *device = task->device;
  if (method == BY_SUMS) {
    cf_device_chose(device, "tent by running sums");
    cf_flare_operations(device)->tent(device, codec, src, &mix->flare);
  } else if (method == BY_FFT) {
    cf_device_chose(device, "convolution by FFT");
    cf_convolver_run(device, &state->flare);
    mix->peak = state->flare.peak;
  } else {
    cf_device_chose(device, "convolution by FFT at depth %d", state->glow.shape.halvings);
    mix->flare = cf_glow_run(device, &state->glow);
    mix->peak = state->glow.top.peak;
  }
}

/* As measured at the median of two panoramas. A PSF may be anything. */
static float haze_of(const Settings *settings) {
  static const float hazes[] = {[CF_KERNEL_GLOW] = 0.25F,
                                [CF_KERNEL_STAR] = 0.17F,
                                [CF_KERNEL_STREAK] = 0.12F,
                                [CF_KERNEL_TENT] = 1.0F};
  return hazes[settings->psf_location ? CF_KERNEL_GLOW : settings->kernel];
}

/* Frames without times of their own are taken to come at 25 a second. */
static float seconds_since(const CfTask *task, double before) {
  const double seconds = fabs(task->in.time - before);
  return seconds > 0 ? (float)seconds : 1.0F / 25;
}

/* Leaves the scene's state, and the weight of each cell, where the codec finds them. */
static void adapt(const CfTask *task, CfLightCodec *codec) {
  State *state = task->state;
  CfDevice *device = task->device;
  const int across = cf_ceil_div(task->video->width, CF_SCENE_CELL);
  const int down = cf_ceil_div(task->video->height, CF_SCENE_CELL);
  CfAdaptation job = {
      *codec,
      .cells = cf_plane_describe(across, down, sizeof(CfSceneCell) / sizeof(float), CF_F32),
      .weights = cf_plane_describe(across, down, 1, CF_F32),
      .amount = (float)((const Settings *)task->settings)->adapt,
      .haze = haze_of(task->settings),
      .night = ((const Settings *)task->settings)->night,
      .seconds = seconds_since(task, state->adapted_time),
      .is_first = task->number == 0 || task->number != state->next_adapted};
  CfPlane scene = cf_plane_describe(sizeof(CfExposure), 1, 1, CF_U8);
  if (!cf_buffer_hold_planes(device, &state->scene, (CfPlane *[]){&scene, &job.cells, &job.weights},
                             3, "the flare"))
    return;
  if (job.is_first)
    device->backend->clear(device, &scene);
  for (int c = 0; c < 3; c++)
    job.components[c] = cf_frame_component(&task->in, c);
  codec->scene = job.scene = (CfExposure *)scene.data;
  codec->weights = job.weights;
  codec->plain_share = 1.0F - job.amount;
  cf_flare_operations(device)->adapt(device, &job);
  state->next_adapted = task->number + 1;
  state->adapted_time = task->in.time;
}

static CfLightCodec codec_for(const CfTask *task) {
  const Settings *settings = task->settings;
  const CfComponent alpha = task->in.format->alpha;
  CfLightCodec codec = cf_light_codec(task->device, task->video, &((State *)task->state)->tables);
  codec.threshold = (float)settings->threshold;
  codec.knee_width = (float)(settings->threshold * settings->knee);
  codec.plain_share = 1.0F;
  if (alpha.channel != CF_NO_ALPHA)
    codec.alpha = cf_plane_at_channel(task->in.planes[alpha.plane], alpha.channel);
  if (settings->adapt > 0)
    adapt(task, &codec);
  return codec;
}

static void run(const CfTask *task) {
  const Settings *settings = task->settings;
  CfDevice *device = task->device;
  const CfLightCodec codec = codec_for(task);
  const Method method = method_of(task);
  CfFlareMix mix = {.flare = prepare_light(task, method), .flare_only = settings->flare_only};
  for (int c = 0; c < 3; c++)
    mix.gain[c] = (float)(settings->intensity * tint_light(settings->tint, c));
  if (device->error)
    return;

  const bool tent_extracts = method == BY_SUMS && settings->ghosts == 0;
  if (!tent_extracts)
    cf_flare_operations(device)->extract_light(device, &codec, &task->in, &mix.flare);
  const CfGhosts ghosts = settings->ghosts > 0 ? make_ghosts(task, &mix.flare) : (CfGhosts){0};
  spread_light(task, method, &codec, tent_extracts ? &task->in : NULL, &mix);
  if (ghosts.count > 0)
    cf_flare_operations(device)->add_ghosts(device, &ghosts, &mix.flare);
  cf_flare_operations(device)->add_light(device, &codec, &mix, &task->in, &task->out);
  if (task->in.format->alpha.plane > 0)
    cf_task_keep_plane(task, task->in.format->alpha.plane);
}

static void release(CfDevice *device, void *data) {
  State *state = data;
  cf_convolver_release(device, &state->flare);
  cf_convolver_release(device, &state->ghosts);
  cf_glow_release(device, &state->glow);
  cf_buffer_release(device, &state->tables);
  cf_buffer_release(device, &state->tent);
  cf_buffer_release(device, &state->ghost_pyramid);
  cf_buffer_release(device, &state->scene);
}

static void forget_files(void *state) {
  ((State *)state)->flare.is_ready = false;
}

const CfFilterClass cf_flare = {
    .name = "flare",
    .title = "lens flare",
    .summary = "A lens flare from every bright pixel, in linear light, for SDR and HDR",
    .params = params,
    .settings_size = sizeof(Settings),
    .state_size = sizeof(State),
    .run = run,
    .release = release,
    .forget_files = forget_files,
    .changes_nothing = changes_nothing,
    .takes_floats = true,
};
