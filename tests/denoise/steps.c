/* Each stage of cudadenoise against its definition, in doubles and with whole matrices. */
#include "filters/denoise/operations.h"
#include "tests/support/device.h"

enum { W = 76, H = 28, FRAMES = 3, ACROSS = W / 4 - 1, DOWN = H / 4 - 1, N = 8, AREA = N * N };

typedef struct {
  double sums[H][W], weights[H][W];
} Removal;

/* A window of frames, and noise that differs from block to block and with frequency. */
typedef struct {
  TestDevice *device;
  const CfDenoiseOperations *operations;
  float frames[FRAMES][H][W], variances[DOWN][ACROSS];
  CfNoiseSpectrum spectrum;
  CfSignal window;
  CfPlane current;
  CfBlockNoise noise;
  Removal removal;
} Case;

static void case_free(Case *c) {
  test_device_free(c->device);
  g_free(c);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)

/* The samples are whole numbers, so sums of their squares are exact. */
static Case *case_new(int seed) {
  g_autoptr(GRand) random = seeded_random(seed);
  Case *c = g_new0(Case, 1);
  c->device = test_device_new();
  c->operations = cf_denoise_operations(c->device->handle);
  for (int f = 0; f < FRAMES; f++)
    FOR_GRID (y, H, x, W)
      c->frames[f][y][x] = (float)rint(100 + 30 * sin((x + 2 * f) * 0.3) * cos((y - f) * 0.25) +
                                       g_rand_int_range(random, -8, 9));
  FOR_GRID (y, DOWN, x, ACROSS)
    c->variances[y][x] = (float)g_rand_int_range(random, 10, 40);
  FOR_GRID (v, N, u, N)
    c->spectrum.boosted[CF_FINE][v * N + u] = c->spectrum.shape[v * N + u] =
        1.7F - 0.1F * (float)(u + v);
  for (int k = 0; k < AREA; k++) {
    c->spectrum.inverse_shape[k] = 1 / c->spectrum.shape[k];
    c->spectrum.wavelets[CF_FINE][k] = 0.9F * c->spectrum.shape[k];
  }
  c->spectrum.ceiling = 40 * 1.7F;
  c->spectrum.coarse_share = 0.5F;

  CfPlane all = test_device_plane(c->device, c->frames, W, H * FRAMES, CF_F32);
  all.height = H;
  const CfStack stack = {all, (size_t)all.stride * H, FRAMES, 0, FRAMES, 1};
  c->window = cf_signal_of(&stack, 1.0F);
  c->current = cf_stack_plane(&stack, 1);
  c->noise =
      (CfBlockNoise){test_device_plane(c->device, c->variances, ACROSS, DOWN, CF_F32),
                     test_device_bytes(c->device, &c->spectrum, sizeof c->spectrum), CF_FINE, 1.0F};
  return c;
}

static int reflected(int position, int size) {
  return position < 0 ? -1 - position : position >= size ? 2 * size - 1 - position : position;
}

static double sample(const Case *c, int frame, int x, int y) {
  return c->frames[frame][reflected(y, H)][reflected(x, W)];
}

static double squared_difference(const Case *c, int frame, int x, int y, int dx, int dy, int side) {
  double sum = 0;
  FOR_GRID (j, side, i, side)
    sum += pow(sample(c, 1, x + i, y + j) - sample(c, frame, x + i + dx, y + j + dy), 2);
  return sum;
}

/* The orthonormal matrices. */
typedef double (*Matrix)(int row, int position);

static double cosine(int row, int position) {
  return cos((position + 0.5) * row * G_PI / N) * sqrt((row ? 2.0 : 1.0) / N);
}

static double haar(int row, int position) {
  if (row == 0)
    return sqrt(1.0 / N);
  const int length = N >> (g_bit_storage(row) - 1);
  const int inside = position - row * length % N;
  return inside < 0 || inside >= length ? 0 : (inside < length / 2 ? 1 : -1) / sqrt(length);
}

static double basis(Matrix matrix, int coefficient, int position) {
  return matrix(coefficient % N, position % N) * matrix(coefficient / N, position / N);
}

static void transform(Matrix matrix, const double block[AREA], double coefficients[AREA]) {
  for (int k = 0; k < AREA; k++) {
    coefficients[k] = 0;
    for (int i = 0; i < AREA; i++)
      coefficients[k] += basis(matrix, k, i) * block[i];
  }
}

