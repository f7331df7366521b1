config = configuration_data()
config.set_quoted('CF_VERSION', meson.project_version())
config.set_quoted('CF_PACKAGE_ORIGIN', get_option('package_origin'))
configure_file(output: 'config.h', configuration: config)

list_library = static_library('cf-list', 'filters.c',
  include_directories: root,
  dependencies: glib,
  gnu_symbol_visibility: 'hidden',
  pic: true)

filters = declare_dependency(
  link_with: [list_library, filters_library, cpu_library, cuda_libraries, core_library],
  include_directories: root,
  dependencies: [glib, libm, png, yaml, dependency('threads'), cuda_runtime])

# Helper threads and the CUDA runtime outlive every handle, so the code must never be unloaded.
resident_link_args = ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete']

library_sources = files('array.c', 'color.c', 'files.c', 'frames.c', 'handle.c', 'image.c', 'parameters.c', 'run.c', 'strides.c')

cudafilters_library = shared_library('cudafilters', library_sources,
  dependencies: filters,
  gnu_symbol_visibility: 'hidden',
  link_args: resident_link_args,
  version: meson.project_version(),
  install: true)
install_headers('cudafilters.h')
import('pkgconfig').generate(
  name: 'cudafilters',
  description: 'Blur, median, denoising, flare, redaction and stereo, on CUDA or the CPU',
  libraries: ['-L${libdir}', '-lcudafilters'])

cudafilters = declare_dependency(link_with: cudafilters_library, include_directories: '.')
