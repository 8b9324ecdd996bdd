package nvlib

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), _exit(1))

// Opens a library as another would, which looks in its own run path too.
static void* open_from(void* opener, const char* name) {
	Dl_serinfo size;
	if (dlinfo(opener, RTLD_DI_SERINFOSIZE, &size) == 0) {
		Dl_serinfo* folders = malloc(size.dls_size);
		*folders = size;
		dlinfo(opener, RTLD_DI_SERINFO, folders);
		for (Dl_serpath* folder = folders->dls_serpath; folder < folders->dls_serpath + size.dls_cnt; folder++) {
			char path[4096];
			snprintf(path, sizeof path, "%s/%s", folder->dls_name, name);
			void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
			if (library) return library;
		}
	}
	void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
	if (!library) FAIL("it needs %s\n", dlerror());
	return library;
}

// cuDNN opens its parts, and cuBLASLt, at the first convolution, and aborts then if one is missing.
static void check_parts(void* cudnn) {
	size_t (*cuda)(void) = dlsym(cudnn, "cudnnGetCudartVersion");
	unsigned (*ops)(void) = dlsym(cudnn, "cudnnOpsVersionCheck"), (*cnn)(void) = dlsym(cudnn, "cudnnCnnVersionCheck");
	if (!cuda || !ops || !cnn) return;
	if (ops() != 0 || cnn() != 0) FAIL("its parts are of different versions\n");
	open_from(cudnn, "libcudnn_heuristic.so.9");
	open_from(cudnn, "libcudnn_engines_runtime_compiled.so.9");
	char blas[40];
	snprintf(blas, sizeof blas, "libcublasLt.so.%zu", cuda() / 1000);
	open_from(open_from(cudnn, "libcudnn_engines_precompiled.so.9"), blas);
}

// Runs before Go does, so that an abort is the library's plain message and leaves no core file.
__attribute__((constructor)) static void probe_if_asked(void) {
	const char* path = getenv("GPUBENCH_PROBE_LIBRARY");
	if (!path) return;
	prctl(PR_SET_DUMPABLE, 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library) FAIL("%s\n", dlerror());
	size_t (*cudnn)(void) = dlsym(library, "cudnnGetVersion");
	int (*nccl)(int*) = dlsym(library, "ncclGetVersion");
	int version = 0;
	if (cudnn) {
		version = cudnn();
		check_parts(library);
	} else if (nccl && nccl(&version) != 0) {
		version = 0;
	}
	Dl_info file;
	if (version == 0 || !dladdr(cudnn ? (void*)cudnn : (void*)nccl, &file)) FAIL("it gives no version\n");
	printf("\n%d %s\n", version, file.dli_fname);
	_exit(0);
}
*/
import "C"

// probeVariable makes any program that imports this package print the version
// and the path of the library that it names, and exit.
const probeVariable = "GPUBENCH_PROBE_LIBRARY"
