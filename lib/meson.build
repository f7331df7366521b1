list_library = static_library('cf-list', 'filters.c',
  include_directories: root,
  dependencies: glib,
  gnu_symbol_visibility: 'hidden',
  pic: true)

filters = declare_dependency(
  link_with: [list_library, filters_library, cpu_library, cuda_libraries, core_library],
  include_directories: root,
  dependencies: [glib, libm, png, cuda_runtime])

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
