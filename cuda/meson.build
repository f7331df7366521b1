cuda_libraries = []
if not have_cuda
  subdir_done()
endif

nvcc = [nvcc_program, '-std=c++17', '-I' + meson.project_source_root(),
  '-Xcompiler=-O2,-fPIC,-fvisibility=hidden,-fno-exceptions',
  '-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers', '-Xfatbin=-compress-all', '--threads=0']
if get_option('werror')
  nvcc += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif
if get_option('debug')
  nvcc += ['-g', '-lineinfo']
endif
foreach arch : gpu_archs
  number = arch.split('-')[0]
  nvcc += '-gencode=arch=compute_@0@,code=@1@_@0@'.format(
    number, arch.endswith('-ptx') ? 'compute' : 'sm')
endforeach

kernel_sources = [
  'border.cu',
  'device.cu',
  'packing.cu',
  'rearrange.cu',
  'streams.cu',
  'transfer.cu',
  'blur/alpha.cu',
  'blur/box-float.cu',
  'blur/box.cu',
  'blur/convolve-bytes.cu',
  'blur/convolve.cu',
  'blur/operations.cu',
  'blur/pyramid.cu',
  'denoise/groups.cu',
  'denoise/match.cu',
  'denoise/merge.cu',
  'denoise/motion.cu',
  'denoise/nlm-registers.cu',
  'denoise/nlm-tensor.cu',
  'denoise/nlm.cu',
  'denoise/noise.cu',
  'denoise/operations.cu',
  'denoise/pictures.cu',
  'flare/fft-columns.cu',
  'flare/fft.cu',
  'flare/flare.cu',
  'flare/light.cu',
  'flare/operations.cu',
  'flare/exposure.cu',
  'flare/tent.cu',
  'median/bits.cu',
  'median/columns.cu',
  'median/floats.cu',
  'median/median.cu',
  'median/network.cu',
  'median/small.cu',
  'median/sorted.cu',
  'median/specks.cu',
  'median/time.cu',
  'redact/cover.cu',
  'stereo/cost.cu',
  'stereo/finish.cu',
  'stereo/operations.cu',
  'stereo/remap.cu',
  'stereo/rows.cu',
  'stereo/sgm-confirm.cu',
  'stereo/sgm-costs.cu',
  'stereo/sgm-paths.cu',
  'stereo/sgm-select.cu',
  'stereo/sgm.cu',
  'stereo/speckles.cu',
  'stereo/views.cu',
]

# Meson's own rule for CUDA would not know which headers a file includes.
kernels = []
foreach source : kernel_sources
  kernels += custom_target(input: source, output: source.underscorify() + '.o',
    depfile: source.underscorify() + '.d',
    command: [nvcc, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

cuda_libraries += static_library('cf-cuda', 'staging.c', 'upload-stream.c', 'flare/cufft.c', kernels,
  include_directories: root,
  dependencies: [glib, cuda_runtime],
  gnu_symbol_visibility: 'hidden',
  pic: true)
