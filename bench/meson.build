bench_sources = files('cliffs.c', 'inputs.c', 'kernels.c', 'main.c', 'work.c')
bench_dependencies = [elements]

rig = configuration_data()
rig.set_quoted('RIG_YAML', import('fs').read('../pipelines/rig.yaml').replace('\n', '\\n'))
configure_file(output: 'rig.h', configuration: rig)

if have_cuda
  bench_sources += files('gpu.c', 'pipelines.c')
  bench_dependencies += dependency('gstreamer-check-1.0', include_type: 'system')

  npp_prefix = get_option('npp_prefix')
  if npp_prefix == ''
    npp = []
    foreach name : ['nppif', 'nppc']
      npp += cc.find_library(name, dirs: cuda_library_dirs, required: false)
    endforeach
  else
    npp = declare_dependency(
      compile_args: ['-isystem', npp_prefix / 'include'],
      link_args: ['-L' + npp_prefix / 'lib', '-Wl,-rpath,' + npp_prefix / 'lib', '-lnppif', '-lnppc'])
  endif
  if cc.has_header('nppi_filtering_functions.h', dependencies: [cuda_runtime, npp])
    bench_dependencies += declare_dependency(dependencies: npp, compile_args: '-DCF_HAVE_NPP')
  endif
endif

executable('cudafilters-bench', bench_sources, dependencies: bench_dependencies)