static double kaiser(int position) {
  double windows[2] = {0};
  for (int k = 0; k < 12; k++) {
    windows[0] += pow(1 - pow(position / 3.5 - 1, 2), k) / pow(tgamma(k + 1), 2);
    windows[1] += 1 / pow(tgamma(k + 1), 2);
  }
  return windows[0] / windows[1];
}

static void remove_block(Removal *removal, Matrix matrix, int x, int y,
                         const double coefficients[AREA], double weight) {
  for (int i = 0; i < AREA; i++) {
    const double share = weight * kaiser(i % N) * kaiser(i / N);
    removal->weights[y + i / N][x + i % N] += share;
    for (int k = 0; k < AREA; k++)
      removal->sums[y + i / N][x + i % N] += share * basis(matrix, k, i) * coefficients[k];
  }
}

static double removed_at(const Removal *removal, int x, int y) {
  return removal->sums[y][x] / removal->weights[y][x];
}

static CfPlane blank(const Case *c, int width, int height, CfSampleType type) {
  return test_device_plane(c->device, NULL, width, height, type);
}

/* `typical` bounds the mean error, and `worst` every one. */
static void expect_picture(const Case *c, const CfPlane *result, double typical, double worst) {
  const float *actual = test_device_fetch(c->device, result);
  double sum = 0;
  FOR_GRID (y, H, x, W) {
    const double expected = c->frames[1][y][x] - removed_at(&c->removal, x, y);
    sum += fabs(actual[y * W + x] - expected);
    expect(fabs(actual[y * W + x] - expected) < worst, "(%d, %d) is %g, not %g", x, y,
           actual[y * W + x], expected);
  }
  expect(sum / (W * H) < typical, "the mean error is %g", sum / (W * H));
}

static void a_reduced_picture_holds_means_of_blocks(void) {
  g_autoptr(Case) c = case_new(1);
  CfReduction jobs[4];
  for (int shift = 0; shift < 4; shift++)
    jobs[shift] = (CfReduction){
        c->current, {shift, shift}, blank(c, (W >> shift) + 3, (H >> shift) + 3, CF_F32)};
  c->operations->reduce(c->device->handle, jobs, 4);
  for (int shift = 0; shift < 4; shift++) {
    const int side = 1 << shift;
    const CfPlane small = jobs[shift].dst;
    const float *actual = test_device_fetch(c->device, &small);
    FOR_GRID (y, small.height, x, small.width) {
      double sum = 0;
      FOR_GRID (j, side, i, side)
        sum += sample(c, 1, reflected(x, (W + side - 1) / side) * side + i,
                      reflected(y, (H + side - 1) / side) * side + j);
      expect(actual[y * small.width + x] == sum / side / side, "(%d, %d) differs", x, y);
    }
  }
}

enum { CELLS_ACROSS = (W + 7) / 8, CELLS_DOWN = (H + 7) / 8 };

/* What the merge is given beside the frames. */
typedef struct {
  CfVector vectors[FRAMES][CELLS_DOWN][CELLS_ACROSS];
  CfScenes scenes;
  uint16_t history[H][W];
  float ratios[DOWN][ACROSS];
} Past;

static double bfloat(uint16_t bits) {
  return ldexp((bits >> 15 ? -1 : 1) * (1 + (bits & 127) / 128.0), (bits >> 7 & 255) - 127);
}

static double catmull_rom(double distance) {
  const double d = fabs(distance);
  return d < 1   ? 1.5 * pow(d, 3) - 2.5 * d * d + 1
         : d < 2 ? -0.5 * pow(d, 3) + 2.5 * d * d - 4 * d + 2
                 : 0;
}

static double moved_sample(const Case *c, const Past *past, int frame, double x, double y) {
  double sum = 0;
  FOR_GRID (j, 4, i, 4) {
    const int u = (int)floor(x) - 1 + i, v = (int)floor(y) - 1 + j;
    const double removed = frame == 0 ? bfloat(past->history[reflected(v, H)][reflected(u, W)]) : 0;
    sum += catmull_rom(u - x) * catmull_rom(v - y) * (sample(c, frame, u, v) - removed);
  }
  return sum * past->scenes.of[frame].gain + past->scenes.of[frame].offset;
}

