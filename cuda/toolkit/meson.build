# Sets have_cuda, and with it nvcc_program, cuda_runtime, cuda_library_dirs and gpu_archs.
#
# nvcc is asked where its headers and libraries are. Meson's own search knows only NVIDIA's layout.
have_cuda = false
cuda_runtime = []
if get_option('cuda').disabled()
  subdir_done()
endif

nvcc_program = find_program('nvcc', required: get_option('cuda'))
if not nvcc_program.found()
  message('There is no nvcc on the PATH, so only the CPU back end is built.')
  subdir_done()
endif

trial = [nvcc_program, '-std=c++17', '-I' + meson.project_source_root(), '-arch=sm_75', '-c', files('probe.cu'),
  '-o', meson.current_build_dir() / 'probe.o']
cuda_include_args = []
cuda_library_dirs = []
foreach line : run_command(trial, '--dryrun', check: false).stderr().split('\n')
  if not line.startswith('#$ INCLUDES=') and not line.startswith('#$ LIBRARIES=')
    continue
  endif
  foreach word : line.replace('=', ' ').replace('"', ' ').split()
    if word.startswith('-I') and word != '-I/usr/include'
      cuda_include_args += '-isystem' + word.substring(2)
    elif word.startswith('-L/') and not word.endswith('stubs')
      cuda_library_dirs += word.substring(2)
    endif
  endforeach
endforeach

problem = ''
compiled = run_command(trial, check: false)
found = []
foreach name : ['cudart_static', 'stdc++', 'dl', 'rt']
  found += cc.find_library(name, dirs: name.startswith('cu') ? cuda_library_dirs : [], required: false)
  if not found[-1].found()
    problem = 'lib@0@ is missing'.format(name)
  endif
endforeach
if not get_option('wheel') and not dependency('gstreamer-cuda-1.0', required: false).found()
  problem = 'gstreamer-cuda-1.0, of the "bad" plugins, is missing'
endif
if compiled.returncode() != 0
  problem = (compiled.stderr() + compiled.stdout()).strip()
endif
if problem != ''
  problem = 'The CUDA toolkit of @0@ cannot be used: @1@'.format(nvcc_program.full_path(), problem)
  if get_option('cuda').enabled()
    error(problem)
  endif
  warning(problem + '\nOnly the CPU back end is built.')
  subdir_done()
endif

have_cuda = true
cuda_runtime = declare_dependency(compile_args: cuda_include_args,
  dependencies: [found, dependency('threads')])

gpu_archs = get_option('gpu_archs')
known = run_command(nvcc_program, '--list-gpu-code', check: true).stdout().split()
if gpu_archs == ['release']
  gpu_archs = []
  jetson = host_machine.cpu_family() == 'aarch64' ? ['87', '110'] : []
  foreach card : ['75', '80', '86', '89', '90', '100', '120'] + jetson
    gpu_archs += 'sm_' + card in known ? [card] : []
  endforeach
  gpu_archs += '75-ptx'
elif gpu_archs == ['auto']
  gpu_archs = []
  smi = find_program('nvidia-smi', required: false)
  cards = ''
  if smi.found()
    cards = run_command(smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false).stdout()
  endif
  foreach card : cards.replace('.', '').split()
    if 'sm_' + card in known and card.to_int() >= 75 and card not in gpu_archs
      gpu_archs += card
    endif
  endforeach
  gpu_archs = (gpu_archs == [] ? ['90'] : gpu_archs) + '75-ptx'
endif
