# Decisions that need no CUDA are built everywhere, so that every machine tests them.
gpu_decisions = declare_dependency(dependencies: ops,
  link_with: static_library('gpu_decisions', 'attributes.c', 'matmul/choice.c', dependencies: ops))

toolkit = {}
library_links = meson.current_build_dir() / 'libraries'
if not get_option('cuda').disabled()
  named = get_option('toolkit') == '' ? [] : [get_option('toolkit')]
  search = run_command(find_program('../scripts/cuda/configure.py'), library_links, named,
    check: true)
  foreach remark : search.stderr().split('\n')
    if remark != ''
      message(remark)
    endif
  endforeach
  foreach line : search.stdout().split('\n')
    if line != ''
      pair = line.split('\t')
      toolkit += {pair[0]: toolkit.get(pair[0], []) + [pair[1]]}
    endif
  endforeach
endif

with_cuda = 'nvcc' in toolkit
cuda_rpaths = {}
if not with_cuda
  if get_option('cuda').enabled() or (get_option('cuda').auto() and named.length() > 0)
    error('There is no usable CUDA Toolkit; -Dcuda=disabled builds the CPU backend only')
  endif
  message('No usable CUDA Toolkit: building the CPU backend only')
  cuda = declare_dependency(
    link_with: static_library('cuda_absent', 'absent.c', dependencies: ops))
  subdir_done()
endif

# nvcc runs from custom targets because meson 1.0's cuda language misses header changes, refuses
# PIE, adds -G to debug builds and picks architectures that nvcc 13 rejects.
nvcc = find_program(toolkit['nvcc'][0])
architectures = get_option('gpu_architectures')
if architectures.length() == 0
  architectures = toolkit['architectures']
endif
newest = architectures[0]
foreach architecture : architectures
  newest = architecture.to_int() > newest.to_int() ? architecture : newest
endforeach
message('CUDA @0@ (@1@), for architectures @2@'.format(
  toolkit['version'][0], nvcc.full_path(), ', '.join(architectures)))

nvcc_flags = toolkit.get('flags', [])
nvcc_flags += ['-std=c++17', '-O3', '--fmad=false', '--expt-relaxed-constexpr', '--extended-lambda',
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
  'fft/fft.cu',
  'index/compact.cu', 'index/gather.cu', 'index/scatter.cu', 'index/search.cu',
  'linalg/defects.cu', 'linalg/eliminate.cu', 'linalg/steps.cu', 'linalg/tall_qr.cu',
  'map/binary.cu', 'map/generate.cu', 'map/map.cu', 'map/unary.cu',
  'matmul/dots.cu', 'matmul/slabs.cu', 'matmul/split.cu', 'matmul/tall.cu',
  'matmul/tiled.cu', 'matmul/widened.cu',
  'reduce/reduce.cu',
  'scan/scan.cu',
  'sort/merge.cu', 'sort/pick.cu', 'sort/radix.cu', 'sort/select.cu', 'sort/sort.cu',
  'statistics/count.cu', 'statistics/order_statistics.cu', 'statistics/weighted.cu',
]
kernel_objects = []
foreach source : kernel_sources
  kernel_objects += custom_target(input: source, output: source.underscorify() + '.o',
    depfile: source.underscorify() + '.d',
    command: [nvcc, nvcc_flags, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endforeach

header_folder = toolkit['header_folder'][0]
library_folder = toolkit['library_folder'][0]
is_in_usr = header_folder == '/usr/include' # and so on the compiler's and the loader's paths
cuda_libraries = declare_dependency(link_args: toolkit['linked'],
  compile_args: is_in_usr ? [] : ['-isystem', header_folder])
cuda_needs = [gpu_decisions, threads, cuda_libraries]

if 'is_system' not in toolkit
  # The service cannot see a Toolkit in a home folder, so its libraries are installed too.
  private_folder = 'lib/arrayd'
  meson.add_install_script(find_program('../scripts/cuda/install-libraries'), library_links,
    private_folder)
  way_to_prefix = '$ORIGIN'
  foreach level : get_option('bindir').split('/')
    way_to_prefix = way_to_prefix / '..'
  endforeach
  cuda_rpaths = {'build_rpath': library_links, 'install_rpath': way_to_prefix / private_folder}
elif not is_in_usr
  cuda_rpaths = {'build_rpath': library_folder, 'install_rpath': library_folder}
endif

# Every header that a generated kernel includes. The test of fused kernels fails if one is missing.
embedded = custom_target(output: 'embedded.c', capture: true,
  input: ['../base/dtype_list.h', '../base/half.h',
    '../ops/fault.h', '../ops/scalar/types.h', '../ops/scalar/scalar.h',
    '../ops/scalar/half_math.h', '../ops/scalar/power.h', '../ops/scalar/search.h',
    '../ops/scalar/cast.h', '../ops/scalar/complex.h', '../ops/scalar/complex_math.h',
    '../ops/scalar/reduction_terms.h', '../ops/scalar/reduction.h',
    'common/divisor.h', 'common/packet.cuh', 'common/warp.cuh', 'map/arguments.h',
    'map/skeleton.cuh', 'reduce/pass.h', 'reduce/accumulator.cuh', 'reduce/kernels.cuh',
    'scan/team.cuh', 'jit/quick.cuh', 'jit/operands.cuh', 'jit/map.cuh', 'jit/loader.cuh',
    'compound/arguments.h', 'compound/tile.cuh', 'compound/held.cuh', 'compound/streamed.cuh'],
  command: [find_program('../scripts/embed.sh'), 'cuda/jit/embedded.h', '@INPUT@'])

cuda_sources = files(
  'backend.c', 'memory_cache.c', 'memory_pool.c', 'capture.c', 'status.c', 'stream.c', 'work.c',
  'common/library.c',
  'compound/launch.c', 'compound/layout.c', 'compound/source.c',
  'fft/plans.c',
  'jit/compile.c', 'jit/compiler.c', 'jit/driver.c', 'jit/formula.c', 'jit/fused.c',
  'jit/interior.c', 'jit/load_gate.c', 'jit/source.c', 'jit/traversal.c',
  'linalg/decompose.c', 'linalg/routines.c', 'linalg/solver.c', 'linalg/triangular.c',
  'map/layout.c',
  'matmul/cublas.c', 'matmul/matmul.c',
  'reduce/plan.c',
)
cuda = declare_dependency(
  link_with: static_library('cuda_backend', cuda_sources, embedded, kernel_objects,
    c_args: '-DCUDA_ARCHITECTURES=' + ','.join(architectures), dependencies: cuda_needs),
  dependencies: [gpu_decisions, threads, cuda_libraries.partial_dependency(link_args: true)],
  # NVRTC opens its builtins library by name, which an RPATH helps with and a RUNPATH does not.
  link_args: '-Wl,--disable-new-dtags',
)
