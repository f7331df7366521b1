/* What is not noise stays, and what only hides noise does not save it. Both denoisers are blind. */
#include "tests/support/harness.h"

enum { WIDTH = 256, HEIGHT = 192, FRAMES = 6 };

static const char *const denoisers[] = {"cudanlm", "cudanlm frames=3", "cudadenoise frames=1",
                                        "cudadenoise lookahead=2", NULL};

/* A page full of random letters of 5x7 dots, `scale` pixels each, scrolled up by `shift`. */
static Picture *credits(int scale, int shift) {
  g_autoptr(GRand) random = seeded_random(21);
  guint8 dots[1 << 16];
  for (size_t i = 0; i < sizeof dots; i++)
    dots[i] = g_rand_int_range(random, 0, 5) < 2;
  Picture *page = picture_new("GRAY8", WIDTH, HEIGHT);
  FOR_EACH_PIXEL (page, 0, x, y) {
    const int u = x / scale, v = (y + shift) / scale;
    *picture_at(page, 0, x, y) = u % 7 < 5 && v % 14 < 7 && dots[v * WIDTH + u] ? 235 : 16;
  }
  return page;
}

static void scrolling_text_stays_as_it_is(void) {
  for (int scale = 1; scale <= 3; scale++) {
    g_autoptr(GPtrArray) clip = clip_new();
    for (int i = 0; i < FRAMES; i++)
      g_ptr_array_add(clip, credits(scale, 3 * i));
    for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
      g_autoptr(GPtrArray) out = filter_clip(*denoiser, clip, NULL);
      for (int i = 0; i < FRAMES; i++) {
        const double kept = picture_psnr(out->pdata[i], clip->pdata[i], 0);
        expect(kept > 50, "%s leaves %.1f dB of text of size %d", *denoiser, kept, scale);
      }
    }
  }
}

static void cuts_between_noise_and_titles_are_right_from_each_first_frame(void) {
  g_autoptr(GRand) random = seeded_random(22);
  g_autoptr(Picture) clean = picture_scene("GRAY8", WIDTH, HEIGHT, 0);
  g_autoptr(GPtrArray) clip = clip_new();
  for (int i = 0; i < 9; i++)
    g_ptr_array_add(clip, i / 3 == 1 ? credits(2, i) : picture_with_noise(clean, 12, random));
  for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
    g_autoptr(GPtrArray) out = filter_clip(*denoiser, clip, NULL);
    for (int i = 0; i < 9; i++) {
      const double score = picture_psnr(out->pdata[i], i / 3 == 1 ? clip->pdata[i] : clean, 0);
      expect(score > (i / 3 == 1 ? 50 : 35), "%s: frame %d has %.1f dB", *denoiser, i, score);
    }
  }
}

/* An encoder makes each repeat differ a little from what it repeats. */
static void a_repeated_frame_is_denoised_too(void) {
  g_autoptr(GRand) random = seeded_random(23);
  g_autoptr(Picture) clean = picture_scene("GRAY8", WIDTH, HEIGHT, 0);
  g_autoptr(GPtrArray) clip = clip_new();
  for (int i = 0; i < 10; i++)
    g_ptr_array_add(clip, i % 2 ? picture_with_noise(clip->pdata[i - 1], 1.5, random)
                                : picture_with_noise(clean, 12, random));
  for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
    g_autoptr(GPtrArray) out = filter_clip(*denoiser, clip, NULL);
    for (int i = 2; i < 8; i++) {
      const double score = picture_psnr(out->pdata[i], clean, 0);
      expect(score > 33, "%s: frame %d has %.1f dB", *denoiser, i, score);
    }
  }
}

static void an_exact_repeat_comes_out_like_the_frame_that_it_repeats(void) {
  g_autoptr(GRand) random = seeded_random(25);
  g_autoptr(Picture) clean = picture_scene("GRAY8", WIDTH, HEIGHT, 0);
  g_autoptr(GPtrArray) clip = clip_new();
  for (int i = 0; i < 9; i++)
    g_ptr_array_add(clip, i % 3 ? picture_with_noise(clip->pdata[i - 1], 0, random)
                                : picture_with_noise(clean, 12, random));
  g_autoptr(GPtrArray) out = filter_clip("cudadenoise", clip, NULL);
  for (int i = 4; i < 9; i++) {
    const double alike = picture_psnr(out->pdata[i], out->pdata[i / 3 * 3], 0);
    expect(alike > 48, "frame %d is %.1f dB from what it repeats", i, alike);
  }
}

