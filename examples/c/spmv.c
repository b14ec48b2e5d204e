/* Loads a matrix as CSR, and prints its product with the vector (1, 2, 3, ...). */
#include <stdio.h>

#include <sptstore.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: spmv MATRIX.mtx\n");
        return 2;
    }
    spt_options options = spt_default_options();
    options.dtype = SPT_FLOAT64;
    options.index_width = 64;

    spt_tensor *matrix;
    spt_error error;
    if (spt_load(argv[1], "csr", &options, &matrix, &error) != SPT_OK) {
        if (error.line) fprintf(stderr, "%s:%lld: %s\n", argv[1], (long long)error.line, error.message);
        else fprintf(stderr, "%s: %s\n", argv[1], error.message);
        return 1;
    }

    const int64_t *positions = spt_positions(matrix, 1).data;
    const int64_t *columns = spt_coordinates(matrix, 1).data;
    const double *values = spt_values(matrix).data;
    for (int64_t row = 0; row < spt_shape(matrix)[0]; row++) {
        double sum = 0;
        for (int64_t slot = positions[row]; slot < positions[row + 1]; slot++)
            sum += values[slot] * (double)(columns[slot] + 1);
        printf("%.17g\n", sum);
    }
    spt_tensor_release(matrix);
    return 0;
}
