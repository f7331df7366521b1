cuda_libraries = []
if not have_cuda
  subdir_done()
endif

nvcc = [nvcc_program, '-std=c++17', '-I' + meson.project_source_root(),
  '-Xcompiler=-O1,-fPIC,-fvisibility=hidden,-fno-exceptions',
  '-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers', '-Xfatbin=-compress-all', '--threads=0']
if get_option('werror')
  nvcc += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif
if get_option('debug')
  nvcc += ['-g', '-lineinfo']
endif

# This is the include guard of libstdc++'s Bessel functions and the like. Each of nvcc's four passes
# would parse them with <cmath>, which is a third of a light file's time.
nvcc += '-D_GLIBCXX_BITS_SPECFUN_H'

# Most of the time goes into making PTX, so a card shares that of the oldest one in the build whose
# source is the same. It differs at 80 and at 90.
numbers = []
foreach arch : gpu_archs
  numbers += arch.split('-')[0].strip('af').to_int()
endforeach
targets = {'specific': [], 'generic': ['-DCF_FROM_OLDEST_PTX']}
foreach kind, steps : {'specific': [80, 90], 'generic': []}
  options = targets[kind]
  foreach arch : gpu_archs
    own = arch.split('-')[0]
    floor = 0
    foreach step : steps
      floor = step <= own.strip('af').to_int() ? step : floor
    endforeach
    ptx = own
    foreach other : own == own.strip('af') ? numbers : [] # 90a and 100f need their own
      ptx = floor <= other and other < ptx.to_int() ? other.to_string() : ptx
    endforeach
    options += '-gencode=arch=compute_@0@,code=@1@'.format(
      ptx, arch.endswith('-ptx') ? 'compute_' + ptx : 'sm_' + own)
  endforeach
  targets += {kind: options}
endforeach

# These ask which generation they are compiled for, as launch.cuh, pairs.cuh and warp.cuh do.
specific_sources = [
  'device.cu',
  'rearrange.cu',
  'transfer.cu',
  'blur/box-float.cu',
  'blur/box.cu',
  'blur/convolve-bytes.cu',
  'blur/convolve.cu',
  'blur/pyramid.cu',
  'denoise/groups.cu',
  'denoise/match.cu',
  'denoise/merge.cu',
  'denoise/nlm-tensor.cu',
  'denoise/noise.cu',
  'denoise/pictures.cu',
  'flare/light.cu',
  'flare/exposure.cu',
  'flare/fft.cu',
  'flare/tent.cu',
  'median/columns.cu',
  'median/floats.cu',
  'median/network.cu',
  'median/small.cu',
  'median/sorted.cu',
  'median/specks.cu',
  'median/time.cu',
  'motion/motion.cu',
  'stereo/finish.cu',
  'stereo/horizon.cu',
  'stereo/patches.cu',
  'stereo/sgm-confirm.cu',
  'stereo/sgm-costs.cu',
  'stereo/sgm-paths.cu',
  'stereo/sgm-select.cu',
  'stereo/speckles.cu',
  'stereo/steady.cu',
  'stereo/views.cu',
]

# These do not, so the oldest generation's PTX gives the same machine code as a card's own.
generic_sources = [
  'border.cu',
  'packing.cu',
  'streams.cu',
  'array/bricks.cu',
  'array/lines.cu',
  'blur/alpha.cu',
  'blur/convolve-turing.cu',
  'blur/operations.cu',
  'denoise/nlm-registers.cu',
  'denoise/nlm.cu',
  'denoise/operations.cu',
  'flare/flare.cu',
  'flare/operations.cu',
  'median/bits.cu',
  'median/dust.cu',
  'median/median.cu',
  'redact/cover.cu',
  'stereo/cost.cu',
  'stereo/operations.cu',
  'stereo/remap.cu',
  'stereo/sgm.cu',
]

# These estimate, so a division or a root may be off in its last bits, and is several times quicker.
estimating_sources = ['denoise/merge.cu', 'denoise/noise.cu', 'denoise/pictures.cu', 'motion/motion.cu']

# Meson's own rule for CUDA would not know which headers a file includes.
kernels = []
foreach source : specific_sources + generic_sources
  kernels += custom_target(input: source, output: source.underscorify() + '.o',
    depfile: source.underscorify() + '.d',
    command: [nvcc, targets[source in generic_sources ? 'generic' : 'specific'],
      source in estimating_sources ? ['-prec-div=false', '-prec-sqrt=false'] : [],
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

cuda_libraries += static_library('cf-cuda', 'pinned-copy.c', 'upload-stream.c', kernels,
  include_directories: root,
  dependencies: [glib, cuda_runtime],
  gnu_symbol_visibility: 'hidden',
  pic: true)
