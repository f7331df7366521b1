project('gst-cuda-filters', 'c',
  # Debian's tools can only read it from there, so that is its one place.
  version: run_command('sed', '-nE', '1s/.*[(]([0-9.]+).*/\\1/p', 'debian/changelog', check: true).stdout().strip(),
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'])

cc = meson.get_compiler('c')
root = include_directories('.')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wmissing-prototypes', language: 'c')

gst_version = '>= 1.22'
# auditwheel takes GLib for granted and leaves it out of a wheel, but slim systems lack it.
glib = dependency('glib-2.0', include_type: 'system', static: get_option('wheel'))
libm = cc.find_library('m')

subdir('cuda/toolkit')
if have_cuda
  add_project_arguments('-DCF_HAVE_CUDA', language: 'c')
endif

subdir('core')
subdir('filters')
subdir('cpu')
subdir('cuda')
subdir('lib')
subdir('python/cudafilters')
if get_option('wheel')
  subdir_done()
endif
subdir('plugin')
subdir('command')
if get_option('tests')
  subdir('tests')
  subdir('bench')
  subdir('examples')
endif

summary('CUDA back end', have_cuda, bool_yn: true)
if have_cuda
  summary('Compute capabilities', ' '.join(gpu_archs))
endif
