/* Hides what an application's own detector finds, by attaching a region to each frame. */
#include <gst/app/app.h>
#include <gst/video/video.h>

enum { SIDE = 96 };

/* The "detector": the box around the bright pixels. */
static GstPadProbeReturn detect(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info,
                                void *unused G_GNUC_UNUSED) {
  GstBuffer *frame = info->data = gst_buffer_make_writable(info->data);
  guint8 pixels[SIDE * SIDE];
  gst_buffer_extract(frame, 0, pixels, sizeof pixels);
  int left = SIDE, top = SIDE, right = 0, bottom = 0;
  for (int i = 0; i < SIDE * SIDE; i++) {
    if (pixels[i] < 128)
      continue;
    left = MIN(left, i % SIDE);
    top = MIN(top, i / SIDE);
    right = MAX(right, i % SIDE + 1);
    bottom = MAX(bottom, i / SIDE + 1);
  }
  if (right > left)
    gst_buffer_add_video_region_of_interest_meta(frame, "ball", left, top, right - left,
                                                 bottom - top);
  return GST_PAD_PROBE_OK;
}

int main(void) {
  gst_init(NULL, NULL);
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "videotestsrc pattern=ball num-buffers=3 ! video/x-raw,format=GRAY8,width=96,height=96 ! "
      "cudaredact name=redact labels=ball color=0x404040 ! appsink name=sink sync=false",
      NULL);
  g_autoptr(GstElement) redact = gst_bin_get_by_name(GST_BIN(pipeline), "redact");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GstPad) input = gst_element_get_static_pad(redact, "sink");
  gst_pad_add_probe(input, GST_PAD_PROBE_TYPE_BUFFER, detect, NULL, NULL);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (GstSample *sample; (sample = gst_app_sink_pull_sample(GST_APP_SINK(sink)));) {
    guint8 pixels[SIDE * SIDE];
    gst_buffer_extract(gst_sample_get_buffer(sample), 0, pixels, sizeof pixels);
    int brightest = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
      brightest = MAX(brightest, pixels[i]);
    g_print("the brightest pixel is %d\n", brightest);
    gst_sample_unref(sample);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return 0;
}
