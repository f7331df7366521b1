/* Frames from appsrc, through cudablur, to appsink, with the radius changed while playing. */
#include <gst/app/app.h>

enum { SIDE = 32, CENTRE = SIDE / 2 * SIDE + SIDE / 2 };

static GstBuffer *one_white_pixel(void) {
  guint8 pixels[SIDE * SIDE] = {[CENTRE] = 255};
  return gst_buffer_new_memdup(pixels, sizeof pixels);
}

int main(int argc, char **argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "appsrc name=source caps=video/x-raw,format=GRAY8,width=32,height=32,framerate=0/1 ! "
      "cudablur name=blur ! appsink name=sink sync=false",
      &error);
  if (error) {
    g_printerr("%s\n", error->message);
    return 1;
  }
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) blur = gst_bin_get_by_name(GST_BIN(pipeline), "blur");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  int radius = 0;
  for (; radius <= 3; radius++) {
    g_object_set(blur, "radius", radius, NULL);
    gst_app_src_push_buffer(GST_APP_SRC(source), one_white_pixel());
    g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 30 * GST_SECOND);
    if (!sample)
      break;
    guint8 centre = 0;
    gst_buffer_extract(gst_sample_get_buffer(sample), CENTRE, &centre, 1);
    g_print("radius %d: the white pixel becomes %d\n", radius, centre);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return radius <= 3;
}
