/* What the C drivers share. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sptstore.h>

#define CHECK(claim) ((claim) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #claim), _Exit(1)))

/* Unordered entries with some duplicates, the same on every run. */
static inline spt_tensor *scattered(int ndim, int64_t extent, int64_t count) {
    int64_t shape[3] = {extent, extent, extent};
    int64_t *coordinates = (int64_t *)malloc((size_t)(ndim * count) * sizeof(int64_t));
    double *values = (double *)malloc((size_t)count * sizeof(double));
    uint64_t state = 1;
    for (int64_t i = 0; i < ndim * count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        coordinates[i] = (int64_t)(state >> 33) % extent;
        values[i / ndim] = (double)(state >> 52) / 4;
    }
    spt_array columns[3], stored = {values, count, 1, SPT_FLOAT64};
    for (int dimension = 0; dimension < ndim; dimension++) {
        spt_array column = {coordinates + dimension, count, ndim, SPT_INT64};
        columns[dimension] = column;
    }
    spt_tensor *tensor;
    CHECK(spt_from_coo(ndim, shape, columns, stored, "coo_unordered", NULL, &tensor, NULL) == SPT_OK);
    free(coordinates);
    free(values);
    return tensor;
}

/* A hash of the entries in storage order, for tensors of doubles. */
static inline uint64_t digest(const spt_tensor *tensor) {
    int64_t coordinates[3 * 256], count = 1;
    uint64_t values[256], hash = 0;
    for (int64_t start = 0; count; start += count) {
        CHECK(spt_entries(tensor, start, 256, coordinates, values, &count, NULL) == SPT_OK);
        for (int64_t i = 0; i < count * spt_ndim(tensor); i++) hash = hash * 31 + (uint64_t)coordinates[i];
        for (int64_t i = 0; i < count; i++) hash = hash * 31 + (values[i] ^ values[i] >> 32);
    }
    return hash;
}

/* The arrays that spt_assemble takes, for a layout without an AoS region. Returns their number. */
static inline int level_arrays(const spt_tensor *tensor, spt_array *arrays) {
    int count = 0;
    for (int level = 0; level < spt_number_of_levels(tensor); level++) {
        if (spt_positions(tensor, level).dtype) arrays[count++] = spt_positions(tensor, level);
        if (spt_coordinates(tensor, level).dtype) arrays[count++] = spt_coordinates(tensor, level);
    }
    return count;
}
