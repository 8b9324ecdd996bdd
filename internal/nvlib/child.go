package nvlib

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

// Runs before Go does, so that an abort is the library's plain message and leaves no core file.
__attribute__((constructor)) static void probe_if_asked(void) {
	const char* path = getenv("GPUBENCH_PROBE_LIBRARY");
	if (!path) return;
	prctl(PR_SET_DUMPABLE, 0);
	setvbuf(stdout, NULL, _IONBF, 0);
	void* library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	if (!library) {
		fprintf(stderr, "%s\n", dlerror());
		_exit(1);
	}
	size_t (*cudnn)(void) = dlsym(library, "cudnnGetVersion");
	int (*nccl)(int*) = dlsym(library, "ncclGetVersion");
	int version = 0;
	if (cudnn) {
		version = cudnn();
	} else if (nccl && nccl(&version) != 0) {
		version = 0;
	}
	Dl_info file;
	if (version == 0 || !dladdr(cudnn ? (void*)cudnn : (void*)nccl, &file)) {
		fprintf(stderr, "it gives no version\n");
		_exit(1);
	}
	printf("\n%d %s\n", version, file.dli_fname);
	_exit(0);
}
*/
import "C"

// probeVariable makes any program that imports this package print the version
// and the path of the library that it names, and exit.
const probeVariable = "GPUBENCH_PROBE_LIBRARY"
