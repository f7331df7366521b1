/* The model of noise against its definition, and against noise whose level and shape are known. */
#include "filters/denoise/operations.h"
#include "tests/support/device.h"
#include "tests/support/picture.h"

enum { W = 384, H = 256, ACROSS = W / 4, DOWN = H / 4 };

typedef struct {
  TestDevice *device;
  float samples[H][W];
  CfPatches patches;
  CfNoiseModel *model; /* on the device */
} Case;

static void case_free(Case *c) {
  test_device_free(c->device);
  g_free(c);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)

static double brightness_at(int x) {
  return 40 + 160.0 * x / W;
}

/* Shot noise, over a floor of read noise. */
static double variance_at(double brightness) {
  return 9 + brightness / 2;
}

/* A noisy ramp, with a clean panel of stripes and dots over its lowest quarter. White noise goes
 * through the taps (blur, 1, blur) each way. */
static void draw(Case *c, double blur, GRand *random) {
  g_autofree double *white = g_new(double, (W + 2) * (H + 2));
  for (int i = 0; i < (W + 2) * (H + 2); i++)
    white[i] = random_gaussian(random);
  for (int i = 0; i < W * H; i++) {
    const int x = i % W, y = i / W;
    double noise = 0;
    for (int n = 0; n < 9; n++)
      noise += pow(blur, (n % 3 != 1) + (n / 3 != 1)) * white[(y + n / 3) * (W + 2) + x + n % 3];
    noise *= sqrt(variance_at(brightness_at(x))) / (1 + 2 * blur * blur);
    const bool is_ink = x % 11 == 3 || (x % 7 == 0 && y % 13 == 0);
    c->samples[y][x] = (float)(y < H * 3 / 4 ? brightness_at(x) + noise : is_ink ? 200 : 60);
  }
}

static Case *measured(double blur, int seed) {
  g_autoptr(GRand) random = seeded_random(seed);
  Case *c = g_new0(Case, 1);
  draw(c, blur, random);
  c->device = test_device_new();
  c->model = test_device_bytes(c->device, NULL, sizeof(CfNoiseModel));
  const CfPlane picture = test_device_plane(c->device, c->samples, W, H, CF_F32);
  const CfStack stack = cf_stack_of_one(&picture);
  CfPlane patches = test_device_plane(c->device, NULL, 2 * ACROSS, DOWN, CF_F32);
  patches.width = ACROSS, patches.channels = 2;
  c->patches = (CfPatches){patches, patches, .unit = 1};
  const CfNoiseProbe probe = {
      .count = 1,
      .channels = {cf_signal_of(&stack, 1.0F)},
      .patches = {c->patches},
      .given = -1,
      .restarts = true,
      .cells = test_device_bytes(c->device, NULL, CF_NOISE_CELLS * sizeof(CfNoiseCell)),
      .model = c->model,
      .readings = test_device_bytes(c->device, NULL, 2 * sizeof(float)),
  };
  const CfDenoiseOperations *operations = cf_denoise_operations(c->device->handle);
  operations->measure_patches(c->device->handle, &(CfPatchMeasurement){probe.channels[0], patches},
                              1);
  operations->model_noise(c->device->handle, &probe);
  return c;
}

static const CfNoiseCurves *fetch_curves(const Case *c) {
  const CfNoiseModel *model = test_device_fetch_bytes(c->device, c->model, sizeof *model);
  return &model->curves[0];
}

static double level_at(const CfNoiseCurves *curves, double brightness) {
  const double place = 8 * (brightness - curves->darkest) / (curves->brightest - curves->darkest);
  double level = 0;
  for (int band = 0; band < 8; band++)
    level += curves->levels[band] * fmax(1 - fabs(CLAMP(place - 0.5, 0, 7) - band), 0);
  return level;
}

/* What blurred noise of variance 1 gives frequency k of a line of eight samples. */
static double dct_variance(int k, double blur) {
  double sum = 0;
  for (int source = -1; source <= 8; source++) {
    double share = 0;
    for (int i = MAX(source - 1, 0); i <= MIN(source + 1, 7); i++)
      share += cos((i + 0.5) * k * G_PI / 8) / 2 * (i == source ? 1 : blur);
    sum += share * share;
  }
  return sum / (1 + 2 * blur * blur);
}

static void the_fit_finds_the_level_and_the_shape_beside_a_panel(void) {
  for (int is_grainy = 0; is_grainy < 2; is_grainy++) {
    const double blur = is_grainy ? 0.2 : 0;
    g_autoptr(Case) c = measured(blur, 1 + is_grainy);
    const CfNoiseCurves *curves = fetch_curves(c);
    for (int brightness = 50; brightness < 200; brightness += 20) {
      const double ratio = sqrt(level_at(curves, brightness) / variance_at(brightness));
      expect(fabs(ratio - 1) < 0.15, "at %d, the deviation is off by %g", brightness, ratio);
    }
    const double in_ring_3 = pow(dct_variance(3, blur), 2); /* of coefficient (3, 3) */
    expect(fabs(curves->shape[3] / in_ring_3 - 1) < 0.1, "ring 3 has %g", curves->shape[3]);
    expect(curves->compression == 0, "%g of compression", curves->compression);
  }
}

static double patch_energy(const Case *c, int column, int row) {
  double sum = 0;
  for (int i = 0; i < 9; i++) {
    const int x = 4 * CLAMP(column, 0, ACROSS - 1) + i % 3, y = 4 * CLAMP(row, 0, DOWN - 1) + i / 3;
    sum += pow((double)c->samples[y][x] - c->samples[y][x + 1] - c->samples[y + 1][x] +
                   c->samples[y + 1][x + 1],
               2);
  }
  return sum / 36;
}

static void a_block_has_the_level_unless_a_patch_nearby_is_far_quieter(void) {
  g_autoptr(Case) c = measured(0, 3);
  const CfNoiseCurves *curves = fetch_curves(c);
  const CfPlane map = test_device_plane(c->device, NULL, ACROSS - 1, DOWN - 1, CF_F32);
  cf_denoise_operations(c->device->handle)
      ->map_noise(
          c->device->handle,
          &(CfNoiseMapping){c->model, 0, 1, {c->patches}, .strength = 2, .step = 4, .map = map}, 1);
  const float *actual = test_device_fetch(c->device, &map);
  for (int i = 0; i < map.width * map.height; i++) {
    const int column = i % map.width, row = i / map.width;
    double mean = 0, least = INFINITY;
    for (int n = 0; n < 64; n++)
      mean += c->samples[4 * row + n / 8][4 * column + n % 8] / 64.0;
    for (int n = 0; n < 16; n++)
      least = fmin(least, patch_energy(c, column - 1 + n % 4, row - 1 + n / 4));
    const double expected =
        4 * fmin(level_at(curves, mean), 16 * (least + 0.04) / curves->shape[6]);
    expect(fabs(actual[i] / expected - 1) < 1e-3, "block (%d, %d) has %g, not %g", column, row,
           actual[i], expected);
  }
}

static const Test tests[] = {
    TEST(the_fit_finds_the_level_and_the_shape_beside_a_panel, ON_BOTH),
    TEST(a_block_has_the_level_unless_a_patch_nearby_is_far_quieter, ON_BOTH),
    {0},
};
SUITE("denoise-noise", tests)
