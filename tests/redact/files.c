/* The files of cudaredact: which frame a box belongs to, and what it warns of or refuses. */
#include "tests/support/pipeline.h"

#include <png.h>

static Harness *with_boxes(const char *text, size_t size) {
  g_autofree char *path = file_of(text, size);
  Harness *harness = harness_new("cudaredact hold=0 margin=0 min-confidence=0.5");
  g_object_set(harness->element, "detections-location", path, NULL);
  return harness;
}

static void expect_box(const Picture *out, int left, int top, int width, int height, int frame) {
  FOR_EACH_PIXEL (out, 0, x, y)
    expect((*picture_at(out, 0, x, y) == 0) ==
               (x >= left && x < left + width && y >= top && y < top + height),
           "%d,%d of frame %d", x, y, frame);
}

static void boxes_are_read_as_people_save_them(void) {
  static const char *const texts[] = {
      "2,-1,4,3,5,2,0.9,-1,-1,-1\n3,-1,1,1,9,9,0.4,-1,-1,-1\n",
      "3,7,1,1,9,9,0.4\r\n\r\n2,7,4,3,5,2",
      "\xef\xbb\xbf\"frame\",\"id\",x,y,w,h\n\"2\",\"anna\",\"4\",\"3\",\"5\",\"2\"\n",
      "# from a spreadsheet\n2;1;4,5;3;4,25;2;0,9\n;;;;;;\n",
      "2.0e+00 1 4 3 5 2 -1\r",
      "2\t1\t4\t3\t5\t2\t57.3\n",
  };
  g_autoptr(Picture) white = picture_flat("GRAY8", 16, 12, 1);
  for (size_t n = 0; n <= G_N_ELEMENTS(texts); n++) {
    gsize size = strlen(texts[n % G_N_ELEMENTS(texts)]);
    g_autofree char *text = n < G_N_ELEMENTS(texts)
                                ? g_strdup(texts[n])
                                : g_convert(texts[0], -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    g_autoptr(Harness) harness = with_boxes(text, size);
    for (int frame = 0; frame < 3; frame++) {
      g_autoptr(Picture) out = harness_filter(harness, white);
      expect_box(out, 3, 2, frame == 1 ? 5 : 0, 2, frame);
    }
  }
}

static void a_bad_line_is_named_and_no_frame_passes(void) {
  static const char *const faults[][2] = {
      {"1,1,2,2,3,3\n2,1,2,2,3\n", "line 2 has fewer"}, {"0,1,2,2,3,3\n", "line 1 must start"},
      {"\n\n1,1,2,2,-3,3\n", "line 3 has a negative"},  {"1,1,nan,2,3,3\n", "no number"},
      {"1,1,2,2,3,1e30\n", "beyond a billion"},         {"1.5,1,2,2,3,3\n", "whole number"},
  };
  g_autoptr(Picture) white = picture_flat("GRAY8", 16, 12, 1);
  for (size_t n = 0; n < G_N_ELEMENTS(faults); n++) {
    g_autoptr(Harness) harness = with_boxes(faults[n][0], strlen(faults[n][0]));
    expect(harness_try_push(harness, white) != GST_FLOW_OK && harness_waiting(harness) == 0,
           "a frame passed after %s", faults[n][1]);
    expect_error(harness->bus, faults[n][1], NULL);
  }
}

/* Frame n has a box in column n. */
static char *a_column_for_each_frame(void) {
  g_autoptr(GString) text = g_string_new("");
  for (int n = 1; n <= 30; n++)
    g_string_append_printf(text, "%d,1,%d,1,1,1\n", n, n);
  return file_of(text->str, text->len);
}

static void after_a_seek_boxes_belong_to_their_frames(void) {
  enum { FRAMES = 30, HOLD = 2 };
  g_autofree char *path = a_column_for_each_frame();
  for (int first = 0; first < FRAMES; first += 13) {
    g_autoptr(Pipeline) pipeline =
        pipeline_new("videotestsrc pattern=white ! video/x-raw, format=RGBx, width=32, height=2, "
                     "framerate=30000/1001 ! cudaredact margin=0 hold=%d detections-location=%s ! "
                     "appsink name=sink sync=false",
                     HOLD, path);
    gst_element_set_state(pipeline, GST_STATE_PAUSED);
    gst_element_get_state(pipeline, NULL, NULL, GST_CLOCK_TIME_NONE);
    const gint64 period = GST_SECOND * 1001 / 30000 + 1;
    expect(gst_element_seek(pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                            first * period, GST_SEEK_TYPE_SET, (FRAMES - 1) * period),
           "no seek");
    g_autoptr(GPtrArray) out = pipeline_collect(pipeline, "sink");
    expect((int)out->len >= FRAMES - 1 - first, "%u frames came", out->len);
    for (int frame = first; frame < FRAMES - 1; frame++)
      expect_box(out->pdata[frame - first], frame - HOLD, 0, HOLD + 1, 1, frame);
  }
}

static void after_a_seek_without_a_frame_rate_nothing_goes_out(void) {
  g_autoptr(Harness) harness = with_boxes("1,1,1,1,1,1", 11);
  g_autoptr(Picture) white = picture_flat("GRAY8", 16, 12, 1);
  white->info.fps_n = 0;
  harness_push(harness, white);
  harness_flush(harness);
  harness->pushed = 7;
  expect(harness_try_push(harness, white) != GST_FLOW_OK && harness_waiting(harness) == 1,
         "a frame passed");
  expect_error(harness->bus, "which frame", NULL);
}

static char *mask_of(guint8 red, guint8 others) {
  png_image image = {
      .version = PNG_IMAGE_VERSION, .width = 2, .height = 1, .format = PNG_FORMAT_RGB};
  guint8 data[256];
  png_alloc_size_t size = sizeof data;
  expect(png_image_write_to_memory(&image, data, &size, 0, (guint8[]){0, 0, 0, red, others, others},
                                   0, NULL),
         "%s", image.message);
  return file_of(data, size);
}

static void what_covers_nothing_is_warned_of_once(void) {
  const struct {
    const char *property;
    char *value;
    const char *words;
  } cases[] = {
      {"zones", g_strdup("0,0,2,2; 40,0,9,9"), "outside the frame"},
      {"mask-location", mask_of(0, 0), "covers nothing"},
      {"mask-location", mask_of(255, 0), "red"},
      {"mask-location", mask_of(255, 255), NULL},
      {"detections-location", file_of("", 0), "no boxes"},
      {"detections-location", file_of("9,1,99,1,5,5", 12), "another size"},
  };
  g_autoptr(Picture) white = picture_flat("GRAY8", 16, 12, 1);
  for (size_t n = 0; n < G_N_ELEMENTS(cases); n++) {
    g_autoptr(Harness) harness = harness_new("cudaredact");
    g_object_set(harness->element, cases[n].property, cases[n].value, NULL);
    g_free(cases[n].value);
    for (int frame = 0; frame < 3; frame++)
      harness_push(harness, white);
    harness_end(harness);
    g_autofree char *first = pop_message(harness->bus, GST_MESSAGE_WARNING);
    g_autofree char *second = pop_message(harness->bus, GST_MESSAGE_WARNING);
    expect(cases[n].words ? first && strstr(first, cases[n].words) && !second : !first,
           "case %zu: %s", n, first);
  }
}

static const Test tests[] = {
    TEST(boxes_are_read_as_people_save_them, ON_BOTH),
    TEST(a_bad_line_is_named_and_no_frame_passes, ON_BOTH),
    TEST(after_a_seek_boxes_belong_to_their_frames, ON_BOTH),
    TEST(after_a_seek_without_a_frame_rate_nothing_goes_out, ON_BOTH),
    TEST(what_covers_nothing_is_warned_of_once, ON_BOTH),
    {0},
};
SUITE("redact-files", tests)
