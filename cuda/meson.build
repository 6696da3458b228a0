# nvcc runs from custom targets because meson 1.0's cuda language misses header changes, refuses
# PIE, adds -G to debug builds and picks architectures that nvcc 13 rejects.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
with_cuda = nvcc.found()
cuda_rpath = ''
if not with_cuda
  message('No CUDA Toolkit: building the CPU backend only')
  cuda = declare_dependency(
    link_with: static_library('cuda_absent', 'absent.c', dependencies: ops))
  subdir_done()
endif

# Fused kernels are loaded with cudaLibraryLoadData.
release = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if release.version_compare('<12.8')
  error('CUDA Toolkit 12.8 or later is needed, and nvcc is @0@ (or use -Dcuda=disabled)'.format(release))
endif

architectures = get_option('gpu_architectures')
nvidia_smi = find_program('nvidia-smi', required: false)
if architectures.length() == 0 and nvidia_smi.found()
  local = run_command(nvidia_smi, '--query-gpu=compute_cap', '--format=csv,noheader', check: false)
  foreach capability : local.returncode() == 0 ? local.stdout().split() : []
    if capability.version_compare('>=7.5') and capability.replace('.', '') not in architectures
      architectures += capability.replace('.', '')
    endif
  endforeach
endif
if architectures.length() == 0
  architectures = ['80', '90']
endif
newest = architectures[0]
foreach architecture : architectures
  newest = architecture.to_int() > newest.to_int() ? architecture : newest
endforeach
message('CUDA architectures: ' + ', '.join(architectures))

nvcc_flags = ['-std=c++17', '-O3', '--fmad=false', '--expt-relaxed-constexpr', '--extended-lambda',
  '-I', meson.project_source_root(), '-Xcompiler', '-fPIC,-Wall,-Wextra',
  '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest)]
foreach architecture : architectures
  target = architecture == '90' ? '90a' : architecture # Hopper's matrix instructions need the 'a'
  nvcc_flags += '-gencode=arch=compute_@0@,code=sm_@0@'.format(target)
endforeach
if get_option('werror')
  nvcc_flags += ['-Werror', 'all-warnings']
endif

kernel_sources = [
  'gather.cu', 'generate.cu', 'map.cu', 'map_binary.cu', 'map_unary.cu', 'matmul_dots.cu',
  'matmul_split.cu', 'matmul_tiled.cu', 'matmul_widened.cu', 'reduce.cu', 'scan.cu', 'sort.cu',
  'sort_merge.cu', 'sort_pick.cu', 'sort_radix.cu', 'sort_select.cu',
]
kernel_objects = []
foreach source : kernel_sources
  kernel_objects += custom_target(input: source, output: '@BASENAME@.cu.o', depfile: '@BASENAME@.d',
    command: [nvcc, nvcc_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

# A Toolkit in /usr is on the compiler's and the loader's paths already.
fs = import('fs')
toolkit = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
toolkit_libraries = []
cuda_libraries = []
if toolkit != '/usr' and not toolkit.startswith('/usr/lib')
  toolkit_libraries = [toolkit / 'lib64', toolkit / 'lib']
  cuda_libraries += declare_dependency(compile_args: ['-isystem', toolkit / 'include'])
endif
cuda_rpath = ':'.join(toolkit_libraries)
foreach name : ['cudart', 'cublas', 'nvrtc']
  cuda_libraries += cc.find_library(name, dirs: toolkit_libraries)
endforeach
cuda_needs = [ops, threads, cuda_libraries]

# Every header that a generated kernel includes. The test of fused kernels fails if one is missing.
embedded = custom_target(output: 'embedded.c', capture: true,
  input: ['../proto/half.h', '../ops/fault.h', '../ops/scalar_types.h', '../ops/scalar.h',
    '../ops/scalar_cast.h', '../ops/reduction_terms.h', '../ops/reduction.h', 'divisor.h',
    'packet.cuh', 'map_arguments.h', 'map_skeleton.cuh', 'fused_map.cuh', 'reduce_pass.h',
    'warp.cuh', 'accumulator.cuh', 'reduce_skeleton.cuh', 'fused_loader.cuh'],
  command: [find_program('../scripts/embed.sh'), 'cuda/embedded.h', '@INPUT@'])

cuda_sources = files(
  'backend.c', 'fused.c', 'fused_compile.c', 'fused_source.c', 'kernel_cache.c', 'map_layout.c',
  'matmul.c', 'matmul_cublas.c', 'reduce_plan.c', 'status.c', 'stream.c',
)
cuda = declare_dependency(
  link_with: static_library('cuda_backend', cuda_sources, embedded, kernel_objects,
    dependencies: cuda_needs),
  dependencies: cuda_needs,
  # NVRTC opens its builtins library by name, which an RPATH helps with and a RUNPATH does not.
  link_args: '-Wl,--disable-new-dtags',
)
