package nvlib

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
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

static const char* path_of(void* library) {
	struct link_map* map;
	return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

// cuDNN opens its parts, and cuBLASLt, at the first convolution, and aborts then if one is missing.
// This returns the path of that cuBLASLt.
static const char* check_parts(void* cudnn, int cuda) {
	unsigned (*ops)(void) = dlsym(cudnn, "cudnnOpsVersionCheck"), (*cnn)(void) = dlsym(cudnn, "cudnnCnnVersionCheck");
	if (!cuda || !ops || !cnn) return "";
	if (ops() != 0 || cnn() != 0) FAIL("its parts are of different versions\n");
	open_from(cudnn, "libcudnn_heuristic.so.9");
	open_from(cudnn, "libcudnn_engines_runtime_compiled.so.9");
	char blas[40];
	snprintf(blas, sizeof blas, "libcublasLt.so.%d", cuda);
	return path_of(open_from(open_from(cudnn, "libcudnn_engines_precompiled.so.9"), blas));
}

// Returns the newest major version of CUDA that the driver runs, or 0. This call starts no GPU.
static int driver_cuda(void) {
	void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
	int (*ask)(int*) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
	int version = 0;
	return ask && ask(&version) == 0 ? version / 1000 : 0;
}

// Runs before Go does, so that an abort is the library's plain message and leaves no core file.
__attribute__((constructor)) static void probe_if_asked(void) {
	const char* path = getenv("GPUBENCH_PROBE_LIBRARY");
	if (!path) return;
	prctl(PR_SET_DUMPABLE, 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library) FAIL("%s\n", dlerror());
	size_t (*cudnn)(void) = dlsym(library, "cudnnGetVersion"), (*cublaslt)(void) = dlsym(library, "cublasLtGetVersion");
	int (*nccl)(int*) = dlsym(library, "ncclGetVersion");
	int version = 0, cuda = 0;
	const char* blas = "";
	if (cudnn) {
		size_t (*runtime)(void) = dlsym(library, "cudnnGetCudartVersion");
		version = cudnn();
		cuda = runtime ? runtime() / 1000 : 0;
		blas = check_parts(library, cuda);
	} else if (nccl) {
		if (nccl(&version) != 0) version = 0;
	} else if (cublaslt) {
		version = cublaslt();
		cuda = version / 10000;
	}
	if (version == 0) FAIL("it gives no version\n");
	printf("\n%d %d %d\t%s\t%s\n", version, cuda, cuda ? driver_cuda() : 0, path_of(library), blas);
	_exit(0);
}
*/
import "C"
