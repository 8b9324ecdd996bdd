// Command compile turns each variant of each .cu file in a folder into gzipped PTX, with the NVRTC
// under the conda prefix in $GPUBENCH_NVRTC. It needs no GPU. Given files of the folder, it compiles only those.
//
//	compile SOURCE_FOLDER PTX_FOLDER [FILE...]
//
//nolint:gocritic // dupSubExpr takes the pointer checks that cgo generates for mistakes
package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

typedef void *Program;
#define CALL(name, parameters, ...) ((int (*) parameters)dlsym(nvrtc, #name))(__VA_ARGS__)

// Leaves the PTX in *text and returns 0, or else the compiler's messages.
static int compile(void *nvrtc, const char *name, const char *source, int count, char **options, char **text) {
	Program program;
	size_t size;
	int status = CALL(nvrtcCreateProgram, (Program *, const char *, const char *, int, void *, void *),
		&program, source, name, 0, NULL, NULL);
	if (status != 0) return status;
	status = CALL(nvrtcCompileProgram, (Program, int, char **), program, count, options);
	if (status == 0) {
		CALL(nvrtcGetPTXSize, (Program, size_t *), program, &size);
		CALL(nvrtcGetPTX, (Program, char *), program, *text = malloc(size));
	} else {
		CALL(nvrtcGetProgramLogSize, (Program, size_t *), program, &size);
		CALL(nvrtcGetProgramLog, (Program, char *), program, *text = malloc(size));
	}
	CALL(nvrtcDestroyProgram, (Program *), &program);
	return status;
}
*/
import "C"

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// The oldest NVRTC of CUDA 12, whose PTX every driver since 525 accepts.
const library = "libnvrtc.so.12.0.76"

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: compile SOURCE_FOLDER PTX_FOLDER [FILE...]")
	}
	if err := compileAll(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

// compileAll leaves its C strings for the end of the process to free.
func compileAll(from, to string, names []string) error {
	prefix := os.Getenv("GPUBENCH_NVRTC")
	if prefix == "" {
		return errors.New("set GPUBENCH_NVRTC to the prefix of conda's cuda-nvrtc 12.0.76")
	}
	nvrtc := C.dlopen(C.CString(filepath.Join(prefix, "lib", library)), C.RTLD_NOW)
	if nvrtc == nil {
		return errors.New(C.GoString(C.dlerror()))
	}
	if len(names) == 0 {
		names, _ = fs.Glob(os.DirFS(from), "*.cu") // the pattern is valid
	}
	for _, name := range names {
		source, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		for module, flags := range variants(name, source) {
			var options []*C.char
			for _, option := range append(flags, "--std=c++17", "-I"+from) {
				options = append(options, C.CString(option))
			}
			var text *C.char
			if status := C.compile(nvrtc, C.CString(name), C.CString(string(source)), C.int(len(options)), &options[0], &text); status != 0 {
				return fmt.Errorf("%s: NVRTC error %d\n%s", module, status, C.GoString(text))
			}
			ptx := fmt.Sprintf("// Code generated from %s by go generate. DO NOT EDIT.\n%s", name, C.GoString(text))
			if err := writeGzipped(filepath.Join(to, module+".ptx.gz"), ptx); err != nil {
				return err
			}
		}
	}
	return nil
}

var variantsLine = regexp.MustCompile(`(?m)^// Variants: (.*)$`)

// variants returns the compiler's flags for each module that a file makes. The variant bf16:80 of pool.cu is pool_bf16_sm80.
func variants(name string, source []byte) map[string][]string {
	name = strings.TrimSuffix(name, ".cu")
	line := variantsLine.FindSubmatch(source)
	if line == nil {
		return map[string][]string{name: {"--gpu-architecture=compute_50"}}
	}
	modules := make(map[string][]string)
	for variant := range strings.FieldsSeq(string(line[1])) {
		element, target, _ := strings.Cut(variant, ":")
		modules[name+"_"+element+"_sm"+target] = []string{"--gpu-architecture=compute_" + target, "-DELEMENT=" + element, "-DTARGET=" + target}
	}
	return modules
}

func writeGzipped(path, text string) error {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	_, err := io.WriteString(packer, text)
	return errors.Join(err, packer.Close(), os.WriteFile(path, packed.Bytes(), 0o644))
}
