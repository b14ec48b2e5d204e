/* Runs the threaded kernels, on enough entries to need their threads, and several callers on one tensor. Results must
 * not depend on the number of threads. Meant for ThreadSanitizer. Usage: threads FOLDER */
#include <pthread.h>
#include <unistd.h>

#include "check.h"

enum { ENTRIES = 300000, CALLERS = 3 };

static spt_options on_threads(int threads) {
    spt_options options = spt_default_options();
    options.threads = threads;
    options.skip_fsync = 1;
    return options;
}

static uint64_t digest_and_release(spt_tensor *tensor) {
    uint64_t hash = digest(tensor);
    spt_tensor_release(tensor);
    return hash;
}

static uint64_t through_layout(const spt_tensor *tensor, const char *layout, int threads) {
    spt_options options = on_threads(threads);
    spt_tensor *packed, *result;
    CHECK(spt_to_layout(tensor, layout, &options, &packed, NULL) == SPT_OK);
    if (spt_coordinates_buffer(packed).dtype == SPT_NO_DTYPE) {
        spt_array arrays[12];
        CHECK(spt_assemble(spt_ndim(packed), spt_shape(packed), layout, arrays, level_arrays(packed, arrays),
                           spt_values(packed), NULL, NULL, &options, &result, NULL) == SPT_OK);
        spt_tensor_release(packed);
        packed = result;
    }
    options.dtype = SPT_INT64;
    CHECK(spt_to_layout(packed, NULL, &options, &result, NULL) == SPT_ERROR_LAYOUT);
    options.dtype = SPT_NO_DTYPE;
    CHECK(spt_to_layout(packed, spt_ndim(packed) == 2 ? "csc" : "coo:2,0,1", &options, &result, NULL) == SPT_OK);
    spt_tensor_release(packed);
    return digest_and_release(result);
}

static uint64_t through_file(const spt_tensor *tensor, const char *path, int threads) {
    spt_options options = on_threads(threads);
    spt_tensor *loaded;
    CHECK(spt_save(path, tensor, &options, NULL) == SPT_OK);
    CHECK(spt_load(path, NULL, &options, &loaded, NULL) == SPT_OK);
    return digest_and_release(loaded);
}

static uint64_t through_sort(const spt_tensor *matrix, const char *unused, int threads) {
    static int64_t pairs[2 * ENTRIES];
    static double values[ENTRIES];
    spt_column columns[] = {{pairs + 1, ENTRIES, 2, SPT_INT64}, {pairs, ENTRIES, 2, SPT_INT64},
                            {values, ENTRIES, 1, SPT_FLOAT64}};
    spt_options options = on_threads(threads);
    int64_t count;
    uint64_t hash = 0;
    (void)unused;
    CHECK(spt_entries(matrix, 0, ENTRIES, pairs, values, &count, NULL) == SPT_OK);
    CHECK(spt_sort_coo(columns, 3, 2, &options, NULL) == SPT_OK);
    for (int64_t i = 0; i < count; i++) hash = hash * 31 + (uint64_t)(pairs[2 * i] + (int64_t)values[i]);
    return hash;
}

static void compare(uint64_t (*work)(const spt_tensor *, const char *, int), const spt_tensor *tensor,
                    const char *argument) {
    CHECK(work(tensor, argument, 1) == work(tensor, argument, 4));
}

static int count_down(void *calls_left, int64_t done, int64_t total) {
    (void)done, (void)total;
    return --*(int *)calls_left <= 0;
}

static void cancel(const spt_tensor *matrix) {
    spt_options options = on_threads(4);
    spt_tensor *result;
    int calls_left = 2;
    options.progress = count_down;
    options.progress_context = &calls_left;
    CHECK(spt_load("matrix.mtx", "csr", &options, &result, NULL) == SPT_CANCELLED);
    CHECK(spt_to_layout(matrix, "csr", &options, &result, NULL) == SPT_CANCELLED);
    CHECK(spt_save("cancelled.mtx", matrix, &options, NULL) == SPT_CANCELLED);
}

static uint64_t expected_of_callers;

/* Owns a reference, so any caller may be the one to free the tensor. */
static void *caller(void *tensor) {
    CHECK(through_layout((spt_tensor *)tensor, "coo", 2) == expected_of_callers);
    spt_tensor_release((spt_tensor *)tensor);
    return NULL;
}

static void share(spt_tensor *tensor) {
    pthread_t callers[CALLERS];
    expected_of_callers = through_layout(tensor, "coo", 1);
    for (int i = 0; i < CALLERS; i++) {
        spt_tensor_retain(tensor);
        CHECK(pthread_create(&callers[i], NULL, caller, tensor) == 0);
    }
    spt_tensor_release(tensor);
    for (int i = 0; i < CALLERS; i++) pthread_join(callers[i], NULL);
}

int main(int argc, char **argv) {
    const char *layouts[] = {"csr", "dcsc", "coo_aos", "bsr:2x2", "dense",
                             "(i, j) -> (i : dense, j : loose_compressed)",
                             "(i, j) -> (i : dense, j floordiv 2 : dense, j mod 2 : structured[2, 2])"};
    CHECK(argc == 2 && chdir(argv[1]) == 0);
    spt_tensor *matrix = scattered(2, 1000, ENTRIES), *cube = scattered(3, (int64_t)1 << 30, ENTRIES), *dense;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) compare(through_layout, matrix, layouts[i]);
    compare(through_layout, cube, "csf");
    spt_tensor *wide = scattered(2, 100000, 2 * ENTRIES);
    compare(through_layout, wide, "csr");
    spt_tensor_release(wide);
    compare(through_sort, matrix, NULL);
    compare(through_file, matrix, "matrix.mtx");
    compare(through_file, matrix, "matrix.mlir");
    compare(through_file, cube, "cube.tns");
    CHECK(spt_to_layout(matrix, "dense", NULL, &dense, NULL) == SPT_OK);
    compare(through_file, dense, "dense.mtx");
    cancel(matrix);
    spt_tensor_release(dense);
    spt_tensor_release(cube);
    share(matrix);
    return 0;
}