/* The history is resampled in each frame of a slow pan, which must neither blur nor shift it. */
static void detail_does_not_drift_over_a_hundred_frames(void) {
  g_autoptr(GRand) random = seeded_random(26);
  for (int pans = 0; pans < 2; pans++) {
    g_autoptr(Harness) harness = harness_new("cudadenoise");
    g_autoptr(Picture) clean = picture_new("GRAY8", 128, 96);
    double scores[10] = {0};
    for (int i = 0; i < 100; i++) {
      FOR_EACH_PIXEL (clean, 0, x, y) {
        const double u = x + 0.3 * i * pans;
        *picture_at(clean, 0, x, y) =
            (int)lround(128 + 40 * sin(u / 5) * cos(y / 7.0) + 12 * sin(1.3 * u + 0.4 * y));
      }
      g_autoptr(Picture) noisy = picture_with_noise(clean, 10, random);
      g_autoptr(Picture) out = harness_filter(harness, noisy);
      scores[i / 10] += picture_psnr(out, clean, 0) / 10;
    }
    expect(scores[9] > MAX(scores[0], scores[4] - 0.3), "%.1f dB, then %.1f, and at last %.1f",
           scores[0], scores[4], scores[9]);
  }
}

/* A block on a corner of it has nothing on its axes, but its energy is not spread as noise is. */
static void a_faint_chessboard_is_not_taken_for_noise(void) {
  g_autoptr(GRand) random = seeded_random(27);
  g_autoptr(Picture) clean = picture_new("GRAY16_LE", 256, 192);
  FOR_EACH_PIXEL (clean, 0, x, y)
    *picture_at(clean, 0, x, y) =
        8000 + 20 * (x >= 64 && x < 192 && y >= 48 && (x / 8 + y / 8) % 2);
  g_autoptr(Picture) noisy = picture_with_noise(clean, 3 / 257.0, random);
  g_autoptr(Picture) blind = filter_once("cudanlm", noisy);
  g_autoptr(Picture) told = filter_once("cudanlm noise=0.01167", noisy);
  expect(picture_psnr(blind, clean, 0) > picture_psnr(told, clean, 0) - 0.5,
         "%.1f dB, and told the level %.1f", picture_psnr(blind, clean, 0),
         picture_psnr(told, clean, 0));
}

/* Of each block of 8x8, a starved codec keeps only the mean. */
static void a_codecs_blocks_are_smoothed(void) {
  g_autoptr(Picture) clean = picture_new("GRAY8", WIDTH, HEIGHT);
  g_autoptr(Picture) coded = picture_like(clean);
  FOR_EACH_PIXEL (clean, 0, x, y) {
    const double middle_x = x - x % 8 + 3.5, middle_y = y - y % 8 + 3.5;
    *picture_at(clean, 0, x, y) = (int)lround(128 + 50 * sin(x / 40.0) + 50 * sin(y / 35.0));
    *picture_at(coded, 0, x, y) =
        (int)lround(128 + 50 * sin(middle_x / 40) + 50 * sin(middle_y / 35));
  }
  g_autoptr(Picture) out = filter_once("cudadenoise", coded);
  const double gain = picture_psnr(out, clean, 0) - picture_psnr(coded, clean, 0);
  expect(gain > 2, "they gain %.1f dB", gain);
}

static void faint_stars_keep_half_their_height(void) {
  g_autoptr(GRand) random = seeded_random(24);
  g_autoptr(Picture) sky = picture_new("GRAY8", WIDTH, HEIGHT);
  FOR_EACH_PIXEL (sky, 0, x, y)
    *picture_at(sky, 0, x, y) = (int)lround(30 + 40 * exp(-pow(hypot(x % 21 - 9, y % 19 - 9), 2)));
  g_autoptr(Picture) noisy = picture_with_noise(sky, 5, random);
  for (const char *const *denoiser = denoisers; *denoiser; denoiser++) {
    g_autoptr(Picture) out = filter_once(*denoiser, noisy);
    int height = 0, stars = 0;
    for (int y = 9; y < HEIGHT; y += 19)
      for (int x = 9; x < WIDTH; x += 21, stars++)
        height += *picture_at(out, 0, x, y) - 30;
    expect(height > 20 * stars, "%s leaves %d of 40", *denoiser, height / stars);
  }
}

static const Test tests[] = {
    TEST(faint_stars_keep_half_their_height, ON_BOTH),
    TEST(scrolling_text_stays_as_it_is, ON_BOTH | IS_SCORE),
    TEST(cuts_between_noise_and_titles_are_right_from_each_first_frame, ON_BOTH),
    TEST(a_repeated_frame_is_denoised_too, ON_BOTH | IS_SCORE),
    TEST(an_exact_repeat_comes_out_like_the_frame_that_it_repeats, ON_BOTH),
    TEST(detail_does_not_drift_over_a_hundred_frames, ON_BOTH | IS_SCORE),
    TEST(a_faint_chessboard_is_not_taken_for_noise, ON_BOTH),
    TEST(a_codecs_blocks_are_smoothed, ON_BOTH),
    {0},
};
SUITE("denoise-harm", tests)
