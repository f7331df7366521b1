/* Reading the description of a case. */
#include "bench/bench.h"
#include "bench/rig.h"
#include "core/detection.h"
#include "plugin/video.h"

#include <stdio.h>
#include <sys/mman.h>

/* 10-bit video is PQ, RGBA64 is linear, and the rest is what GStreamer assumes. */
static CfVideo video_of(const char *format_name, int width, int height) {
  const CfFormat *format = cf_format_find(format_name);
  if (!format || MIN(width, height) < 1 || MAX(width, height) > CF_MAX_SIZE)
    die("there is no %s at %dx%d", format_name, width, height);
  CfVideo video = {format, width, height, .color = {.kr = 0.2126, .kb = 0.0722}};
  if (format->type == CF_F32 || g_str_equal(format_name, "RGBA64_LE"))
    return video;
  g_autoptr(GstCaps) caps =
      gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, format_name, "width", G_TYPE_INT,
                          width, "height", G_TYPE_INT, height, NULL);
  if (format->depth == 10)
    gst_caps_set_simple(caps, "colorimetry", G_TYPE_STRING, "bt2100-pq", NULL);
  CfPort port;
  cf_port_from_caps(&port, caps, NULL);
  return port.video;
}

static void scatter_regions(Work *work, int count, int side) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  for (int i = 0; i < count; i++)
    cf_detections_add(&work->detections,
                      (CfDetection){g_rand_int_range(random, 0, MAX(work->in.width - side, 1)),
                                    g_rand_int_range(random, 0, MAX(work->in.height - side, 1)),
                                    side, side, .confidence = 1});
}

/* The program carries its calibration, so that it runs from any folder and on any host. */
static void use_own_calibration(Work *work) {
  static int file = -1;
  if (file < 0) {
    file = memfd_create("rig.yaml", 0);
    if (dprintf(file, "%s", RIG_YAML) < 0)
      die("cannot hold the calibration: %s", g_strerror(errno));
  }
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
  cf_settings_set_text(work->klass, work->settings, "calibration-location", path, NULL);
}

static void apply_settings(Work *work, const char *assignments) {
  g_auto(GStrv) items = g_strsplit(assignments, ",", -1);
  for (char **item = items; *item; item++) {
    g_auto(GStrv) sides = g_strsplit(*item, "=", 2);
    if (g_strv_length(sides) != 2)
      die("\"%s\" is not name=value", *item);
    char *end = NULL;
    const double number = g_ascii_strtod(sides[1], &end);
    GError *error = NULL;
    if (g_str_equal(sides[0], "regions") && *end == 'x')
      scatter_regions(work, (int)number, (int)g_ascii_strtod(end + 1, NULL));
    else if (*end ? !cf_settings_set_text(work->klass, work->settings, sides[0], sides[1], &error)
                  : !cf_settings_set(work->klass, work->settings, sides[0], number, &error))
      die("%s", error->message);
  }
}

void work_parse(Work *work, const char *description) {
  gst_init(NULL, NULL);
  g_auto(GStrv) parts = g_strsplit(description, ":", 4);
  const CfFilterClass *klass = cf_filter_find(parts[0]);
  if (!klass || klass->takes_pair || g_strv_length(parts) != 4)
    die("\"%s\" is neither a case nor filter:FORMAT:WIDTHxHEIGHT:name=value,...", description);

  *work = (Work){.klass = klass, .settings = cf_settings_new(klass)};
  g_auto(GStrv) formats = g_strsplit(parts[1], ">", 2);
  char *end = NULL;
  const int width = (int)g_ascii_strtoll(parts[2], &end, 10);
  const int height = *end == 'x' ? (int)g_ascii_strtoll(end + 1, NULL, 10) : 0;
  work->in = work->out = video_of(formats[0] ? formats[0] : "", width, height);
  if (work_is(work, "rectify"))
    use_own_calibration(work);
  apply_settings(work, parts[3]);
  work->span = cf_settings_span(work->klass, work->settings);
  work->span.lookahead = 0; /* it only moves the window */

  if (!work->klass->output_size)
    return;
  const char *const *outputs = work->klass->output_formats(work->settings);
  if (formats[1] && !g_strv_contains(outputs, formats[1]))
    die("%s cannot put out %s", parts[0], formats[1]);
  work->out.format = cf_format_find(formats[1] ? formats[1] : outputs[0]);
  GError *error = NULL;
  if (!work->klass->output_size(work->settings, &work->in, &work->out, &error))
    die("%s", error->message);
}

void work_clear(Work *work) {
  cf_settings_free(work->klass, work->settings);
  g_clear_pointer(&work->detections, g_array_unref);
}

bool work_is(const Work *work, const char *filter) {
  return g_str_equal(work->klass->name, filter);
}

double work_setting(const Work *work, const char *name) {
  const CfParam *param = work->klass->params;
  while (!g_str_equal(param->name, name))
    param++;
  return cf_param_get(param, work->settings);
}
