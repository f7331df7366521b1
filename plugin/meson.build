gst = dependency('gstreamer-1.0', version: gst_version, include_type: 'system')
gst_video = dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system')

plugin_sources = files(
  'allocation.c',
  'backend.c',
  'frame-counter.c', 'in-flight.c',
  'caps.c',
  'checked.c',
  'delay.c',
  'detections.c',
  'element.c',
  'engine.c',
  'pairing.c',
  'plugin.c',
  'properties.c',
  'routes.c',
  'stream.c',
  'video.c',
)

gst_cuda = []
if have_cuda
  gst_cuda = declare_dependency(compile_args: '-DGST_USE_UNSTABLE_API',
    dependencies: dependency('gstreamer-cuda-1.0', version: gst_version, include_type: 'system'))
  plugin_sources += files('gpu.c', 'pinned.c')
else
  plugin_sources += files('gpu-absent.c')
endif

# GStreamer has it from 1.24 on.
gst_analytics = dependency('gstreamer-analytics-1.0', required: false, include_type: 'system')
if gst_analytics.found()
  gst_analytics = declare_dependency(compile_args: '-DCF_HAVE_ANALYTICS', dependencies: gst_analytics)
endif

plugin_dependencies = [filters, gst, gst_video, gst_cuda, gst_analytics]

# The tests and the benchmark link this in, so that they run without a plugin path.
elements_library = static_library('cf-elements', plugin_sources,
  dependencies: plugin_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true)
elements = declare_dependency(link_with: elements_library, dependencies: plugin_dependencies)

# GStreamer does not look under /usr/local, so the default prefix installs into its own folder.
plugin_dir = get_option('libdir') / 'gstreamer-1.0'
if get_option('prefix') == '/usr/local'
  plugin_dir = gst.get_variable('pluginsdir')
endif

shared_module('gstcudafilters',
  objects: elements_library.extract_all_objects(recursive: false),
  dependencies: plugin_dependencies,
  link_args: [resident_link_args, '-Wl,--no-undefined'],
  install: true,
  install_dir: plugin_dir)
