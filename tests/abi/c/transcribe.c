/* Loads each file in several ways, and prints it in every format, or why that fails. Builds for different machines
 * must print the same bytes. Usage: transcribe FILE... */
#include "check.h"

static int64_t print(void *context, const void *data, int64_t size) {
    return (int64_t)fwrite(data, 1, (size_t)size, (FILE *)context);
}

static void transcribe(const char *path, const char *layout, spt_dtype dtype) {
    const char *formats[] = {"mtx", "tns", "mlir", "spt"};
    spt_options options = spt_default_options();
    spt_tensor *tensor;
    spt_error error;
    options.threads = 2;
    options.memory_limit = 1 << 24;
    options.dtype = dtype;
    spt_load(path, layout, &options, &tensor, &error);
    printf("\n%s: %d %lld %s\n", path, error.status, (long long)error.line, error.message);
    for (size_t i = 0; tensor && i < sizeof formats / sizeof *formats; i++) {
        options.format = formats[i];
        spt_save_stream(print, stdout, tensor, &options, &error);
        printf("\n%s as %s: %d %s\n", path, formats[i], error.status, error.message);
    }
    spt_tensor_release(tensor);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        transcribe(argv[i], NULL, SPT_NO_DTYPE);
        transcribe(argv[i], "csf", SPT_FLOAT32);
        transcribe(argv[i], NULL, SPT_INT64);
    }
    return 0;
}
