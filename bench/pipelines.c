/* Whole pipelines by the wall clock. Frames that are filled beforehand go through cudablur, and
 * output in system memory is read on a second thread, behind a queue. */
#include "bench/bench.h"
#include "plugin/video.h"

#include <gst/check/gstharness.h>

GST_PLUGIN_STATIC_DECLARE(cudafilters);

#define BLUR "cudablur backend=cuda"
#define READER " ! queue max-size-buffers=2 max-size-bytes=0"
#define UHD "blur:NV12:3840x2160:"
#define HD "blur:NV12:1920x1080:"

enum { BUFFERS = 12, BATCHES = 7 };

typedef enum { PAGEABLE, PINNED, CUDA } Source;

typedef struct {
  GstHarness *harness;
  GstBufferPool *pool;
  GstBuffer *buffers[BUFFERS];
  Source source;
  int frames;   /* in a batch */
  int received; /* atomic */
} Line;

static GstPadProbeReturn receive(GstPad *pad G_GNUC_UNUSED, GstPadProbeInfo *info, void *data) {
  Line *line = data;
  guint8 sample = 0;
  if (line->source != CUDA && gst_buffer_extract(info->data, 0, &sample, 1) != 1)
    die("an output cannot be read");
  g_atomic_int_inc(&line->received);
  return GST_PAD_PROBE_DROP;
}

static void line_open(Line *line, const char *elements, const Work *work, Source source) {
  g_autoptr(GstCaps) caps = gst_caps_from_string(
      source == CUDA ? "video/x-raw(memory:CUDAMemory), format=NV12" : "video/x-raw, format=NV12");
  gst_caps_set_simple(caps, "width", G_TYPE_INT, work->in.width, "height", G_TYPE_INT,
                      work->in.height, "framerate", GST_TYPE_FRACTION, 60, 1, NULL);
  *line = (Line){gst_harness_new_parse(elements), .source = source};
  gst_harness_set_caps(line->harness, gst_caps_ref(caps), gst_caps_ref(caps));
  gst_pad_add_probe(line->harness->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, receive, line, NULL);

  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  if (source != PAGEABLE && gst_pad_peer_query(line->harness->srcpad, query)) {
    gst_query_parse_nth_allocation_pool(query, 0, &line->pool, NULL, NULL, NULL);
    gst_buffer_pool_set_active(line->pool, TRUE);
  }
  g_autofree uint8_t *noise = inputs_new(work, NOISE, 1);
  const size_t bytes = (size_t)work->in.width * work->in.height * 3 / 2;
  for (int i = 0; i < BUFFERS; i++) {
    if (source == PAGEABLE)
      line->buffers[i] = gst_buffer_new_allocate(NULL, bytes, NULL);
    else if (!line->pool || gst_buffer_pool_acquire_buffer(line->pool, &line->buffers[i], NULL))
      die("%s offers no pool", elements);
    gst_buffer_fill(line->buffers[i], 0, noise, bytes);
  }
}

static void line_close(Line *line) {
  for (int i = 0; i < BUFFERS; i++)
    gst_buffer_unref(line->buffers[i]);
  if (line->pool)
    gst_buffer_pool_set_active(line->pool, FALSE);
  gst_clear_object(&line->pool);
  gst_harness_teardown(line->harness);
}

static void *run_batch(void *data) {
  Line *line = data;
  g_atomic_int_set(&line->received, 0);
  for (int i = 0; i < line->frames; i++)
    if (gst_harness_push(line->harness, gst_buffer_ref(line->buffers[i % BUFFERS])) != GST_FLOW_OK)
      die("a pipeline failed; GST_DEBUG=2 says why");
  while (g_atomic_int_get(&line->received) < line->frames)
    g_usleep(20);
  return NULL;
}

/* Microseconds for each frame, counting those of all the pipelines. */
static double time_lines(const char *elements, const char *description, Source source, int count,
                         int frames) {
  Work work;
  work_parse(&work, description);
  g_autofree Line *lines = g_new(Line, count);
  g_autofree GThread **threads = g_new(GThread *, count);
  for (int i = 0; i < count; i++) {
    line_open(&lines[i], elements, &work, source);
    lines[i].frames = frames;
  }
  double times[1 + BATCHES];
  for (int batch = 0; batch <= BATCHES; batch++) {
    const gint64 start = g_get_monotonic_time();
    for (int i = 0; i < count; i++)
      threads[i] = g_thread_new("source", run_batch, &lines[i]);
    for (int i = 0; i < count; i++)
      g_thread_join(threads[i]);
    times[batch] = (double)(g_get_monotonic_time() - start) / (count * frames);
  }
  for (int i = 0; i < count; i++)
    line_close(&lines[i]);
  g_free(work.settings);
  return median_of(times + 1, BATCHES);
}

static void *register_plugin(void *unused G_GNUC_UNUSED) {
  gst_init(NULL, NULL);
  GST_PLUGIN_STATIC_REGISTER(cudafilters);
  return NULL;
}

void run_pipeline_case(const char *name, CfDevice *device) {
  static GOnce registered = G_ONCE_INIT;
  g_once(&registered, register_plugin, NULL);
  Work work;
  work_parse(&work, UHD);
  if (g_str_equal(name, "pipe-pinned")) {
    print_row(name, time_lines(BLUR READER, UHD, PINNED, 1, 100), "upload+download",
              time_round_trip(frame_bytes(&work.in)));
  } else if (g_str_equal(name, "pipe-pageable")) {
    print_row(name, time_lines(BLUR READER, UHD, PAGEABLE, 1, 60), "cudaupload+cudadownload",
              time_lines("cudaupload ! " BLUR " ! cudadownload" READER, UHD, PAGEABLE, 1, 20));
  } else if (g_str_equal(name, "pipe-cuda")) {
    print_row(name, time_lines(BLUR, UHD, CUDA, 1, 500), "kernel",
              time_work(&work, device, NO_YARDSTICK, NULL));
  } else {
    const int count = (int)g_ascii_strtoll(name + strlen("pipe-x"), NULL, 10);
    print_row(name, time_lines(BLUR READER, HD, PINNED, count, 3200 / count), "", NAN);
  }
  g_free(work.settings);
}