/* Of a block in the frames up to `last`. Returns the factor on its variance. */
static double merge_block(const Case *c, const Past *past, int column, int row, int last,
                          Removal *removal) {
  const int x = 4 * column, y = 4 * row;
  const double variance = c->variances[row][column];
  double pull[AREA] = {0}, weights[AREA] = {0}, noise[AREA] = {0}, own = 1;
  for (int frame = 0; frame <= last; frame += 2) {
    const CfVector move = past->vectors[frame][(row + 1) / 2][(column + 1) / 2];
    const int dx = (int)floor(move.x / 8.0 + 0.5), dy = (int)floor(move.y / 8.0 + 0.5);
    const double novelty =
        CLAMP(squared_difference(c, frame, x, y, dx, dy, N) / (32 * variance), 1 / 16.0, 1);
    const double ratio = frame > 0
                             ? 1
                             : fmax(0.125, past->ratios[CLAMP((y + dy + 2) / 4, 0, DOWN - 1)]
                                                       [CLAMP((x + dx + 2) / 4, 0, ACROSS - 1)]);
    own = frame == 0 ? novelty : own;
    double block[AREA], difference[AREA], energy = 0;
    for (int i = 0; i < AREA; i++) {
      block[i] = moved_sample(c, past, frame, x + i % N + move.x / 8.0,
                              y + floor((double)i / N) + move.y / 8.0) -
                 sample(c, 1, x + i % N, y + i / N);
      energy += block[i] * block[i] / AREA / variance;
    }
    transform(cosine, block, difference);
    const double others = frame > 0 ? 1 / novelty : ratio;
    const double error =
        others + fmin(abs(move.x) + abs(move.y), 8) / 32 + fmax(energy - 1.3 * (1 + ratio), 0);
    for (int k = 0; k < AREA; k++) {
      const double excess =
          pow(difference[k], 2) / (12 * (1 + ratio) * variance * c->spectrum.shape[k]);
      const double weight = 1 / (error + excess * excess);
      pull[k] -= weight * difference[k];
      weights[k] += weight;
      noise[k] += weight * weight * others;
    }
  }
  double left = 0;
  for (int k = 0; k < AREA; k++) {
    pull[k] /= own + weights[k];
    left += (own + noise[k]) / pow(own + weights[k], 2) * c->spectrum.shape[k] / AREA;
  }
  remove_block(removal, cosine, x, y, pull, 1);
  return fmin(left, 1);
}

/* The frames move by (-2, 1) each, and the vectors stray from that. */
static Past *past_new(void) {
  g_autoptr(GRand) random = seeded_random(2);
  Past *past = g_new0(Past, 1);
  for (int f = 0; f < FRAMES; f++)
    FOR_GRID (y, CELLS_DOWN, x, CELLS_ACROSS)
      past->vectors[f][y][x] =
          (CfVector){(int16_t)(16 * (1 - f) + g_rand_int_range(random, -13, 14)),
                     (int16_t)(8 * (f - 1) + g_rand_int_range(random, -9, 10))};
  FOR_GRID (y, H, x, W)
    past->history[y][x] =
        (uint16_t)(g_rand_int_range(random, 0x3f00, 0x40c0) | g_rand_boolean(random) << 15);
  FOR_GRID (y, DOWN, x, ACROSS)
    past->ratios[y][x] = (float)g_rand_double(random);
  past->scenes.of[0] = (CfScene){CF_SCENE_SAME, 1.02F, -1, 50};
  past->scenes.of[2] = (CfScene){CF_SCENE_SAME, 1, 0.5F, 50};
  return past;
}

