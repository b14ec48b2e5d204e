/* Converts a matrix of any size to .spt within a memory limit, and prints some of its rows from there. */
#include <stdio.h>
#include <stdlib.h>

#include <sptstore.h>

static spt_status print_row(const spt_file *file, int64_t row, spt_error *error) {
    spt_options options = spt_default_options();
    options.dtype = SPT_FLOAT64;
    options.index_width = 64;
    spt_pick pick = spt_pick_range(row, row + 1);
    spt_tensor *part;
    if (spt_file_select(file, &pick, 1, "csr", &options, &part, error) != SPT_OK) return error->status;

    const int64_t *columns = spt_coordinates(part, 1).data;
    const double *values = spt_values(part).data;
    for (int64_t i = 0; i < spt_number_of_entries(part); i++)
        printf("%lld %lld %.17g\n", (long long)row, (long long)columns[i], values[i]);
    spt_tensor_release(part);
    return SPT_OK;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: rows SOURCE TARGET.spt MEGABYTES [ROW...]\n");
        return 2;
    }
    spt_options options = spt_default_options();
    options.memory_limit = atoll(argv[3]) * 1000000;

    spt_file *file = NULL;
    spt_error error;
    if (spt_convert(argv[1], argv[2], "csr", &options, NULL, &error) == SPT_OK)
        spt_file_open(argv[2], NULL, &file, &error);
    for (int i = 4; i < argc && error.status == SPT_OK; i++) print_row(file, atoll(argv[i]), &error);
    spt_file_close(file);
    if (error.status != SPT_OK) fprintf(stderr, "%s\n", error.message);
    return error.status != SPT_OK;
}
