cmocka = dependency('cmocka', required: false, disabler: true,
  not_found_message: 'No cmocka: leaving out the unit tests')

machine = declare_dependency(
  sources: files('../daemon/common/machine.c', '../daemon/engine/memory/device_budget.c'))
units = {'test_cards': gpu_decisions, 'test_codecs': [], 'test_interrupt': [],
  'test_kernels': [], 'test_machine': machine, 'test_matmul': [], 'test_number': [],
  'test_plan': [], 'test_simd': []}
if with_cuda
  units += {'cuda_test_compound': [cuda, cuda_libraries],
    'cuda_test_fused': [cuda, cuda_libraries]}
  foreach preload : ['cublas_pedantic', 'other_card']
    shared_module(preload, 'preload' / preload + '.c', dependencies: cuda_libraries)
  endforeach
endif
foreach unit, needs : units
  program = executable(unit, 'unit' / unit + '.c', dependencies: [cmocka, ops, cpu, needs],
    kwargs: cuda_rpaths)
  test(unit, program, suite: 'unit', timeout: 300)
endforeach

test('black-box', find_program('../scripts/python'),
  args: ['-m', 'pytest', '--quiet', '--numprocesses=auto', '--maxprocesses=8'],
  env: {'TEST_DAEMON': arrayd.full_path()},
  depends: [arrayd, arrayd_test, arrayctl, cmocka.found() ? library_check : []],
  workdir: meson.project_source_root(),
  is_parallel: false,
  timeout: 1800,
)