static void the_merge_weighs_each_frequency_by_noise_and_mismatch(void) {
  g_autoptr(Case) c = case_new(3);
  g_autofree Past *past = past_new();
  g_autofree Removal *by_past = g_new0(Removal, 1);
  /* In some blocks, the frames then differ by so little that they count as repeats. */
  FOR_GRID (y, DOWN, x, ACROSS / 3)
    c->variances[y][x] *= 30;
  c->noise.variances = test_device_plane(c->device, c->variances, ACROSS, DOWN, CF_F32);
  const CfMerge job = {
      .window = c->window,
      .motion = {{test_device_bytes(c->device, past->vectors, sizeof past->vectors), CELLS_ACROSS,
                  CELLS_DOWN},
                 test_device_bytes(c->device, &past->scenes, sizeof past->scenes)},
      .offset_unit = 1,
      .noise = c->noise,
      .earlier = {test_device_plane(c->device, past->history, W, H, CF_U16),
                  test_device_plane(c->device, past->ratios, ACROSS, DOWN, CF_F32)},
      .least_ratio = 0.125F,
      .picture = blank(c, W, H, CF_F32),
      .variances = blank(c, ACROSS, DOWN, CF_F32),
      .next = {blank(c, W, H, CF_U16), blank(c, ACROSS, DOWN, CF_F32)},
  };
  c->operations->merge(c->device->handle, &job, 1);
  const float *variances = test_device_fetch(c->device, &job.variances);
  const float *ratios = test_device_fetch(c->device, &job.next.ratios);
  FOR_GRID (row, DOWN, column, ACROSS) {
    const double left = merge_block(c, past, column, row, 2, &c->removal);
    expect(fabs(variances[row * ACROSS + column] / c->variances[row][column] - left) < 1e-3 &&
               fabs(ratios[row * ACROSS + column] - merge_block(c, past, column, row, 0, by_past)) <
                   1e-3,
           "the variance of block (%d, %d)", column, row);
  }
  expect_picture(c, &job.picture, 0.001, 0.01);
  const uint16_t *history = test_device_fetch(c->device, &job.next.removed);
  FOR_GRID (y, H, x, W)
    expect(fabs(bfloat(history[y * W + x]) - removed_at(by_past, x, y)) <
               0.002 + fabs(removed_at(by_past, x, y)) / 250,
           "the history at (%d, %d)", x, y);
}

static CfPlane match(const Case *c, bool is_sparse) {
  const CfPlane groups =
      test_device_plane(c->device, NULL, ACROSS * (int)sizeof(CfGroup), DOWN, CF_U8);
  c->operations->find_groups(
      c->device->handle, &(CfMatching){c->current, c->noise.variances, 0.5F, is_sparse, groups}, 1);
  return groups;
}

static double match_cost(const Case *c, int x, int y, int dx, int dy) {
  if (x + dx < 0 || x + dx > W - N || y + dy < 0 || y + dy > H - N || (dx == 0 && dy == 0))
    return INFINITY;
  return squared_difference(c, 1, x, y, dx, dy, N) +
         0.5 * c->variances[y / 4][x / 4] * (N - abs(dx)) * (N - abs(dy));
}

static void expect_best_groups(bool is_sparse) {
  g_autoptr(Case) c = case_new(4);
  const CfPlane plane = match(c, is_sparse);
  const CfGroup *group = test_device_fetch(c->device, &plane);
  FOR_GRID (row, DOWN, column, ACROSS) {
    bool is_member[15][15] = {0};
    double worst = 0;
    expect(group->offsets[0] == 0x77, "the block is not its own first member");
    for (int i = 1; i < CF_GROUP; i++) {
      const int code = group->offsets[i];
      expect(!is_member[code >> 4][code & 15], "a member is there twice");
      is_member[code >> 4][code & 15] = true;
      worst = fmax(worst, match_cost(c, 4 * column, 4 * row, (code & 15) - 7, (code >> 4) - 7));
    }
    FOR_GRID (j, 15, i, 15)
      expect(is_sparse && (i + j) % 2 == 0
                 ? !is_member[j][i]
                 : is_member[j][i] ||
                       match_cost(c, 4 * column, 4 * row, i - 7, j - 7) > 0.9999 * worst,
             "block (%d, %d) missed a better match", column, row);
    group++;
  }
}

static void a_group_holds_the_most_similar_blocks(void) {
  expect_best_groups(false);
  expect_best_groups(true);
}

static void transform_group(const Case *c, Matrix matrix, int frame, int x, int y,
                            const CfGroup *group, double out[CF_GROUP][AREA]) {
  for (int i = 0; i < CF_GROUP; i++) {
    double block[AREA], coefficients[AREA];
    for (int n = 0; n < AREA; n++)
      block[n] = sample(c, frame, x + (group->offsets[i] & 15) - 7 + n % N,
                        y + (group->offsets[i] >> 4) - 7 + n / N);
    transform(matrix, block, coefficients);
    FOR_GRID (row, CF_GROUP, k, AREA)
      out[row][k] += haar(row, i) * coefficients[k];
  }
}

