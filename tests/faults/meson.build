fault_sources = files('backend.c', 'compiler.c', 'compounds.c', 'control.c', 'deferred.c', 'disk.c',
                      'kernel.c', 'memory.c', 'capture.c', 'saved_launch.c', 'steps.c')
fault_link_args = []
foreach name : ['device_open', 'malloc', 'calloc', 'strdup', 'posix_memalign', 'mmap64',
                'arena_bytes', 'arena_records', 'arena_string', 'host_pool_take',
                'pread64', 'pwrite64', 'fsync', 'fdatasync', 'ftruncate64',
                'renameat', 'linkat', 'unlinkat',
                'library_load', 'plan_request', 'store_find', 'server_accept', 'listeners_close',
                'socket', 'fopen64',
                'MHD_create_response_from_buffer', 'MHD_create_response_from_iovec',
                'MHD_create_response_from_callback', 'MHD_add_response_header']
  fault_link_args += '-Wl,--wrap=' + name
endforeach
