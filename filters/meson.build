filters_dependencies = [glib, libm, dependency('libpng', include_type: 'system'), cuda_runtime]

filters_library = static_library('cf-filters',
  files(
    'blur.c',
    'border.c',
    'convolver.c',
    'device.c',
    'filter.c',
    'flare.c',
    'frame.c',
    'light.c',
    'median.c',
    'nlm.c',
    'parallel.c',
    'params.c',
    'psf.c',
    'settings.c',
    'stereo-cost.c',
    'stereo-views.c',
    'stereo.c',
  ),
  include_directories: root,
  dependencies: filters_dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true)

filters = declare_dependency(
  link_with: [filters_library, cpu_library, cuda_libraries],
  include_directories: root,
  dependencies: filters_dependencies)

library_sources = files('library.c')

cudafilters_library = shared_library('cudafilters', library_sources,
  dependencies: filters,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--exclude-libs,ALL',
  link_language: 'c', # nvcc refuses a distribution's LDFLAGS
  version: meson.project_version(),
  install: true)
install_headers('cudafilters.h')
import('pkgconfig').generate(
  name: 'cudafilters',
  description: 'Blur, denoise and flare float images, on CUDA or the CPU',
  libraries: ['-L${libdir}', '-lcudafilters'])

cudafilters = declare_dependency(link_with: cudafilters_library, include_directories: '.')