static void filter_group(Case *c, int x, int y, const CfGroup *group, bool has_pilot) {
  const Matrix matrix = has_pilot ? cosine : haar;
  const float *shape = has_pilot ? c->spectrum.boosted[CF_FINE] : c->spectrum.wavelets[CF_FINE];
  double removed[CF_GROUP][AREA] = {0}, pilot[CF_GROUP][AREA] = {0}, kept = 0;
  transform_group(c, matrix, 1, x, y, group, removed);
  transform_group(c, matrix, has_pilot ? 0 : 1, x, y, group, pilot);
  FOR_GRID (row, CF_GROUP, k, AREA) {
    const double ratio = pow(pilot[row][k], 2) / c->variances[y / 4][x / 4] / shape[k];
    const double gain = row + k == 0 ? 1 : has_pilot ? ratio / (ratio + 0.8) : ratio >= 2.6 * 2.6;
    removed[row][k] *= 1 - gain;
    kept += gain * gain * shape[k];
  }
  for (int i = 0; i < CF_GROUP; i++) {
    double block[AREA] = {0};
    FOR_GRID (row, CF_GROUP, k, AREA)
      block[k] += haar(row, i) * removed[row][k];
    remove_block(&c->removal, matrix, x + (group->offsets[i] & 15) - 7,
                 y + (group->offsets[i] >> 4) - 7, block, rint(1024 * shape[0] / kept));
  }
}

static void groups_get_hard_thresholds_or_a_pilots_gains(void) {
  for (int n = 0; n < 4; n++) {
    const bool has_pilot = n % 2, is_sparse = n / 2;
    g_autoptr(Case) c = case_new(5 + n);
    const CfGroupFilter job = {c->current,
                               has_pilot ? c->window.parts[0].plane : (CfPlane){0},
                               match(c, is_sparse),
                               c->noise,
                               is_sparse,
                               {test_device_plane(c->device, c->frames, W, H, CF_F32),
                                test_device_plane(c->device, c->frames, W, H, CF_U16)},
                               blank(c, W, H, CF_F32)};
    c->operations->filter_groups(c->device->handle, &job, 1);
    const CfGroup *groups = test_device_fetch(c->device, &job.groups);
    FOR_GRID (row, DOWN, column, ACROSS)
      if (!is_sparse || (row + column) % 2 == has_pilot || row % (DOWN - 1) == 0 ||
          column % (ACROSS - 1) == 0)
        filter_group(c, 4 * column, 4 * row, &groups[row * ACROSS + column], has_pilot);
    /* The GPU's 16-bit floats may tip a coefficient that lies at the threshold. */
    expect_picture(c, &job.dst, 0.02, has_pilot ? 0.05 : 1);
  }
}

static void the_coarse_change_is_interpolated(void) {
  g_autoptr(Case) c = case_new(7);
  float ramp[H / 4][W / 4];
  FOR_GRID (y, H / 4, x, W / 4)
    ramp[y][x] = (float)(x - 3 * y);
  c->operations->add_coarse_change(
      c->device->handle,
      &(CfCoarseChange){c->current, test_device_plane(c->device, NULL, W / 4, H / 4, CF_F32),
                        test_device_plane(c->device, ramp, W / 4, H / 4, CF_F32),
                        c->noise.spectrum},
      1);
  const float *actual = test_device_fetch(c->device, &c->current);
  FOR_GRID (y, H, x, W) {
    const double change = (CLAMP(x, 1.5, W - 2.5) - 1.5 - 3 * (CLAMP(y, 1.5, H - 2.5) - 1.5)) / 4;
    expect(fabs(actual[y * W + x] - c->frames[1][y][x] - change / 2) < 1e-3, "(%d, %d)", x, y);
  }
}

static const Test tests[] = {
    TEST(a_reduced_picture_holds_means_of_blocks, ON_BOTH),
    TEST(the_merge_weighs_each_frequency_by_noise_and_mismatch, ON_BOTH),
    TEST(a_group_holds_the_most_similar_blocks, ON_BOTH),
    TEST(groups_get_hard_thresholds_or_a_pilots_gains, ON_BOTH),
    TEST(the_coarse_change_is_interpolated, ON_BOTH),
    {0},
};
SUITE("denoise-steps", tests)
